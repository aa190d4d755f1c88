"""Runs a benchmark on a two-node loopback cluster that writes to MinIO, with faults, and compares digests.

First a node is killed midway. Then the driver is killed with SIGKILL at random moments, and each time started again.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.cluster import loopback_cluster
from tests.support.object_store import BUCKET, aws_environment, object_store, s3_client
from tests.support.processes import Command, parsimony, wait_until


def identity(manifest: bytes) -> object:
    document = json.loads(manifest)
    return document["rows"], document["digests"], [shard["digests"] for shard in document["shards"]]


def soak(options: argparse.Namespace, scratch: Path, port: int) -> bool:
    run = ["run", options.config, *([f"--repo-url={options.repo_url}"] if options.repo_url else [])]
    local = parsimony(*run, "--out", scratch / "local", "--cache", scratch / "cache")
    if local.returncode:
        sys.exit(local.stderr)
    expected = identity((scratch / "local/manifest.json").read_bytes())
    client, aws = s3_client(port), aws_environment(port)

    with loopback_cluster() as cluster:
        env = aws | cluster.env

        def start(name: str) -> Command:
            return Command(*run, "--out", f"s3://{BUCKET}/{name}", "--address", cluster.address, env=env)

        def ends_well(name: str, command: Command) -> bool:
            done = command.finish(timeout=3600)
            if done.returncode:
                sys.exit(done.stderr)
            manifest = client.get_object(Bucket=BUCKET, Key=f"{name}/manifest.json")["Body"].read()
            same = identity(manifest) == expected
            intact = parsimony("verify", f"s3://{BUCKET}/{name}", env=env).returncode == 0
            print(
                f"{name}: digests {'equal' if same else 'DIFFER'}, verify {'passes' if intact else 'FAILS'}", flush=True
            )
            return same and intact

        nodes = [cluster.add_node(PARSIMONY_CACHE=scratch / name, **aws) for name in ("first", "second")]
        began, command = time.monotonic(), start("lost-node")
        wait_until(lambda: client.list_objects_v2(Bucket=BUCKET, Prefix="lost-node/shards/")["KeyCount"] >= 3)
        cluster.kill_node(nodes[1])
        results = [ends_well("lost-node", command)]
        longest = (time.monotonic() - began) / 2

        cluster.add_node(PARSIMONY_CACHE=scratch / "second", **aws)
        chance, kills = random.Random(options.seed), 0
        while kills < options.kills:
            name = f"killed-{len(results)}"
            while kills < options.kills:
                command = start(name)
                with suppress(subprocess.TimeoutExpired):
                    command.finish(timeout=chance.uniform(0, longest))
                    break
                command.wait()
                kills += 1
            results.append(ends_well(name, start(name)))
        print(f"{kills} kills of the driver, in {len(results) - 1} runs")
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--repo-url")
    parser.add_argument("--minio", default="minio", help="the server's program")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, object_store(Path(scratch), options.minio) as port:
        return 0 if soak(options, Path(scratch), port) else 1


if __name__ == "__main__":
    sys.exit(main())
