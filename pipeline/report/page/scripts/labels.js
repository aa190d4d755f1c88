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
const DISTANCES = [8, 22, 36, 52, 70];

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const inside = (box, area) =>
  box.left >= area.left && box.right <= area.right && box.top >= area.top && box.bottom <= area.bottom;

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

/** A point has a `name`, and a `mark` such as its rank for where the name does not fit. */
const pointLabels = (colours) => ({
  id: "labels",
  afterDatasetsDraw(chart) {
    const { ctx, chartArea } = chart;
    const points = chart.getDatasetMeta(0).data;
    const taken = points.map(({ x, y }) => ({ left: x - 7, right: x + 7, top: y - 7, bottom: y + 7 }));
    const isFree = (place) => inside(place, chartArea) && !taken.some((box) => overlap(place, box));
    ctx.save();
    Object.assign(ctx, { font: `11.5px ${Chart.defaults.font.family}`, textBaseline: "middle", textAlign: "left" });
    chart.data.datasets[0].data.forEach(({ name, mark, stressed }, at) => {
      for (const text of present([chart.width > NARROW_CHART && shortened(name, 34), mark])) {
        const place = [...placesAround(points[at], ctx.measureText(text).width + 4)].find(isFree);
        if (!place) continue;
        taken.push(place);
        drawLabel(ctx, points[at], place, text, stressed ? colours.ink : colours.muted, colours);
        break;
      }
    });
    ctx.restore();
  },
});
