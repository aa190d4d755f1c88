// A history: each author's figures, month by month.

const TRENDS = {
  median_net: "Median units",
  measured: "Measured changes",
  total_net: "Total units",
  total_churn: "Churn",
  total_complexity: "Complexity added",
};
const PERIODS = { year: "The last 12", all: "All" };
const FEW_CHANGES = 6;

const currentTrend = () => chosen("y", Object.keys(TRENDS));
const currentPeriod = () => chosen("months", Object.keys(PERIODS));

const trendView = {
  title: "Trend",
  controls: () => [
    languageSwitch(),
    select("Figure", "y", Object.keys(TRENDS), currentTrend(), (key) => TRENDS[key]),
    select("Months", "months", Object.keys(PERIODS), currentPeriod(), (key) => PERIODS[key]),
    submissionFilters(),
  ],
  body() {
    const language = currentLanguage();
    const rows = onBoard(run.history.trend, language).filter((row) => !isBot(row) && row.month != null);
    const shown = rows.filter(passesFilters()).sort((a, b) => b.month.localeCompare(a.month));
    if (!shown.length) return [emptyCard("There is no change to show."), hiddenByFilters(shown, rows)];
    const inPeriod = shown.filter(
      (row) => currentPeriod() === "all" || monthNumber(shown[0].month) - monthNumber(row.month) < 12,
    );
    return [trendCard(inPeriod, language), hiddenByFilters(shown, rows), table("Months", monthColumns(), inPeriod)];
  },
};

function monthColumns() {
  const large = { largestFirst: true };
  return [
    { key: "month", title: "Month", kind: "word", value: (row) => row.month, cell: (row) => row.month },
    nameColumn({ title: "Written by" }),
    numberColumn("changes", "Changes", whole, large),
    numberColumn("measured", "Measured", whole, large),
    numberColumn("median_net", "Median units", exact, { kind: "number.key" }),
    { title: "Quartiles", kind: "number", cell: (row) => span(row.q1_net, row.q3_net, nearestEven) },
    numberColumn("total_net", "Total units", whole, large),
    numberColumn("total_churn", "Churn", whole, large),
    numberColumn("total_complexity", "Complexity", signed, large),
  ];
}

const monthNumber = (month) => Number(month.slice(0, -3)) * 12 + Number(month.slice(-2)) - 1;

/** Every month from the first to the last, so that a month without changes is a gap. */
function monthsBetween(first, last) {
  const name = (count) => `${Math.floor(count / 12)}-${String((count % 12) + 1).padStart(2, "0")}`;
  return Array.from({ length: monthNumber(last) - monthNumber(first) + 1 }, (_, at) => name(monthNumber(first) + at));
}

function trendCard(rows, language) {
  const key = currentTrend();
  const authors = onBoard(run.history.authors, language).filter((author) =>
    rows.some((row) => row.submission === author.submission),
  );
  const agents = authors.filter((author) => author.kind !== "unattributed").sort((a, b) => b.measured - a.measured);
  const drawn = [...agents.slice(0, SERIES.length), ...authors.filter((author) => author.kind === "unattributed")];
  const rest = authors.length - drawn.length;
  return chartCard({
    id: "trend",
    title: `${TRENDS[key]} by month`,
    subtitle: languageName(language),
    caption:
      `A hollow point rests on fewer than ${FEW_CHANGES} measured changes. The axis is roughly logarithmic.` +
      (rest > 0
        ? ` The ${counted(rest, "author")} with the fewest changes are not drawn: filter by name to see one.`
        : ""),
    configure: (colours) => trendChart(drawn, rows, key, colours),
    empty: !anyKnown(rows, key) && "This figure is unknown in these months.",
  });
}

function trendChart(authors, rows, key, colours) {
  const months = monthsBetween(rows.at(-1).month, rows[0].month);
  const datasets = authors.map(({ submission, kind }, at) => {
    const colour = kind === "unattributed" ? colours.edge : colours[SERIES[at]];
    const own = new Map(
      rows.filter((row) => row.submission === submission && row[key] != null).map((row) => [row.month, row]),
    );
    const isThin = (at) => own.get(months[at])?.measured < FEW_CHANGES;
    const faint = ({ p0DataIndex: from, p1DataIndex: to }) =>
      isThin(from) || isThin(to) ? translucent(colour, 0.3) : colour;
    return {
      segment: { borderColor: faint },
      label: shortened(submission, 36),
      data: months.map((x) => ({ x, y: own.has(x) ? compress(own.get(x)[key]) : null, row: own.get(x) })),
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 2,
      pointRadius: 3.5,
      pointHitRadius: 5,
      pointBackgroundColor: months.map((_, at) => (isThin(at) ? colours.card : colour)),
    };
  });
  const sizes = datasets.flatMap(({ data }) => data.filter(({ row }) => row).map(({ row }) => row[key]));
  const label = ({ dataset, raw: { row } }) =>
    `${dataset.label}: ${exact(row[key])}, from ${counted(row.measured, "change")}`;
  return {
    type: "line",
    data: { labels: months, datasets },
    options: {
      scales: {
        x: axis(colours, null, {
          offset: true,
          grid: { display: false },
          ticks: { maxRotation: 0, autoSkipPadding: 16 },
        }),
        y: compressedAxis(colours, TRENDS[key], sizes),
      },
      plugins: {
        legend: { position: "bottom", labels: { boxWidth: 14, boxHeight: 2 } },
        tooltip: { callbacks: { label } },
      },
    },
  };
}
