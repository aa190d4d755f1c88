"""A Ray cluster on loopback. It lives in its own process, since Ray reads its switches once, on import."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from pipeline.execution.ray_session import loopback_environment
from tests.support import ROOT

_QUICK_FAILURE_DETECTION = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "5",
}


class LoopbackCluster:
    def __init__(self, process, token):
        self._process = process
        self.address, self.dashboard = self._answer()
        self.env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}

    def add_node(self, **env):
        """Start a node with one core and its own environment. Returns its id."""
        return self._ask("add", {name: str(value) for name, value in env.items()})

    def kill_node(self, node_id):
        self._ask("kill", node_id)

    def drain_node(self, node_id):
        """As on a spot notice: the node stays alive, and takes no more tasks."""
        self._ask("drain", node_id)

    def _ask(self, *request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self):
        return next(json.loads(line[2:]) for line in self._process.stdout if line.startswith("= "))


@contextmanager
def loopback_cluster(dashboard_port=0):
    token = secrets.token_hex(32)
    env = {**os.environ, **_QUICK_FAILURE_DETECTION, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
    command = [sys.executable, "-m", "tests.support.cluster", str(dashboard_port)]
    with subprocess.Popen(command, cwd=ROOT, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        yield LoopbackCluster(host, token)


def drain(address, node_id):
    from ray._raylet import GcsClient
    from ray.core.generated.autoscaler_pb2 import DRAIN_NODE_REASON_PREEMPTION

    deadline_ms = int(time.time() + 600) * 1000
    accepted, why = GcsClient(address=address).drain_node(node_id, DRAIN_NODE_REASON_PREEMPTION, "test", deadline_ms)
    assert accepted, why


def kill(cluster, node):
    """As when a machine is lost. Left alone, a worker outlives its raylet for long enough to finish a shard."""
    workers = psutil.Process(node.all_processes["raylet"][0].process.pid).children(recursive=True)
    cluster.remove_node(node, allow_graceful=False)
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def _serve(dashboard_port, home):
    from ray.cluster_utils import Cluster

    os.chdir(home)
    os.mkdir("ray")  # where it notes its address
    sizes = {"object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    dashboard = {"include_dashboard": bool(dashboard_port), "dashboard_port": dashboard_port or None}
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "temp_dir": home, **sizes, **dashboard})
    nodes = {}
    try:
        print("=", json.dumps([cluster.address, f"http://127.0.0.1:{dashboard_port}"]), flush=True)
        for verb, argument in map(json.loads, sys.stdin):
            if verb == "add":
                before = dict(os.environ)
                os.environ.update(argument)
                node = cluster.add_node(num_cpus=1, **sizes)
                os.environ.clear()
                os.environ.update(before)
                nodes[node.node_id] = node
            elif verb == "drain":
                node = nodes[argument]
                drain(cluster.address, argument)
            else:
                node = nodes.pop(argument)
                kill(cluster, node)
            print("=", json.dumps(node.node_id), flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    with loopback_environment() as private_home:
        _serve(int(sys.argv[1]), private_home)
