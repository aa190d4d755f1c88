// Two submissions side by side, on the tasks that both solved. The figures are those of `parsimony compare`.

const COUNTINGS = { peers: "As measured", strict: "Strict", guarded: "Guarded" };

function compareChoices() {
  const language = currentLanguage();
  const board = details.get(language);
  const names = onBoard(run.rankings.peers, language).map((row) => row.submission);
  const a = chosen("a", names);
  const b = chosen(
    "b",
    names.filter((name) => name !== a),
  );
  const countings = Object.keys(COUNTINGS).filter((name) => name in run.rankings);
  return { language, board, names, a, b, countings, counting: chosen("variant", countings) };
}

const compareView = {
  title: "Compare",
  controls() {
    const { names, a, b, countings, counting } = compareChoices();
    const alphabetical = [...names].sort((first, second) => collator.compare(labelOf(first), labelOf(second)));
    const sides = present([
      select("A", "a", alphabetical, a, labelOf),
      select(
        "B",
        "b",
        alphabetical.filter((name) => name !== a),
        b,
        labelOf,
      ),
    ]);
    sides.forEach((side) => side.classList.add("wide"));
    const swap = b && el("button.button", { id: "swap", onclick: () => go({ a: b, b: a }) }, "Swap");
    return [
      languageSwitch(),
      sides,
      swap,
      select("Attempts", "variant", countings, counting, (name) => COUNTINGS[name]),
    ];
  },
  body() {
    const choices = compareChoices();
    const absent = present(["a", "b"].map((side) => state().get(side))).filter((name) => !choices.names.includes(name));
    const notices = absent.map((name) => el("p.notice", `This board has no submission called ${labelOf(name)}.`));
    return [notices, comparison(choices)];
  },
};

function comparison(choices) {
  const { language, board, a, b, counting } = choices;
  if (!b) return emptyCard("A comparison needs two submissions on the board.");
  const pair = board.pairs[counting]?.find((row) => row.submission_a === a && row.submission_b === b);
  if (!pair) return commandInstead(choices);
  const warnings = pair.warnings.map((text) => el("p.notice", text));
  if (!pair.shared_tasks)
    return [emptyCard("They solved no task in common that was measured, so they cannot be compared."), warnings];
  return [
    el("section.card", el("p.verdict", { role: "status" }, pair.sentence), pairFacts(pair), warnings),
    el(
      "div.columns",
      pairChart(choices, pair),
      el(
        "div",
        sideBySide(pair, onBoard(run.rankings[counting], language)),
        el("h2", "The tasks that weigh most"),
        heaviestTasks(pair),
      ),
    ),
  ];
}

function commandInstead({ a, b, counting }) {
  const words = [
    "parsimony compare",
    run.repeat.run,
    shellWord(a),
    shellWord(b),
    counting !== "peers" && `--${counting}`,
  ];
  const reason =
    "The board is too large for this page to hold every comparison. This command gives the one that you chose:";
  return el("div.card", el("p", reason), el("pre", present(words).join(" ")));
}

function pairFacts(pair) {
  const range = (low, high, format) => low != null && `95% range ${span(low, high, format)}`;
  const units = (value) => signed(value, tenths);
  return facts(
    ["Measured tasks that both solved", whole(pair.shared_tasks)],
    ["A ÷ B", thousandths(pair.ratio), range(pair.ratio_low, pair.ratio_high, thousandths)],
    ["A − B, in units a task", units(pair.difference), range(pair.difference_low, pair.difference_high, units)],
  );
}

function sideBySide(pair, ranking) {
  const rows = ["a", "b"].map((side) => ({
    ...ranking.find((row) => row.submission === pair[`submission_${side}`]),
    side: side.toUpperCase(),
    mean: pair[`mean_net_${side}`],
    median: pair[`median_net_${side}`],
    smaller: pair[`tasks_${side}_smaller`],
  }));
  const columns = [
    { title: "Submission", kind: "name", cell: (row) => [`${row.side}: ${labelOf(row.submission)}`, rowChips(row)] },
    { title: "Mean units", kind: "number", cell: (row) => tenths(row.mean) },
    { title: "Median units", kind: "number", cell: (row) => tenths(row.median) },
    { title: "Smaller on", kind: "number", cell: (row) => counted(row.smaller, "task") },
    { title: "Solved", kind: "number", cell: (row) => percent(row.solve_rate), hint: "Of all the board's tasks" },
  ];
  return table("Side by side", columns, rows);
}

function heaviestTasks(pair) {
  const columns = [
    { title: "Task", kind: "name", cell: (task) => taskLink(task.task_id) },
    { title: "A", kind: "number", cell: (task) => tenths(task.mean_net_a) },
    { title: "B", kind: "number", cell: (task) => tenths(task.mean_net_b) },
    { title: "A − B", kind: "number", cell: (task) => signed(task.difference, tenths) },
    { title: "Weight", kind: "number", cell: (task) => percent(task.weight), hint: "Its share of all the differences" },
  ];
  return table("The tasks that weigh most", columns, pair.heaviest_tasks);
}

function pairChart({ language, board, a, b, counting }, pair) {
  const [ofA, ofB] = [a, b].map((name) => board.means[counting][board.compared.indexOf(name)]);
  const tasks = board.tasks
    .map((task, at) => ({ name: task.task_id, a: ofA[at], b: ofB[at] }))
    .filter((task) => task.a != null && task.b != null);
  const partly =
    tasks.length < pair.shared_tasks
      ? ` Only the ${counted(tasks.length, "task")} that this page lists are drawn.`
      : "";
  return chartCard({
    id: "comparison",
    title: "Net units, task by task",
    subtitle: `${languageName(language)} · ${COUNTINGS[counting].toLowerCase()}`,
    caption: `Each point is a task. Below the dashed line, A adds less. The axes are roughly logarithmic.${partly}`,
    configure: (colours) => pairScatter(tasks, a, b, colours),
    short: true,
  });
}

function pairScatter(tasks, a, b, colours) {
  const sizes = tasks.flatMap((task) => [task.a, task.b]);
  const scale = (title) => compressedAxis(colours, shortened(title, 44), sizes);
  const { min, max } = scale("");
  const points = {
    data: tasks.map(({ name, a, b }) => ({
      x: compress(b),
      y: compress(a),
      name,
      lines: [`A: ${tenths(a)}`, `B: ${tenths(b)}`],
    })),
    pointBackgroundColor: tasks.map((task) =>
      task.a < task.b ? colours.accent : task.a > task.b ? colours.second : colours.edge,
    ),
    pointBorderColor: colours.card,
    pointRadius: 4,
    pointHoverRadius: 6,
  };
  const diagonal = lineThrough(
    [min, max].map((end) => ({ x: end, y: end })),
    colours.edge,
    { borderDash: [5, 4], borderWidth: 1 },
  );
  const onClick = (_, hits) => {
    const hit = hits.find(({ datasetIndex }) => datasetIndex === 0);
    if (hit) location.hash = fragment(toView("tasks", { task: tasks[hit.index].name }));
  };
  return {
    type: "scatter",
    data: { datasets: [points, diagonal] },
    options: {
      scales: { x: scale(`B: ${labelOf(b)}`), y: scale(`A: ${labelOf(a)}`) },
      plugins: { legend: { display: false }, tooltip: pointTooltips() },
      onClick,
    },
  };
}
