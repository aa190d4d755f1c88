import itertools
import json
import uuid

import pytest

from tests.support.benchmarks import measured_and_reused
from tests.support.object_store import BUCKET, SECRET, aws_environment, faulty_proxy, s3_client
from tests.support.processes import parsimony


@pytest.fixture
def prefix():
    return uuid.uuid4().hex


def run(made_up, config, port, *options, tries=5):
    repos = f"{made_up.folder}/repos/{{owner}}/{{name}}"
    env = aws_environment(port) | {"AWS_MAX_ATTEMPTS": tries}
    return parsimony("run", config, "--cache", made_up.cache, "--repo-url", repos, "--workers", 0, *options, env=env)


def test_inputs_output_and_every_reader_work_on_s3(made_up, s3_port, prefix):
    client = s3_client(s3_port)
    for path in [made_up.config, made_up.folder / "tasks.jsonl", *made_up.folder.glob("submissions/**/*.json*")]:
        client.put_object(Bucket=BUCKET, Key=f"{prefix}/{path.relative_to(made_up.folder)}", Body=path.read_bytes())
    config, out, env = f"s3://{BUCKET}/{prefix}/benchmark.toml", f"s3://{BUCKET}/{prefix}/out", aws_environment(s3_port)

    done = run(made_up, config, s3_port)
    assert done.returncode == 0, done.stderr
    assert made_up.undisturbed_digests()[0] in done.stderr
    assert SECRET.encode() not in client.get_object(Bucket=BUCKET, Key=f"{prefix}/out/manifest.json")["Body"].read()

    assert len(json.loads(parsimony("rank", out, "--format", "json", env=env).stdout)) == 4
    assert parsimony("sql", out, "SELECT count(*) AS n FROM attempts", "--format", "csv", env=env).stdout == "n\n24\n"
    assert parsimony("status", out, env=env).returncode == 0
    assert parsimony("verify", out, "--against", made_up.folder / "undisturbed", env=env).returncode == 0


def test_passing_errors_are_retried(made_up, s3_port, prefix):
    faults = itertools.chain([500, None, None, 503, None, None, None, "cut", None, 503], itertools.repeat(None))
    with faulty_proxy(s3_port, lambda method, path: next(faults)) as port:
        done = run(made_up, made_up.config, port, "--out", f"s3://{BUCKET}/{prefix}")
    assert done.returncode == 0, done.stderr
    assert made_up.undisturbed_digests()[0] in done.stderr


def test_an_outage_stops_the_run_and_the_same_command_finishes_it(made_up, s3_port, prefix):
    out, down = f"s3://{BUCKET}/{prefix}", []

    def go_down_at_the_last_shard(method, path):
        if method == "PUT" and "shop2" in path:
            down.append(True)
        return 503 if down else None

    with faulty_proxy(s3_port, go_down_at_the_last_shard) as port:
        stopped = run(made_up, made_up.config, port, "--out", out, tries=1)
    assert (stopped.returncode, "cannot write" in stopped.stderr, "Traceback" in stopped.stderr) == (1, True, False)
    done = run(made_up, made_up.config, s3_port, "--out", out)
    assert measured_and_reused(done) == (10, 20)
    assert made_up.undisturbed_digests()[0] in done.stderr
