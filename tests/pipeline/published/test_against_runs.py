import shutil

import pyarrow.parquet as pq
import pytest

from tests.support import cli
from tests.support.benchmarks import manifest_of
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
    compared = verified.part("verdict", "detail")[1][0]
    assert ("Compared on inputs/1, figures/1" in compared, "flags/1" in compared) == (True, False)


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
    for reference, unmeasured in ((table, "only on one side"), (tmp_path / "import", "mismatch")):
        verified = Verified(ours, "--against", reference)
        assert (verified.exit_code, verified.count("identical")) == (1, 1)
        assert [named[:3] for named in verified.named[:2]] == [("mismatch", "a", "t1"), (unmeasured, "a", "t2")]


@pytest.mark.parametrize("stated", [{"ranked": False}, {"harness": "other"}, {"lists_resolved": True}, {}], ids=str)
def test_settings_that_change_a_ranking_are_compared(tmp_path, stated):
    rows, scope = grid(SIZES, outcome="unknown"), {} if stated else {"exclude": ["a"]}
    ours = make_run(tmp_path / "ours", rows)
    theirs = make_run(tmp_path / "theirs", rows, submissions=[{"name": "a", **stated}], scope=scope)
    for run, reference in ((ours, theirs), (theirs, ours), (ours, alone(theirs)), (ours, theirs / "SHA256SUMS")):
        verified = Verified(run, "--against", reference)
        assert (verified.exit_code, verified.part("inputs", "input")) == (1, [("a" if stated else "scope",)])


def test_settings_that_change_no_ranking_pass(ours, theirs):
    forge(theirs, submissions=[{"name": "a", "label": "A", "tags": ["x"], "lists_resolved": True}])
    assert Verified(ours, "--against", theirs).exit_code == 0


def test_a_tables_ranked_column_is_compared(ours, tmp_path):
    (tmp_path / "table.csv").write_text("submission,task_id,resolved,net_units,ranked\na,t0,true,1,false\n")
    assert Verified(ours, "--against", tmp_path / "table.csv").part("inputs", "input") == [("a",)]


@pytest.mark.parametrize(
    ("columns", "exit_code"),
    [
        ({"status": "not_measured", "net_units": None}, 1),
        ({"net_units": None}, 1),
        ({"repairs": ["fuzz"]}, 1),
        ({"churn": 3, "flags": None, "net_units_guarded": None}, 0),
    ],
)
def test_an_import_cannot_rank_differently_and_ok_never_stands_beside_a_mismatch(ours, tmp_path, columns, exit_code):
    rows = setting("b", "t1", **columns)(grid(SIZES, **FLAGGED))
    if not exit_code:
        forge(ours, setting("b", "t1", churn=3, ast_delta=1))
    verified = Verified(ours, "--against", make_run(tmp_path / "import", rows, kind="import"))
    assert (verified.exit_code, "Whole run: mismatch" in verified.said) == (exit_code, bool(exit_code))


def test_a_published_rate_is_compared_with_rows_that_cover_it(ours, tmp_path):
    submissions = [{"name": "a", "published_rates": {"python": {"resolved": 1, "attempts": 3}}}]
    theirs = make_run(tmp_path / "theirs", grid(SIZES, **FLAGGED), submissions=submissions, kind="import")
    for run, reference in ((ours, theirs), (theirs, ours)):
        assert Verified(run, "--against", reference).part("rates", "submission") == [("a",)]


def test_costs_are_compared_though_no_digest_holds_them(ours, theirs):
    forge(ours, setting("b", "t1", cost_usd=0.01))
    assert Verified(ours, "--against", theirs).named == [("different input", "b", "t1", ["cost_usd"])]


def test_another_analyzers_flags_are_said_to_be_unchecked(ours, theirs):
    forge(ours, setting("b", "t1", flags=["hidden_code"]), versions={"analyzer": "older"})
    verified = Verified(ours, "--against", theirs)
    assert (verified.exit_code, "flags, and so --guarded" in verified.said) == (0, True)


def test_a_bare_digest(ours, tmp_path):
    digest = manifest_of(ours).digest
    (tmp_path / "digest.txt").write_text(f"Digest: {digest}\r\n", "utf-16")
    assert (
        Verified(ours, "--against", digest, f"sha256:{digest.upper()}", digest[:12], tmp_path / "digest.txt").exit_code
        == 0
    )
    forge(ours, setting("b", "t1", net_units=0))
    for reference in (digest, tmp_path / "digest.txt"):
        assert Verified(ours, "--against", reference).part("verdict", "check", "result")[1] == ("digest", "failed")


def test_checksums_as_people_publish_them(ours, tmp_path):
    lines = [line.split() for line in (ours / "SHA256SUMS").read_text().splitlines()]
    forms = {
        "SHA256SUMS": "".join(f"{sha256} *./runs/x/{name}\r\n" for sha256, name in lines) + f"{'0' * 64}  page.html\n",
        "bsd.txt": "# signed\n" + "".join(f"SHA256 ({name}) = {sha256.upper()}\n" for sha256, name in lines),
        "manifest.sha256": "  ".join(lines[-1]),
        "shards.sha256": "".join(f"{sha256}  {name}\n" for sha256, name in lines[:-1]),
    }
    files = [tmp_path / name for name in forms]
    for file in files:
        file.write_text(forms[file.name], "utf-8-sig")
    assert Verified(ours, "--against", *files).part("verdict", "result") == [("ok",)] * 5
    forge(ours, submissions=[{"name": "a", "ranked": False}])
    verified = Verified(ours, "--against", files[0])
    assert (verified.exit_code, "Only manifest.json differs" in verified.said) == (1, True)
    forge(ours, setting("b", "t1", net_units=0))
    assert Verified(ours, "--against", *files).part("verdict", "result")[1:] == [("failed",)] * 4


def test_bytes_that_differ_only_by_their_writer_point_to_the_digests(ours, tmp_path, monkeypatch):
    write_table = pq.write_table
    monkeypatch.setattr(pq, "write_table", lambda rows, sink, **_: write_table(rows, sink, compression="snappy"))
    theirs = make_run(tmp_path / "theirs", grid(SIZES, **FLAGGED), shards=2)
    for sums, exit_code in ((theirs / "SHA256SUMS", 0), (shutil.copy(theirs / "SHA256SUMS", tmp_path), 1)):
        verified = Verified(ours, "--against", sums)
        assert (verified.exit_code, "pyarrow" in verified.said, "digests" in verified.said) == (exit_code, True, True)


def test_the_verdict_says_when_the_rankings_may_still_differ(ours, theirs, tmp_path):
    table, fewer = tmp_path / "table.csv", make_run(tmp_path / "fewer", grid({"a": SIZES["a"]}, **FLAGGED))
    table.write_text(cli("sql", ours, "FROM attempts", "--format", "csv").stdout)
    forge(theirs, submissions=[{"name": "a", "ranked": False}])
    for run, reference, ending in (
        (ours, table, "OK: every check passed."),
        (ours, fewer, "may still differ: some attempts are only on one side."),
        (theirs, table, "may still differ: only this run says that a is not ranked."),
    ):
        result = cli("verify", run, "--against", reference)
        assert (result.exit_code, result.stdout.strip()[-len(ending) :]) == (0, ending)
