"""Drives the page of one board in Chromium. `visit` fails a test on any console error or request."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import cli
from tests.support.pages import (
    HOSTILE,
    PHONE,
    chart_points,
    click_point,
    column,
    example_board,
    open_view,
    saved_chart,
    words,
)

VIEWS = ("ranking", "submission", "tradeoff", "tasks", "flags", "compare", "coverage", "about")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return example_board(tmp_path_factory.mktemp("board") / "run")


@pytest.fixture(scope="module")
def file(run, report):
    return report(run)


def printed_ratios(run, *flags):
    return [f"{row['ratio']:.3f}" for row in json.loads(cli("rank", run, *flags, "--format", "json").stdout)]


def test_the_table_shows_the_ranking_with_ranges_and_caveats(visit, run, file):
    page = visit(file)
    assert column(page, "Ratio") == printed_ratios(run)
    expect(page.locator("tr.faded")).to_have_text([re.compile("self-graded.*Unranked.*Other harness")])
    rare = page.locator("tr", has_text="rare")
    expect(rare).to_contain_text("Few shared tasks")
    expect(rare.locator(".span")).to_have_count(0)  # three tasks give no range
    heavy, lean = (page.locator("tr", has_text=name) for name in ("heavy", "Lean One"))
    bar, dot = (heavy.locator(part).bounding_box() for part in (".span", ".dot"))
    assert bar["x"] < dot["x"] + dot["width"] / 2 < bar["x"] + bar["width"]
    assert lean.locator(".dot").bounding_box()["x"] < lean.locator(".baseline").bounding_box()["x"] < dot["x"]


def test_sorting_by_keyboard_keeps_the_focus_and_puts_unknowns_last(visit, file):
    page = visit(file)
    ratios = column(page, "Ratio")
    page.focus("#sort-ratio")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("th[aria-sort=descending]")).to_have_text("Ratio")
    assert column(page, "Ratio") == ratios[::-1]
    for _ in range(2):
        page.click("#sort-rank")
        expect(page.locator("tbody tr").last).to_contain_text("self-graded")
    page.click("#sort-solve_rate")
    assert column(page, "Solved")[0] == "100.0%"


def test_variants(visit, run, file):
    page = visit(file)
    variants = {"human": ["--baseline", "human"], "strict": ["--strict"], "upstream": ["--like-upstream"]}
    for variant, flags in variants.items():
        page.select_option("#choose-variant", variant)
        assert column(page, "Ratio") == printed_ratios(run, *flags)
    page.select_option("#choose-variant", "guarded")
    expect(page.locator("#view")).to_contain_text("net_units_guarded is unknown")


def test_filters_hide_rows_and_change_no_ratio(visit, file):
    page = visit(file)
    ratios = column(page, "Ratio")
    page.get_by_role("button", name="open weights", exact=True).click()
    assert column(page, "Ratio") == [ratios[1], ratios[-1]]
    page.locator("#search-q").press_sequentially("LEAN one")
    assert column(page, "Ratio") == [ratios[1]]
    page.get_by_role("link", name="Show all").click()
    expect(page.locator("td.key")).to_have_text(ratios)


def test_a_name_leads_to_how_firm_its_ratio_is(visit, file):
    page = visit(file)
    page.get_by_role("link", name="Lean One").click()
    expect(page.locator(".facts").last).to_contain_text(re.compile(r"without any one peer0\.\d{3} to 0\.\d{3}"))
    page.get_by_role("link", name="Compare it with another").click()
    expect(page.locator("#choose-a")).to_have_value("lean")


def test_choosing_a_task(visit, file):
    page = visit(file)
    open_view(page, "tasks")
    page.fill("#search-find", "t0")
    expect(page.locator("tbody tr")).to_have_count(10)
    page.get_by_role("link", name="t00").press("Enter")
    expect(page.locator("#task-title")).to_be_focused()
    expect(page.locator("tbody th").first).to_have_text("Human fix")
    assert column(page, "Net units")[:2] == ["20", "1"]
    expect(page.locator("tbody")).to_contain_text("fix.py +20")
    expect(page.locator("tbody")).to_contain_text(f"Hardcoded test input app/core.py:7 · compares with {HOSTILE}")
    page.get_by_text("1 file out of scope").click()
    expect(page.locator("details code")).to_have_text(HOSTILE)
    page.click("#next-task")
    expect(page.locator("#task-title")).to_have_text("t01")


def test_an_unmeasured_attempt_is_no_zero(visit, file):
    page = visit(file, "view=tasks&task=t09&q=rare")
    assert column(page, "Net units") == ["110", "\N{EN DASH}"]
    expect(page.locator(".size")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text("Not measured There is no patch.")


def test_coverage_counts_flags_and_tells_unchecked_from_clean(visit, file):
    page = visit(file, "view=coverage")
    names = page.locator("tbody th").all_text_contents()
    flagged = dict(zip(names, column(page, "Hardcoded test input"), strict=True))
    assert (flagged["heavy"], flagged["Lean One"], flagged["rare"]) == ("1", "0", "\N{EN DASH}")
    page.locator("td a").click()
    expect(page.locator("tbody")).to_contain_text(f"Hardcoded test input app/core.py:7 · compares with {HOSTILE}")
    assert column(page, "Submission") == ["heavy"]
    page.get_by_role("link", name="t00").click()
    expect(page.locator("tr.marked th")).to_contain_text(["heavy"])
    page.locator(".note").get_by_role("link", name="heavy").click()
    page.locator(".facts a").click()
    expect(page.locator("#choose-flag")).to_have_value("hardcoded_test_input")


def test_comparing(visit, run, file):
    def said(*arguments):
        return json.loads(cli("compare", run, *arguments, "--format", "json").stdout)[0]

    page = visit(file)
    open_view(page, "compare")
    page.select_option("#choose-a", "lean")
    page.select_option("#choose-b", HOSTILE)
    expected = said("lean", HOSTILE)
    expect(page.locator(".verdict")).to_have_text(expected["sentence"])
    assert len(chart_points(page)[0]) == expected["shared_tasks"]
    page.click("#swap")
    page.select_option("#choose-variant", "strict")
    expected = said(HOSTILE, "lean", "--strict")
    expect(page.locator(".verdict")).to_have_text(expected["sentence"])
    page.locator("table a").first.click()
    expect(page.locator("#task-title")).to_have_text(expected["heaviest_tasks"][0]["task_id"])


def test_choosing_the_other_side_swaps_them_and_the_link_holds_both(visit, file):
    page = visit(file, "view=compare&b=rare")  # which is the first of the ranking
    assert page.url.endswith("a=lean&b=rare")
    page.select_option("#choose-a", "rare")
    assert page.url.endswith("a=rare&b=lean")
    page.select_option("#choose-b", "rare")
    assert page.url.endswith("a=lean&b=rare")


def test_a_task_marks_the_compared_pair_and_no_filter_hides_it(visit, file):
    page = visit(file, "view=compare&a=heavy&b=lean&q=rare")
    click_point(page, "t15")
    expect(page.locator("tbody th")).to_have_text(["Human fix", "B Lean One", "A heavy", "rare"])
    expect(page.locator("tr.marked")).to_have_count(2)
    page.get_by_role("link", name="unmark").click()
    expect(page.locator("tbody th")).to_have_text(["Human fix", "rare"])


def test_a_saved_comparison_has_its_verdict_warnings_and_heaviest_tasks(visit, file):
    page = visit(file, "view=compare&a=heavy&b=self-graded")
    said = words(saved_chart(page)[1])
    expected = page.locator(".verdict, #view .notice, table a").all_text_contents()
    assert len(expected) == 8
    assert [text for text in expected if text not in said] == []


def test_the_frontier_leaves_out_the_unranked_and_those_with_few_tasks(visit, file):
    page = visit(file, "view=tradeoff")
    frontier = page.locator("tr:has(.chip.good) a")
    expect(frontier).to_have_text(["Lean One", "heavy"])
    page.select_option("#choose-x", "mean_cost_usd")
    points = chart_points(page)[0]
    expect(frontier).to_have_text(["Lean One"])
    assert (points[0]["name"], points[0]["x"]) == ("Lean One", 0.5)
    assert "rare" not in [point["name"] for point in points]  # its cost is unknown
    expect(page.locator("#view")).to_contain_text("Not drawn, as a figure is unknown: 1 submission.")


def test_saving_the_chart(visit, file):
    page = visit(file, "view=tradeoff", **PHONE)
    with page.expect_download() as download:
        page.click("#save-tradeoff")
    image = download.value.path().read_bytes()
    assert image.startswith(b"\x89PNG")
    assert int.from_bytes(image[16:20]) == 2400  # its width, whatever the screen's


def test_the_url_keeps_the_view(visit, file):
    page = visit(file)
    page.select_option("#choose-variant", "human")
    page.click("#sort-solve_rate")
    page.fill("#search-q", "<script>")
    shown = page.inner_text("#view")
    assert visit(file, page.url.partition("#")[2]).inner_text("#view") == shown
    open_view(page, "about")
    page.go_back()
    expect(page.locator("#search-q")).to_have_value("<script>")
    assert page.inner_text("#view") == shown


@pytest.mark.parametrize("view", ["constructor", "submission", "tradeoff", "tasks", "compare"])
def test_nonsense_in_the_url_falls_back(visit, file, view):
    keys = ("language", "variant", "x", "y", "a", "b", "sort", "task", "tag", "rows", "theme", "submission")
    page = visit(file, f"view={view}&" + "&".join(f"{key}=toString%" for key in keys))
    assert page.locator("tbody tr").count() >= (3 if view == "submission" else 5)


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_names_stay_text_and_every_view_fits(visit, file, screen):
    page = visit(file, **screen)
    assert page.title().startswith(f"board </title>{HOSTILE}")
    expect(page.locator("tbody")).to_contain_text(HOSTILE)
    for view in VIEWS:
        open_view(page, view)
        expect(page.locator("script")).to_have_count(4)
        expect(page.locator("img")).to_have_count(0)
        assert not re.search(r"undefined|NaN|null|\[object", page.inner_text("body"))
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), view


def test_the_theme_follows_the_system_and_the_switch(visit, file):
    page = visit(file, "view=tradeoff", color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(17, 20, 24)")
    dark_text = page.evaluate("Chart.defaults.color")
    page.click("#switch-theme")
    expect(page.locator("html")).to_have_css("background-color", "rgb(247, 247, 244)")
    assert page.evaluate("Chart.defaults.color") != dark_text


def test_the_policy_forbids_requests_and_foreign_scripts(browser, file):
    page = browser.new_page()
    page.goto(file.as_uri())
    refused = page.evaluate(
        """() => new Promise((done) => {
            const directives = [];
            addEventListener("securitypolicyviolation", (event) => {
                if (directives.push(event.effectiveDirective) === 3) done(directives.sort());
            });
            setTimeout(() => done(directives), 20000);
            fetch("data:,x").catch(() => {});
            new Image().src = "beside-the-page.png";
            document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
        })"""
    )
    assert refused == ["connect-src", "img-src", "script-src-elem"]
    assert page.evaluate("window.ran") is None
