import csv
import gzip

import pytest

from parsimony.core.errors import InputError
from pipeline.io.config_files import load_config
from pipeline.model.benchmark import Submission
from pipeline.sources import load_benchmark
from tests.support import real_data
from tests.support.benchmarks import MadeUpBenchmark
from tests.support.inputs import diff, json_lines, load, outcomes_of, patches_of, predictions

FOLDERS = '[[submissions]]\nsource = "subs/*"\n'
PREDICTIONS = {"all_preds.jsonl": predictions("t1", "t2")}


def folder(tmp_path, files, config=FOLDERS):
    return load(tmp_path, config, {f"subs/a/{name}": content for name, content in files.items()})


@pytest.mark.parametrize(
    "files",
    [
        PREDICTIONS,
        {"all_preds.jsonl.gz": gzip.compress(predictions("t1", "t2").encode())},
        {"preds.json": {"t1": {"model_patch": diff("t1")}, "t2": {"patch": diff("t2")}, "t3": {"model_patch": None}}},
        {"mine.json": {"t1": diff("t1"), "t2": diff("t2")}, "settings.json": {"seed": 1}, "costs.csv": "a,b\n1\n"},
        {"mine.jsonl": predictions("t1", "t2"), "._mine.jsonl": b"\0\5", "logs/t1/patch.diff": "ignored"},
        {f"logs/{task}/patch.diff": diff(task) for task in ["t1", "t2"]},
        {f"logs/run_evaluation/run/model/{task}/patch.diff": diff(task) for task in ["t1", "t2"]},
    ],
)
def test_every_layout_gives_an_attempt_at_every_task(tmp_path, files):
    benchmark, attempts = folder(tmp_path, files)
    assert patches_of(attempts) == {"t1": diff("t1"), "t2": diff("t2"), "t3": None, "t4": None}
    assert benchmark.notes == ["a has no outcomes, so it cannot be ranked; name a file with `outcomes`"]


@pytest.mark.parametrize(
    "files",
    [
        {"results/results.json": {"resolved": ["t1"], "unresolved": ["t2"], "no_logs": ["t3"]}},
        {"Model.Run.json": {"resolved_ids": ["t1"], "empty_patch_ids": ["t2"], "error_ids": ["t3"]}},
        {"sb-cli-reports/r.json": {"resolved": 1, "resolved_ids": ["t1"], "unresolved_ids": ["t2"]}},
        {"1.json": {"resolved_ids": ["t1"]}, "2.json": {"resolved_ids": [], "unresolved_ids": ["t2"]}},
        {"per_instance_details.json": {"t1": {"resolved": True}, "t2": {"resolved": False}, "t3": {}}},
        {"outcomes.csv": "Instance ID;Resolved\nt1;yes\nt2;no\nt3;\n"},
        {"logs/t1/report.json": {"resolved": True}, "logs/t2/report.json": {"t2": {"resolved": False}}},
        {
            "results/results.json": {"resolved": ["t1"]},
            "logs/t1/report.json": {"resolved": False},
            "logs/t2/report.json": {"resolved": False},
            "logs/t3/report.json": {"resolved": True},
            "logs/t4/report.json": "{ cut",
        },
    ],
)
def test_every_kind_of_outcomes(tmp_path, files):
    _, attempts = folder(tmp_path, PREDICTIONS | files)
    assert outcomes_of(attempts) == {"t1": "resolved", "t2": "failed", "t3": "unknown", "t4": "unknown"}


@pytest.mark.parametrize(
    ("files", "listed"),
    [
        ({"results/results.json": {"resolved": []}}, True),
        ({"outcomes.csv": "task_id,resolved\nt1,\n"}, False),
        ({"run.json": {"resolved_ids": None}}, False),
        ({"run.json": {"resolved_ids": ["of-another-benchmark"]}}, False),
    ],
)
def test_an_empty_list_of_resolved_tasks_is_told_from_no_verdicts(tmp_path, files, listed):
    benchmark, _ = folder(tmp_path, PREDICTIONS | files)
    assert benchmark.submissions[0].lists_resolved is listed


def test_summaries_that_differ_are_reported(tmp_path):
    files = {"results/results.json": {"resolved": ["t1"]}, "run.json": {"resolved_ids": ["t1", "t2"]}}
    benchmark, attempts = folder(tmp_path, PREDICTIONS | files)
    assert outcomes_of(attempts)["t2"] == "unknown"
    assert "run.json differs on 1 tasks (t2)" in benchmark.notes[0]


