import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.benchmarks import MadeUpBenchmark, adding, digests
from tests.support.cluster import loopback_cluster
from tests.support.object_store import BUCKET, aws_environment, free_port, object_store
from tests.support.processes import Command, parsimony, wait_until
from tests.support.sabotage import Gate


def cut_off_from(folder):
    return {"GIT_CONFIG_COUNT": 1, "GIT_CONFIG_KEY_0": "url./nowhere.insteadOf", "GIT_CONFIG_VALUE_0": folder}


def test_an_empty_cluster_is_awaited_and_neither_a_drain_nor_a_death_nor_an_unfit_node_costs_a_row(tmp_path):
    made_up = MadeUpBenchmark(tmp_path, repos=6, tasks_each=1)
    made_up.patches["agent0"] = dict.fromkeys(made_up.tasks, adding("PAUSE_HERE"))
    made_up.save()
    gate = Gate(tmp_path)
    (tmp_path / "broken/pipeline").mkdir(parents=True)
    (tmp_path / "broken/pipeline/__init__.py").touch()
    with object_store(tmp_path, os.environ.get("PARSIMONY_TEST_MINIO")) as port, loopback_cluster() as cluster:
        aws = aws_environment(port)
        run = Command(
            "run", made_up.config, "--out", f"s3://{BUCKET}/a", "--address", cluster.address, env=aws | cluster.env
        )
        run.await_line("can use 6 cores")
        drained, killed = [cluster.add_node(PARSIMONY_CACHE=tmp_path / name, **aws, **gate.env) for name in "ab"]
        wait_until(lambda: len(list(tmp_path.glob("gate/paused-*"))) == 2)
        unfit = cluster.add_node(PYTHONPATH=tmp_path / "broken")
        run.await_line(f"({unfit[:8]}): it cannot run this package")
        cluster.drain_node(drained)
        cluster.kill_node(killed)
        gate.open()
        cluster.add_node(PARSIMONY_CACHE=tmp_path / "kept", **aws)
        done = run.finish()
    assert done.returncode == 0, done.stderr
    assert made_up.undisturbed_digests()[0] in done.stderr
    assert [len(list(tmp_path.glob(f"{name}/clones/*.git"))) for name in ("a", "b", "kept")] == [1, 1, 5]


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
