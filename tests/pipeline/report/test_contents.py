"""What is written into the page, without a browser."""

import json
from itertools import permutations

import fsspec
import pytest

from pipeline.operations.compare import compare
from pipeline.query import Variant, load_run
from pipeline.query.comparison import compare_pairs, pair_warnings
from pipeline.report.contents import as_printed
from tests.support import ROOT, cli
from tests.support.pages import HOSTILE, TASKS, embedded, example_board
from tests.support.runs import grid, make_run, row


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return example_board(tmp_path_factory.mktemp("board") / "run")


@pytest.fixture(scope="module")
def page(run, report):
    return report(run)


@pytest.mark.parametrize(
    ("variant", "flags"),
    [("peers", []), ("human", ["--baseline", "human"]), ("strict", ["--strict"]), ("guarded", ["--guarded"])],
)
def test_rankings_are_those_of_rank(run, page, variant, flags):
    printed = json.loads(cli("rank", run, *flags, "--format", "json").stdout)
    assert embedded(page)[0]["rankings"][variant] == [as_printed(entry) for entry in printed]


@pytest.mark.parametrize(("variant", "entrants"), [("peers", 7), ("strict", 3), ("guarded", 3)])
def test_comparisons_are_those_of_compare(run, page, variant, entrants):
    pairs = {
        (pair["submission_a"], pair["submission_b"]): pair for pair in embedded(page)[1]["python"]["pairs"][variant]
    }
    stored = load_run(run)
    entries = sorted(stored.manifest.submissions, key=lambda entry: entry.name not in ("lean", "heavy", "plain"))
    verdicts = set()
    for a, b in permutations(entries[:entrants], 2):
        (expected,) = compare_pairs(
            stored, [a.name], [b.name], Variant(strict=variant == "strict", guarded=variant == "guarded")
        )
        assert {**pairs[a.name, b.name], "language": "python", "warnings": []} == {
            **as_printed(expected),
            "warnings": [],
        }
        verdicts.add(expected["verdict"])
    assert {"a_adds_less", "b_adds_less"} <= verdicts


def test_comparisons_of_equal_zero_and_negative_sizes_are_those_of_compare(tmp_path, report):
    sizes = {"a": [3, -4, 0, 9, 2, 5], "same": [3, -4, 0, 9, 2, 5], "zero": [0] * 6, "less": [-1, -2, -3, 1, -5, -6]}
    run = make_run(tmp_path / "run", grid(sizes))
    stored = load_run(run)
    entries = {entry.name: entry for entry in stored.manifest.submissions}
    pairs = embedded(report(run))[1]["python"]["pairs"]["peers"]
    assert len(pairs) == 12
    for pair in pairs:
        a, b = entries[pair["submission_a"]], entries[pair["submission_b"]]
        (expected,) = compare(run, a.name, b.name, Variant()).rows
        assert {**pair, "language": "python"} == {**as_printed(expected), "warnings": pair_warnings(a, b)}


def test_halves_are_rounded_as_the_commands_print_them():
    figures = {"ratio": 0.0625, "mean_net_solved": 12.25, "solve_rate": 0.0001, "rank": 3, "human_ratio": None}
    assert as_printed(figures) == {**figures, "ratio": 0.062, "mean_net_solved": 12.2, "solve_rate": 0.01}


def test_names_never_reach_the_markup(page):
    text = page.read_text("utf-8")
    assert "<script>alert" not in text
    assert "<img" not in text
    assert HOSTILE in [entry["submission"] for entry in embedded(page)[0]["submissions"]]


def test_direction_marks_are_spelled_out(tmp_path, report):
    summary, _ = embedded(report(make_run(tmp_path / "run", grid({"a\u202eb": [1]}))))
    assert summary["submissions"][0]["label"] == r"a\u202eb"


def test_the_same_run_gives_the_same_bytes_on_any_filesystem(run, page):
    assert cli("report", run, "--out", "memory://site/board/index.html").exit_code == 0
    assert fsspec.filesystem("memory").cat_file("/site/board/index.html") == page.read_bytes()


