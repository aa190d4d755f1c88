"""Each shipped config runs, with only its hosts' addresses changed, against stand-ins that hold a few tasks."""

import json
import re
import tomllib
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import ROOT, cli, commit
from tests.support.inputs import diff, predictions, task, write
from tests.support.object_store import BUCKET
from tests.support.web import serving

EXPERIMENTS = "raw.githubusercontent.com/SWE-bench/experiments/40f164d5b8f1d249bf95a6df8b74b577fd8e519d/evaluation"
SUBMISSIONS = "swe-bench-submissions.s3.amazonaws.com"
DETAILS = {"t1": {"resolved": True}, "t2": {"resolved": False}, "t3": {"resolved": False}}
PATCHED = ["t1", "t2"]


@pytest.fixture
def web(tmp_path):
    """Serves each host's files in a folder of its name."""
    with serving(tmp_path / "web") as server:
        server.base = commit(server.root / "github.com/acme/calc.git", {"calc.py": "x = 0\n"})
        yield server


def shipped(name):
    return (ROOT / "configs" / f"{name}.toml").read_text()


def names(config, key):
    return [entry[key] for entry in tomllib.loads(config)["submissions"]]


def publish_data_set(web, name, revision):
    file = "data/test-00000-of-00001.parquet"
    listing = {"sha": revision, "siblings": [{"rfilename": file}]}
    tasks = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist([task(task_id, base_commit=web.base) for task_id in DETAILS]), tasks)
    files = {f"api/datasets/{name}/revision/{revision}": listing}
    write(web.root / "huggingface.co", files | {f"datasets/{name}/resolve/{revision}/{file}": bytes(tasks.getvalue())})


def publish_logs(folder, task_ids=PATCHED):
    write(folder, {f"logs/{task_id}/patch.diff": diff(task_id) for task_id in task_ids})


def statuses(config, web, tmp_path):
    """Run the config twice, into the user's own S3 server, and count the statuses of its submissions' attempts."""
    config = config.replace("https://github.com/", f"{web.root.as_uri()}/github.com/")
    write(tmp_path, {"config.toml": config.replace("https://", f"{web.url}/")})
    out = f"s3://{BUCKET}/{tmp_path.name}"
    for _ in range(2):
        web.sent.clear(), web.requests.clear()
        done = cli("run", tmp_path / "config.toml", "--out", out, "--workers", 0, "--cache", tmp_path / "cache")
        assert done.exit_code == 0, done.stderr
    assert web.sent == []
    assert not [path for path in web.paths() if re.search("/[0-9a-f]{40}", path) and (web.root / path).exists()]
    rows = cli("sql", out, "SELECT status FROM attempts WHERE submission != '(human)'", "--format", "json").stdout
    return Counter(row["status"] for row in json.loads(rows))


def test_verified(tmp_path, web, own_store):
    config = shipped("swebench-verified")
    publish_data_set(web, "princeton-nlp/SWE-bench_Verified", "c104f840cc67f8b6eec6f759ebc8b2693d585d4a")
    *in_bucket, in_repository = names(config, "swebench")
    metadata = {name: f"assets: {{logs: 's3://swe-bench-submissions/bash-only/{name}/logs'}}" for name in in_bucket}
    metadata[in_repository] = f"info: {{commit: {'b' * 40}}}\nassets: {{repo: 'https://github.com/someone/run'}}"
    for name, text in metadata.items():
        write(web.root / EXPERIMENTS / "verified" / name, {"metadata.yaml": text, "per_instance_details.json": DETAILS})
    for name in in_bucket:
        publish_logs(web.root / SUBMISSIONS / "bash-only" / name)
    files = {f"{'b' * 40}/all_preds.jsonl": predictions(*PATCHED), "HEAD/all_preds.jsonl": predictions(*DETAILS)}
    write(web.root / "raw.githubusercontent.com/someone/run", files)
    assert statuses(config, web, tmp_path) == {"measured": 68, "missing_patch": 34}

    assert cli("report", f"s3://{BUCKET}/{tmp_path.name}", "--out", f"s3://{BUCKET}/index.html").exit_code == 0
    assert own_store.head_object(Bucket=BUCKET, Key="index.html")["ContentType"] == "text/html"


def test_multilingual(tmp_path, web, own_store):
    config = shipped("swebench-multilingual")
    publish_data_set(web, "SWE-bench/SWE-bench_Multilingual", "846e647b9f33c0b51b739d005d13d85493c9af09")
    *in_bucket, in_repository = names(config, "swebench")
    for name in names(config, "swebench"):
        write(web.root / EXPERIMENTS / "multilingual" / name, {"per_instance_details.json": DETAILS})
    for number, name in enumerate(in_bucket):
        folder, split = web.root / SUBMISSIONS / "multilingual" / name, number % 3
        publish_logs(folder, PATCHED[:split])
        write(folder, {f"trajs/{t}/{t}.traj.json": {"info": {"submission": diff(t)}} for t in PATCHED[split:]})
    repository = web.root / "raw.githubusercontent.com/SWE-bench" / in_repository
    publish_logs(repository / "8dcca98587e7f698753903e3b1747eb5dc013cb1")
    assert statuses(config, web, tmp_path) == {"measured": 28, "missing_patch": 14}


def test_deepswe(tmp_path, web, own_store):
    config = shipped("deepswe")
    metadata = f'[metadata]\nrepository_url = "https://github.com/acme/calc"\nbase_commit_hash = "{web.base}"\n'
    languages = tomllib.loads(config)["tasks"]["language"]
    tasks = web.root / "github.com/datacurve-ai/deep-swe.git"
    files = {f"tasks/{language}/task.toml": f'{metadata}language = "{language}"' for language in languages}
    head = commit(tasks, files | {"tasks/python/solution/solution.patch": diff(1)})
    config = config.replace("0b9fabbb63b9104d678fe965e1632f2dd9eaa2ea", head)  # no stand-in can have that commit
    config = re.sub(r"(?m)^language = ", 'ids = ["python"]\nlanguage = ', config)
    trials = [
        {"config": f"mini_swe_agent_{name}", "task_name": "python", "trial_name": f"{name}-{n}", "outcome": "pass"}
        for name in names(config, "deepswe")
        for n in (1, 2)
    ]
    release = {"artifact_base_url": f"{web.url}/cdn", "artifact_patterns": {"model_patch": "{trial_name}/model.patch"}}
    write(web.root / "deepswe.datacurve.ai/artifacts/v1.1", {"release.json": release, "trials.json": {"rows": trials}})
    write(web.root, {f"cdn/{trial['trial_name']}/model.patch": diff(2) for trial in trials})
    web.faults[f"cdn/{trials[0]['trial_name']}/model.patch"] = [403] * 2
    assert statuses(config, web, tmp_path) == {"measured": 51, "missing_patch": 1}