def test_named_files_with_every_key(tmp_path):
    config = '[[submissions]]\nname = "x"\nlabel = "X"\nharness = "h"\nranked = false\ntags = ["new"]\n'
    files = {"p.json": predictions("t1"), "o.json": {"t1": {"resolved": True, "cost": 0.5}}}
    benchmark, attempts = load(tmp_path, config + 'predictions = "p.json"\noutcomes = "o.json"', files)
    assert benchmark.submissions == [Submission("x", "X", "h", False, ("new",))]
    assert (attempts[0].outcome, attempts[0].cost_usd) == ("resolved", 0.5)
    assert list(benchmark.inputs) == [f"{tmp_path}/{name}" for name in ["o.json", "p.json", "tasks.jsonl"]]


@pytest.mark.parametrize(
    ("metadata", "label"),
    [("info: {name: Agent}", "Agent"), ("tags: {model: [m1, m2]}", "m1 + m2"), ("", None), ("a: [", None)],
)
def test_metadata_gives_the_label(tmp_path, metadata, label):
    assert folder(tmp_path, PREDICTIONS | {"metadata.yml": metadata})[0].submissions == [Submission("a", label)]


def test_a_glob_takes_folders_and_predictions_files_but_no_litter(tmp_path):
    files = {"subs/a/preds.json": predictions("t1"), "subs/b.jsonl": predictions("t1")}
    files |= {"subs/README.md": "hi", "subs/.DS_Store": "", "subs/__MACOSX/x": "", "subs/index.json": {"a": 1}}
    benchmark, _ = load(tmp_path / "odd [1]", FOLDERS, files)
    assert [submission.name for submission in benchmark.submissions] == ["a", "b"]


def test_only_tasks_outside_the_benchmark_count_as_unknown(tmp_path):
    config = '[tasks]\nsource = "tasks.jsonl"\nids = ["t1"]\n' + FOLDERS
    benchmark, attempts = folder(tmp_path, {"preds.json": predictions("t1", "t2", "x1", "x2")}, config)
    assert len(attempts) == 1
    assert benchmark.notes[0].endswith("skipped 2 predictions for tasks not in the benchmark (x1, x2)")


def test_a_patch_that_is_not_text_costs_only_its_row(tmp_path):
    rows = [{"instance_id": "t1", "model_patch": {"error": 1}}, {"instance_id": "t2", "model_patch": "\ud83d"}]
    _, attempts = folder(tmp_path, {"preds.json": json_lines(rows)})
    assert [attempt.patch for attempt in attempts[:2]] == [b'{"error": 1}', b"\xed\xa0\xbd"]


TWO_ATTEMPTS = json_lines({"instance_id": "t1", "patch": diff(n), "attempt": n} for n in (2, 1))


def test_attempts_are_joined_to_outcomes_by_number(tmp_path):
    files = {"preds.json": TWO_ATTEMPTS, "outcomes.csv": "task_id,attempt,resolved\nt1,1,no\nt1,2,yes\n"}
    _, attempts = folder(tmp_path, files)
    assert [(attempt.attempt, attempt.outcome) for attempt in attempts[:2]] == [(2, "resolved"), (1, "failed")]


@pytest.mark.parametrize(
    ("files", "config", "message"),
    [
        ({"preds.json": predictions("t1", "t2", "t1")}, FOLDERS, "line 3: .* twice, first at .*line 1; .*`attempt`"),
        ({"preds.json": TWO_ATTEMPTS, "r.json": {"resolved_ids": ["t1"]}}, FOLDERS, "by task alone"),
        ({"preds.json": ""}, FOLDERS, "holds no predictions"),
        ({"x.jsonl": predictions("t1"), "y.jsonl": predictions("t1")}, FOLDERS, "several predictions files"),
        ({"logs/1/t1/patch.diff": "", "logs/2/t1/patch.diff": ""}, FOLDERS, "'t1' has two files"),
        ({"notes.txt": ""}, FOLDERS, "subs/a has no patches"),
        (PREDICTIONS | {"report.json": '{"resolved_ids": ['}, FOLDERS, "report.json, line 1: not valid JSON"),
        (PREDICTIONS | {"r.json": {"resolved_ids": ["t1"], "unresolved_ids": ["t1"]}}, FOLDERS, "failed, but resolved"),
        (PREDICTIONS, FOLDERS + 'outcomes = "absent.json"', "absent.json does not exist; correct `outcomes`"),
        (PREDICTIONS, FOLDERS + 'name = "(human)"', "kept for the reference patches"),
        (PREDICTIONS, FOLDERS + FOLDERS, "two submissions are called 'a'"),
        (PREDICTIONS, FOLDERS.replace("subs", "sobs"), "matches nothing; correct `source`"),
        (PREDICTIONS | {"../b/preds.json": predictions("t1")}, FOLDERS + 'name = "x"', "matches 2 submissions"),
    ],
)
def test_bad_submissions_are_explained(tmp_path, files, config, message):
    with pytest.raises(InputError, match=message):
        folder(tmp_path, files, config)


