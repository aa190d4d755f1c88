import pytest

from tests.support import cli, commit, git
from tests.support.benchmarks import query
from tests.support.inputs import TASKS, diff, json_lines, write

REPO = "swesmith/acme__calc.1a2b3c4d"
TASK = "acme__calc.1a2b3c4d.func_basic__k3x9"


@pytest.fixture
def run(tmp_path):
    """Runs one attempt at a task whose bug is on a branch."""
    repo = tmp_path / "repos" / REPO
    commit(repo, {"calc.py": "x = 5\n"})
    git(repo, "checkout", "-qb", TASK)
    commit(repo, {"calc.py": "x = 0\n"})
    git(repo, "checkout", "-q", "main")

    def run(task_id):
        files = {
            "tasks.jsonl": json_lines([{"instance_id": task_id, "repo": REPO, "patch": diff(7)}]),
            "t.jsonl": json_lines([{"submission": "a", "task_id": task_id, "patch": diff("f(1)"), "resolved": True}]),
            "b.toml": f'output = "out"\n{TASKS}[[submissions]]\ntable = "t.jsonl"',
        }
        write(tmp_path, files)
        return cli("run", tmp_path / "b.toml", "--workers", 0, *options(tmp_path))

    return run


def options(folder):
    return ["--cache", folder / "cache", "--repo-url", folder / "repos/{owner}/{name}"]


def test_a_task_starts_at_its_branch_and_has_no_reference(tmp_path, run):
    assert run(TASK).exit_code == 0
    tip = git(tmp_path / "repos" / REPO, "rev-parse", TASK).strip()
    rows = query(tmp_path / "out", "SELECT status, base_commit FROM attempts")
    assert rows == [("measured", tip)]
    assert query(tmp_path / "out", "SELECT human_ratio FROM ranking") == [(None,)]
    assert cli("bundle", tmp_path / "out", "--out", tmp_path / "bundle", *options(tmp_path)).exit_code == 0


def test_a_task_without_its_branch_stops_the_run(run):
    result = run(TASK + "x")
    assert (result.exit_code, f"has no branch '{TASK}x'" in result.stderr) == (2, True)
