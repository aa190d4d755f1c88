// One submission: where its ratio comes from, as `parsimony explain` says it, and how firm that ratio is.

const PART_HEIGHT = 32;

function submissionChoices() {
  const language = currentLanguage();
  const { explanations } = details.get(language);
  const variants = Object.keys(explanations);
  const variant = currentVariant(language, variants);
  const rows = onBoard(run.rankings[variant], language);
  const names = rows.map((row) => row.submission);
  const name = chosen("submission", names);
  const explanation = explanations[variant].find((each) => each.submission === name);
  return { language, variants, variant, names, name, row: rows[names.indexOf(name)], explanation };
}

const submissionView = {
  title: "Submission",
  controls() {
    const { language, variants, names, name } = submissionChoices();
    const choice = select("Submission", "submission", names, name, labelOf);
    choice?.classList.add("wide");
    return [languageSwitch(), choice, variantSwitch(language, variants)];
  },
  body() {
    const { language, variant, names, row, explanation } = submissionChoices();
    if (!row) return emptyCard("This board has no submission.");
    const sentences = explanation?.sentences ?? [
      "It has no ratio to explain: that needs solved, measured tasks on which its baseline adds code.",
    ];
    const warnings = [...caveatSentences(row), ...harnessNotes(language)];
    return [
      absentSubmissions(["submission"], names),
      variant !== currentVariant(language) &&
        el(
          "p.notice",
          `The ranking "${VARIANTS[currentVariant(language)]}" has no explanation. This is that of "${VARIANTS[variant]}".`,
        ),
      el(
        "section.card",
        el("h2", labelOf(row.submission), rowChips(row)),
        standingFacts(row),
        el("p.verdict", { role: "status" }, sentences[0]),
        el(
          "ul.sentences",
          sentences.slice(1).map((text) => el("li", text)),
        ),
        warnings.map((text) => el("p.notice", withCode(text))),
      ),
      explanation && explanationInFigures(explanation, row, variant, warnings),
      el("section.card", el("h2", "Its other figures"), rankingDetails(row)),
    ];
  },
};

/** A notice for each of these keys of the URL that names no submission of the board. */
const absentSubmissions = (keys, names) =>
  present(keys.map((key) => state().get(key)))
    .filter((name) => !names.includes(name))
    .map((name) => el("p.notice", `This board has no submission called ${labelOf(name)}.`));

const standingFacts = (row) =>
  facts(
    ["Ratio", thousandths(row.ratio), rangeText(row.ratio_low, row.ratio_high, thousandths)],
    ["Rank", whole(row.rank), rangeText(row.rank_low, row.rank_high, whole)],
    ["Solved", solvedCell(row)],
  );

const partMeaning = ({ part }) => run.part_meanings[part];
const ofRatio = (value) => signed(value, thousandths);

function explanationInFigures({ sentences, roles, kinds, tasks }, row, variant, warnings) {
  const baseline = row.ranked_against === "human" ? "the human fix" : "peers";
  const figures = [
    { title: "Its units", kind: "number", cell: (each) => tenths(each.own_units) },
    {
      title: row.ranked_against === "human" ? "Human fix" : "Peers",
      kind: "number",
      cell: (each) => tenths(each.base_units),
    },
    { title: "Adds to the ratio", kind: "number.key", cell: (each) => ofRatio(each.excess) },
  ];
  const partColumns = (title) => [
    { title, kind: "name", cell: (each) => [inWords(each.part), " ", el("small", partMeaning(each))] },
    figures,
  ];
  const known = [roles, kinds].map((parts) => parts.filter((each) => each.excess != null));
  const chart = chartCard({
    id: "parts",
    title: `${labelOf(row.submission)} against ${baseline}, by kind of code`,
    subtitle: `${languageName(row.language)} · ${VARIANTS[variant].toLowerCase()}`,
    findings: [
      sentences.join(" "),
      row.ratio_low != null && `The ratio has a ${rangeText(row.ratio_low, row.ratio_high, thousandths)}.`,
    ],
    warnings,
    key: known.flat().map((each) => ["", `${inWords(each.part)}: ${partMeaning(each)}`]),
    caption:
      `A bar is its units of one kind less those of ${baselineOf([row])}, as a share of all of theirs. ` +
      "The roles add up to the ratio less 1. The pale bars cut across the roles, and each other.",
    configure: (colours) => partsChart(...known, `Adds to its ratio to ${baseline}`, colours),
    height: known.flat().length * PART_HEIGHT + 100,
    empty: !known[0].length && "The roles are unknown.",
  });
  const largest = ({ definition }) => (definition ? definitionText(definition) : UNKNOWN);
  const taskColumns = [
    { title: "Task", kind: "name", cell: (task) => taskLink(task.task_id, { submission: row.submission }) },
    anyKnown(tasks, "definition") && { title: "Largest change", kind: "text", cell: largest },
    figures,
  ];
  const tables = [
    table("Roles", partColumns("Role"), roles),
    table("Across the roles", partColumns("Across the roles"), kinds),
  ];
  return [
    anyKnown(roles, "own_units") ? el("div.columns", chart, el("div", tables)) : chart,
    tasks.length > 0 && [el("h2", "The tasks that weigh most"), table("The tasks that weigh most", taskColumns, tasks)],
  ];
}

