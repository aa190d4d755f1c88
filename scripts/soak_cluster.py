"""Runs a benchmark on a Ray cluster that starts empty, and checks that its digest is the expected one. Needs root.

By default three hosts join a head, which also serves git, and MinIO under configs/s3-policy.json. One host is drained,
one is killed, and the last one's link is cut for 20 s. With --autoscale, Ray's autoscaler starts and stops the nodes.
Everything lives in network namespaces with no route out, and ends with this script.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from pipeline.execution.ray_session import loopback_environment  # noqa: E402
from tests.support.cluster import drain  # noqa: E402
from tests.support.object_store import KEY, SECRET  # noqa: E402
from tests.support.processes import Command, parsimony, wait_until  # noqa: E402

HEAD, CUT_SECONDS = "10.77.0.1", 20
OWN_NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
NODE = [f"--object-store-memory={200 << 20}"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# `ray start --address` insists on finding its own address, by way of a public DNS server. Here it is told.
RAY_AT = (
    "import sys, ray; own = sys.argv.pop(1); ray._private.ray_constants.ENABLE_RAY_CLUSTER = True; "
    "ray._private.services.node_ip_address_from_perspective = lambda *_: own; "
    "from ray.scripts.scripts import main; main()"
)
STARTED = time.monotonic()


def say(text: str) -> None:
    print(f"{time.monotonic() - STARTED:4.0f} s  {text}", flush=True)


def shell(commands: str) -> None:
    subprocess.run(["sh", "-ec", commands], check=True, stdout=subprocess.DEVNULL)


def nodes_with_cores(address: str) -> dict[str, str]:
    """The living ones' addresses, by id."""
    from ray._raylet import GcsClient

    nodes = GcsClient(address=address).get_all_node_info().values()
    return {
        n.node_id.hex(): n.node_manager_address for n in nodes if n.state == n.ALIVE and n.resources_total.get("CPU")
    }


class Host:
    """A Ray node with its own address, processes, temporary folder and cache."""

    def __init__(self, number: int, scratch: Path) -> None:
        self.address, self.link = f"10.77.0.{10 + number}", f"host{number}"
        script = f"""hostname {self.link}; mount -t tmpfs none {scratch}/ray; mount -t tmpfs none {scratch}/cache
            echo; read cabled; ip link set lo up; ip addr add {self.address}/24 dev eth0; ip link set eth0 up
            exec "$@" >{scratch}/{self.link}.log 2>&1"""
        ray = [sys.executable, "-c", RAY_AT, self.address, "start", "--block", f"--address={HEAD}:6379", "--num-cpus=1"]
        command = [*OWN_NAMESPACES, "sh", "-ec", script, "sh", *ray, f"--node-ip-address={self.address}", *NODE]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.process.stdout.readline()
        shell(f"ip link add {self.link} type veth peer eth0 netns {self.process.pid}")
        shell(f"ip link set {self.link} master hub up")
        self.process.stdin.write(b"\n")
        self.process.stdin.close()