def test_the_chart_library_is_the_stated_version_and_carries_its_licence(page):
    stated = (ROOT / "pipeline/report/vendor/VERSIONS").read_text().splitlines()
    text = page.read_text("utf-8")
    for line in stated:
        name, version = line.partition(":")[0].split()
        assert f"{name} v{version}" in text.lower()
    assert text.count("Permission is hereby granted") == len(stated) == 2


def test_limits_cut_the_lists_and_leave_the_ranking_whole(run, page, tmp_path):
    small = tmp_path / "small.html"
    assert cli("report", run, "--out", small, "--max-attempts", 25, "--max-compared", 3).exit_code == 0
    summary, details = embedded(small)
    assert summary["rankings"] == embedded(page)[0]["rankings"]
    assert summary["boards"] == [{"language": "python", "tasks": TASKS}]
    assert [len(task["attempts"]) for task in details["python"]["tasks"]] == [10, 10]
    assert all(task["task_id"] >= "t12" for task in details["python"]["tasks"])  # where sizes differ most
    assert {variant: len(pairs) for variant, pairs in details["python"]["pairs"].items()} == {"peers": 6}


def test_a_patch_of_many_files_keeps_the_largest_and_counts_the_rest(tmp_path, report):
    files = [{"path": f"out{n}.txt", "excluded_because": "extension"} for n in range(30)]
    files += [{"path": f"in{n}.py", "net_units": -n} for n in range(20)]
    definitions = [{"path": f"in{n}.py", "name": f"f{n}", "net_units": -n} for n in range(20)]
    _, details = embedded(
        report(make_run(tmp_path / "run", [row("a", "t", -190, files=files, definitions=definitions)]))
    )
    (attempt,) = details["python"]["tasks"][0]["attempts"]
    assert [file["net_units"] for file in attempt["files"]] == list(range(-19, -7))
    assert [each["net_units"] for each in attempt["definitions"]] == list(range(-19, -7))
    assert (attempt["counted_files"], attempt["uncounted_files"], attempt["definition_count"]) == (20, 30, 20)


def test_each_kind_of_flag_keeps_a_reason(tmp_path, report):
    places = [{"flag": "removed_check", "line": n} for n in range(20)] + [{"flag": "scratch_file", "line": 1}] * 2
    _, details = embedded(report(make_run(tmp_path / "run", [row("a", "t", 1, flag_details=places)])))
    (attempt,) = details["python"]["tasks"][0]["attempts"]
    assert [place["flag"] for place in attempt["flag_details"]] == ["removed_check"] * 12 + ["scratch_file"]


def test_ranking_options_reach_the_ranking_and_the_command(tmp_path, report):
    run = make_run(tmp_path / "run", grid({"a": [1, 1], "b": [2, 2], "c": [4]}))
    summary, _ = embedded(report(run, "--min-peers", 1, "--min-tasks", 2))
    assert [entry["rank"] for entry in summary["rankings"]["peers"]] == [1, 2, None]
    assert "--min-peers=1 --min-tasks=2" in summary["repeat"]["commands"][-1]


@pytest.mark.parametrize(
    ("out", "advice"),
    [
        ("manifest.json", "must name an HTML file"),
        ("site/", "must name an HTML file"),
        ("folder.html", "is a folder"),
        ("https://example.invalid/index.html", "an object store's URL"),
        ("nosuch://bucket/index.html", "cannot open"),
    ],
)
def test_a_bad_destination_is_refused(run, tmp_path, monkeypatch, out, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder.html").mkdir()
    result = cli("report", run, "--out", out)
    assert result.exit_code == 2
    assert advice in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["folder.html"]


def test_a_missing_run_leaves_an_earlier_page_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "index.html").write_text("earlier")
    assert cli("report", "nothing", "--out", "index.html").exit_code == 2
    assert (tmp_path / "index.html").read_text() == "earlier"
