// A history: the sizes of each author's changes, drawn and in figures.

const ROW_HEIGHT = 44;
const GOLDEN_RATIO = 0.618034; // its multiples spread dots evenly, and the same on every visit
const DOTS = { showLine: false, pointRadius: 2.5, pointHoverRadius: 5, pointHitRadius: 5, pointBorderWidth: 0 };

const isBot = (row) => row.kind === "bot";
const isAgent = (row) => row.kind === "model" || row.kind === "tool";
const exact = (value) => (value == null ? UNKNOWN : Number.isInteger(value) ? whole(value) : tenths(value));

const distributionView = {
  title: "Sizes",
  controls: () => [languageSwitch(), submissionFilters()],
  body() {
    const language = currentLanguage();
    const rows = onBoard(run.history.authors, language);
    if (!rows.length) return emptyCard("This history has no change in a language that is measured.");
    const shown = rows.filter(passesFilters());
    const authors = shown.filter((row) => !isBot(row));
    const drawn = sortedRows(authors, authorColumns()).filter((row) => row.measured > 0);
    return [
      distributionCard(drawn, language),
      table("Authors", authorColumns(), shown, { classes: (row) => [isBot(row) && "faded"] }),
      hiddenByFilters(shown, rows),
      glossary([
        ["95% range", "Where the true median probably lies. It takes six measured changes."],
        ["Churn", "Units added plus units deleted, over all the measured changes."],
        ["Flagged", "Changes that raised a flag. Coverage says which checks could not be made."],
        ["Mixed", "More than one model marked the change."],
      ]),
      run.notes.map((note) => el("p.note", withCode(note))),
    ];
  },
};

function authorColumns() {
  const large = { largestFirst: true };
  return [
    nameColumn({
      title: "Written by",
      cell: (row) => [
        link(toView("changes", { submission: row.submission }), row.submission),
        chips(isBot(row) && el("span.chip", "Set apart")),
      ],
    }),
    numberColumn("changes", "Changes", whole, large),
    numberColumn("measured", "Measured", whole, large),
    numberColumn("median_net", "Median units", exact, { kind: "number.key" }),
    { title: "95% range", kind: "number", cell: (row) => span(row.median_low, row.median_high, whole) },
    { title: "Quartiles", kind: "number", cell: (row) => span(row.q1_net, row.q3_net, nearestEven) },
    numberColumn("total_net", "Total units", whole, large),
    numberColumn("total_churn", "Churn", whole, large),
    numberColumn("total_complexity", "Complexity", signed, large),
    numberColumn("flagged", "Flagged", whole, { ...large, cell: (row) => flaggedLink(row.flagged, row.submission) }),
  ];
}

/** Halves go to the even number, as `history` prints them. */
const nearestEven = (value) =>
  whole((Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value)) || 0);

function distributionCard(rows, language) {
  const sizes = rows.map((row) => details.get(language).sizes.find((own) => own.submission === row.submission).sizes);
  const thinned = rows.some((row, at) => sizes[at].length < row.measured);
  return chartCard({
    id: "sizes",
    title: "Net units of each change",
    subtitle: languageName(language),
    caption:
      "Each dot is a change. The box holds the middle half, the mark is the median, and the line through it is the median's 95% range. " +
      `The axis is roughly logarithmic.${thinned ? " The dots of the largest groups are thinned evenly." : ""}`,
    configure: (colours) => distributionChart(rows, sizes, colours),
    height: rows.length * ROW_HEIGHT + 70,
    empty: !rows.length && "No author that is shown has a measured change.",
  });
}

function distributionChart(rows, sizes, colours) {
  const colour = (row) => (isAgent(row) ? colours.accent : colours.edge);
  const across = (low, high, y) => [low, high].map((size) => ({ x: compress(size), y }));
  const subjects = new Map(listedTasks().map((task) => [task.task_id, task.subject]));
  const dot = ({ task_id: id, net_units: size }, at, y) => ({
    x: compress(size),
    y: y + (((at * GOLDEN_RATIO + 0.98) % 1) - 0.5) * 0.66,
    name: subjects.get(id) ?? id,
    lines: [`${id.slice(0, 8)}: ${signed(size)} units`],
    leadsTo: () => toTask(id, { submission: rows[y].submission, sort: "net_units" }),
  });
  const layers = rows.flatMap((row, y) => [
    lineThrough(
      [-0.25, 0.25].map((end) => ({ x: compress(row.median_net), y: y + end })),
      colours.ink,
      { borderWidth: 3, order: 1 },
    ),
    row.median_low != null && lineThrough(across(row.median_low, row.median_high, y), colours.ink, { order: 1 }),
    lineThrough(across(row.q1_net, row.q3_net, y), translucent(colour(row), 0.28), { borderWidth: 22, order: 3 }),
    lineThrough(
      sizes[y].map((change, at) => dot(change, at, y)),
      colour(row),
      { ...DOTS, backgroundColor: translucent(colour(row), 0.55) },
    ),
  ]);
  function callback(y) {
    const narrow = this.chart.width < NARROW_CHART;
    return [shortened(rows[y].submission, narrow ? 17 : 36), counted(rows[y].measured, "change")];
  }
  const names = axis(colours, null, {
    reverse: true,
    min: -0.5,
    max: rows.length - 0.5,
    grid: { display: false },
    afterBuildTicks: (scale) => (scale.ticks = rows.map((_, value) => ({ value }))),
    ticks: { callback, autoSkip: false, color: colours.ink },
  });
  return {
    type: "scatter",
    data: { datasets: present(layers) },
    options: {
      scales: {
        x: compressedAxis(
          colours,
          "Net units",
          sizes.flat().map((change) => change.net_units),
        ),
        y: names,
      },
      ...pointOptions(),
    },
  };
}