function partsChart(roles, kinds, title, colours) {
  const parts = [...roles, ...(kinds.length ? [null, ...kinds] : [])];
  const colour = (each) =>
    translucent(each?.excess > 0 ? colours.second : colours.accent, roles.includes(each) ? 1 : 0.45);
  const side = (position, text) =>
    axis(colours, null, {
      type: "category",
      position,
      offset: true,
      grid: { display: false },
      ticks: { autoSkip: false, color: colours.ink, callback: (at) => (parts[at] ? text(parts[at]) : "") },
    });
  return {
    type: "bar",
    data: {
      labels: parts.map((each) => each?.part ?? ""),
      datasets: [
        { data: parts.map((each) => each?.excess ?? null), backgroundColor: parts.map(colour), borderRadius: 2 },
      ],
    },
    options: {
      indexAxis: "y",
      events: [],
      scales: {
        x: axis(colours, title, {
          grid: { color: ({ tick }) => (tick?.value === 0 ? colours.edge : colours.rule) },
          ticks: {
            maxRotation: 0,
            maxTicksLimit: 7,
            autoSkipPadding: 12,
            callback: (value) => signed(value, shortest),
          },
        }),
        y: side("left", (each) => inWords(each.part).split(" ")),
        values: { axis: "y", ...side("right", (each) => ofRatio(each.excess)) },
      },
      plugins: { legend: { display: false } },
    },
  };
}

function rankingDetails(row) {
  const without = (part, noun, name = String) =>
    row[`without_${part}_low`] != null && [
      `Ratio without any one ${noun}`,
      span(row[`without_${part}_low`], row[`without_${part}_high`], thousandths),
      `moved most by ${name(row[`pivotal_${part}`])}`,
    ];
  const comparable = details.get(row.language).compared.includes(row.submission);
  return [
    facts(
      without("task", "task"),
      without("repo", "repository"),
      without("peer", "peer", labelOf),
      ["Median of the tasks' ratios", thousandths(row.median_task_ratio)],
      ["Largest task's share", percent(row.largest_task_share)],
      ["Largest difference at one task, as a share", percent(row.largest_task_gap)],
      [
        "Complexity ratio",
        thousandths(row.complexity_ratio),
        rangeText(row.complexity_low, row.complexity_high, thousandths),
      ],
      row.ranked_against !== "human" && ["Ratio to the human fix", thousandths(row.human_ratio)],
      row.peer_tasks !== row.shared_tasks && ["Tasks shared with peers", whole(row.peer_tasks)],
      row.copied_tasks > 0 && [
        "Close to the human fix, as few others are",
        `${outOf(row.copied_tasks, row.judged_tasks)} tasks`,
      ],
      ...flagFacts(row),
      row.duplicate_of != null && ["Has the patches of", labelOf(row.duplicate_of)],
      ["Units with failures too", `mean ${tenths(row.mean_net_measured)}, median ${tenths(row.median_net_measured)}`],
      row.solve_rate != null && [
        "Solved and measured",
        `${outOf(row.measured_solved_attempts, row.solved_attempts)} solved`,
      ],
      row.mean_cost_usd != null && ["Mean cost of an attempt", dollars(row.mean_cost_usd), costCoverage(row)],
      row.harness && ["Harness", row.harness],
      row.submission !== labelOf(row.submission) && ["Name", el("code", row.submission)],
    ),
    comparable &&
      link(toView("compare", { language: row.language, a: row.submission, b: null }), "Compare it with another"),
  ];
}

function flagFacts({ submission, language }) {
  const { flags } = onBoard(run.coverage, language).find((row) => row.submission === submission) ?? { flags: [] };
  return flags
    .filter(({ flagged }) => flagged > 0)
    .map(({ flag, flagged }) => [`Flagged: ${flagNames([flag])}`, flaggedLink(flagged, submission, flag)]);
}

const costCoverage = (row) =>
  row.mean_cost_usd != null &&
  row.attempts_with_cost < row.attempts &&
  `known for ${outOf(row.attempts_with_cost, row.attempts)} attempts`;
