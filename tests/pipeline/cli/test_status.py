import json

from tests.support import cli
from tests.support.runs import grid, make_run, reference, row, verified_run


def section(run, name, *columns):
    rows = json.loads(cli("status", run, "--format", "json").stdout)
    return [tuple(entry[column] for column in columns) for entry in rows if entry["section"] == name]


def test_coverage_and_reasons(tmp_path):
    broken = row("a", "t1", None, status="syntax_error", detail="a.py:3: bad", outcome="failed")
    make_run(tmp_path, [row("a", "t0", 1), broken, reference("t0", 1)], notes=["2 predictions for unknown tasks"])
    assert section(tmp_path, "coverage", "submission", "attempts", "measured") == [("a", 2, 1), ("(human)", 1, 1)]
    assert section(tmp_path, "not_measured", "status", "example") == [("syntax_error", "t1: a.py:3: bad")]
    result = cli("status", tmp_path)
    assert result.exit_code == 0 and "2 predictions for unknown tasks" in result.stdout


def test_contradictions(tmp_path):
    rows = [
        row("a", "missing", None),
        row("a", "prose", None, status="invalid_patch"),
        row("a", "blank", 0, churn=0, touched_files=[], patch_sha256="0"),
        row("a", "misfit", None, status="does_not_apply"),
        row("a", "flaky", 1, patch_sha256="1"),
        row("b", "flaky", 1, patch_sha256="1", outcome="failed"),
        row("b", "missing", None, outcome="failed"),
        row("b", "comments only", 0, churn=0, touched_files=["a.py"], patch_sha256="2"),
        reference("mislabelled", None, status="out_of_scope"),
        reference("missing", None),
    ]
    assert section(make_run(tmp_path, rows), "contradiction", "contradiction", "tasks") == [
        ("resolved_but_does_not_apply", ["misfit"]),
        ("resolved_without_diff", ["blank", "missing", "prose"]),
        ("same_patch_also_failed", ["flaky"]),
        ("reference_out_of_scope", ["mislabelled"]),
    ]


def test_flags_and_unchecked_flags(tmp_path):
    make_run(tmp_path, grid({"a": [1, 2]}, flags=["removed_check"], flags_unchecked=["hardcoded_test_input"]))
    assert section(tmp_path, "flagged", "flag", "attempts") == [("removed_check", 2)]
    assert section(tmp_path, "unchecked", "flag", "attempts") == [("hardcoded_test_input", 2)]


def test_an_unfinished_run_shows_progress_and_is_not_ranked(tmp_path):
    make_run(tmp_path, grid({"a": [1, 2, 3]}), shards=2)
    (tmp_path / "manifest.json").unlink()
    assert section(tmp_path, "progress", "shards", "rows_stored", "rows_planned") == [(2, 3, None)]
    (tmp_path / "running/w.json").write_text('{"writer": "w", "host": "node", "rows_done": 3, "rows_planned": 9}')
    assert section(tmp_path, "progress", "rows_done", "rows_planned") == [(3, 9)]
    for command in ("status", "rank", "sql"):
        result = cli(command, tmp_path)
        assert result.exit_code == 1 and "unfinished" in result.stderr


def test_the_self_graded_submissions_resolved_attempts_without_a_diff(tmp_path):
    found = section(verified_run(tmp_path), "contradiction", "submission", "contradiction", "attempts")
    assert ("20250519_vorflux_opus46-code_gpt55h-review", "resolved_without_diff", 6) in found