def test_the_real_submissions_have_the_expected_outcomes(tmp_path):
    data = real_data() / "verified"
    attempts = load_benchmark(load_config(str(data / "benchmark.toml")), cache=tmp_path).attempts()
    rows = csv.DictReader((data / "expected-attempts.csv").read_text().splitlines())
    assert sorted((one.submission, one.task_id, one.outcome, one.patch is None) for one in attempts) == sorted(
        (row["submission"], row["task_id"], row["outcome"], row["status"] == "missing_patch") for row in rows
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("patch.diff", diff(1).replace("\n", "\r\n").encode("utf-16")),
        ("patch.diff", gzip.compress(diff(1).encode())),
        ("patch.diff.gz", gzip.compress(diff(1).encode())),
    ],
    ids=["powershell", "gzip", "named gzip"],
)
def test_a_patch_file_is_read_however_it_was_saved(tmp_path, name, content):
    exact = b"-caf\xe9\r\n"
    _, attempts = folder(tmp_path, {f"logs/t1/{name}": content, "logs/t2/patch.diff": exact})
    assert [attempt.patch for attempt in attempts[:2]] == [diff(1).encode(), exact]


def test_a_damaged_patch_file_is_named_and_does_not_stop_the_run(tmp_path):
    cut = gzip.compress(diff(1).encode())[:-9]
    benchmark, attempts = folder(tmp_path, {"logs/t1/patch.diff": cut})
    assert attempts[0].patch == cut
    assert "t1/patch.diff is damaged or cut short" in benchmark.notes[0]


@pytest.mark.parametrize(
    "files",
    [
        {"per_instance_details.jsonl": json_lines({"instance_id": t, "resolved": t == "t1"} for t in ["t1", "t2"])},
        {"report.jsonl": {"resolved_ids": ["t1"], "unresolved_ids": ["t2"]}},
        {"report.json": json_lines([{"resolved_ids": ["t1"]}, {"resolved_ids": [], "unresolved_ids": ["t2"]}])},
    ],
)
def test_outcomes_are_found_as_json_or_json_lines(tmp_path, files):
    _, attempts = folder(tmp_path, files | {"mine.jsonl": predictions("t1", "t2")})
    assert [attempt.outcome for attempt in attempts] == ["resolved", "failed", "unknown", "unknown"]


def test_a_glob_loses_no_file_in_silence(tmp_path):
    files = {"subs/b.txt": predictions("t1"), "subs/c.zip": b"PK\3\4", "subs/README.md": "# Runs"}
    benchmark, _ = load(tmp_path, FOLDERS, files)
    assert [submission.name for submission in benchmark.submissions] == ["b.txt"]
    assert "c.zip is a zip archive" in benchmark.notes[0]
    assert "README" not in str(benchmark.notes)


def test_a_prediction_whose_own_outcome_is_overruled_is_noted(tmp_path):
    rows = json_lines({"instance_id": t, "model_patch": diff(t), "Passed": True} for t in ["t1", "t2"])
    benchmark, attempts = folder(tmp_path, {"preds.json": rows, "outcomes.csv": "task,resolved\nt1,1\n"})
    assert [attempt.outcome for attempt in attempts[:2]] == ["resolved", "unknown"]
    assert benchmark.notes == ["a: the predictions file differs on 1 tasks (t2) from the summary, which decides"]


def test_a_folder_of_tables_loses_no_file_in_silence(tmp_path):
    row = json_lines([{"submission": "a", "task_id": "t1", "patch": diff(1), "resolved": True}])
    files = {"t/a.jsonl": row, "t/000001_0": row.replace("t1", "t2"), "t/_SUCCESS": "", "t/more.xlsx": "x"}
    benchmark, attempts = load(tmp_path, '[[submissions]]\ntable = "t"', files)
    assert sorted(outcomes_of(attempts)) == ["t1", "t2"]
    assert "skipped 1 files" in benchmark.notes[0]
    assert "more.xlsx" in benchmark.notes[0]
    with pytest.raises(InputError, match=r"b\.jsonl\.zst is compressed with zstd"):
        load(tmp_path, '[[submissions]]\ntable = "t"', {"t/b.jsonl.zst": b"\x28\xb5\x2f\xfd"})


