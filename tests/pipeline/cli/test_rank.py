import csv
import io
import json
import re

import pytest

from parsimony.core.errors import InputError
from pipeline.cli.rank import show_run
from pipeline.operations.rank import rank
from tests.support import cli
from tests.support.runs import grid, make_run, reference, row

SIZES = {
    name: [size, size + 1, size + 2, size + 3, size + 4] for name, size in zip("abcd", (10, 20, 30, 40), strict=True)
}
ROWS = [*grid(SIZES), *(reference(f"t{task}", 6) for task in range(5))]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), ROWS, submissions=[{"name": "a", "label": "=<b>Agent\x1b[2J"}])


def ranked(*arguments):
    result = cli("rank", *arguments, "--format", "json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_the_table_shows_ranges_and_sensitivity(run):
    text = cli("rank", run).stdout
    assert re.search(r"1 +=<b>Agent\\x1b\[2J +0.375 +0.3[3-6]\d to 0.[34]\d\d +1 to 1 +5 +100.0% +12.0", text)
    assert "one thing left out" in text and "median" in text


def test_names_stay_text(run):
    assert "| =\\<b\\>Agent" in cli("rank", run, "--format", "markdown").stdout
    first = next(csv.DictReader(io.StringIO(cli("rank", run, "--format", "csv").stdout)))
    assert (first["label"], first["ratio"]) == ("'=<b>Agent\\x1b[2J", "0.375")


def test_flags_choose_the_variant(run):
    assert ranked(run, "--baseline", "human", "--strict")[0]["ratio"] == 2
    assert ranked(run, "--min-tasks", 6)[0]["rank"] is None
    assert "No peer ratio" in cli("rank", run, "--min-peers", 4).stdout


def test_what_cannot_be_ranked_is_refused(run, tmp_path):
    no_references = make_run(tmp_path / "import", grid(SIZES), kind="import")
    for arguments, message in [
        ((run, "--language", "go"), "one of: python, all"),
        ((run, "--guarded"), "needs flags"),
        ((no_references, "--baseline", "human"), "no measured reference"),
        ((tmp_path / "nowhere",), "there is no run"),
    ]:
        result = cli("rank", *arguments)
        assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_guarded_reports_what_it_left_out_or_could_not_check(tmp_path):
    rows = [
        row("a", "t0", 1, net_units_guarded=1, flags=["hardcoded_test_input"], flags_unchecked=[]),
        row("a", "t1", 1, net_units_guarded=1, flags=[], flags_unchecked=["hardcoded_test_input"]),
        row("a", "t2", 1, flags=[], flags_unchecked=["hidden_code"]),
    ]
    notes = cli("rank", make_run(tmp_path, rows), "--guarded").stderr
    assert "1 left out, as flagged" in notes and "1 left out, as their net_units_guarded is unknown" in notes
    assert "1 unchecked for hardcoded_test_input" in notes


def test_several_languages(tmp_path):
    make_run(tmp_path, [*ROWS, *grid({"e": [1], **SIZES}, language="java")])
    assert [entry["language"] for entry in ranked(tmp_path)] == ["java"] * 5 + ["python"] * 4 + ["all"] * 5
    assert {entry["language"] for entry in ranked(tmp_path, "--language", "Python")} == {"python"}
    result = cli("rank", tmp_path, "--language", "all")
    assert "no python" in result.stdout and "Java has no published figures" in result.stderr


@pytest.mark.parametrize("command", [["rank"], ["status"], ["compare", "a", "b"]])
def test_an_incomplete_imported_or_rescoped_run_says_so(tmp_path, command):
    rows = [*ROWS, row("a", "t9", None, status="base_unavailable")]
    make_run(tmp_path, rows, kind="import", scope={"exclude": ["vendor/"]})
    result = cli(command[0], tmp_path, *command[1:])
    assert result.exit_code == 1
    assert "INCOMPLETE; imported, not recomputed; changed scope" in result.stdout
    assert "vendor/" in result.stderr and "incomplete (1 base_unavailable)" in result.stderr


def test_a_stopped_rerun_is_mentioned(tmp_path):
    make_run(tmp_path, ROWS)
    (tmp_path / "running/w.json").write_text('{"writer": "w", "host": "node", "rows_done": 3, "rows_planned": 9}')
    assert "3 of 9 rows" in cli("rank", tmp_path).stderr


def test_a_history_points_to_its_command(tmp_path):
    result = cli("rank", make_run(tmp_path, grid(SIZES), kind="history"), "--format", "json")
    assert json.loads(result.stdout) == [] and "parsimony history" in result.stderr


def test_a_run_ends_with_the_ranking_and_what_was_not_measured(tmp_path, capsys):
    show_run(make_run(tmp_path, [*ROWS, row("a", "t9", None)]), "json")
    out, err = capsys.readouterr()
    assert len(json.loads(out)) == 4
    assert "Measured 20 of 21 attempts" in err and "1  missing_patch: there is no patch" in err


def test_a_run_without_submissions_ends_with_its_references(tmp_path, capsys):
    show_run(make_run(tmp_path, [reference("t0", 4), reference("t1", 8), reference("t2", None)]), "json")
    [summary] = json.loads(capsys.readouterr().out)
    assert (summary["reference_patches"], summary["mean_net"]) == (2, 6)


@pytest.mark.parametrize("output_format", ["table", "markdown", "csv", "json"])
def test_an_incomplete_run_ends_with_a_cause(tmp_path, capsys, output_format):
    lost = row("a", "lost", None, status="base_unavailable", detail="no such repository")
    show_run(make_run(tmp_path, [*ROWS, row("a", "bad", None, detail="no patch"), lost]), output_format)
    *_, warning, example = capsys.readouterr().err.splitlines()
    assert "incomplete (1 base_unavailable)" in warning
    assert example.endswith("a at lost is base_unavailable: no such repository")


@pytest.mark.parametrize(
    ("stated", "notes"), [("", ["any submission"]), ("abc", ["1 of the 4 submissions"]), ("abcd", [])]
)
def test_unstated_harnesses_are_noted_once(tmp_path, stated, notes):
    make_run(tmp_path, ROWS, submissions=[{"name": name, "harness": "mini"} for name in stated])
    assert re.findall("No harness is stated for (.*?),", cli("rank", tmp_path).stdout) == notes


@pytest.mark.parametrize(
    "variant", [{}, {"baseline": "human", "min_tasks": 6}, {"language": "all"}, {"language": "Java", "min_peers": 1}]
)
def test_the_library_gives_the_rows_of_the_command(tmp_path, variant):
    make_run(tmp_path, [*ROWS, *grid(SIZES, language="java")])
    table = rank(tmp_path, **variant)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in variant.items()]
    assert table.num_rows and table.to_pylist() == ranked(tmp_path, *flags)
    assert {str(kind) for kind in table.schema.types if "string" not in str(kind)} <= {"int64", "double", "bool"}
    assert "Java has no published" in json.loads(table.schema.metadata[b"notes"])[0]


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"language": "go"}, "one of: python, all"),
        ({"guarded": True}, "needs flags"),
        ({"baseline": "humans"}, "baseline must be"),
        ({"min_peers": 0}, "min_peers must be"),
        ({"min_tasks": 1.5}, "min_tasks must be"),
        ({"strict": "false"}, "strict must be"),
    ],
)
def test_the_library_refuses_what_the_command_does(run, variant, message):
    with pytest.raises(InputError, match=message):
        rank(str(run), **variant)


def test_the_library_warns_of_an_incomplete_run_and_of_a_history(tmp_path, capsys):
    with pytest.warns(UserWarning, match="incomplete"):
        table = rank(make_run(tmp_path / "part", [*ROWS, row("a", "t9", None, status="base_unavailable")]))
    assert (table.num_rows, table.schema.metadata[b"complete"]) == (4, b"false")
    with pytest.warns(UserWarning, match="parsimony history"):
        assert rank(make_run(tmp_path / "history", grid(SIZES), kind="history"))["ratio"].to_pylist() == []
    assert capsys.readouterr() == ("", "")
