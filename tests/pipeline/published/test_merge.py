import csv
import shutil

import pytest

from pipeline.model.row import SCHEMA
from pipeline.published.integrity import CheckedRun
from tests.support import cli, real_data
from tests.support.benchmarks import MadeUpBenchmark, manifest_of, query
from tests.support.records import metrics, record, write_records
from tests.support.runs import grid, make_run, real_rows, reference
from tests.support.tampering import Verified, forge, setting

MEASURED = {"reuse_key": "key"}


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Two measured runs, of which only the second has every reference patch, a table and records."""
    folder = tmp_path_factory.mktemp("parts")
    for name, extra in (("first", 'name = "own"\nlabel = "Own"\nharness = "h"\nranked = false\n'), ("second", "")):
        made_up = MadeUpBenchmark(folder / name, repos=1, tasks_each=3, submissions=1)
        made_up.extra_config = extra
        made_up.tasks["task-0-2"]["patch"] = None
        if name == "first":
            made_up.tasks["task-0-1"]["patch"], tasks = None, made_up.tasks
        else:
            shutil.rmtree(made_up.folder / "repos")
            shutil.copytree(folder / "first/repos", made_up.folder / "repos")
            for task_id, task in tasks.items():
                made_up.tasks[task_id]["base_commit"] = task["base_commit"]
        made_up.save()
        assert made_up.run().exit_code == 0
    (folder / "table.csv").write_text("submission,task_id,resolved,net_units\ntabled,task-0-0,1,4\n")
    stated = {"provenance": {}, "human_metrics": metrics()}
    write_records(folder / "board/a.jsonl", *(record(task_id=task, **stated) for task in tasks))
    return [folder / name for name in ("first/out", "second/out", "table.csv", "board")]


@pytest.fixture
def merged(parts, tmp_path):
    assert cli("merge", *parts, "--out", tmp_path / "merged").exit_code == 0
    return tmp_path / "merged"


def rows_of(run, submission):
    rows = [row for row in CheckedRun.at(run).rows(SCHEMA.names) if row["submission"] == submission]
    return sorted(rows, key=lambda row: row["task_id"])


def test_every_column_and_setting_is_kept_and_references_are_united(parts, merged):
    assert rows_of(merged, "own") == rows_of(parts[0], "own")
    assert manifest_of(parts[0]).submissions[0] in manifest_of(merged).submissions
    assert rows_of(merged, "(human)")[:2] == [rows_of(parts[0], "(human)")[0], rows_of(parts[1], "(human)")[1]]
    assert query(merged, "SELECT task_id, net_units FROM human WHERE imported") == [("task-0-2", 6)]
    assert query(merged, "SELECT DISTINCT submission FROM attempts WHERE imported ORDER BY 1") == [
        ("agent",),
        ("tabled",),
    ]
    assert str(parts[0].parent) not in (merged / "manifest.json").read_text()


def test_readers_are_told_what_is_taken_on_trust(merged, tmp_path):
    assert "imported, not recomputed" in cli("rank", merged).stdout
    assert cli("report", merged, "--out", tmp_path / "page.html").exit_code == 0
    assert all(text in (tmp_path / "page.html").read_text() for text in ("taken on trust", "parsimony merge"))
    assert any("the parts cover different tasks" in note for note in manifest_of(merged).notes)
    forge(merged, submissions=[])
    assert Verified(merged).exit_code == 1


def test_the_measured_rows_are_recomputed_also_after_a_second_merge(parts, merged, tmp_path):
    (tmp_path / "more.csv").write_text("submission,task_id,resolved,net_units\nmore,task-0-0,1,4\n")
    assert cli("merge", merged, tmp_path / "more.csv", "--out", merged).exit_code == 0
    verified = Verified(merged, "--recompute", "all", "--against", *parts)
    assert "6 rows are imported, so they were not recomputed (agent, more, tabled)" in verified.said
    assert ("recompute", "ok") in verified.part("verdict", "check", "result")
    assert ("recompute", "identical", 8) in verified.part("counts", "check", "result", "count")
    honest = shutil.copytree(merged, tmp_path / "honest")
    for columns, result in (({"net_units": 0}, "mismatch"), ({"reuse_key": None}, "different input")):
        shutil.copytree(honest, merged, dirs_exist_ok=True)
        forge(merged, setting("(human)", "task-0-1", **columns))
        assert [named[:3] for named in Verified(merged, "--recompute", "all").named] == [
            (result, "(human)", "task-0-1")
        ]


def test_what_cannot_be_merged_is_refused(tmp_path):
    one = make_run(tmp_path / "one", grid({"a": [1]}, **MEASURED))
    write_records(tmp_path / "a.jsonl", record(agent="a", task_id="other"))
    damaged = make_run(tmp_path / "damaged", grid({"b": [1]}))
    next(damaged.glob("shards/*")).write_bytes(b"")
    for other, message in {
        one: "'a' is given twice",
        tmp_path / "a.jsonl": "'a' is given twice",
        make_run(tmp_path / "scoped", grid({"b": [1]}), scope={"exclude": ["x"]}): "the scopes differ",
        make_run(tmp_path / "history", grid({"b": [1]}), kind="history"): "is a history",
        damaged: "is changed",
        write_records(tmp_path / "b.jsonl", record(task_id="T0")): "'T0', and another 't0'",
    }.items():
        result = cli("merge", one, other, "--out", tmp_path / "out")
        assert (bool(result.exit_code), message in result.stderr, (tmp_path / "out").exists()) == (True, True, False)


@pytest.mark.parametrize(
    ("version", "path", "is_refused"),
    [
        ("0.7.0-beta", "repro.ts", True),
        ("0.7.0", "a/b.tst.ts", True),
        ("0.7.0", "a/b.ts", False),
        ("0.11.0", "b.ts", False),
    ],
)
def test_upstreams_older_scope_is_not_ranked_against_ours(tmp_path, version, path, is_refused):
    own = make_run(tmp_path / "own", grid({"own": [1]}, language="typescript", **MEASURED))
    stated = {"analyzer_version": version, "measurement_track": {"language": "typescript"}, "task_id": "t0"}
    board = write_records(tmp_path / "a.jsonl", record(metrics=metrics(touched_files=[path]), **stated))
    peer = write_records(tmp_path / "b.jsonl", record(agent="b", **stated))
    assert cli("merge", board, peer, "--out", tmp_path / "both").exit_code == 0
    assert cli("import", board, "--out", tmp_path / "imported").exit_code == 0
    for other in (board, tmp_path / "imported"):
        result = cli("merge", own, other, "--out", tmp_path / "out", "--overwrite")
        assert (bool(result.exit_code), "the scopes differ" in result.stderr) == (is_refused, is_refused)


def test_a_threshold_must_be_a_number(parts, tmp_path):
    assert "give a finite number" in cli("merge", parts[2], "--out", tmp_path / "out", "--threshold", "nan").stderr


def test_one_submission_may_come_in_two_languages(tmp_path):
    runs = [make_run(tmp_path / name, grid({"a": [1]}, language=name, **MEASURED)) for name in ("go", "python")]
    assert cli("merge", *runs, "--out", tmp_path / "out").exit_code == 0
    assert [(entry.rows, entry.imported) for entry in manifest_of(tmp_path / "out").submissions] == [(2, False)]


def test_parts_that_disagree_or_are_incomplete_say_so(tmp_path):
    one = make_run(tmp_path / "one", [*grid({"a": [1]}, base_commit="a" * 40), reference("t0", 1)])
    rows = [*grid({"b": [1]}, base_commit="b" * 40, status="worker_failed"), reference("t0", 2)]
    result = cli("merge", one, make_run(tmp_path / "two", rows), "--out", tmp_path / "out")
    assert (result.exit_code, manifest_of(tmp_path / "out").complete) == (1, False)
    assert all(f"disagree on the {what} of 1 tasks" in result.stderr for what in ("base commit", "reference patch"))


def test_a_solve_rate_over_tasks_that_the_run_lacks_does_not_stand_beside_counted_ones(tmp_path):
    own = make_run(tmp_path / "own", grid({"own": [1, 1]}, **MEASURED))
    stated = {"benchmark_tasks": 10, "published_resolved_count": 3}
    write_records(tmp_path / "whole.jsonl", *(record(agent="whole", task_id=f"t{n}", **stated) for n in range(2)))
    write_records(tmp_path / "sample.jsonl", record(agent="sample", task_id="t0", **stated))
    cli("merge", own, tmp_path / "whole.jsonl", tmp_path / "sample.jsonl", "--out", tmp_path / "out")
    rates = dict(query(tmp_path / "out", "SELECT submission, solve_rate FROM ranking"))
    assert rates == {"own": 1.0, "whole": 1.0, "sample": 0.3}


def test_a_run_of_something_else_is_replaced_only_with_overwrite(tmp_path):
    one, two = (make_run(tmp_path / name, grid({name: [1]})) for name in "ab")
    assert "--overwrite" in cli("merge", one, "--out", two).stderr
    assert "drops 1 rows" in cli("merge", one, "--out", two, "--overwrite").stderr


def test_published_records_stand_in_for_a_real_submission(tmp_path):
    expected = {row["submission"]: row for row in real_rows("verified/expected-ranking.csv")}
    rows = [row for row in real_rows("verified/expected-attempts.csv") if "mini-v1.15.0" not in row["submission"]]
    with (tmp_path / "others.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "ranked"])
        writer.writeheader()
        writer.writerows(row | {"ranked": bool(expected[row["submission"]]["rank"])} for row in rows)
    records = real_data() / "published/gemini-3-pro-records.jsonl"
    assert cli("merge", tmp_path / "others.csv", records, "--out", tmp_path / "out").exit_code == 0
    ratios = dict(query(tmp_path / "out", "SELECT submission, ratio FROM ranking"))
    assert ratios == pytest.approx({name: float(row["ratio"]) for name, row in expected.items()}, abs=0.01)
