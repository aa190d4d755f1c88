"""Runs the commands and the code of the guides, as their pages have them."""

import re
import shlex
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import ROOT, cli, git
from tests.support.benchmarks import MadeUpBenchmark, adding, query
from tests.support.records import record, write_records

PEER_SIZES = [40, 0, -30]  # at each task


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / f"docs/guides/{page}.md").read_text(), re.DOTALL)


def run_commands(block):
    for line in block.splitlines():
        _, command, *arguments = shlex.split(line)
        result = cli(command, *arguments, *["--workers", 0] * (command == "run"))
        assert result.exit_code == 0, (line, result.stderr)
    return result


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    """Tasks and a board of three in the working folder, with GitHub's addresses leading to local repositories."""
    benchmark = MadeUpBenchmark(tmp_path / "made-up", repos=1, tasks_each=3, submissions=2)
    git(benchmark.folder, "clone", "-q", "--bare", "repos/acme/shop0", "repos/acme/shop0.git")
    (tmp_path / "gitconfig").write_text(f'[url "{benchmark.folder}/repos/"]\ninsteadOf = https://github.com/\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("PARSIMONY_CACHE", str(benchmark.cache))
    monkeypatch.chdir(tmp_path)
    tasks = [{"instance_id": name, **task} for name, task in benchmark.tasks.items()]
    pq.write_table(pa.Table.from_pylist(tasks), "tasks.parquet")
    for agent in "abc":
        sizes = zip(benchmark.tasks, PEER_SIZES, strict=True)
        records = [
            record(agent=agent, task_id=task, metrics={"net_units": size}, provenance={}) for task, size in sizes
        ]
        write_records(tmp_path / f"Parsimony/examples/mini-swe-agent-500/{agent}.jsonl", *records)
    return benchmark


def sizes_of(run, submission):
    return [size for (size,) in query(run, f"SELECT net_units FROM attempts WHERE submission = '{submission}'")]


def test_placing_a_run_takes_three_commands(made_up):
    shutil.copytree(made_up.folder / "submissions/agent0", "my-run")
    placing, checking = blocks("place-your-own-run", "sh")
    assert len(placing.splitlines()) == 3
    assert "my-run" in run_commands(placing).stdout
    ratio = query("runs/placed", "SELECT ratio FROM ranking WHERE submission = 'my-run'")[0][0]
    assert ratio == pytest.approx(sum(sizes_of("runs/mine", "my-run")) / sum(PEER_SIZES))
    run_commands(checking)


def test_checkpoints_are_followed_on_their_common_tasks(made_up, tmp_path):
    page = "follow-training-checkpoints"
    shutil.copytree(made_up.folder / "submissions/agent0", "checkpoints/step-1000")
    made_up.resolved.pop()
    made_up.save()
    shutil.copytree(made_up.folder / "submissions/agent1", "checkpoints/step-500")
    (tmp_path / "checkpoints.toml").write_text(blocks(page, "toml")[0])
    run_commands("".join(blocks(page, "sh")))
    early, late = (sizes_of("runs/checkpoints", name)[0] for name in ("step-500", "step-1000"))
    assert query("runs/training", blocks(page, "sql")[0]) == [
        (step, "python", 2, size, pytest.approx(2 * size / sum(PEER_SIZES[:2])))
        for step, size in ((500, early), (1000, late))
    ]


def test_the_reward_prefers_the_smaller_solution_whatever_the_peers_size(made_up):
    run_commands(blocks("use-size-as-a-reward", "sh")[0])
    exec(blocks("use-size-as-a-reward", "python")[0], code := {})
    small, large, clone = adding("check()"), adding(f"check({'x, ' * 60})"), made_up.folder / "repos/acme/shop0"
    tasks = [{"instance_id": name, **task} for name, task in made_up.tasks.items()]
    assert [code["PEER_SIZE"][task["instance_id"]] for task in tasks] == PEER_SIZES
    for task in tasks:
        rewards = [code["reward"](patch, task, clone, True) for patch in (small, large, "", adding("("))]
        assert 1 > rewards[0] > rewards[1] > rewards[2] == rewards[3] > code["reward"](small, task, clone, False)
    assert [code["keep"](patch, tasks[0], clone, True) for patch in (small, large, "")] == [True, False, False]
