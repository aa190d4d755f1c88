// Two submissions side by side, on the tasks that both solved. The figures are those of `parsimony compare`.

const COUNTINGS = { peers: "As measured", strict: "Strict", guarded: "Guarded" };

function compareChoices() {
  const language = currentLanguage();
  const board = details.get(language);
  const names = onBoard(run.rankings.peers, language).map((row) => row.submission);
  const [wantedA, wantedB] = ["a", "b"].map((side) => state().get(side));
  const a = names.includes(wantedA) ? wantedA : (names.find((name) => name !== wantedB) ?? names[0]);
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
    const absent = (side) => state().has(side) && !names.includes(state().get(side)); // it gets a notice
    history.replaceState(null, "", fragment({ ...(!absent("a") && { a }), ...(!absent("b") && { b }) }));
    const sides = present([
      select("A", "a", alphabetical, a, labelOf, (name) => ({ a: name, b: name === b ? a : b })),
      select("B", "b", alphabetical, b, labelOf, (name) => ({ a: name === a ? b : a, b: name })),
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
    return [absentSubmissions(["a", "b"], choices.names), comparison(choices)];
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
  const units = (value) => signed(value, tenths);
  return facts(
    ["Measured tasks that both solved", whole(pair.shared_tasks)],
    ["A ÷ B", thousandths(pair.ratio), rangeText(pair.ratio_low, pair.ratio_high, thousandths)],
    ["A − B, in units a task", units(pair.difference), rangeText(pair.difference_low, pair.difference_high, units)],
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
    { title: "Point", kind: "rank", cell: (task) => el("b", pair.heaviest_tasks.indexOf(task) + 1) },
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
  const markOf = (id) => pair.heaviest_tasks.findIndex((task) => task.task_id === id) + 1;
  const tasks = board.tasks
    .map(({ task_id: name }, at) => ({ name, a: ofA[at], b: ofB[at], mark: markOf(name) }))
    .filter((task) => task.a != null && task.b != null);
  const sides = onBoard(run.rankings[counting], language).filter((row) => [a, b].includes(row.submission));
  const partly =
    tasks.length < pair.shared_tasks
      ? ` Only the ${counted(tasks.length, "task")} that this page lists are drawn.`
      : "";
  return chartCard({
    id: "comparison",
    title: "Net units, task by task",
    subtitle: `${languageName(language)} · ${COUNTINGS[counting].toLowerCase()}`,
    findings: [pair.sentence],
    warnings: [pair.warnings, sides.map(caveatSentences)],
    caption:
      "Each point is a task, and those that weigh most are numbered. Below the dashed line, A adds less; at grey points they add the same. " +
      `The axes are roughly logarithmic, and points are moved apart where there is room.${partly}`,
    key: pair.heaviest_tasks.map((task, at) => [
      at + 1,
      `${task.task_id}: A ${tenths(task.mean_net_a)}, B ${tenths(task.mean_net_b)}`,
    ]),
    configure: (colours) => pairScatter(tasks, a, b, colours),
    empty: !tasks.length && "This page lists none of the tasks that both solved.",
  });
}

function pairScatter(tasks, a, b, colours) {
  const sizes = tasks.flatMap((task) => [task.a, task.b]);
  const scale = (title) => compressedAxis(colours, shortened(title, 44), sizes);
  const { min, max } = scale("");
  const points = {
    data: tasks.map(({ name, a, b, mark }) => ({
      x: compress(b),
      y: compress(a),
      name,
      mark,
      leadsTo: () => toTask(name),
      lines: [`A: ${tenths(a)}`, `B: ${tenths(b)}`],
    })),
    pointBackgroundColor: tasks.map((task) =>
      task.a < task.b ? colours.accent : task.a > task.b ? colours.second : colours.edge,
    ),
    pointBorderWidth: 0,
    pointRadius: tasks.map((task) => (task.mark ? MARK_RADIUS : 3)),
    pointHoverRadius: tasks.map((task) => (task.mark ? MARK_RADIUS + 1 : 5)),
    pointHitRadius: 3,
  };
  const diagonal = lineThrough(
    [min, max].map((end) => ({ x: end, y: end })),
    colours.edge,
    { borderDash: [5, 4], borderWidth: 1 },
  );
  return {
    type: "scatter",
    data: { datasets: [points, diagonal] },
    options: {
      scales: { x: scale(`B: ${labelOf(b)}`), y: scale(`A: ${labelOf(a)}`) },
      ...pointOptions(),
    },
    plugins: [namedPoints(colours)],
  };
}
