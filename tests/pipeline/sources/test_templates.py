"""A layout of the user's own, described by path templates, `columns` and `duplicates`."""

import pytest

from parsimony.core.errors import InputError
from tests.support import cli
from tests.support.benchmarks import MadeUpBenchmark, adding, query
from tests.support.inputs import diff, json_lines, load, outcomes_of, patches_of, predictions, task, write
from tests.support.web import serving

PATCHES = '[[submissions]]\npatches = "results/{task}/try-{attempt}/model.patch"\n'
BOTH = PATCHES + 'outcomes = "results/{task}/try-{attempt}/reward.json"\n'


def tries(*rows):
    files = {}
    for task_id, number, patch, reward in rows:
        folder = f"results/{task_id}/try-{number}"
        files |= {f"{folder}/model.patch": patch} if patch else {}
        files |= {f"{folder}/reward.json": reward} if reward else {}
    return files


def test_a_file_for_each_attempt_numbered_from_0(tmp_path):
    yes, no = ({"score": {"ok": value}, "success": True} for value in (1, 0))
    files = tries(("t1", 0, "p", yes), ("t1", 1, "q", no), ("t2", 0, "r", None), ("t2", 1, None, no))
    files |= tries(("t3", 0, "s", '{"sco'), ("x", 0, "p", yes))
    benchmark, attempts = load(tmp_path, BOTH + 'columns = { resolved = "score.ok" }', files)
    assert sorted((each.submission, each.task_id, each.attempt, each.patch, each.outcome) for each in attempts) == [
        ("results", "t1", 0, b"p", "resolved"),
        ("results", "t1", 1, b"q", "failed"),
        ("results", "t2", 0, b"r", "unknown"),
        ("results", "t2", 1, None, "failed"),
        ("results", "t3", 0, b"s", "unknown"),
        ("results", "t4", 0, None, "unknown"),
    ]
    assert "t3/try-0/reward.json, line 1: not valid JSON" in benchmark.notes[0]


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("o/{task}.diff", "o/{}.diff"),
        ("o/{task}/{task}-{attempt}.diff", "o/{0}/{0}-1.diff"),
        ("o/{task}__*/p", "o/{}__x1/p"),
    ],
)
def test_ids_may_hold_the_templates_own_separators(tmp_path, template, name):
    ids = ["a__b-12", "org/c"]
    files = {name.format(each): diff(each) for each in ids} | {"tasks.jsonl": json_lines(map(task, ids))}
    _, attempts = load(tmp_path, f'[[submissions]]\npatches = "{template}"', files)
    assert patches_of(attempts) == {each: diff(each) for each in ids}


def test_patches_inside_json_files_and_bare_rewards(tmp_path):
    config = (
        '[[submissions]]\npatches = "o/{task}.json"\noutcomes = "o/{task}.txt"\ncolumns = { patch = "steps.-1.out" }'
    )
    files = {f"o/{each}.json": {"steps": [{"out": "no"}, {"out": diff(each)}]} for each in ["t1", "t2", "t3"]}
    _, attempts = load(tmp_path, config, files | {"o/t1.txt": "1\r\n", "o/t2.txt": "false", "o/t3.txt": "-1"})
    assert patches_of(attempts)["t2"] == diff("t2")
    assert outcomes_of(attempts) == {"t1": "resolved", "t2": "failed", "t3": "unknown", "t4": "unknown"}


def test_columns_and_duplicates_hold_in_predictions_and_outcomes(tmp_path):
    config = '[[submissions]]\nsource = "run"\nduplicates = "last"\n'
    config += 'columns = { task_id = "sample.id", patch = "out.diff", resolved = "grade.ok" }'
    rows = [{"sample": {"id": "t1"}, "out": {"diff": patch}, "patch": "reference"} for patch in "pq"]
    grades = [{"instance_id": "t1", "grade": {"ok": verdict}} for verdict in (False, True)]
    files = {"run/mine.jsonl": json_lines(rows), "run/outcomes.jsonl": json_lines(grades)}
    _, attempts = load(tmp_path, config, files)
    assert (attempts[0].patch, attempts[0].outcome) == (b"q", "resolved")


def test_attempts_from_0_are_ranked_bundled_and_verified(tmp_path):
    made_up = MadeUpBenchmark(tmp_path, repos=1, tasks_each=1, submissions=1)
    made_up.extra_config = BOTH
    made_up.save()
    write(tmp_path, tries(*(("task-0-0", number, adding("x = 1"), {"reward": 1}) for number in (0, 1))))
    assert "Read results as a path template." in made_up.run().stderr
    assert query(made_up.out, "SELECT solved_attempts, attempts FROM ranking WHERE submission = 'results'") == [(2, 2)]
    assert cli("bundle", made_up.out, "--out", tmp_path / "bundle", "--cache", made_up.cache).exit_code == 0
    assert cli("verify", made_up.out, "--recompute", "all", "--cache", made_up.cache).exit_code == 0


def test_a_web_server_is_asked_for_each_task(tmp_path):
    write(tmp_path, {"web/t1/p.diff": diff(1), "web/t1/r.txt": "1", "web/t3/p.diff": diff(3)})
    with serving(tmp_path / "web") as web:
        web.faults["t3/p.diff"] = [401]
        config = f'[[submissions]]\nname = "a"\npatches = "{web.url}/{{task}}/p.diff?key=1"\n'
        _, attempts = load(tmp_path, config + f'outcomes = "{web.url}/{{task}}/r.txt"')
    assert sorted((each.task_id, each.outcome, bool(each.patch), bool(each.unavailable)) for each in attempts)[:3] == [
        ("t1", "resolved", True, False),
        ("t2", "unknown", False, False),
        ("t3", "unknown", False, True),
    ]


ONE = tries(("t1", 0, "p", {"score": 0.5}))


@pytest.mark.parametrize(
    ("config", "files", "message"),
    [
        (PATCHES.replace("{task}", "{id}"), ONE, "line 4: `submissions.patches` needs {task}"),
        (PATCHES.replace("{attempt}", "{n}"), ONE, "has {n}; use only"),
        (PATCHES.replace("try", "run"), ONE, "matches no file; correct `patches`"),
        (PATCHES.replace("results", "http://127.0.0.1:9"), ONE, "cannot be listed"),
        (BOTH, ONE, "has a verdict; .*`columns"),
        (BOTH + 'columns = { resolved = "score" }', ONE, "the reward 0.5 .* `threshold"),
        (BOTH.replace("model.patch", "reward.json"), tries(("t1", 0, "p", {"reward": 1})), "with a patch; .*`columns"),
        (PATCHES + 'outcomes = "o.csv"', ONE | {"o.csv": "task,attempt,resolved\nt1,1,1"}, "from 0, but .* from 1"),
        (PATCHES.replace("{attempt}", "*"), ONE | tries(("t1", 1, "q", None)), "predicted twice"),
        (
            '[[submissions]]\nsource = "p.jsonl"\ncolumns = { patch = "answer.text" }',
            {"p.jsonl": predictions("t1").replace("{", '{"answer": {}, ')},
            "no column `answer.text`",
        ),
    ],
)
def test_mistakes_are_explained(tmp_path, config, files, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, config, files)
