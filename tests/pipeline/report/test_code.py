"""The pages of runs that were really measured: explanations, definitions, changed lines and a history's changes."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support import cli, commit
from tests.support.benchmarks import MadeUpBenchmark, adding
from tests.support.histories import OPUS, assignments, history
from tests.support.pages import HOSTILE, PHONE, chart_points, click_point, column, embedded, go_to, saved_chart, words
from tests.support.runs import grid, make_run

LINE = f"    return {HOSTILE!r}"
HELPER = f"--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -1,2 +1,4 @@\n+def helper(a, b):\n+{LINE}\n def price(items):\n     return sum(items)\n"  # noqa: E501


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    made = MadeUpBenchmark(tmp_path_factory.mktemp("benchmark"), repos=1, tasks_each=3)
    made.patches["agent3"]["task-0-1"] = HELPER
    made.patches["agent3"]["task-0-2"] = (
        adding("log(1)")
        .replace("+1,3", "+1,1203")
        .replace("+    log(1)\n", f"+    log('{'x' * 400}')\n" + "+    log(1)\n" * 1200)
    )
    made.save()
    assert made.run().exit_code == 0
    return made


def write(benchmark, name, *options):
    file = benchmark.folder / name
    return file, cli("report", benchmark.out, "--out", file, "--cache", benchmark.cache, *options)


@pytest.fixture(scope="module")
def plain(benchmark):
    return write(benchmark, "plain.html")[0]


@pytest.fixture(scope="module")
def with_code(benchmark):
    file, result = write(benchmark, "code.html", "--code")
    assert result.exit_code == 0 and "changed lines of 15 attempts" in result.stderr
    return file


def test_a_submission_is_explained_as_the_command_explains_it(visit, benchmark, plain):
    page = visit(plain)
    page.get_by_role("link", name="agent3").click()
    for variant in ("human", "peers"):
        page.select_option("#choose-variant", variant)
        (said,) = json.loads(cli("explain", benchmark.out, "agent3", "--baseline", variant, "--format", "json").stdout)
        expect(page.locator(".verdict, .sentences li")).to_have_text(said["sentences"])
        parts = [round(part["excess"], 3) for part in (*said["roles"], *said["kinds"])]
        assert [bar for bar in chart_points(page)[0] if bar is not None] == parts
    assert " ".join(said["sentences"]) in words(saved_chart(page)[1])
    expect(page.locator("table a")).to_have_text([task["task_id"] for task in said["tasks"]])
    page.get_by_role("link", name="task-0-1").click()
    expect(page.locator("tr.marked + tr.more")).to_contain_text(re.compile(r"shop/cart.py \+\d+helper new\s\+\d+"))
    expect(page.locator("#view")).to_contain_text("This page holds no code")
    go_to(page, "view=submission&variant=guarded")
    expect(page.locator("#view > .notice")).to_contain_text('"Guarded" has no explanation')


def test_without_the_flag_the_page_holds_no_line(plain, with_code):
    for text in ("alert(1)", "sum(items)"):
        assert text not in json.dumps(embedded(plain))
        assert text in json.dumps(embedded(with_code))


def test_changed_lines_stay_text_and_have_their_units(visit, with_code):
    page = visit(with_code, "view=tasks&task=task-0-1&a=agent3&b=agent0", **PHONE)
    expect(page.locator(".diff .added code")).to_have_text(["log(x)", "def helper(a, b):", LINE])
    added = dict(zip(page.locator("tbody th").all_text_contents(), column(page, "Added"), strict=True))
    assert sum(map(int, page.locator(".diff .added b").all_text_contents()[1:])) == int(added["A agent3"])
    page.locator("tr.reference + tr summary").click()
    expect(page.locator("tr.reference + tr .added code")).to_have_text("check(items)")
    expect(page.locator("script")).to_have_count(4)
    expect(page.locator("img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.click("#next-task")
    expect(page.locator("#view")).to_contain_text("leaves out 204 more lines")
    expect(page.locator("#view")).to_contain_text("x… (111 more)")


def test_code_that_does_not_fit_or_has_changed_is_left_out_with_the_reason(visit, benchmark):
    patches = benchmark.patches["agent0"]
    measured, patches["task-0-0"] = patches["task-0-0"], adding("other()")
    benchmark.save()
    file, result = write(benchmark, "partly.html", "--code", "--max-code", 200)
    patches["task-0-0"] = measured
    benchmark.save()
    assert result.exit_code == 1
    assert "has changed since the run" in result.stderr and "1 of its tasks is left out" in result.stderr
    assert "other()" not in json.dumps(embedded(file))
    page = visit(file, "view=tasks&task=task-0-0&a=agent0")
    expect(page.locator("tr.marked + tr")).to_contain_text("No code: Its patch has changed")
    go_to(page, "view=tasks&task=task-0-2")
    expect(page.locator("#view")).to_contain_text("leaves out the code of this task")


def test_inputs_that_are_gone_are_not_named_by_their_folder(benchmark):
    file, result = write(benchmark, "gone.html", "--code", "--config", benchmark.folder / "gone.toml")
    assert result.exit_code == 1
    assert "gone.toml" in json.dumps(embedded(file)) and str(benchmark.folder) not in json.dumps(embedded(file))


def test_what_an_import_lacks_is_unknown(visit, tmp_path, report):
    run = make_run(tmp_path / "run", grid({name: [size] for size, name in enumerate("abcd", 1)}), kind="import")
    page = visit(report(run, "--code"), "view=submission&submission=d")
    expect(page.locator(".sentences")).to_contain_text("is unknown")
    expect(page.locator(".empty")).to_have_text("No data to draw. The roles are unknown.")
    page.get_by_role("link", name="t0").click()
    expect(page.locator("#view")).to_contain_text("The definitions of 4 attempts are unknown")
    expect(page.locator("tr.marked + tr")).to_contain_text("No code: It is imported")


def test_a_history_lists_its_changes_and_dots_and_counts_lead_to_them(visit, tmp_path, report):
    repo, subject = tmp_path / "repo", f"Drop a check {HOSTILE}"
    checked = "def f(a):\n    if a < 0:\n        raise ValueError(a)\n    return a\n"
    commit(repo, {"app/a.py": checked}, "Begin")
    flagged = commit(repo, {"app/a.py": f"def f(a):\n{LINE}\n"}, f"{subject}\n\n{OPUS}")
    commit(repo, {"app/b.py": assignments(20)}, f"Add settings\n\n{OPUS}")
    assert history(repo, tmp_path / "run").exit_code == 0
    page = visit(report(tmp_path / "run", "--code"))
    click_point(page, subject)
    expect(page.locator("#task-title")).to_have_text(subject)
    expect(page.locator("#view")).to_contain_text(flagged)
    expect(page.locator(".diff .added code")).to_have_text(LINE)
    page.go_back()
    page.locator('td[data-label="Flagged"] a').click()
    expect(page.locator("tbody th")).to_have_text([subject])
    expect(page.locator("tr.more")).to_contain_text(re.compile(r"Removed check app/a.py:\d+ · \w+"))
    assert column(page, "Id") == [flagged[:8]]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", column(page, "Date")[0])
    go_to(page, "view=changes")
    page.click("#sort-net_units")
    expect(page.locator("tbody th")).to_have_text(["Add settings", "Begin", subject])
    assert column(page, "Net units")[0] == "60"
    page.fill("#search-find", "drop")
    expect(page.locator("tbody th")).to_have_text([subject])
    expect(page.locator("img")).to_have_count(0)
