// A scatter of one measure against another, with the frontier of those that nothing beats on both.

const MEASURES = {
  ratio: { title: "Ratio", of: "Code added", format: thousandths, range: ["ratio_low", "ratio_high"] },
  solve_rate: { title: "Solve rate", format: percent, tick: (value) => `${shortest(value)}%`, larger: true },
  complexity_ratio: {
    title: "Complexity ratio",
    of: "Complexity added",
    format: thousandths,
    range: ["complexity_low", "complexity_high"],
  },
  human_ratio: { title: "Ratio to the human fix", of: "Code added", format: thousandths },
  mean_net_solved: { title: "Mean units", format: tenths },
  median_net_solved: { title: "Median units", format: tenths },
  mean_cost_usd: {
    title: "Cost of an attempt",
    format: dollars,
    tick: (value) => `$${shortest(value)}`,
    remark: (row) => costCoverage(row),
  },
};

const hasFewCosts = (row) => row.attempts_with_cost * 10 < row.attempts * 9;

/** A measure's name on a chart, where a ratio must say what it divides. */
function fullTitle(key, rows) {
  const { title, of } = MEASURES[key];
  const toHuman = key === "human_ratio" || rows[0].ranked_against === "human";
  return of ? `${of} as a ratio to ${toHuman ? "the human fix" : "peers"}` : title;
}

const rangeOf = (row, key) => MEASURES[key].range?.map((end) => row[end]) ?? [null, null];

/** A row's figure in words, with its range or how much of it is known. */
function figureText(row, key) {
  const [low, high] = rangeOf(row, key);
  const remark = low == null ? MEASURES[key].remark?.(row) : span(low, high, thousandths);
  return MEASURES[key].format(row[key]) + (remark ? ` (${remark})` : "");
}

function tradeoffChoices() {
  const language = currentLanguage();
  const variant = currentVariant(language);
  const rows = onBoard(run.rankings[variant], language);
  const known = Object.keys(MEASURES).filter((key) => anyKnown(rows, key));
  const y = chosen("y", [...known.filter((key) => key !== "solve_rate"), ...known]);
  const others = known.filter((key) => key !== y);
  const x = chosen("x", [...others.filter((key) => key === "solve_rate"), ...others]);
  return { language, variant, rows, known, others, x, y };
}

const tradeoffView = {
  title: "Trade-off",
  controls() {
    const { language, known, others, x, y } = tradeoffChoices();
    const title = (key) => MEASURES[key].title;
    const axes = [select("Vertical axis", "y", known, y, title), select("Horizontal axis", "x", others, x, title)];
    return [languageSwitch(), variantSwitch(language), axes, submissionFilters()];
  },
  body() {
    const { language, variant, rows, x, y } = tradeoffChoices();
    if (!x || !y) return emptyCard("This board has too few known figures for a chart.");
    const shown = rows.filter(passesFilters());
    const known = shown.filter((row) => row[x] != null && row[y] != null);
    const plotted = known.filter((row) => !([x, y].includes("mean_cost_usd") && hasFewCosts(row)));
    const best = frontier(plotted, x, y);
    const numbered = [...rows.filter((row) => row.rank != null), ...rows.filter((row) => row.rank == null)];
    const marks = new Map(numbered.map((row, at) => [row, at + 1]).filter(([row]) => plotted.includes(row)));
    const entry = ([row, mark]) => [
      mark,
      present([
        labelOf(row.submission),
        [y, x].map((key) => figureText(row, key)),
        !row.ranked && "Unranked",
        row.caveats.map(caveatName),
      ]).join(" · "),
    ];
    const notDrawn = (count, why) =>
      count > 0 && el("p.note", `Not drawn, as ${why}: ${counted(count, "submission")}.`);
    return [
      chartCard({
        id: "tradeoff",
        title: `${fullTitle(y, rows)}, against ${fullTitle(x, rows).toLowerCase()}`,
        subtitle: `${languageName(language)} · ${VARIANTS[variant].toLowerCase()}`,
        findings: [[x, y].includes("ratio") && ratioMeaning(rows)],
        warnings: harnessNotes(language),
        key: [...marks].map(entry),
        caption: tradeoffCaption(plotted, rows, x, y),
        configure: (colours) => tradeoffChart(marks, best, x, y, colours),
        empty: !plotted.length && "No submission that is shown has both figures.",
      }),
      harnessNotes(language).map((text) => el("p.notice", text)),
      notDrawn(shown.length - known.length, "a figure is unknown"),
      notDrawn(known.length - plotted.length, "under 90% of the attempts have a cost"),
      hiddenByFilters(shown, rows),
      tradeoffTable(shown, marks, best, x, y),
    ];
  },
};

const contends = (row) => row.rank != null && !isDoubtful(row);

function frontier(rows, x, y) {
  const lead = (key, a, b) => (MEASURES[key].larger ? a[key] - b[key] : b[key] - a[key]);
  const beats = (a, b) => lead(x, a, b) >= 0 && lead(y, a, b) >= 0 && lead(x, a, b) + lead(y, a, b) > 0;
  const contenders = rows.filter(contends);
  return contenders.filter((row) => !contenders.some((rival) => beats(rival, row))).sort((a, b) => a[x] - b[x]);
}

