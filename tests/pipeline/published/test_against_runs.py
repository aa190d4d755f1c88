import shutil

import pytest

from tests.support import cli
from tests.support.records import write_records
from tests.support.runs import grid, make_run, row
from tests.support.tampering import Verified, edit_manifest, forge, setting
from tests.support.web import serving

SIZES = {"a": [1, 2, 3], "b": [4, 5, 6]}
FLAGGED = {"flags": [], "flags_unchecked": [], "net_units_guarded": 1}


@pytest.fixture
def ours(tmp_path):
    return make_run(tmp_path / "ours", grid(SIZES, **FLAGGED), shards=2)


@pytest.fixture
def theirs(ours, tmp_path):
    return shutil.copytree(ours, tmp_path / "theirs")


def alone(run):
    return shutil.copy(run / "manifest.json", run.parent / "published.json")


def test_shard_boundaries_do_not_matter(ours, tmp_path):
    theirs = make_run(tmp_path / "theirs", grid(SIZES, **FLAGGED), shards=3)
    assert Verified(ours, "--against", theirs, alone(theirs)).exit_code == 0


@pytest.mark.parametrize(
    ("columns", "result"),
    [
        ({"net_units": 0}, "mismatch"),
        ({"flags": ["hidden_code"]}, "mismatch"),
        ({"status": "not_measured"}, "mismatch"),
        ({"outcome": "failed"}, "different input"),
    ],
)
def test_a_forgery_is_named_by_attempt_and_column(ours, theirs, columns, result):
    forge(ours, setting("b", "t1", **columns))
    assert Verified(ours).exit_code == 0
    for reference in (theirs, theirs / "manifest.json"):
        verified = Verified(ours, "--against", reference)
        assert (verified.exit_code, verified.named) == (1, [(result, "b", "t1", list(columns))])
    by_digests = Verified(ours, "--against", alone(theirs))
    assert by_digests.exit_code == 1
    assert {(result, "run", "example"), (result, "submission", "b")} <= set(
        by_digests.part("digests", "result", "level", "name")
    )


def test_rows_beside_a_manifest_on_the_web_are_used(ours, theirs, tmp_path):
    forge(ours, setting("b", "t1", net_units=0))
    with serving(tmp_path) as web:
        assert Verified(ours, "--against", f"{web.url}/theirs/manifest.json").count("mismatch") == 1
        shutil.rmtree(theirs / "shards")
        verified = Verified(ours, "--against", f"{web.url}/theirs")
    assert verified.exit_code == 1
    assert "rows are not at hand" in verified.said


def test_different_input_hides_the_different_result(ours, theirs):
    forge(ours, setting("a", "t0", patch_sha256="f" * 64, net_units=99))
    assert Verified(ours, "--against", theirs).named == [("different input", "a", "t0", ["patch_sha256"])]


def test_runs_that_overlap_are_compared_on_what_they_share(ours, tmp_path):
    theirs = make_run(tmp_path / "theirs", grid({"a": [1, 2, 3], "b": [4, 5], "c": [7]}, **FLAGGED))
    verified = Verified(ours, "--against", theirs)
    assert (verified.exit_code, verified.count("identical"), verified.count("only on one side")) == (0, 5, 2)
    by_digests = Verified(ours, "--against", alone(theirs))
    assert by_digests.exit_code == 0
    assert ("covers other attempts", "b") in by_digests.part("digests", "result", "name")


def test_runs_that_share_nothing_fail(ours, tmp_path):
    theirs = make_run(tmp_path / "theirs", grid({"c": [7]}))
    for reference in (theirs, alone(theirs)):
        verified = Verified(ours, "--against", reference)
        assert verified.exit_code == 1
        assert "nothing to compare" in verified.said


