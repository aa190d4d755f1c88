import json

import pytest

from tests.support import cli
from tests.support.runs import grid, make_run, reference, row

SIZES = {
    "small": [[5, 15], 20, 30, 40, 50, 60, 7000],
    "large": [20, 40, 60, 80, 100, 120],
    "mixed": [15, 15, 35, 35, 55, 55],
    "few": [1, 1],
    "deleter": [-5, -9, -4, -8, -2, -7],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    rows = [*grid(SIZES), row("large", "t6", 1, outcome="failed"), row("apart", "t9", 1)]
    submissions = [{"name": "large", "label": "Large One", "harness": "own"}, {"name": "small", "harness": "mini"}]
    return make_run(tmp_path_factory.mktemp("run"), rows, submissions=submissions)


def compared(*arguments):
    return json.loads(cli("compare", *arguments, "--format", "json").stdout)


def test_only_tasks_that_both_solved_count(run):
    [result] = compared(run, "small", "large", "--top", 2)
    assert (result["shared_tasks"], result["ratio"], result["ratio_low"], result["ratio_high"]) == (6, 0.5, 0.5, 0.5)
    assert [(task["task_id"], task["weight"]) for task in result["heaviest_tasks"]] == [("t5", 6 / 21), ("t4", 5 / 21)]


@pytest.mark.parametrize(
    ("a", "b", "sentence"),
    [
        (
            "small",
            "large one",
            "small adds less than Large One on the 6 measured tasks that both solved: a ratio of 0.500",
        ),
        ("large", "small", "Large One adds more than small"),
        ("large", "small", "Their harnesses differ"),
        ("few", "mixed", "No harness is stated for few or mixed"),
        ("small", "mixed", "no clear difference"),
        ("small", "few", "both solved only 2 measured tasks"),
        (
            "small",
            "deleter",
            "small adds more than deleter on the 6 measured tasks that both solved: +40.8 units a task",
        ),
        ("small", "apart", "no task in common"),
    ],
)
def test_the_sentence(run, a, b, sentence):
    result = cli("compare", run, a, b)
    assert result.exit_code == 0 and sentence in result.stdout


@pytest.mark.parametrize(("b", "message"), [("lagre", "one of: large"), ("small", "two different")])
def test_bad_names(run, b, message):
    result = cli("compare", run, "small", b)
    assert result.exit_code == 2 and message in result.stderr


def test_languages_are_never_pooled(tmp_path):
    make_run(tmp_path, [*grid({"a": [1], "b": [2]}), *grid({"a": [900], "b": [300]}, language="go")])
    assert [(entry["language"], entry["ratio"]) for entry in compared(tmp_path, "a", "b")] == [
        ("go", 3),
        ("python", 0.5),
    ]
    assert len(compared(tmp_path, "a", "b", "--language", "go")) == 1


@pytest.mark.parametrize("output_format", ["table", "json"])
def test_low_coverage_is_reported(tmp_path, output_format):
    make_run(tmp_path, [*grid({"a": [1] * 8, "b": [2] * 6}), row("b", "t6", None), row("b", "t7", None)])
    said = cli("compare", tmp_path, "a", "b", "--format", output_format).output
    assert "only 6 of the 8 resolved python attempts of b" in said and said.count("low_coverage") == 1


@pytest.mark.parametrize(
    ("name", "shown"),
    [("# a", r"\# a"), ("1. a", r"1\. a"), ("2) a", r"2\) a"), ("- a", r"\- a"), ("    + a", r"\+ a"), ("4.5", "4.5")],
)
def test_a_name_starts_no_markdown_block(tmp_path, name, shown):
    make_run(tmp_path, grid({name: [1] * 5, "b": [2] * 5}))
    assert f"\n{shown} adds less" in cli("compare", "--format", "markdown", "--", tmp_path, name, "b").stdout


def test_a_side_may_be_the_references_or_the_peers(tmp_path):
    rows = grid({"a": [10] * 7, "b": [10] * 6, "c": [20] * 6, "d": [[20, 40]] * 7, "self": [900] * 7})
    rows += [reference(f"t{task}", 5) for task in range(5)]
    run = make_run(tmp_path, rows, submissions=[{"name": "self", "ranked": False}])
    expected = {
        ("a", "(human)"): (2, 5),
        ("a", "(peers)"): (0.5, 6),
        ("(Peers)", "a"): (2, 6),
        ("(peers)", "(human)"): (3.5, 5),
    }
    for sides, figures in expected.items():
        [result] = compared(run, *sides)
        assert (result["ratio"], result["shared_tasks"]) == figures
    said = cli("compare", run, "a", "(peers)").stdout
    assert "a adds less than (peers)" in said and "harness" not in said


def test_the_references_are_no_side_where_there_are_none(run):
    result = cli("compare", run, "small", "(human)")
    assert result.exit_code == 2 and "no measured reference patch" in result.stderr
