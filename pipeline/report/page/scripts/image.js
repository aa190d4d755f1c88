// A chart as a PNG. It travels without the page, so it carries its findings, warnings, key and source.

const IMAGE = { width: 1200, chartHeight: 560, margin: 32, scale: 2 };
const UNITS_IN_BRIEF =
  "Code is counted in net units: the names, operators, literals and statements added, less those deleted.";

function wrapped(ctx, text, width) {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && ctx.measureText(`${lines.at(-1)} ${word}`).width <= width) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines;
}

/** Takes what `chartCard` takes. `key` is a list of [mark, meaning]. */
function saveImage({ id, title, subtitle, findings = [], warnings = [], caption, key = [], configure, height }) {
  const colours = palette();
  const canvas = el("canvas");
  const ctx = canvas.getContext("2d");
  const fullWidth = IMAGE.width - 2 * IMAGE.margin;
  const lines = []; // drawn last, as only they tell how tall the canvas must be
  let y = IMAGE.margin;
  function write(text, { size = 13, weight = 400, fillStyle = colours.ink, x = IMAGE.margin, width = fullWidth } = {}) {
    const font = (ctx.font = `${weight} ${size}px ${Chart.defaults.font.family}`);
    for (const line of wrapped(ctx, text, width)) {
      lines.push({ style: { font, fillStyle }, place: [line, x, y, width] });
      y += size * 1.5;
    }
  }

  write(title, { size: 21, weight: 650 });
  write([run.name, subtitle, ...run.qualifiers].join(" · "), { fillStyle: colours.muted });
  y += 8;
  for (const text of present(findings)) write(text, { size: 14.5 });
  for (const text of present([warnings, run.notices, run.history?.caution])) {
    write(text.replace(CODE_SPAN, "$1"), { fillStyle: colours.warning });
  }

  const config = configure(colours);
  Object.assign(config.options, { responsive: false, devicePixelRatio: IMAGE.scale });
  const chartPlace = [IMAGE.margin, y + 10, fullWidth, height ?? IMAGE.chartHeight];
  const chart = new Chart(el("canvas", { width: fullWidth, height: chartPlace[3] }), config);
  y += chartPlace[3] + 24;

  const [keyTop, half] = [y, Math.ceil(key.length / 2)];
  const bottoms = [key.slice(0, half), key.slice(half)].map((entries, side) => {
    const x = IMAGE.margin + (side * fullWidth) / 2;
    y = keyTop;
    for (const [mark, meaning] of entries) {
      const top = y;
      write(String(mark), { size: 12, weight: 650, x });
      y = top;
      write(meaning, { size: 12, x: mark ? x + 24 : x, width: fullWidth / 2 - 44 });
    }
    return y;
  });
  y = Math.max(...bottoms) + (key.length ? 14 : 0);
  const source = `Measured with Parsimony. Run digest ${run.digest.slice(0, 12)}.`;
  for (const text of [caption, `${UNITS_IN_BRIEF} ${source}`]) write(text, { size: 12, fillStyle: colours.muted });

  Object.assign(canvas, { width: IMAGE.width * IMAGE.scale, height: Math.ceil(y + IMAGE.margin) * IMAGE.scale });
  Object.assign(ctx, { fillStyle: colours.card, textBaseline: "top" }).fillRect(0, 0, canvas.width, canvas.height);
  ctx.scale(IMAGE.scale, IMAGE.scale);
  ctx.drawImage(chart.canvas, ...chartPlace);
  for (const { style, place } of lines) Object.assign(ctx, style).fillText(...place);
  chart.destroy();
  el("a", { href: canvas.toDataURL(), download: `${run.name}-${id}.png` }).click();
}
