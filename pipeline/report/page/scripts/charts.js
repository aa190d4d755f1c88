// What every Chart.js chart shares: the theme, its life on the page, and its axes.

const TICK_WIDTH = 36;
const SERIES = Array.from({ length: 8 }, (_, at) => `series-${at}`);
const pendingCharts = [];
const liveCharts = [];

/** The page's colours as they are now. A canvas cannot read CSS variables. */
function palette() {
  const probe = document.body.appendChild(el("span", { hidden: "" }));
  const names = ["card", "ink", "muted", "rule", "edge", "accent", "accent-soft", "second", "warning", ...SERIES];
  const colours = names.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  probe.remove();
  return Object.fromEntries(colours);
}

function axis(colours, title, more = {}) {
  return {
    title: { display: Boolean(title), text: title },
    grid: { color: colours.rule },
    border: { color: colours.rule },
    ...more,
  };
}

/**
 * A card with a chart and its export button. `configure(colours)` gives the chart's configuration, and `empty`, if it
 * is set, why there is nothing to draw. `saveImage` takes what only the image needs.
 */
function chartCard(chart) {
  const { id, title, caption, configure, height, empty } = chart;
  if (empty) return el("section.card", el("h2", title), el("p.empty", "No data to draw. ", withCode(empty)));
  const canvas = el("canvas", { role: "img", "aria-label": `${title}. ${caption}` });
  pendingCharts.push(() => new Chart(canvas, configure(palette())));
  const save = el("button.button", { id: `save-${id}`, onclick: () => saveImage(chart) }, "Save as image");
  return el(
    "section.card",
    el("div.bar-of-actions", el("h2", title), save),
    el(`div.chart.${id}`, { style: { height: height && `${height}px` } }, canvas),
    el("p.note", caption),
  );
}

/** Charts are made once their canvases are on the page and have a size. */
function drawCharts() {
  Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, locale: "en", color: palette().muted });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  liveCharts.splice(0).forEach((chart) => chart.destroy());
  liveCharts.push(...pendingCharts.splice(0).map((make) => make()));
}

/** A dataset that is one line through points. */
const lineThrough = (data, colour, more = {}) => ({
  type: "scatter",
  data,
  showLine: true,
  borderColor: colour,
  borderWidth: 1.5,
  pointRadius: 0,
  pointHitRadius: 0,
  pointHoverRadius: 0,
  order: 2,
  ...more,
});

/** Tooltips for the points that have a `name` and `lines`. A click on one makes the changes of its `leadsTo()`. */
function pointOptions() {
  const target = (hits, chart) =>
    hits.map((hit) => chart.data.datasets[hit.datasetIndex].data[hit.index].leadsTo).find(Boolean);
  const tooltip = {
    displayColors: false,
    filter: ({ raw }) => raw.name != null,
    callbacks: { title: () => "", label: ({ raw }) => [shortened(raw.name, 60), ...raw.lines] },
  };
  return {
    interaction: { mode: "nearest", intersect: true },
    plugins: { legend: { display: false }, tooltip },
    onHover: (_, hits, chart) => (chart.canvas.style.cursor = target(hits, chart) ? "pointer" : ""),
    onClick(_, hits, chart) {
      const changes = target(hits, chart);
      if (changes) setTimeout(() => go(changes())); // Chart.js still needs the chart that this destroys
    },
  };
}

/** Sizes span several powers of ten and can be 0 or negative, which a logarithm cannot show. */
const compress = (size) => Math.asinh(size / 5);

/** An axis for compressed sizes, with ticks at round ones. */
function compressedAxis(colours, title, sizes) {
  const ends = sizes.length ? [Math.min, Math.max].map((pick) => compress(sizes.reduce((a, b) => pick(a, b)))) : [0, 1];
  const [min, max] = [ends[0] - 0.2, ends[1] + 0.2];
  const factors = max - min > 8 ? [1] : max - min > 4 ? [1, 3] : max - min > 2 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const powers = Array.from({ length: 9 }, (_, power) => factors.map((factor) => factor * 10 ** power)).flat();
  const round = powers.filter((size) => Number.isInteger(size) && size >= (max - min > 2 ? 3 : 1));
  const ticks = [...round.map((size) => -size).reverse(), 0, ...round].filter(
    (size) => min <= compress(size) && compress(size) <= max,
  );
  return axis(colours, title, {
    type: "linear",
    min,
    max,
    afterBuildTicks(scale) {
      const crowded = scale.isHorizontal() && scale.maxWidth / ticks.length < TICK_WIDTH;
      const kept = ticks.filter((_, at) => !crowded || (at - ticks.indexOf(0)) % 2 === 0);
      scale.ticks = kept.map((size) => ({ value: compress(size) }));
    },
    ticks: {
      callback: (value) => compact(ticks.find((size) => compress(size) === value)),
      maxRotation: 0,
      autoSkip: false,
    },
  });
}

const translucent = (colour, alpha) => Chart.helpers.color(colour).alpha(alpha).rgbString();
