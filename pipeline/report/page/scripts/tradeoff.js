// A scatter of one measure against another, with the frontier of those that nothing beats on both.

const MEASURES = {
  ratio: { title: "Ratio", format: thousandths, range: ["ratio_low", "ratio_high"] },
  solve_rate: { title: "Solve rate", format: percent, tick: (value) => `${shortest(value)}%`, larger: true },
  complexity_ratio: { title: "Complexity ratio", format: thousandths, range: ["complexity_low", "complexity_high"] },
  human_ratio: { title: "Ratio to the human fix", format: thousandths },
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

/** A row's figure in words, with how much of it is known. */
function figureText(row, key) {
  const remark = MEASURES[key].remark?.(row);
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
    const notDrawn = (count, why) =>
      count > 0 && el("p.note", `Not drawn, as ${why}: ${counted(count, "submission")}.`);
    return [
      chartCard({
        id: "tradeoff",
        title: `${MEASURES[y].title} against ${MEASURES[x].title.toLowerCase()}`,
        subtitle: `${languageName(language)} · ${VARIANTS[variant].toLowerCase()}`,
        caption: tradeoffCaption(plotted, rows, x, y),
        configure: (colours) => tradeoffChart(plotted, best, x, y, colours),
      }),
      notDrawn(shown.length - known.length, "a figure is unknown"),
      notDrawn(known.length - plotted.length, "under 90% of the attempts have a cost"),
      hiddenByFilters(shown, rows),
      tradeoffTable(shown, best, x, y),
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
    plotted.some(contends) &&
      `The dashed frontier runs through those that no filled point beats on both, towards the ${corner}.`,
    (MEASURES[x].range || MEASURES[y].range) && "Pale bars are 95% ranges.",
    anyKnown(plotted, "rank") && "Where a name does not fit, #N is the rank.",
    !plotted.every(contends) && "Hollow points have no rank or rest on few tasks, and stay off the frontier.",
    plotted.length < rows.length && `It shows ${whole(plotted.length)} of ${counted(rows.length, "submission")}.`,
    harnessNotes(rows[0].language),
  ]).join(" ");
}

/** The ends of an axis: everything drawn, with a margin for labels. */
function extent(rows, key) {
  const values = rows
    .flatMap((row) => [key, ...(MEASURES[key].range ?? [])].map((name) => row[name]))
    .filter((value) => value != null);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const margin = (high - low) * 0.09 || Math.abs(high) * 0.1 || 1;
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

function tradeoffChart(rows, best, x, y, colours) {
  const at = (row) => ({ x: row[x], y: row[y] });
  const ordered = [...best, ...rows.filter((row) => !best.includes(row))];
  const colour = (row) => (best.includes(row) ? colours.second : contends(row) ? colours.accent : colours.edge);
  const points = {
    data: ordered.map((row) => ({
      ...at(row),
      name: labelOf(row.submission),
      mark: row.rank == null ? null : `#${row.rank}`,
      stressed: best.includes(row),
      lines: [y, x].map((key) => `${MEASURES[key].title}: ${figureText(row, key)}`),
    })),
    pointBackgroundColor: ordered.map((row) => (contends(row) ? colour(row) : colours.card)),
    pointBorderColor: ordered.map(colour),
    pointBorderWidth: 1.5,
    pointRadius: 4.5,
    pointHoverRadius: 6.5,
    pointHitRadius: 5,
  };
  const ranges = Object.entries({ x, y }).flatMap(([side, key]) => {
    const ends = MEASURES[key].range;
    const bar = (row) => ends.map((end) => ({ ...at(row), [side]: row[end] }));
    return ends ? rows.filter((row) => row[ends[0]] != null).map(bar) : [];
  });
  const extents = { [x]: extent(rows, x), [y]: extent(rows, y) };
  const scale = (key) => {
    const callback = (value) =>
      key === "solve_rate" && (value < 0 || value > 100) ? "" : (MEASURES[key].tick ?? shortest)(value);
    return axis(colours, MEASURES[key].title, {
      ...extents[key],
      ticks: { callback, maxTicksLimit: 10, includeBounds: false },
    });
  };
  const lines = [
    lineThrough(staircase(best, x, y, extents), colours.second, { borderDash: [5, 4], borderWidth: 1.25, order: 1 }),
    ...ranges.map((bar) => lineThrough(bar, colours["accent-soft"], { borderWidth: 2 })),
  ];
  return {
    type: "scatter",
    data: { datasets: [points, ...lines] },
    options: {
      scales: { x: scale(x), y: scale(y) },
      plugins: { legend: { display: false }, tooltip: pointTooltips() },
    },
    plugins: [pointLabels(colours)],
  };
}

function tradeoffTable(rows, best, x, y) {
  const onFrontier = (row) => chips(best.includes(row) && el("span.chip.good", "On the frontier"));
  const columns = [
    numberColumn("rank", "Rank", whole, { kind: "rank" }),
    nameColumn({ cell: (row) => [labelOf(row.submission), onFrontier(row), rowChips(row)] }),
    ...[y, x].map((key) =>
      numberColumn(key, MEASURES[key].title, MEASURES[key].format, {
        largestFirst: MEASURES[key].larger,
        cell: (row) => figureText(row, key),
      }),
    ),
  ];
  return table("The chart's points", columns, rows, { classes: (row) => [row.rank == null && "faded"] });
}