def test_only_the_groups_that_both_have_are_compared(ours, tmp_path):
    published = alone(make_run(tmp_path / "older", grid(SIZES), shards=2))
    edit_manifest(published, lambda manifest: manifest["digests"].pop("flags/1"))
    verified = Verified(ours, "--against", published)
    assert verified.exit_code == 0
    assert "Compared on inputs/1, figures/1." in verified.said


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.update(digest="0"),
        lambda manifest: manifest["submissions"][0]["digests"].update({"figures/1": "0"}),
        lambda manifest: manifest["shards"][0]["digests"].update({"figures/1": "0"}),
    ],
)
def test_a_digest_is_compared_at_every_level(ours, change):
    published = alone(ours)
    edit_manifest(published, change)
    assert Verified(ours, "--against", published).exit_code == 1


def test_a_damaged_reference_proves_nothing(ours, theirs):
    next(theirs.glob("shards/*")).write_bytes(b"")
    verified = Verified(ours, "--against", theirs)
    assert verified.exit_code == 1
    assert "disagree with its own manifest" in verified.said


def test_a_repeated_row_is_caught(ours, theirs):
    forge(ours, lambda rows: [*rows, rows[0]])
    for pair in ((ours, theirs), (theirs, ours)):
        verified = Verified(pair[0], "--against", pair[1])
        assert verified.exit_code == 1
        assert "twice" in verified.said


@pytest.mark.parametrize(("version", "is_hinted"), [("3.9", False), ("3.11", True), ("3.14", False)])
def test_no_stated_python_excuses_a_syntax_error(tmp_path, version, is_hinted):
    ours = make_run(tmp_path / "ours", [row("a", "t", None, status="syntax_error", python_version=version)])
    theirs = make_run(tmp_path / "theirs", [row("a", "t", 5, python_version="3.14")])
    for one, other in ((ours, theirs), (theirs, ours)):
        verified = Verified(one, "--against", other)
        assert (verified.exit_code, verified.count("mismatch")) == (1, 1)
        assert ("newer Python" in verified.part("attempts", "detail")[0][0]) == is_hinted


def test_published_solve_rates_are_compared_or_said_to_be_unchecked(ours, tmp_path):
    def stating(resolved):
        submissions = [{"name": "a", "published_rates": {"python": {"resolved": resolved, "attempts": 9}}}]
        return make_run(tmp_path / str(resolved), grid(SIZES), submissions=submissions, kind="import")

    def records(resolved):
        stated = {"benchmark_tasks": 9, "published_resolved_count": resolved, "metrics": {"net_units": 1}}
        return write_records(tmp_path / "records.jsonl", {"agent": "a", "task_id": "t0", **stated})

    honest, raised, table = stating(3), stating(9), tmp_path / "table.csv"
    for reference in (honest, alone(honest), records(3)):
        assert Verified(honest, "--against", reference).exit_code == 0
        verified = Verified(raised, "--against", reference)
        assert (verified.exit_code, verified.part("rates", "result", "submission")) == (1, [("mismatch", "a")])
    table.write_text("submission,task_id,resolved,net_units\na,t0,true,1\n")
    for reference in (ours, records(None), table):
        assert "only this run states it: the solve rate of a" in Verified(raised, "--against", reference).said
    assert "only the other side states it" in Verified(ours, "--against", raised).said


def test_digests_alone_cannot_tell_other_tasks_from_other_input(ours, tmp_path):
    theirs = make_run(tmp_path / "theirs", grid({"a": [None, 2, 3, 4], "b": [None, 5, 6, 7]}, **FLAGGED))
    assert "may only mean that the two sides cover other tasks" in Verified(ours, "--against", alone(theirs)).said


def test_a_table_and_its_import_are_compared_on_what_they_state(ours, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("submission,task_id,resolved,net_units\na,t0,true,1\na,t1,true,9\na,t2,true,\n")
    cli("import", table, "--out", tmp_path / "import")
    for reference in (table, tmp_path / "import"):
        verified = Verified(ours, "--against", reference)
        assert (verified.exit_code, verified.count("identical")) == (1, 1)
        assert verified.named[:2] == [("mismatch", "a", "t1", ["net_units"]), ("only on one side", "a", "t2", [])]
