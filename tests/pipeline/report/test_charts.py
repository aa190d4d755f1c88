"""What the charts draw, on the page and in a saved image."""

import json
import random

import pytest
from playwright.sync_api import expect

from tests.support import cli, real_data
from tests.support.pages import (
    PHONE,
    chart_points,
    click_point,
    column,
    distance,
    go_to,
    marked_circles,
    overlaps,
    saved_chart,
    shown_chart,
    words,
)
from tests.support.runs import make_run, reference, row, verified_run


def crowded_run(location):
    """Forty long names, many at one place. `wild` solves tasks whose references nearly cancel, so its range is huge."""
    dice, rows = random.Random(2), []
    for task in range(24):
        rows.append(reference(f"t{task}", 100 if task < 16 else (-38, 42)[task % 2]))
        rows.append(row("wild", f"t{task}", 10, outcome="resolved" if task == 0 or task >= 16 else "failed"))
        for number in range(40):
            size = 100 + task if number < 8 else round(dice.gauss(100 + number, 25))
            outcome = "resolved" if task < 16 - number // 10 else "failed"
            rows.append(row(f"20250101_an-agent-with-a-long-name_gpt_5_{number}", f"t{task}", size, outcome=outcome))
    return make_run(location, rows)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory, report):
    return report(crowded_run(tmp_path_factory.mktemp("crowded") / "run"), "--max-compared", 12)


def check_tradeoff(page):
    """Nothing overlaps, every point has a number, and no name is nearer to another point than to its own."""
    points = chart_points(page)[0]
    saved, frame = saved_chart(page)
    assert overlaps(frame) == []
    for point in points:
        assert f" {point['mark']} {point['name']} · " in words(frame)
    for drawing in (shown_chart(page), saved):
        assert overlaps(drawing) == []
        circles = marked_circles(drawing)
        assert len(circles) == len(drawing["circles"]) == len(points)
        for text, box in drawing["texts"]:
            if owners := [str(point["mark"]) for point in points if point["label"] == text]:
                assert min(circles, key=lambda mark: distance(circles[mark], box)) in owners


def check_board(page, variants):
    for variant in variants:
        go_to(page, f"view=tradeoff&variant={variant}")
        check_tradeoff(page)
    go_to(page, "view=compare")
    for drawing in (shown_chart(page), *saved_chart(page)):
        assert overlaps(drawing) == []


@pytest.mark.parametrize("screen", [{}, PHONE])
def test_nothing_overlaps_on_a_crowded_board(visit, crowded, screen):
    check_board(visit(crowded, **screen), ["human"])


@pytest.mark.parametrize(("board", "variants"), [("verified", ["peers", "human"]), ("deepswe", ["peers"])])
def test_nothing_overlaps_on_a_real_board(visit, report, tmp_path, board, variants):
    if board == "verified":
        verified_run(tmp_path / "run")
    else:
        cli("import", real_data() / "published/deepswe-python-attempts.csv", "--out", tmp_path / "run")
    file = report(tmp_path / "run")
    for screen in ({}, PHONE):
        check_board(visit(file, **screen), variants)


def test_one_wide_range_runs_off_the_scale(visit, crowded):
    ranking = json.loads(cli("rank", crowded.with_suffix(""), "--baseline", "human", "--format", "json").stdout)
    wild = next(entry for entry in ranking if entry["submission"] == "wild")
    assert wild["ratio_high"] > 5
    page = visit(crowded, "variant=human")
    assert max(map(float, page.locator(".ticks span").all_text_contents())) < 2
    expect(page.locator("tr:has(.cut-high) th")).to_contain_text(["wild"])
    go_to(page, "view=tradeoff&variant=human")
    assert page.evaluate("Chart.getChart(document.querySelector('canvas')).scales.y.max") < 2
    said = words(saved_chart(page)[1])
    assert f"to {wild['ratio_high']:.3f})" in said
    assert said.startswith("Code added as a ratio to the human fix, against solve rate")
    assert "20% less code than the human fixes" in said and "No harness is stated" in said


def test_a_filter_ignores_separators_and_keeps_each_points_number(visit, crowded):
    page = visit(crowded, "view=tradeoff")
    numbers = {point["name"]: point["mark"] for point in chart_points(page)[0]}
    page.fill("#search-q", "GPT-5.39")
    (point,) = chart_points(page)[0]
    assert point["name"].endswith("gpt_5_39")
    assert column(page, "Point") == [str(point["mark"])] == [str(numbers[point["name"]])]
    click_point(page, point["name"])
    expect(page.locator("#choose-submission")).to_have_value(point["name"])
    go_to(page, "view=tradeoff&q=nobody")
    expect(page.locator(".empty")).to_contain_text("No data to draw")
    expect(page.locator("canvas, #save-tradeoff")).to_have_count(0)
