import json
from datetime import datetime
from math import comb

import pytest

from tests.support.histories import OPUS, assignments, change, history, query
from tests.support.runs import make_run, row


def changes(submission, sizes, month=1, **columns):
    return [
        row(submission, f"{month}-{number}", size, date=datetime(2026, month, 1), **columns)
        for number, size in enumerate(sizes)
    ]


def test_the_summary_and_trend_leave_unknown_rows_out(tmp_path):
    checked = {"model": "m", "churn": 10, "complexity_delta": 1, "flags_unchecked": []}
    rows = changes("m", [1, 2, 3, 4], flags=[], **checked) + changes("m", [90], 2, flags=["removed_check"], **checked)
    rows += changes("m", [None], 3, model="m", status="syntax_error")
    rows += changes("m", [None], 4, model="m", status="out_of_scope")
    out = make_run(tmp_path, rows + changes("cursor", [7]), kind="history")
    counts = "submission, kind, changes, measured, out_of_scope, unmeasured, flagged"
    assert query(out, f"SELECT {counts} FROM history_summary") == [
        ("m", "model", 7, 5, 1, 1, 1),
        ("cursor", "tool", 1, 1, 0, 0, None),
    ]
    figures = "median_net, q1_net, q3_net, total_net, total_churn, total_complexity"
    assert query(out, f"SELECT {figures} FROM history_summary")[0] == (3, 2, 4, 100, 50, 5)
    assert query(out, "SELECT month, median_net, total_net FROM history_trend WHERE submission = 'm'") == [
        ("2026-01", 2.5, 10),
        ("2026-02", 90, 90),
        ("2026-03", None, None),
        ("2026-04", None, None),
    ]


def test_the_range_is_the_narrowest_that_holds_the_median_95_times_in_100(tmp_path):
    counts = [1, 5, 6, 9, 20, 100, 1500]
    out = make_run(tmp_path, [each for n in counts for each in changes(str(n), range(n, 0, -1))], kind="history")
    found = query(out, "SELECT measured, median_low, median_high FROM history_summary ORDER BY measured")
    assert found[:3] == [(1, None, None), (5, None, None), (6, 1, 6)]
    for n, low, high in found[2:]:
        below = sum(comb(n, k) for k in range(low))
        assert high == n + 1 - low and 40 * below <= 2**n < 40 * (below + comb(n, low))


def test_a_benchmark_has_no_history(tmp_path):
    assert query(make_run(tmp_path, changes("m", [1])), "FROM history_summary") == []


@pytest.mark.parametrize(("options", "column"), [([], "median_low"), (["--trend"], "month")])
def test_json_holds_only_rows(tmp_path, options, column):
    change(tmp_path / "repo", {"a.py": assignments(2)}, OPUS)
    result = history(tmp_path / "repo", tmp_path / "run", "--format", "json", *options)
    [found] = json.loads(result.stdout)
    assert (found["submission"], found["total_net"]) == ("claude-opus-4.6", 6) and column in found
    assert "no peer ratio" in result.stderr
