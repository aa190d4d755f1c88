"""Each harness's folder is read without configuration."""

import fsspec
import pytest

from parsimony.core.errors import InputError
from tests.support import cli
from tests.support.inputs import diff, json_lines, load, outcomes_of, patches_of, predictions, task, write

SOURCE = '[[submissions]]\nsource = "run"\n'
REPORT = {"resolved_ids": ["t1"], "unresolved_ids": ["t2"], "error_ids": ["t3"]}
IDS = ["t1", "t2", "t3"]


def run(tmp_path, files, config="", **more):
    return load(tmp_path, SOURCE + config, {f"run/{name}": content for name, content in files.items()} | more)


def openhands(task_id, patch=None, **more):
    return {"instance_id": task_id, "test_result": {"git_patch": patch or diff(task_id)}, "history": [{}], **more}


def trajectory(submission, status="Submitted"):
    info = {"exit_status": status, "submission": submission, "model_stats": {"instance_cost": 0.5}}
    return {"info": info | {"config": {"model": {"model_name": "acme/wren"}}}, "messages": [{"content": diff(9)}]}


def trial(task_id, reward, ending="a", start="10", model="wren", patch="artifacts/model.patch"):
    result = {
        "task_name": f"acme/{task_id}",
        "trial_name": f"cut__{task_id}{ending}",
        "started_at": f"2026-01-01T{start}:00:00Z",
        "agent_info": {"name": "mini", "model_info": {"name": model}},
        "verifier_result": None if reward is None else {"rewards": {"reward": reward, "partial": 0.5}},
    }
    folder = result["trial_name"]
    return {f"{folder}/result.json": result} | ({f"{folder}/{patch}": diff(task_id)} if patch else {})


def batch(folder, model, task_ids, resolved, name="predictions.jsonl"):
    rows = [{"instance_id": each, "model_name_or_path": model, "model_patch": diff(each)} for each in task_ids]
    report = {"resolved_ids": resolved, "unresolved_ids": sorted({*task_ids} - {*resolved, "t3"})}
    return {
        f"{folder}{name}": json_lines(rows),
        f"{folder}{model.replace('/', '__')}.run.json": report,
        f"{folder}gold.check.json": {"resolved_ids": task_ids},
    }


