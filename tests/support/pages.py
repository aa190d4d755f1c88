"""A small board to write pages of, and ways to read a page back."""

import base64
import gzip
import json
import math
import random
import re
from itertools import combinations

from tests.support.runs import make_run, reference, row

HOSTILE = "<script>alert(1)</script><img src=//example.invalid/x onerror=alert(2)><!--"
SCALES = {"lean": 0.5, "plain": 1, HOSTILE: 1.2, "__proto__": 1.4, "heavy": 2, "self-graded": 0.7}
TASKS = 16
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


def example_board(location):
    """`lean` adds least and `heavy` most, but solves everything. `rare` solves three tasks, with next to nothing."""
    dice = random.Random(1)
    rows = []
    for number in range(TASKS):
        task, size = f"t{number:02}", 20 + 10 * number
        rows.append(reference(task, size, **_checked(size, "fix.py")))
        for place, (name, scale) in enumerate(SCALES.items()):
            for attempt in (1, 2, 3) if name == "plain" else (1,):
                net = round(size * scale * dice.uniform(0.9, 1.1))
                failed = name != "heavy" and number == place + 4
                columns = {"outcome": "failed" if failed else "resolved", "attempt": attempt, "cost_usd": scale}
                rows.append(row(name, task, net, **columns, **_checked(net, "app/core.py")))
        rows.append(row("rare", task, 1 if number < 3 else None, outcome="resolved" if number < 3 else "failed"))
    found = {(entry["submission"], entry["task_id"]): entry for entry in rows}
    found["lean", "t01"]["repairs"] = ["short_context"]
    found["heavy", "t00"]["files"].append({"path": HOSTILE, "excluded_because": "name"})
    found["heavy", "t00"]["flags"] = ["hardcoded_test_input"]
    flag = {"flag": "hardcoded_test_input", "path": "app/core.py", "line": 7, "reason": f"compares with {HOSTILE}"}
    found["heavy", "t00"]["flag_details"] = [flag]
    submissions = [
        {"name": "lean", "label": "Lean One", "tags": ["open weights"]},
        {"name": "heavy", "tags": ["open weights", HOSTILE]},
        {"name": "self-graded", "ranked": False, "harness": "its own"},
    ]
    return make_run(location, rows, submissions=submissions, name=f"board </title>{HOSTILE}")


def _checked(net, path):
    figures = {"complexity_delta": net // 10, "net_units_guarded": net}
    return {**figures, "files": [{"path": path, "net_units": net}], "flags": [], "flags_unchecked": []}


def embedded(file):
    """A page's summary, and its details by language."""
    blocks = dict(re.findall(r'<script type="application/\w+" id="(\w+)">(.*?)</script>', file.read_text("utf-8")))
    details = json.loads(gzip.decompress(base64.b64decode(blocks["details"])))
    return json.loads(blocks["summary"]), {board["language"]: board for board in details}


def column(page, title, table="table"):
    return page.locator(f'{table} td[data-label="{title}"]').all_text_contents()


def open_view(page, name):
    page.click(f"#view-{name}")
    page.locator(f"#view-{name}[aria-current]").wait_for()


def chart_points(page):
    """The points of each dataset of the chart on the page."""
    return page.evaluate("Chart.getChart(document.querySelector('canvas')).data.datasets.map((set) => set.data)")


def click_point(page, name):
    """Clicks the chart where it has drawn the point of that name."""
    place = page.evaluate(
        """(name) => {
            const chart = Chart.getChart(document.querySelector("canvas"));
            const set = chart.data.datasets.findIndex(({ data }) => data.some((point) => point.name === name));
            const at = chart.data.datasets[set].data.findIndex((point) => point.name === name);
            return chart.getDatasetMeta(set).data[at].getCenterPoint();
        }""",
        name,
    )
    page.locator("canvas").click(position=place)


def go_to(page, fragment):
    """Changes the state without loading the page again."""
    page.evaluate("(hash) => new Promise((done) => { onhashchange = () => done(); location.hash = hash })", fragment)


_WATCH_CANVASES = """() => {
    const [drawings, context] = [new Map(), CanvasRenderingContext2D.prototype];
    const watch = (name, record) => {
        const real = context[name];
        context[name] = function (...values) {
            if (!drawings.has(this.canvas) || this.wasCleared) drawings.set(this.canvas, { texts: [], circles: [] });
            this.wasCleared = false;
            const scale = Math.hypot(this.getTransform().a, this.getTransform().b);
            const place = (x, y) => {
                const point = this.getTransform().transformPoint({ x, y });
                return [point.x / scale, point.y / scale];
            };
            record(drawings.get(this.canvas), place, this, ...values);
            return real.apply(this, values);
        };
    };
    const clear = context.clearRect;
    context.clearRect = function (...values) {
        this.wasCleared = true; // the record stays until the next drawing, as a saved chart is destroyed at once
        clear.apply(this, values);
    };
    watch("arc", ({ circles }, place, _, x, y, radius) => circles.push([...place(x, y), radius]));
    watch("fillText", ({ texts }, place, ctx, text, x, y, most = Infinity) => {
        const size = ctx.measureText(text);
        const squeeze = Math.min(1, most / size.width);
        const [left, top] = place(x - size.actualBoundingBoxLeft * squeeze, y - size.actualBoundingBoxAscent);
        const [right, bottom] = place(x + size.actualBoundingBoxRight * squeeze, y + size.actualBoundingBoxDescent);
        const box = [Math.min(left, right), Math.min(top, bottom), Math.max(left, right), Math.max(top, bottom)];
        if (text !== "") texts.push([String(text), box]);
    });
    return drawings;
}"""


def _drawings(page, action):
    """For each canvas that `action` draws on: its `texts`, each with a box, and its `circles`."""
    page.evaluate(f"() => {{ (window.drawings ??= ({_WATCH_CANVASES})()).clear() }}")
    action()
    return page.evaluate("[...drawings.values()]")


def shown_chart(page):
    (chart,) = _drawings(page, lambda: page.evaluate("Chart.getChart(document.querySelector('canvas')).draw()"))
    return chart


def saved_chart(page):
    """What is drawn in the saved image: in its chart, and around it."""

    def save():
        with page.expect_download():
            page.get_by_role("button", name="Save as image").dispatch_event("click")

    *_, chart, frame = _drawings(page, save)
    return chart, frame


def words(drawing):
    return " ".join(text for text, _ in drawing["texts"])


def distance(circle, box):
    """From a circle's edge to a box. It is negative if they overlap."""
    (x, y, radius), (left, top, right, bottom) = circle, box
    return math.hypot(max(left - x, 0, x - right), max(top - y, 0, y - bottom)) - radius


def marked_circles(drawing):
    """The circles that have a number at their middle, by that number."""
    return {
        text: circle
        for text, (left, top, right, bottom) in drawing["texts"]
        for circle in drawing["circles"]
        if text.isdigit() and math.dist(circle[:2], ((left + right) / 2, (top + bottom) / 2)) < 2
    }


def overlaps(drawing):
    """Every two texts or circles that overlap, but for a circle and its own number."""
    texts, circles, own = drawing["texts"], drawing["circles"], marked_circles(drawing)
    return [
        *((a, b) for a, b in combinations(circles, 2) if math.dist(a[:2], b[:2]) < a[2] + b[2]),
        *((text, each) for text, box in texts for each in circles if distance(each, box) < 0 and own.get(text) != each),
        *(
            (first, second)
            for (first, a), (second, b) in combinations(texts, 2)
            if a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
        ),
    ]
