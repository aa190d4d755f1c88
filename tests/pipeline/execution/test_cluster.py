import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from pipeline.execution.nodes import Backlog, Node
from pipeline.execution.planning import PlannedShard
from tests.support import ROOT
from tests.support.benchmarks import MadeUpBenchmark, adding, digests
from tests.support.cluster import loopback_cluster
from tests.support.object_store import BUCKET, aws_environment, free_port
from tests.support.processes import Command, parsimony
from tests.support.sabotage import Gate


def cut_off_from(folder):
    return {"GIT_CONFIG_COUNT": 1, "GIT_CONFIG_KEY_0": "url./nowhere.insteadOf", "GIT_CONFIG_VALUE_0": folder}


def test_a_node_prefers_its_own_repositories_and_then_helps():
    shards = [
        PlannedShard(f"{repo}{n}", repo, 0, 1, n) for repo, count in ["a3", "b1", "c1"] for n in range(int(count))
    ]
    backlog, nodes = Backlog(shards), [Node("1", "first", 1, {"a"}), Node("2", "second", 1, {"b"})]
    assert [backlog.take(nodes[1], nodes).repo for _ in range(3)] == ["b", "c", "a"]


def test_a_node_leaves_a_repository_that_it_cannot_reach_unless_no_node_can():
    backlog = Backlog([PlannedShard("a0", "a", 0, 1, 1)])
    nodes = [Node("1", "first", 1, cut_off_from={"a"}), Node("2", "second", 1)]
    assert backlog.take(nodes[0], nodes) is None
    assert backlog.take(nodes[0], nodes[:1]).repo == "a"


def test_a_cluster_that_loses_a_node_ends_with_the_digests_of_a_local_run(tmp_path, s3_port):
    made_up = MadeUpBenchmark(tmp_path, repos=6, tasks_each=1)
    made_up.patches["agent0"] = dict.fromkeys(made_up.tasks, adding("PAUSE_HERE"))
    made_up.save()
    gate, aws = Gate(tmp_path), aws_environment(s3_port)
    with loopback_cluster() as cluster:
        cluster.add_node(PARSIMONY_CACHE=tmp_path / "kept", **aws)
        doomed = cluster.add_node(PARSIMONY_CACHE=tmp_path / "doomed", **aws, **gate.env)
        out = f"s3://{BUCKET}/{uuid.uuid4().hex}"
        run = Command("run", made_up.config, "--out", out, "--address", cluster.address, env=aws | cluster.env)
        gate.paused_process()
        cluster.kill_node(doomed)
        done = run.finish()
    assert done.returncode == 0, done.stderr
    assert made_up.undisturbed_digests()[0] in done.stderr
    assert len(list(tmp_path.glob("kept/clones/*.git"))) == 6
    assert len(list(tmp_path.glob("doomed/clones/*.git"))) >= 1


def test_unfit_nodes_are_named_before_any_work(made_up, tmp_path):
    shutil.copytree(ROOT / "parsimony", tmp_path / "older/parsimony")
    (tmp_path / "older/parsimony/languages/older.py").touch()
    shutil.copytree(ROOT / "pipeline", tmp_path / "edited/pipeline")
    (tmp_path / "edited/pipeline/execution/edited.py").touch()
    with loopback_cluster() as cluster:
        older = cluster.add_node(PYTHONPATH=tmp_path / "older")
        cut_off = cluster.add_node(**cut_off_from(tmp_path))
        edited = cluster.add_node(PYTHONPATH=tmp_path / "edited")
        fit = cluster.add_node()
        done = parsimony("run", made_up.config, "--address", cluster.address, env=cluster.env)
    assert done.returncode == 2
    assert f"({older[:8]}): its analyzer version" in done.stderr
    assert f"({cut_off[:8]}): cannot reach" in done.stderr
    assert f"({edited[:8]}): its worker version" in done.stderr
    assert fit[:8] not in done.stderr
    assert not (made_up.out / "shards").exists()


def test_a_submitted_job_finishes_though_each_node_reaches_only_some_repositories(made_up):
    programs = Path(sys.executable).parent
    with loopback_cluster(dashboard_port=free_port()) as cluster:
        for repo in ("shop0", "shop1"):
            cluster.add_node(**cut_off_from(made_up.folder / "repos/acme" / repo), PARSIMONY_CACHE=made_up.cache / repo)
        submit = [programs / "ray", "job", "submit", "--address", cluster.dashboard, "--"]
        env = {**os.environ, **cluster.env, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        done = subprocess.run(
            [*submit, programs / "parsimony", "run", made_up.config], env=env, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert digests(made_up.out) == made_up.undisturbed_digests()


@pytest.mark.parametrize("address", ["127.0.0.1:{port}", "no-port"])
def test_a_bad_address_is_one_message(made_up, address):
    result = made_up.run("--workers", 1, "--address", address.format(port=free_port()))
    assert (result.exit_code, "Check --address" in result.stderr) == (2, True)