function tradeoffCaption(plotted, rows, x, y) {
  const corner = `${MEASURES[y].larger ? "upper" : "lower"} ${MEASURES[x].larger ? "right" : "left"}`;
  return present([
    "Points are numbered in the order of the ranking, and moved apart where they would overlap.",
    plotted.some(contends) &&
      `The dashed frontier runs through those that no filled point beats on both, towards the ${corner}.`,
    (MEASURES[x].range || MEASURES[y].range) &&
      "Pale bars and figures in brackets are 95% ranges; a bar with an arrow runs off the chart.",
    !plotted.every(contends) && "Hollow points have no rank or rest on few tasks, and stay off the frontier.",
    plotted.length < rows.length && `It shows ${whole(plotted.length)} of ${counted(rows.length, "submission")}.`,
  ]).join(" ");
}

/** The ends of an axis, with a margin for labels. */
function extent(rows, key) {
  const [low, high] = extentOf(
    rows.map((row) => row[key]),
    rows.map((row) => rangeOf(row, key)),
  );
  const margin = (high - low) * 0.07 || Math.abs(high) * 0.1 || 1;
  return { min: low - margin, max: high + margin };
}

/** The edge of what the frontier's points beat. A straight line between two would claim results that nobody had. */
function staircase(best, x, y, extents) {
  if (!best.length) return [];
  const worst = (key) => (MEASURES[key].larger ? extents[key].min : extents[key].max);
  const rows = MEASURES[x].larger ? best : [...best].reverse();
  const steps = rows.flatMap((row, at) =>
    [at ? rows[at - 1][x] : worst(x), row[x]].map((across) => ({ x: across, y: row[y] })),
  );
  return [...steps, { x: rows.at(-1)[x], y: worst(y) }];
}

function tradeoffChart(marks, best, x, y, colours) {
  const rows = [...marks.keys()];
  const at = (row) => ({ x: row[x], y: row[y] });
  const ordered = [...best, ...rows.filter((row) => !best.includes(row))];
  const colour = (row) => (best.includes(row) ? colours.second : contends(row) ? colours.accent : colours.edge);
  const points = {
    data: ordered.map((row) => ({
      ...at(row),
      name: labelOf(row.submission),
      label: shortened(labelOf(row.submission), 36),
      mark: marks.get(row),
      leadsTo: () => toSubmission(row),
      lines: [y, x].map((key) => `${MEASURES[key].title}: ${figureText(row, key)}`),
    })),
    pointBackgroundColor: ordered.map((row) => (contends(row) ? colour(row) : colours.card)),
    pointBorderColor: ordered.map(colour),
    pointRadius: MARK_RADIUS,
    pointHoverRadius: MARK_RADIUS + 1,
  };
  const extents = { [x]: extent(rows, x), [y]: extent(rows, y) };
  const bar = (row, side, key) => {
    const ends = rangeOf(row, key);
    const drawn = ends.map((end) => clamp(end, extents[key].min, extents[key].max));
    return lineThrough(
      drawn.map((end) => ({ ...at(row), [side]: end })),
      colours["accent-soft"],
      {
        borderWidth: 2,
        backgroundColor: colours["accent-soft"],
        pointStyle: "triangle",
        pointRadius: ends.map((end, at) => (end === drawn[at] ? 0 : 5)),
        pointRotation: side === "x" ? [270, 90] : [180, 0],
        clip: false,
      },
    );
  };
  const ranges = Object.entries({ x, y }).flatMap(([side, key]) =>
    rows.filter((row) => !rangeOf(row, key).includes(null)).map((row) => bar(row, side, key)),
  );
  const scale = (key) => {
    const callback = (value) =>
      key === "solve_rate" && (value < 0 || value > 100) ? "" : (MEASURES[key].tick ?? shortest)(value);
    return axis(colours, fullTitle(key, rows), {
      ...extents[key],
      ticks: { callback, maxTicksLimit: 10, includeBounds: false },
    });
  };
  const lines = [
    lineThrough(staircase(best, x, y, extents), colours.second, { borderDash: [5, 4], borderWidth: 1.25, order: 1 }),
    ...ranges,
  ];
  return {
    type: "scatter",
    data: { datasets: [points, ...lines] },
    options: {
      scales: { x: scale(x), y: scale(y) },
      layout: { padding: { top: 6, right: 6 } },
      ...pointOptions(),
    },
    plugins: [namedPoints(colours)],
  };
}

function tradeoffTable(rows, marks, best, x, y) {
  const onFrontier = (row) => chips(best.includes(row) && el("span.chip.good", "On the frontier"));
  const columns = [
    numberColumn("point", "Point", whole, {
      kind: "rank",
      value: (row) => marks.get(row),
      cell: (row) => (marks.has(row) ? el("b", marks.get(row)) : UNKNOWN),
    }),
    nameColumn({ cell: (row) => [submissionLink(row), onFrontier(row), rowChips(row)] }),
    ...[y, x].map((key) =>
      numberColumn(key, MEASURES[key].title, MEASURES[key].format, {
        largestFirst: MEASURES[key].larger,
        cell: (row) => figureText(row, key),
      }),
    ),
  ];
  return table("The chart's points", columns, rows, { classes: (row) => [row.rank == null && "faded"] });
}
