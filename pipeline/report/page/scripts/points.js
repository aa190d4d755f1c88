// A Chart.js plugin for the points of the first dataset. It moves them apart, and writes each one's `mark` inside it.
// A point's `label` goes beside it only where no other point is near, so that it cannot be read as another's.

const LABEL_HEIGHT = 14;
const LABEL_CLEARANCE = 20;
const NARROW_CHART = 560;
const MARK_RADIUS = 8.5;
const POINT_GAP = 2;
const SIDES = [
  [1, 0],
  [-1, 0],
  [1, 1],
  [1, -1],
  [-1, 1],
  [-1, -1],
]; // never straight up, where the range is drawn

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const inside = (box, area) =>
  box.left >= area.left && box.right <= area.right && box.top >= area.top && box.bottom <= area.bottom;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const boxBetween = (a, b, margin) => ({
  left: Math.min(a.x, b.x) - margin,
  right: Math.max(a.x, b.x) + margin,
  top: Math.min(a.y, b.y) - margin,
  bottom: Math.max(a.y, b.y) + margin,
});

/** Pushes overlapping points apart until none is left, unless so many would be moved that the chart said nothing. */
function spread(points, area) {
  const needed = points.reduce((sum, { radius }) => sum + (2 * radius + POINT_GAP) ** 2, 0);
  for (let round = 0, moved = needed < (area.width * area.height) / 2; moved && round < 500; round++) {
    moved = false;
    points.forEach((a, at) => {
      for (const b of points.slice(0, at)) {
        const [across, down] = [a.x - b.x, a.y - b.y];
        const lack = a.radius + b.radius + POINT_GAP - Math.sqrt(across * across + down * down);
        if (lack <= 0) continue;
        // A little askew, or points at one place would end up in a row.
        const angle = Math.atan2(down, across) + Math.sin(at + round) / 2;
        const [x, y] = [Math.cos(angle), Math.sin(angle)].map((part) => (part * (lack + 0.5)) / 2);
        [a.x, a.y, b.x, b.y, moved] = [a.x + x, a.y + y, b.x - x, b.y - y, true];
      }
    });
    for (const point of points) {
      point.x = clamp(point.x, area.left + point.radius, area.right - point.radius);
      point.y = clamp(point.y, area.top + point.radius, area.bottom - point.radius);
    }
  }
}

function boxBeside({ x, y, radius }, [across, down], width) {
  const reach = down ? radius * 0.8 : radius + 3;
  const left = x + across * reach + ((across - 1) * width) / 2;
  const top = y + down * reach + ((down - 1) * LABEL_HEIGHT) / 2;
  return { left, top, right: left + width, bottom: top + LABEL_HEIGHT };
}

/** Gives a `box` to each point whose label fits, the earlier points first. Labels keep off the second dataset's steps. */
function placeLabels(points, chart) {
  const steps = chart.getDatasetMeta(1).data;
  const taken = steps.slice(1).map((end, at) => boxBetween(steps[at], end, 0));
  for (const point of points.filter(({ label }) => label)) {
    const others = points.filter((other) => other !== point);
    const blocked = [...taken, ...others.map((other) => boxBetween(other, other, other.radius + LABEL_CLEARANCE))];
    const boxes = SIDES.map((side) => boxBeside(point, side, chart.ctx.measureText(point.label).width));
    point.box = boxes.find((box) => inside(box, chart.chartArea) && !blocked.some((other) => overlap(box, other)));
    if (point.box) taken.push({ ...point.box, left: point.box.left - 16, right: point.box.right + 16 });
  }
}

function namedPoints(colours) {
  let points = [];
  const font = (style) => `${style} ${Chart.defaults.font.family}`;
  return {
    id: "points",
    afterDatasetsUpdate(chart) {
      const elements = chart.getDatasetMeta(0).data;
      points = elements.map(({ x, y, options }, at) => {
        const { mark, label } = chart.data.datasets[0].data[at];
        const ink = options.backgroundColor === colours.card ? colours.ink : colours.card;
        return { x, y, home: { x, y }, radius: options.radius, mark, label, ink };
      });
      spread(points, chart.chartArea);
      points.forEach(({ x, y }, at) => Object.assign(elements[at], { x, y }));
      chart.ctx.save();
      chart.ctx.font = font("11.5px");
      if (chart.width > NARROW_CHART) placeLabels(points, chart);
      chart.ctx.restore();
    },
    beforeDatasetDraw({ ctx }, { index }) {
      if (index !== 0) return;
      ctx.save();
      Object.assign(ctx, { strokeStyle: colours.muted, lineWidth: 0.75 }).beginPath();
      for (const { x, y, home } of points) {
        ctx.moveTo(home.x, home.y);
        ctx.lineTo(x, y);
      }
      ctx.stroke();
      ctx.restore();
    },
    afterDatasetsDraw({ ctx }) {
      ctx.save();
      Object.assign(ctx, { textBaseline: "middle", strokeStyle: colours.card, lineWidth: 4, lineJoin: "round" });
      for (const { x, y, radius, mark, ink, label, box } of points) {
        Object.assign(ctx, { font: font("600 10px"), textAlign: "center", fillStyle: ink });
        if (mark) ctx.fillText(mark, x, y + 0.5, radius * 1.5);
        if (!box) continue;
        Object.assign(ctx, { font: font("11.5px"), textAlign: "left", fillStyle: colours.ink });
        ctx.strokeText(label, box.left, box.top + LABEL_HEIGHT / 2);
        ctx.fillText(label, box.left, box.top + LABEL_HEIGHT / 2);
      }
      ctx.restore();
    },
  };
}
