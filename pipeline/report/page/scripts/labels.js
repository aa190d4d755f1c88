// A Chart.js plugin that names the points of the first dataset wherever there is room, the earlier points first.

const LABEL_HEIGHT = 14;
const NARROW_CHART = 560;
const DIRECTIONS = [
  [1, 0],
  [-1, 0],
  [1, -1],
  [1, 1],
  [-1, -1],
  [-1, 1],
]; // never straight up, where the range is drawn
const DISTANCES = [8, 20, 32];

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const inside = (box, area) =>
  box.left >= area.left && box.right <= area.right && box.top >= area.top && box.bottom <= area.bottom;

const boxBetween = (a, b) => ({
  left: Math.min(a.x, b.x),
  right: Math.max(a.x, b.x),
  top: Math.min(a.y, b.y),
  bottom: Math.max(a.y, b.y),
});

function* placesAround({ x, y }, width) {
  for (const distance of DISTANCES) {
    for (const [across, down] of DIRECTIONS) {
      const reach = across && down ? distance * 0.7 : distance;
      const anchor = { x: x + across * reach, y: y + down * reach };
      const left = anchor.x + ((across - 1) * width) / 2;
      const top = anchor.y + ((down - 1) * LABEL_HEIGHT) / 2;
      yield { left, top, right: left + width, bottom: top + LABEL_HEIGHT, anchor, far: distance > DISTANCES[0] };
    }
  }
}

function drawLabel(ctx, point, place, text, colour, colours) {
  if (place.far) {
    const gap = 7 / Math.hypot(place.anchor.x - point.x, place.anchor.y - point.y);
    Object.assign(ctx, { strokeStyle: colours.muted, lineWidth: 0.75 });
    ctx.beginPath();
    ctx.moveTo(point.x + (place.anchor.x - point.x) * gap, point.y + (place.anchor.y - point.y) * gap);
    ctx.lineTo(place.anchor.x, place.anchor.y);
    ctx.stroke();
  }
  Object.assign(ctx, { strokeStyle: colours.card, lineWidth: 3, lineJoin: "round", fillStyle: colour });
  ctx.strokeText(text, place.left + 2, place.top + LABEL_HEIGHT / 2);
  ctx.fillText(text, place.left + 2, place.top + LABEL_HEIGHT / 2);
}

/** A point has a `name`, and a `mark` for where that does not fit. Labels keep off the second dataset's steps. */
const pointLabels = (colours) => ({
  id: "labels",
  afterDatasetsDraw(chart) {
    const { ctx, chartArea } = chart;
    const points = chart.getDatasetMeta(0).data;
    const taken = points.map(({ x, y }) => ({ left: x - 7, right: x + 7, top: y - 7, bottom: y + 7 }));
    const line = chart.getDatasetMeta(1).data;
    taken.push(...line.slice(1).map((end, at) => boxBetween(line[at], end)));
    const isFree = (place) => inside(place, chartArea) && !taken.some((box) => overlap(place, box));
    const labels = [];
    const isReachable = (point, place) => !labels.some((label) => overlap(boxBetween(point, place.anchor), label));
    chart.keyToMarks = [];
    ctx.save();
    Object.assign(ctx, { font: `11.5px ${Chart.defaults.font.family}`, textBaseline: "middle", textAlign: "left" });
    chart.data.datasets[0].data.forEach(({ name, mark, stressed }, at) => {
      for (const text of present([chart.width > NARROW_CHART && shortened(name, 34), mark])) {
        const place = [...placesAround(points[at], ctx.measureText(text).width + 4)].find(
          (spot) => isFree(spot) && isReachable(points[at], spot),
        );
        if (!place) continue;
        if (text === mark) chart.keyToMarks.push(`${mark} ${shortened(name, 60)}`);
        labels.push(place);
        taken.push(place, boxBetween(points[at], place.anchor));
        drawLabel(ctx, points[at], place, text, stressed ? colours.ink : colours.muted, colours);
        break;
      }
    });
    ctx.restore();
  },
});