def serve_s3(options: argparse.Namespace, scratch: Path) -> None:
    """Start MinIO, and put into the environment the keys of a user who has only the shipped policy."""
    quiet = dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
    env = os.environ | quiet | {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    subprocess.Popen([options.minio, "server", "--address", f"{HEAD}:9000", scratch / "minio"], env=env, **QUIET)
    (scratch / "policy.json").write_text(options.policy.read_text().replace("BUCKET", "soak"))
    mc = f"MC_HOST_s3=http://{KEY}:{SECRET}@{HEAD}:9000 {options.mc} --config-dir {scratch}/mc"
    wait_until(lambda: subprocess.run(f"{mc} mb s3/soak", shell=True, **QUIET).returncode == 0)
    shell(f"""{mc} admin user add s3 runner {SECRET}; {mc} admin policy create s3 least {scratch}/policy.json
        {mc} admin policy attach s3 least --user runner""")
    os.environ.update(AWS_ENDPOINT_URL=f"http://{HEAD}:9000", AWS_ACCESS_KEY_ID="runner", AWS_SECRET_ACCESS_KEY=SECRET)


def ends_well(run: Command, out: str, expected: str) -> bool:
    done = run.finish(timeout=3600)
    print(done.stderr, end="")
    same, intact = f"Digest: {expected}" in done.stderr, parsimony("verify", out).returncode == 0
    say(f"exit code: {run.returncode}, digest as expected: {same}, verified: {intact}")
    return run.returncode == 0 and same and intact


def with_faults(options: argparse.Namespace, scratch: Path) -> bool:
    shell(f"ip link add hub address 02:00:00:00:00:01 type bridge; ip addr add {HEAD}/24 dev hub; ip link set hub up")
    serve_s3(options, scratch)
    git = ["git", "-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true"]
    subprocess.Popen([*git, "daemon", f"--listen={HEAD}", "--export-all"], **QUIET)
    head = ["--head", f"--node-ip-address={HEAD}", "--num-cpus=0", "--include-dashboard=false"]
    subprocess.run(["ray", "start", *head, f"--temp-dir={scratch}/ray", *NODE], check=True, stdout=subprocess.DEVNULL)

    out = "s3://soak/runs/faults"
    flags = ["--out", out, "--address", f"{HEAD}:6379", "--repo-url", f"git://{HEAD}{options.repo_url}"]
    run = Command("run", options.config, *flags, env={"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"})

    def after_another_shard(fault: str) -> None:
        def stored() -> int:
            return len(list(scratch.glob("minio/soak/runs/faults/shards/*.parquet")))

        before = stored()
        wait_until(lambda: stored() > before or run.poll() is not None, timeout=1800)
        if run.poll() is not None:
            sys.exit(f"{run.finish().stderr}The run ended before this could happen: {fault}")
        say(f"{stored()} shards are stored; {fault}")

    run.await_line("Waiting")
    say("the run waits for a node")
    drained, killed, cut = (Host(number, scratch) for number in (1, 2, 3))
    while len(nodes_with_cores(f"{HEAD}:6379")) < 3:
        time.sleep(0.5)
        for host in (drained, killed, cut):
            if host.process.poll() is not None:
                sys.exit(f"{(scratch / f'{host.link}.log').read_text()}Ray did not start on {host.address}.")
    ids = {address: node for node, address in nodes_with_cores(f"{HEAD}:6379").items()}
    after_another_shard(f"draining {drained.address}")
    drain(f"{HEAD}:6379", ids[drained.address])
    after_another_shard(f"killing {killed.address}")
    killed.process.kill()
    after_another_shard(f"cutting off {cut.address} for {CUT_SECONDS} s")
    shell(f"ip link set {cut.link} down; sleep {CUT_SECONDS}; ip link set {cut.link} up")
    return ends_well(run, out, options.digest)


def with_autoscaler(options: argparse.Namespace, scratch: Path) -> bool:
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID, FAKE_HEAD_NODE_TYPE

    worker = {"resources": {"CPU": 1, "object_store_memory": 200 << 20}, "min_workers": 0, "max_workers": 4}
    types = {FAKE_HEAD_NODE_TYPE: {"resources": {"CPU": 0}, "max_workers": 0}, "worker": worker}
    # As an external one, with every key spelled out: Ray's wheel lacks this provider's file of defaults.
    module = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
    provider = {"type": "external", "module": module, "launch_multiple": True}
    provider |= dict.fromkeys(("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"), True)
    config = {"cluster_name": "soak", "max_workers": 4, "idle_timeout_minutes": 0.2, "provider": provider, "auth": {}}
    config |= {"available_node_types": {name: each | {"node_config": {}} for name, each in types.items()}}
    steps = ("initialization", "setup", "head_setup", "worker_setup", "head_start_ray", "worker_start_ray")
    config |= {f"{step}_commands": [] for step in steps} | {"file_mounts": {}, "cluster_synced_files": []}
    (scratch / "cluster.json").write_text(json.dumps(config | {"head_node_type": FAKE_HEAD_NODE_TYPE}))
    env = os.environ | dict.fromkeys(
        ("RAY_FAKE_CLUSTER", "RAY_enable_autoscaler_v2", "AUTOSCALER_UPDATE_INTERVAL_S"), "1"
    )
    env |= dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), FAKE_HEAD_NODE_ID)
    head = ["--head", "--num-cpus=0", "--include-dashboard=false", f"--autoscaling-config={scratch}/cluster.json"]
    subprocess.run(["ray", "start", *head, *NODE], env=env, check=True, stdout=subprocess.DEVNULL)

    address, out, counts = "127.0.0.1:6379", str(scratch / "run"), []

    def count_nodes() -> int:
        time.sleep(1)
        if counts[-1:] != [count := len(nodes_with_cores(address))]:
            counts.append(count)
            say(f"{count} of at most 4 workers")
        return count

    count_nodes()
    flags = ["--out", out, "--address", address, "--repo-url", options.repo_url, "--workers", 2]
    run = Command("run", options.config, *flags)
    while run.poll() is None:
        count_nodes()
    ended_well = ends_well(run, out, options.digest)
    wait_until(lambda: count_nodes() == 0)
    return ended_well and (counts[0], max(counts)) == (0, 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=os.path.abspath)
    parser.add_argument("--repo-url", required=True, type=os.path.abspath, help="a template for local mirrors")
    parser.add_argument("--digest", required=True, help="the digest of an undisturbed run, or its start")
    parser.add_argument("--autoscale", action="store_true")
    parser.add_argument("--policy", type=Path, default=ROOT / "configs/s3-policy.json")
    parser.add_argument("--minio", default="minio", help="the server's program")
    parser.add_argument("--mc", default="mc", help="MinIO's client")
    options = parser.parse_args()
    if os.getpid() != 1:
        return subprocess.run([*OWN_NAMESPACES, sys.executable, *sys.argv]).returncode
    shell("ip link set lo up")
    with loopback_environment() as home:
        scratch = Path(home)
        for name in ("ray", "cache"):
            (scratch / name).mkdir()
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            del os.environ[name]
        os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32), PARSIMONY_CACHE=f"{home}/cache")
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return 0 if (with_autoscaler if options.autoscale else with_faults)(options, scratch) else 1


if __name__ == "__main__":
    sys.exit(main())