PREDICTIONS = {"all_preds.jsonl": predictions(*IDS)}
ROWS = [{"instance_id": each, "model_name_or_path": "m", "model_patch": diff(each)} for each in IDS]
LAYOUTS = [
    (
        "OpenHands",
        {
            "output.jsonl": json_lines([openhands("t1", diff(0)), *(openhands(each, attempt=2) for each in IDS)]),
            "output.critic_attempt_1.jsonl": json_lines([openhands("t4")]),
            "output.swebench.jsonl": predictions("t4"),
            "output.report.json": REPORT,
            "output.critic_attempt_1.report.json": {"resolved_ids": ["t2"]},
        },
    ),
    (
        "SWE-agent",
        {f"{each}/{each}.pred": {"instance_id": each, "model_patch": diff(each)} for each in ["t1", "t2"]}
        | {"preds.json": {"t1": diff("stale"), "t3": diff("t3")}, "t4/t4.traj": {}, "results.json": REPORT},
    ),
    (
        "mini-SWE-agent",
        {f"trajs/{each}/{each}.traj.json": trajectory(diff(each)) for each in IDS}
        | {"trajs/t4/t4.traj.json": trajectory("Traceback", "RetryError")}
        | {"per_instance_details.json": {"t1": {"resolved": True}, "t2": {"resolved": False}}},
    ),
    (
        "mini-SWE-agent",
        {"t1/t1.traj.json": trajectory(diff("not graded")), "t2/t2.traj.json": '{"info": {"sub'}
        | {"preds.json": predictions(*IDS), "report.json": REPORT},
    ),
    (
        "a Harbor or Pier job",
        trial("t1", 1)
        | trial("t2", 0, patch="artifacts/logs/artifacts/model.patch")
        | trial("t3", -1)
        | trial("t4", None, patch=None)
        | {"result.json": {"n_total_trials": 4}},
    ),
    (
        "a Harbor or Pier job",
        {f"{each}/logs/artifacts/model.patch": diff(each) for each in IDS}
        | {"t1/logs/verifier/reward.json": {"reward": 1}, "t2/logs/verifier/reward.txt": "0\n"},
    ),
    (
        "a predictions file, graded by SWE-bench Pro",
        {"mine.json": [{"instance_id": each, "patch": diff(each), "prefix": "p"} for each in IDS]}
        | {"eval_results.json": {"t1": True, "t2": False}, "t1/p_output.json": {"tests": []}},
    ),
    (
        "a predictions file, graded by SWE-bench-Live",
        {"preds.json": {each: {"model_patch": diff(each)} for each in IDS}}
        | {"results.json": {"success": 1, "success_ids": ["t1"], "failure_ids": ["t2"], "error_ids": ["t3"]}},
    ),
    (
        "a predictions file, graded by SWE-PolyBench",
        PREDICTIONS
        | {f"logs/{each}_result.json": {"instance_id": each, "resolved": each == "t1"} for each in ["t1", "t2", "t4"]}
        | {"logs/t3_metrics.json": {"instance_id": "t3"}},
    ),
    (
        "a predictions file, graded by SWE-PolyBench",
        PREDICTIONS | {"result.json": {"resolved": ["t1"], "not_resolved": ["t2", "t4"]}},
    ),
    (
        "SWE-bench's logs",
        {f"logs/run_evaluation/r/m/{each.upper()}/patch.diff": diff(each) for each in IDS}
        | {f"logs/run_evaluation/r/m/{each}/report.json": {each: {"resolved": each == "T1"}} for each in ["T1", "T2"]}
        | {"logs/run_evaluation/r/gold/t4/patch.diff": diff(1), "logs/run_evaluation/r/gold/t3/report.json": "true"},
    ),
    ("a predictions file", batch("", "acme/wren", IDS, ["t1"]) | {"other.run.json": {"resolved_ids": ["t2"]}}),
    ("batches", batch("one/eval/", "a/x", ["t1", "t3"], ["t1"]) | batch("two/eval/", "b/x", ["t2"], [])),
    (
        "batches",
        {"part1/preds.json": predictions("t1", "t3"), "part2/preds.json": predictions("t2")}
        | {"part1/report.json": {"resolved_ids": ["t1"]}, "part2/outcomes.csv": "task,resolved\nt2,no\n"},
    ),
    (
        "batches",
        batch("1/", "m", ["t1", "t3"], ["t1"])
        | {"2/preds.json": predictions("t2"), "results.json": {"resolved_ids": ["t3"], "unresolved_ids": ["t2"]}},
    ),
    (
        "batches",
        {"1/output.jsonl": json_lines([openhands("t1", diff(0)), openhands("t1"), openhands("t3")])}
        | {"2/output.jsonl": json_lines([openhands("t2")]), "2/output.swebench.jsonl": predictions("t4")}
        | {"1/output.report.json": REPORT, "2/output.report.json": REPORT},
    ),
    (
        "mini-SWE-agent",
        {
            "t4/t4.traj.json": trajectory("APIError: boom", "APIError"),
            "t1/t1.traj.json": trajectory(diff("t1"), "Limit"),
        }
        | {"preds.json": {each: diff(each) for each in IDS} | {"t4": "APIError: boom"}, "report.json": REPORT},
    ),
    *(
        ("a predictions file", {"all_preds.jsonl": json_lines(row | more for row in ROWS), "report.json": REPORT})
        for more in ({"metrics": {"cost": 1}}, {"provenance": {"patch_sha256": "a" * 64}}, {"success": True})
    ),
]


@pytest.mark.parametrize(("layout", "files"), LAYOUTS, ids=[layout for layout, _ in LAYOUTS])
def test_every_layout_is_found_and_named(tmp_path, layout, files):
    benchmark, attempts = run(tmp_path, files)
    assert [(each.task_id, each.attempt) for each in sorted(attempts, key=lambda each: each.task_id)] == [
        (task_id, 1) for task_id in [*IDS, "t4"]
    ]
    assert patches_of(attempts) == {each: diff(each) for each in IDS} | {"t4": None}
    assert outcomes_of(attempts) == {"t1": "resolved", "t2": "failed", "t3": "unknown", "t4": "unknown"}
    assert [each.layout for each in benchmark.submissions] == [layout]


@pytest.mark.parametrize(("layout", "files"), LAYOUTS, ids=[layout for layout, _ in LAYOUTS])
def test_init_tells_one_submission_from_a_folder_of_them(tmp_path, layout, files):
    write(tmp_path, {f"all/{run}/{name}": content for name, content in files.items() for run in ["run1", "run2"]})
    write(tmp_path, {"tasks.jsonl": json_lines(map(task, [*IDS, "t4"]))})
    for folder, names in [("all/run1", "run1"), ("all", "run1, run2")]:
        result = cli("init", tmp_path / "tasks.jsonl", tmp_path / folder, "--out", tmp_path / "b.toml", "--force")
        assert f"Read {names} as {layout}." in result.stderr


