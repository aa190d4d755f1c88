"""A small board to write pages of, and ways to read a page back."""

import base64
import gzip
import json
import random
import re

from tests.support.runs import make_run, reference, row

HOSTILE = "<script>alert(1)</script><img src=//example.invalid/x onerror=alert(2)><!--"
SCALES = {"lean": 0.5, "plain": 1, HOSTILE: 1.2, "__proto__": 1.4, "heavy": 2, "self-graded": 0.7}
TASKS = 16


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
