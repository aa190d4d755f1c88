"""The pages of runs that are not one whole, ordinary board."""

import json
import re
from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.support import cli, real_data
from tests.support.pages import HOSTILE, chart_points, column, open_view, saved_chart, words
from tests.support.runs import grid, make_run, reference, row

DASH = "\N{EN DASH}"
FOUR = {name: [size + task for task in range(6)] for name, size in zip("abcd", (10, 20, 30, 40), strict=True)}


def tour(page):
    """Opens every view, and returns their names."""
    views = page.eval_on_selector_all("nav a", "tabs => tabs.map((tab) => tab.id.slice('view-'.length))")
    for view in views:
        open_view(page, view)
        assert not re.search(r"undefined|NaN|null|Infinity|\[object", page.inner_text("body")), view
    return views


def test_an_incomplete_imported_run_with_a_changed_scope_says_so(tmp_path, report, visit):
    rows = [*grid(FOUR), row("a", "lost", None, status="base_unavailable")]
    run = make_run(tmp_path / "run", rows, kind="import", scope={"exclude": ["docs/"]})
    page = visit(report(run, exit_code=1))
    expect(page.locator("#notices p")).to_contain_text(["incomplete (1 base_unavailable)", "imported", "changed scope"])
    # It has no references, repairs or flags.
    expect(page.locator("#choose-variant option")).to_have_text(["Against peers", "Like upstream"])
    open_view(page, "coverage")
    assert column(page, "Measured") == ["6"] * 4
    assert column(page, "Attempts")[0] == "7"
    expect(page.locator("#view")).to_contain_text("Not checked on 24 of the 24 measured.")
    assert len(tour(page)) == 7


def test_a_partial_run_shows_both_solve_rates(tmp_path, report, visit):
    page = visit(report(make_run(tmp_path / "run", grid({**FOUR, "part": [1, 1, 1]}))))
    assert column(page, "Solved")[0].split() == ["50.0%", "(100.0%", "of", "3", "tried)"]
    expect(page.locator("tbody tr").first).to_contain_text("Tried part of the tasks")


def test_several_languages(tmp_path, report, visit):
    go = [{**entry, "task_id": f"go-{entry['task_id']}"} for entry in grid({**FOUR, "e": [1] * 5}, language="go")]
    run = make_run(tmp_path / "run", [*grid(FOUR), *go])
    page = visit(report(run))
    for language in ("python", "go", "all"):
        page.select_option("#choose-language", language)
        printed = json.loads(cli("rank", run, "--language", language, "--format", "json").stdout)
        assert column(page, "Ratio") == [f"{entry['ratio']:.3f}" for entry in printed]
    expect(page.locator("tr.faded")).to_contain_text("No Python")
    assert len(tour(page)) == 7


def test_references_alone(tmp_path, report, visit):
    page = visit(report(make_run(tmp_path / "run", [reference("t0", 4), reference("t1", 7)])))
    assert column(page, "Mean units") == ["5.5"]
    assert tour(page) == ["ranking", "tasks", "coverage", "about"]


def test_one_submission_opens_on_the_human_baseline(tmp_path, report, visit):
    page = visit(report(make_run(tmp_path / "run", [reference("t0", 4), row("a", "t0", 6)])))
    assert column(page, "Ratio") == ["1.500"]
    page.select_option("#choose-variant", "peers")
    assert column(page, "Ratio") == [DASH]
    expect(page.locator("#view .notice")).to_contain_text("There is no ratio here")
    assert "compare" not in tour(page)


@pytest.mark.parametrize("kind", ["benchmark", "history"])
def test_an_empty_run(tmp_path, report, visit, kind):
    page = visit(report(make_run(tmp_path / "run", [], kind=kind)))
    expect(page.locator(".empty")).to_be_visible()
    assert tour(page)[-1] == "about"


def test_without_verdicts_or_figures_nothing_reads_as_zero(tmp_path, report, visit):
    rows = [row("a", "t0", 5, outcome="unknown"), row("b", "t0", None, outcome="unknown")]
    page = visit(report(make_run(tmp_path / "run", rows)))
    assert {*column(page, "Ratio"), *column(page, "Solved"), *column(page, "Mean units")} == {DASH}
    open_view(page, "compare")
    expect(page.locator(".empty")).to_contain_text("cannot be compared")
    assert len(tour(page)) == 7


def test_a_large_run_says_what_the_page_leaves_out(tmp_path, report, visit):
    file = report(make_run(tmp_path / "run", grid(FOUR)), "--max-attempts", 8, "--max-compared", 2)
    expect(visit(file, "view=tasks").locator("#view .notice")).to_contain_text("lists 2 of 6 tasks")
    page = visit(file, "view=compare")
    expect(page.locator(".verdict")).to_contain_text("on the 6 measured tasks")
    expect(page.locator("#view")).to_contain_text("Only the 2 tasks that this page lists are drawn.")
    page.select_option("#choose-b", "d")
    expect(page.locator("pre")).to_have_text("parsimony compare runs/example a d")


def test_next_and_back_keep_the_lists_order_and_place(tmp_path, report, visit):
    page = visit(report(make_run(tmp_path / "run", grid({"a": range(130), "b": range(130)}))), "view=tasks")
    page.click("#sort-median_net")
    page.get_by_role("link", name="t30", exact=True).click()  # the last that is shown
    expect(page.locator("#task-title")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("tr.place")).to_be_in_viewport()
    page.go_forward()
    page.click("#sort-net_units")
    page.click("#next-task")
    expect(page.locator("#task-title")).to_have_text("t29")
    page.click("#back")
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Median")
    expect(page.locator("tr.place a")).to_have_text("t29")
    expect(page.locator("tr.place")).to_be_in_viewport()