EARLIER = json_lines([{"resolved_ids": ["t2"]}, {"resolved_ids": ["t1"]}])


@pytest.mark.parametrize("log", [EARLIER, '{"event": "cut\n{"event": "x"}\n'])
@pytest.mark.parametrize(
    "files",
    [
        {"report.json": {"resolved_ids": ["t1"]}},
        {"results/results.json": {"resolved": ["t1"]}},
        {"logs/t1/report.json": {"resolved": True}},
    ],
)
def test_a_log_beside_outcomes_is_not_read(tmp_path, files, log):
    benchmark, attempts = folder(tmp_path, PREDICTIONS | files | {"history.jsonl": log})
    assert [attempt.outcome for attempt in attempts[:2]] == ["resolved", "unknown"]
    assert benchmark.notes == []


def test_json_lines_of_any_name_are_a_last_resort(tmp_path):
    files = {"model.run.jsonl": {"resolved_ids": ["t1"]}, "events.jsonl": '{"event": "cut\n{}\n'}
    benchmark, attempts = folder(tmp_path, PREDICTIONS | files)
    assert outcomes_of(attempts)["t1"] == "resolved"
    skipped, taken = benchmark.notes
    assert "events.jsonl, line 1" in skipped
    assert "model.run.jsonl" in taken


def test_merged_reports_are_named(tmp_path):
    files = {"new.json": {"resolved_ids": ["t1"]}, "old.json": {"resolved_ids": ["t2"]}}
    assert "merged the outcomes of 2 files (new.json, old.json)" in folder(tmp_path, PREDICTIONS | files)[0].notes[0]


@pytest.mark.parametrize(
    ("columns", "outcome", "is_noted"),
    [
        ({"passed": 12}, "unknown", True),
        ({"passed": 1, "failed": 5}, "unknown", True),
        ({"passed": "1"}, "unknown", True),
        ({"passed": ["test_a"]}, "unknown", True),
        ({"passed": 12, "solved": False}, "failed", False),
        ({"passed": True}, "resolved", False),
        ({"passed": "no"}, "failed", False),
    ],
)
def test_a_count_of_passed_tests_is_no_verdict(tmp_path, columns, outcome, is_noted):
    row = {"instance_id": "t1", "model_patch": diff("t1"), **columns}
    benchmark, attempts = folder(tmp_path, {"all_preds.jsonl": json_lines([row])})
    assert outcomes_of(attempts)["t1"] == outcome
    assert any("`passed`" in note for note in benchmark.notes) is is_noted


@pytest.mark.parametrize("files", [{"preds.json": predictions("x1", "x2")}, {"logs/x1/patch.diff": diff(1)}])
def test_a_submission_with_no_task_of_the_benchmark_stops_the_run(tmp_path, files):
    with pytest.raises(InputError, match=r"none of its \w+ is for a task .* like 'x1', and the tasks .* like 't1'"):
        folder(tmp_path, files)


def test_the_report_on_the_reference_patches_is_not_the_submissions(tmp_path):
    _, attempts = folder(tmp_path, PREDICTIONS | {"gold.check.json": {"resolved_ids": ["t1", "t2"]}})
    assert set(outcomes_of(attempts).values()) == {"unknown"}


def test_counts_of_tests_in_a_file_of_outcomes_are_refused(tmp_path):
    with pytest.raises(InputError, match="`passed` 1 may count tests"):
        folder(tmp_path, PREDICTIONS | {"results.json": {"t1": {"passed": 1, "total": 6}}})


def test_run_prints_the_layout_and_the_notes_from_reading(tmp_path):
    made_up = MadeUpBenchmark(tmp_path, repos=1, tasks_each=1, submissions=1)
    made_up.patches["agent0"]["stray"] = diff(1)
    made_up.save()
    (tmp_path / "submissions/agent0/results/results.json").unlink()
    for printed in (made_up.run("--dry-run").stderr, made_up.run().stderr, made_up.run().stderr):
        assert "skipped 1 predictions for tasks not in the benchmark (stray)" in printed
        assert "agent0 has no outcomes" in printed
        assert "Read agent0 as a predictions file." in printed
