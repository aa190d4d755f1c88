// The bars inside a table's column, all on one scale.

/** The ends of an axis for the values and their [low, high] ranges. A range that would flatten the rest runs off it. */
function extentOf(values, ranges = []) {
  const ends = (numbers) => [Math.min, Math.max].map((pick) => numbers.reduce((a, b) => pick(a, b)));
  const [low, high] = ends(present(values));
  const known = ranges.filter((range) => !range.includes(null));
  const usual = known.map(([from, to]) => to - from).sort((a, b) => a - b)[(known.length - 1) >> 1];
  const reach = Math.max(high - low, 2 * usual);
  return ends([low, high, ...known.flat().filter((end) => low - reach <= end && end <= high + reach)]);
}

/** A scale with round ticks that holds every known value. */
function scaleOver(values, ranges) {
  let [low, high] = extentOf(values, ranges);
  if (low === high) [low, high] = [Math.min(0, low), high + 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= 5.5);
  const first = Math.ceil(low / step - 1e-9);
  const ticks = Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step || 0);
  const share = (length) => `${(100 * length) / (high - low)}%`;
  return {
    low,
    high,
    ticks,
    at: (value) => ({ left: share(value - low) }),
    between: (a, b) => ({ left: share(Math.min(a, b) - low), width: share(Math.abs(b - a)) }),
  };
}

/** A column that draws `marks(row)` over gridlines, with a dashed line at `baseline`. */
function plotColumn(title, scale, baseline, marks) {
  const ticks = scale.ticks.map((tick) => el("span", { style: scale.at(tick) }, shortest(tick)));
  const lines = () => [
    scale.ticks.map((tick) => el("div.gridline", { style: scale.at(tick) })),
    baseline != null && el("div.baseline", { style: scale.at(baseline) }),
  ];
  return {
    title,
    kind: "plot",
    header: el("div.ticks", { role: "img", "aria-label": title }, ticks),
    cell: (row) => el("div.track", { "aria-hidden": "true" }, lines(), marks(row)),
  };
}

function rangeMarks(scale, value, low, high) {
  const cuts = `${low < scale.low ? "cut-low" : ""}.${high > scale.high ? "cut-high" : ""}`;
  const style = scale.between(Math.max(low, scale.low), Math.min(high, scale.high));
  return [
    low != null && high != null && el(`div.span.${cuts}`, { style }),
    value != null && el("div.dot", { style: scale.at(value) }),
  ];
}

const sizeMark = (scale, value) => value != null && el("div.size", { style: scale.between(0, value) });