def test_a_history_has_distributions_and_a_trend_and_no_ratio(tmp_path, report, visit):
    def changes(author, month, sizes, **columns):
        date = datetime(2025, month, 1)
        return [row(author, f"{author}{month}-{at}", size, date=date, **columns) for at, size in enumerate(sizes)]

    rows = [
        *changes("model-a", 1, [-5, 0, 10, 20], model="model-a"),
        *changes("model-a", 3, [30, 40, 500, None], model="model-a"),
        *changes(HOSTILE, 3, [None], model=HOSTILE),
        *changes("unattributed", 2, range(1000)),
        *changes("bot", 2, [2]),
        *changes("unattributed", 4, [8], language="go"),
    ]
    page = visit(
        report(make_run(tmp_path / "run", rows, kind="history", scope={"new_root_files": True}), "--max-attempts", 1000)
    )
    expect(page.locator("#notices p")).to_have_text([re.compile("may come from the work that each was given")])
    assert column(page, "Median units") == ["20", DASH, "499.5", "2"]
    assert column(page, "Flagged") == [DASH] * 4
    assert [len(layer) for layer in chart_points(page) if len(layer) > 2] == [7, 400]
    chart, frame = saved_chart(page)
    assert "model-a 7 changes unattributed 1,000 changes" in words(chart)
    assert "No two models did the same task" in words(frame)
    open_view(page, "changes")
    expect(page.locator("#view .notice")).to_contain_text("lists 500 of 1,010 changes")
    assert column(page, "Date")[:6] == ["2025-03-01"] * 5 + ["2025-02-01"]
    assert set(page.locator("tbody th").all_text_contents()) == {DASH}  # an older run has no subjects
    open_view(page, "trend")
    months = [(point["x"], (point["row"] or {}).get("median_net")) for point in chart_points(page)[0]]
    assert months == [("2025-01", 5), ("2025-02", None), ("2025-03", 40)]
    page.select_option("#choose-language", "go")
    assert column(page, "Month") == ["2025-04"]
    assert tour(page) == ["distribution", "changes", "trend", "coverage", "about"]


def test_the_published_deepswe_board(tmp_path, report, visit):
    table = real_data() / "published/deepswe-python-attempts.csv"
    assert cli("import", table, "--out", tmp_path / "deepswe").exit_code == 0
    page = visit(report(tmp_path / "deepswe"))
    expect(page.locator("tbody tr").first).to_contain_text(re.compile("gemini_3_1_pro.*Few shared tasks0.663"))
    open_view(page, "compare")
    page.select_option("#choose-a", "claude_fable_5_xhigh")
    page.select_option("#choose-b", "claude_opus_5_max")
    expect(page.locator(".verdict")).to_contain_text("claude_fable_5_xhigh adds less than claude_opus_5_max")


def test_what_is_only_partly_known_is_marked(tmp_path, report, visit):
    rows = [
        {**entry, "cost_usd": 1 if entry["submission"] != "a" or entry["task_id"] == "t0" else None}
        for entry in grid(FOUR)
    ]
    published = [{"name": "b", "published_rates": {"python": {"resolved": 30, "attempts": 50}}}]
    file = report(make_run(tmp_path / "run", rows, submissions=published, kind="import"))
    page = visit(file, "view=submission&submission=a")
    for said in ("are published totals", "No harness is stated for any submission", "known for 1 of 6 attempts"):
        expect(page.locator("body")).to_contain_text(said)
    open_view(page, "coverage")
    assert column(page, "Solved, as published") == [DASH, "30 of 50", DASH, DASH]
    page = visit(file, "view=tradeoff&x=mean_cost_usd")
    assert {point["name"] for point in chart_points(page)[0]} == {"b", "c", "d"}
    assert column(page, "Cost of an attempt")[:2] == ["$1.00 (known for 1 of 6 attempts)", "$1.00"]


def test_one_without_a_ratio_stays_off_the_frontier(tmp_path, report, visit):
    file = report(make_run(tmp_path / "run", [*grid(FOUR), row("lonely", "apart", 1)]))
    page = visit(file, "view=tradeoff&y=mean_net_solved")
    expect(page.locator("tr:has(.chip.good) a")).to_have_text(["a"])


def test_comparing_one_that_is_not_on_the_board_says_so(tmp_path, report, visit):
    page = visit(report(make_run(tmp_path / "run", grid(FOUR))), "view=compare&a=absent&b=b")
    expect(page.locator("#view .notice").first).to_have_text("This board has no submission called absent.")


def test_a_finding_says_how_many_other_submissions_have_it(tmp_path, report, visit):
    def flagged(name, reason):
        return row(name, "t0", 1, flag_details=[{"flag": "removed_check", "path": "a.py", "line": 1, "reason": reason}])

    run = make_run(tmp_path / "run", [flagged("a", "common"), flagged("b", "common"), flagged("c", "rare")])
    text = visit(report(run), "view=tasks&task=t0").locator("tbody").inner_text()
    assert text.count("common (also in 1 other submission)") == text.count("also in") == 2 and "rare" in text