@pytest.mark.parametrize(("layout", "files"), LAYOUTS, ids=[layout for layout, _ in LAYOUTS])
def test_every_layout_reads_alike_in_an_object_store(tmp_path, layout, files):
    _, local = run(tmp_path, files)
    fsspec.filesystem("memory").put(str(tmp_path / "run"), f"/{tmp_path.name}/run", recursive=True)
    _, stored = load(tmp_path, f'[[submissions]]\nsource = "memory://{tmp_path.name}/run"')
    assert (patches_of(stored), outcomes_of(stored)) == (patches_of(local), outcomes_of(local))


def test_openhands_keeps_the_last_line_unless_told_not_to(tmp_path):
    files = {"output.jsonl": json_lines([openhands("t1", diff(0)), openhands("t1", metrics={"accumulated_cost": 2})])}
    benchmark, attempts = run(tmp_path, files | {"metadata.json": {"llm_config": {"model": "wren"}}})
    assert (benchmark.submissions[0].label, benchmark.submissions[0].harness) == ("wren", "openhands")
    assert attempts[0].cost_usd == 2
    assert "kept the last of repeated attempts, and dropped 1 (t1)" in benchmark.notes[0]
    with pytest.raises(InputError, match="'t1' is predicted twice"):
        run(tmp_path, files, 'duplicates = "error"')


def test_an_older_openhands_line_proves_only_success(tmp_path):
    lines = json_lines(openhands(each, report={"resolved": each == "t1"}) for each in IDS)
    _, attempts = load(tmp_path, '[[submissions]]\nsource = "*/output.jsonl"', {"mine/output.jsonl": lines})
    assert attempts[0].submission == "mine"
    assert [attempt.outcome for attempt in attempts[:2]] == ["resolved", "unknown"]


def test_a_trajectory_that_gave_up_has_an_empty_patch_and_a_cost(tmp_path):
    benchmark, attempts = run(tmp_path, {"t1/t1.traj.json": trajectory("", "LimitsExceeded")})
    assert (attempts[0].patch, attempts[0].cost_usd, benchmark.submissions[0].label) == (b"", 0.5, "acme/wren")


def test_trials_are_numbered_by_their_start_and_an_interrupted_one_counts(tmp_path):
    interrupted = {"cut__c/config.json": {"trial_name": "cut__c", "task": {"name": None, "path": "tasks/t2"}}}
    _, attempts = run(tmp_path, trial("t1", 1, "a", "11") | trial("t1", 0, "b", "09") | interrupted)
    assert sorted((each.task_id, each.attempt, each.outcome, "cut__" in each.origin) for each in attempts)[:3] == [
        ("t1", 1, "failed", True),
        ("t1", 2, "resolved", True),
        ("t2", 1, "unknown", True),
    ]


def test_a_job_with_two_models_is_two_submissions(tmp_path):
    benchmark, attempts = run(tmp_path, trial("t1", 1) | trial("t1", 0, "b", model="owl"))
    assert [(each.name, each.label) for each in benchmark.submissions] == [
        ("run/mini__wren", "wren"),
        ("run/mini__owl", "owl"),
    ]
    assert [(each.attempt, each.outcome) for each in attempts if each.patch] == [(1, "resolved"), (1, "failed")]


def test_a_partial_reward_needs_a_threshold(tmp_path):
    files = trial("t1", 0.8) | trial("t2", 0.2) | trial("t3", -1)
    with pytest.raises(InputError, match=r"result.json: the reward 0.8 .* `threshold = 1.0`"):
        run(tmp_path, files)
    _, attempts = run(tmp_path, files, "threshold = 0.8")
    assert [attempt.outcome for attempt in attempts[:3]] == ["resolved", "failed", "unknown"]


def test_the_patches_that_pros_grader_leaves(tmp_path):
    files = {"instance_a/p_patch.diff": diff(1), "eval_results.json": {"instance_a": True}}
    _, [attempt] = run(tmp_path, files, **{"tasks.jsonl": json_lines([task("instance_a")])})
    assert (attempt.patch.decode(), attempt.outcome) == (diff(1), "resolved")


