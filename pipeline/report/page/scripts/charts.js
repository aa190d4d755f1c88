// What every Chart.js chart shares: the theme, its life on the page, and saving it as an image.

const IMAGE = { width: 1200, height: 760, scale: 2 };
const CAPTION_LINE_HEIGHT = 18;
const TICK_WIDTH = 42;
const SERIES = Array.from({ length: 8 }, (_, at) => `series-${at}`);
const pendingCharts = [];
const liveCharts = [];

/** The page's colours as they are now. A canvas cannot read CSS variables. */
function palette() {
  const probe = document.body.appendChild(el("span", { hidden: "" }));
  const names = ["card", "ink", "muted", "rule", "edge", "accent", "accent-soft", "second", "faded", ...SERIES];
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

/** A card with a chart and its export button. `configure(colours)` gives the chart's configuration. */
function chartCard({ id, title, subtitle, caption, configure, height, short = false }) {
  const canvas = el("canvas", { role: "img", "aria-label": `${title}. ${caption}` });
  pendingCharts.push(() => new Chart(canvas, configure(palette())));
  const onclick = () => saveImage(id, title, [subtitle, caption], configure);
  return el(
    "section.card",
    el("div.bar-of-actions", el("h2", title), el("button.button", { id: `save-${id}`, onclick }, "Save as image")),
    el(`div.chart.${short ? "short" : ""}`, { style: { height } }, canvas),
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

/** An image travels without the page, so it carries the run's name, its warnings, its digest and a key to its marks. */
function saveImage(id, title, [subtitle, caption], configure) {
  const wrapped = (text) => text.match(/\S.{0,170}(?=\s|$)|\S+/g) ?? [];
  const source = [run.name, subtitle, ...run.qualifiers, `digest ${run.digest.slice(0, 12)}`].join(" · ");
  const lines = [source, ...wrapped(caption)];
  const draft = imageChart(title, lines, IMAGE.height, configure);
  const entries = (draft.keyToMarks ?? []).sort(collator.compare);
  const key = wrapped(entries.join(" · "));
  draft.destroy();
  // Taller by just the key, so that every label keeps its place.
  const chart = imageChart(title, [...lines, ...key], IMAGE.height + key.length * CAPTION_LINE_HEIGHT, configure);
  el("a", { href: chart.toBase64Image(), download: `${run.name}-${id}.png` }).click();
  chart.destroy();
}

function imageChart(title, lines, height, configure) {
  const colours = palette();
  const config = configure(colours);
  Object.assign(config.options, { responsive: false, devicePixelRatio: IMAGE.scale, layout: { padding: 28 } });
  Object.assign(config.options.plugins, {
    title: {
      display: true,
      text: title,
      align: "start",
      color: colours.ink,
      font: { size: 20 },
      padding: { bottom: 6 },
    },
    subtitle: {
      display: true,
      text: lines,
      align: "start",
      font: { lineHeight: `${CAPTION_LINE_HEIGHT}px` },
      padding: { bottom: 18 },
    },
  });
  config.plugins = [backdrop(colours.card), ...(config.plugins ?? [])];
  return new Chart(el("canvas", { width: IMAGE.width, height }), config);
}

const backdrop = (colour) => ({
  id: "backdrop",
  beforeDraw({ ctx, width, height }) {
    ctx.save();
    ctx.fillStyle = colour;
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
});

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

/** Tooltips for the first dataset only. Each of its points has a `name` and `lines`. */
const pointTooltips = () => ({
  displayColors: false,
  filter: (item) => item.datasetIndex === 0,
  callbacks: { title: () => "", label: ({ raw }) => [shortened(raw.name, 60), ...raw.lines] },
});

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
      const crowded = scale.isHorizontal() && scale.chart.width / ticks.length < TICK_WIDTH;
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