def test_multi_swe_bench_names_a_task_by_its_pull_request(tmp_path):
    pulls = [{"org": "my-org", "repo": "a-b", "number": number, "fix_patch": diff(number)} for number in (1, "2")]
    tasks = json_lines(pull | {"base": {"sha": "b" * 40}} for pull in pulls)
    report = {"resolved_ids": ["my-org/a-b:pr-1"], "unresolved_ids": ["my-org/a-b:pr-2"]}
    files = {"mine.jsonl": json_lines(pulls), "final_report.json": report, "dataset.jsonl": tasks}
    benchmark, attempts = run(tmp_path, files, **{"tasks.jsonl": tasks})
    first = benchmark.tasks[0]
    assert (first.repo, first.base_commit, first.reference_patch) == ("my-org/a-b", "b" * 40, diff(1).encode())
    assert outcomes_of(attempts) == {"my-org__a-b-1": "resolved", "my-org__a-b-2": "failed"}
    assert benchmark.submissions[0].layout.endswith("Multi-SWE-bench")


def test_letter_case_is_ignored_only_where_it_tells_no_tasks_apart(tmp_path):
    tasks = {"tasks.jsonl": json_lines(map(task, ["Big-1", "ab", "AB"]))}
    benchmark, attempts = run(tmp_path, {"preds.json": predictions("big-1", "ab", "Ab")}, **tasks)
    assert patches_of(attempts) == {"Big-1": diff("big-1"), "ab": diff("ab"), "AB": None}
    assert "not in the benchmark (Ab)" in benchmark.notes[0]


def test_a_batch_that_was_run_twice_needs_a_decision_and_keeps_its_own_verdict(tmp_path):
    files = batch("1/", "m", ["t1", "t2"], ["t1", "t2"]) | batch("2/", "m", ["t1"], [])
    with pytest.raises(InputError, match=r"'t1' is predicted twice.*duplicates = \"last\""):
        run(tmp_path, files)
    _, attempts = run(tmp_path, files, 'duplicates = "last"')
    assert [attempt.outcome for attempt in attempts[:2]] == ["failed", "resolved"]


def test_batches_of_two_submissions_are_kept_apart(tmp_path):
    files = batch("1/", "a", ["t1"], [], "a.jsonl") | batch("1/", "b", ["t1"], ["t1"], "b.jsonl")
    files |= batch("2/", "b", ["t2"], ["t2"], "b.jsonl") | {"2/a.jsonl": predictions("t2")}
    with pytest.raises(InputError, match=r'several predictions files .* `predictions = ".*/run/\*/a.jsonl"`'):
        run(tmp_path, files)
    for name, expected in [("a", ["failed", "unknown"]), ("b", ["resolved", "resolved"])]:
        _, attempts = run(tmp_path, files, f'predictions = "run/*/{name}.jsonl"')
        assert [attempt.outcome for attempt in attempts[:2]] == expected


def test_a_report_belongs_to_the_longest_model_name_that_it_starts_with(tmp_path):
    files = batch("", "gpt-4", ["t1", "t2"], ["t1"], "a.jsonl") | batch("", "gpt-4.1", ["t2"], ["t2"], "b.jsonl")
    _, attempts = run(tmp_path, files | {"log.jsonl": '{"cut\n'}, 'predictions = "run/a.jsonl"')
    assert [attempt.outcome for attempt in attempts[:2]] == ["resolved", "failed"]


def test_a_batch_without_predictions_is_noted(tmp_path):
    benchmark, _ = run(tmp_path, batch("1/", "m", ["t1"], ["t1"]) | batch("2/", "m", [], []))
    assert "2/predictions.jsonl held no predictions" in benchmark.notes[0]


def test_batches_of_other_models_or_without_a_report_are_named(tmp_path):
    files = batch("fox/", "a", ["t1"], ["t1"]) | batch("owl/", "b", ["t2"], []) | {"emu/preds.json": predictions("t3")}
    notes = " ".join(run(tmp_path, files)[0].notes)
    assert "a in fox, b in owl" in notes
    assert f"no report grades the batch {tmp_path}/run/emu/preds.json" in notes


@pytest.mark.parametrize("name", ["all_preds.jsonl", "t1/t1.pred"])
def test_another_models_report_gives_no_verdicts_unless_it_is_named(tmp_path, name):
    files = {name: ROWS[0], "other.run7.json": REPORT}
    benchmark, attempts = run(tmp_path, files)
    assert (attempts[0].outcome, "other.run7.json was left out" in benchmark.notes[0]) == ("unknown", True)
    assert run(tmp_path, files, 'outcomes = "run/other.run7.json"')[1][0].outcome == "resolved"


def test_unrelated_folders_are_not_joined_as_batches(tmp_path):
    with pytest.raises(InputError, match=r'end `source` in "/\*"'):
        run(tmp_path, {"fox/preds.json": predictions("t1"), "owl/preds.json": predictions("t2")})
