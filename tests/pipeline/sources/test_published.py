"""Each published layout, served from loopback with faults, gives the digests of the same files on disk."""

import gzip
import json
import logging
from urllib.parse import urlsplit

import botocore.session
import pytest
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from parsimony.core.errors import InputError
from pipeline.io.downloads.remote import Remote, UnavailableError
from pipeline.io.locations import Folder
from pipeline.model.config import DownloadsConfig
from tests.support import cli, commit
from tests.support.inputs import TASK_IDS, TASKS, diff, json_lines, load, patches_of, predictions, task, write
from tests.support.object_store import faulty_proxy
from tests.support.web import serving

FAULTS = [503, "cut", (429, {"Retry-After": "0"})]
DOWNLOADS = "[downloads]\nbackoff = 0\n"
DETAILS = {"per_instance_details.json": {"t1": {"resolved": True}, "t2": {"resolved": False}}}
RESULTS = {"results/results.json": {"resolved": ["t1"]}}
REPORT = {"logs/t2/report.json": {"t2": {"resolved": False}}}
PREDICTIONS = {"all_preds.jsonl": predictions("t1", "t2", "t3")}
LOGS = {f"logs/{task_id}/patch.diff": diff(task_id) for task_id in ["t1", "t2", "t3"]}
NAMES = ["stated", "trajs", "moved", "older", "repo-file", "repo-logs"]


@pytest.fixture(scope="module")
def s3():
    """A client of a server that answers the first download of each object with 503."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto, seen = DomainDispatcherApplication(create_backend_app), set()

    def flaky(environ, start_response):
        path = environ["PATH_INFO"]
        if environ["REQUEST_METHOD"] == "GET" and not environ["QUERY_STRING"] and path not in seen:
            seen.add(path)
            start_response("503 Slow Down", [("Content-Type", "application/xml")])
            return [b"<Error><Code>ServiceUnavailable</Code></Error>"]
        return moto(environ, start_response)

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    server._server.app = flaky
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_ACCESS_KEY_ID", "made-up")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
        client = botocore.session.get_session().create_client("s3", "us-east-1")
        client.create_bucket(Bucket="public", ACL="public-read")
        client.create_bucket(Bucket="team")
        yield client
    server.stop()


@pytest.fixture
def web(tmp_path):
    with serving(tmp_path / "web") as server:
        server.first_faults = FAULTS
        yield server


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def upload(s3, bucket, files):
    for name, content in files.items():
        body = content if isinstance(content, str) else json.dumps(content)
        s3.put_object(Bucket=bucket, Key=name, Body=body, ACL="public-read" if bucket == "public" else "private")


def digest(tmp_path, name, config, *flags, exit_code=0):
    if not (tmp_path / "calc").exists():
        base = commit(tmp_path / "calc", {"calc.py": "x = 0\n"})
        write(tmp_path, {"tasks.jsonl": json_lines(task(task_id, base_commit=base) for task_id in TASK_IDS)})
    write(tmp_path, {f"{name}.toml": f'output = "runs/{name}"\n{TASKS}[repos]\nurl = "{{name}}"\n{DOWNLOADS}{config}'})
    result = cli("run", tmp_path / f"{name}.toml", "--workers", 0, "--cache", tmp_path / "cache", *flags)
    assert result.exit_code == exit_code, result.stderr
    return json.loads((tmp_path / "runs" / name / "manifest.json").read_text())["digest"]


@pytest.mark.parametrize("store", ["s3", "http"])
def test_swebench(tmp_path, web, s3, store):
    bucket = "s3://public" if store == "s3" else f"{web.url}/bucket"
    metadata = {
        "stated": f"assets: {{logs: '{bucket}/one/logs'}}",
        "trajs": f"assets: {{trajs: '{bucket}/trajs/two/trajs'}}",
        "moved": f"assets: {{logs: '{bucket}/nothing/logs'}}",
        "older": f"assets: {{logs: '{bucket}/nothing/logs'}}",
        "repo-file": "info: {commit: 0123456}\nassets: {repo: 'https://github.com/o/file'}",
        "repo-logs": "assets: {repo: o/logs, ref: main}",
    }
    for name in NAMES:
        outcomes = RESULTS if name == "older" else DETAILS
        write(web.root, under(f"experiments/{name}", outcomes | {"metadata.yaml": metadata[name]}))
        write(tmp_path, under(f"local/{name}", DETAILS | PREDICTIONS))
    write(web.root, under("github/o/file/0123456", PREDICTIONS) | under("github/o/logs/main", LOGS))
    write(web.root, {"github/o/file/HEAD/all_preds.jsonl": predictions("t4")})
    stored = under("one", LOGS) | under("trajs/two", LOGS) | under("bash-only/moved", LOGS)
    stored |= under("verified/older", PREDICTIONS | REPORT)
    upload(s3, "public", stored) if store == "s3" else write(web.root, under("bucket", stored))
    config = (
        f'bucket_urls = {{ public = "{s3.meta.endpoint_url}/public" }}\n'
        f'[swebench]\nexperiments = "{web.url}/experiments"\ngithub = "{web.url}/github"\n'
        f'logs = "{bucket}/bash-only/{{name}}/logs"\npredictions = "{bucket}/verified/{{name}}/all_preds.jsonl"\n'
    ) + "".join(f'[[submissions]]\nswebench = "{name}"\n' for name in NAMES)
    expected = digest(tmp_path, "local", '[[submissions]]\nsource = "local/*"')
    assert digest(tmp_path, "remote", config) == expected
    web.requests.clear()
    assert (digest(tmp_path, "offline", config, "--offline"), web.requests) == (expected, [])


def test_folders_and_tables_in_a_private_bucket(tmp_path, s3):
    files = under("subs/a", LOGS | RESULTS | REPORT) | {"subs/ab/mine.jsonl": predictions("t1")}
    files |= {"subs/ab/run.json": {"resolved_ids": ["t1"]}} | under("subs/try#2?%23", LOGS | RESULTS)
    files |= {"rows/1.jsonl": json_lines([{"submission": "c", "task_id": "t1", "patch": diff(5), "resolved": 1}])}
    write(tmp_path, files)
    upload(s3, "team", files)
    config = '[[submissions]]\nsource = "{0}subs/*"\n[[submissions]]\ntable = "{0}rows/*.jsonl"'
    expected = digest(tmp_path, "local", config.format(""))
    assert digest(tmp_path, "remote", config.format("s3://team/")) == expected
    assert digest(tmp_path, "offline", config.format("s3://team/"), "--offline") == expected
    upload(s3, "team", {"subs/a/logs/t1/patch.diff": diff("[1, 2]")})
    assert digest(tmp_path, "remote", config.format("s3://team/")) != expected


@pytest.mark.parametrize("entry", ['source = "s3://late/a"', 'swebench = "a"'])
def test_a_missing_bucket_is_unavailable_and_that_is_not_cached(tmp_path, s3, entry):
    bucket = f"late-{entry[:2]}"
    write(tmp_path, under("experiments/a", DETAILS))
    hosts = '[swebench]\nexperiments = "experiments"\nlogs = "s3://late/{name}/logs"\n'
    config = f"{DOWNLOADS}{hosts}[[submissions]]\n{entry}".replace("late", bucket)
    assert ["no such bucket" in attempt.unavailable for attempt in load(tmp_path, config)[1]] == [True] * 4
    s3.create_bucket(Bucket=bucket)
    upload(s3, bucket, under("a", LOGS | DETAILS))
    assert patches_of(load(tmp_path, config)[1])["t1"] == diff("t1")
    upload(s3, bucket, {"a/logs/t1/patch.diff": diff("t9")})
    assert patches_of(load(tmp_path, config)[1])["t1"] == diff("t9")


def test_a_bucket_that_cannot_be_listed_does_not_look_empty(tmp_path, s3, monkeypatch):
    upload(s3, "team", {f"listed/{name}/preds.json": predictions("t1") for name in "ab"})
    port = urlsplit(s3.meta.endpoint_url).port
    with faulty_proxy(port, lambda method, path: 403 if "listed%2Fb" in path else None) as faulty:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{faulty}")
        with pytest.raises(UnavailableError, match="HTTP 403"):
            load(tmp_path, DOWNLOADS + '[[submissions]]\nsource = "s3://team/listed/*/preds.json"')


def test_a_public_bucket_does_not_follow_the_users_endpoint_or_region(s3, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "garage")
    remote = Remote(DownloadsConfig(anonymous_buckets=["public"]))
    public, own = (remote.filesystem(f"s3://{bucket}/a")[0] for bucket in ("public", "team"))  # no request is made
    assert (public.anon, public.s3.meta.endpoint_url) == (True, "https://s3.amazonaws.com")
    assert (own.anon, own.s3.meta.endpoint_url) == (False, s3.meta.endpoint_url)


@pytest.mark.parametrize("is_exempt", [False, True])
def test_s3_goes_through_the_proxy(s3, monkeypatch, is_exempt):
    seen = []
    with faulty_proxy(urlsplit(s3.meta.endpoint_url).port, lambda method, path: seen.append(path)) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy}")
        monkeypatch.setenv("no_proxy", "127.0.0.1" if is_exempt else "")
        S3FileSystem.clear_instance_cache()
        Folder("s3://team/proxied").write("file", b"")
    S3FileSystem.clear_instance_cache()
    assert bool(seen) != is_exempt


def test_a_network_fault_leaves_the_run_incomplete_until_a_rerun(tmp_path, web):
    write(web.root, under("a", LOGS | DETAILS))
    web.faults["a/logs/t1/patch.diff"] = [500] * 6
    config = f'[[submissions]]\nsource = "{web.url}/a"'
    digest(tmp_path, "remote", config, exit_code=1)
    assert digest(tmp_path, "remote", config) == digest(tmp_path, "local", '[[submissions]]\nsource = "web/a"')


def test_a_patch_that_unpacks_to_gigabytes_costs_one_row(tmp_path):
    huge = gzip.compress(diff(1).encode()) + gzip.compress(b"+x\n" * 2**20) * 1200
    write(tmp_path, under("a", DETAILS | {"logs/t1/patch.diff.gz": huge, "logs/t2/patch.diff": diff(2)}))
    digest(tmp_path, "local", '[[submissions]]\nsource = "a"')
    question = "SELECT status FROM attempts WHERE submission = 'a' ORDER BY task_id LIMIT 2"
    assert cli("sql", tmp_path / "runs/local", question, "--format", "csv").stdout.split()[1:] == [
        "too_large",
        "measured",
    ]


def publish_deepswe(web, entry="m_high"):
    trial = {"config": "mini_swe_agent_m_high", "task_name": "t1", "model": "m", "reasoning_effort": "high"}
    trials = [
        ("d", "2026-01-02T00:00:00Z", "error", False),
        ("c", "2026-01-01T12:00:00Z", "fail", True),
        ("b", "2026-01-01T12:00:00Z", "pass", True),
        ("z", "2026-01-01T13:00:00+02:00", "pass", True),
    ]
    fields = ["trial_name", "started_at", "outcome", "has_model_patch"]
    rows = [trial | dict(zip(fields, values, strict=True)) | {"cost_usd": 2.5} for values in trials]
    release = {"artifact_base_url": f"{web.url}/cdn", "artifact_patterns": {"model_patch": "{trial_name}/m.patch"}}
    files = {"release.json": release, "trials.json": {"rows": [*rows, rows[0] | {"config": "other"}]}}
    write(web.root, under("v1", files) | {"cdn/z/m.patch": diff(7)})
    web.faults["cdn/b/m.patch"] = [403] * 9
    return f'[deepswe]\nartifacts = "{web.url}/v1"\n[[submissions]]\ndeepswe = "{entry}"'


def test_deepswe(tmp_path, web):
    rows = [(diff(7), True), (None, True), (None, False), (None, None)]
    table = [{"task_id": "t1", "attempt": n, "patch": p, "resolved": r} for n, (p, r) in enumerate(rows, 1)]
    write(tmp_path, {"rows.json": table})
    expected = digest(tmp_path, "local", '[[submissions]]\nname = "m_high"\ntable = "rows.json"')
    assert digest(tmp_path, "remote", publish_deepswe(web)) == expected
    assert digest(tmp_path, "offline", publish_deepswe(web), "--offline") == expected
    assert "cdn/d/m.patch" not in web.paths()


@pytest.mark.parametrize("gives_another", [False, True])
def test_a_403_means_not_published_only_from_a_host_that_gives_other_patches(tmp_path, web, gives_another):
    config = DOWNLOADS + publish_deepswe(web) + '\n[tasks]\nsource = "tasks.jsonl"\nids = ["t1"]'
    trials = json.loads((web.root / "v1/trials.json").read_text())
    trials["rows"].append(trials["rows"][3] | {"task_name": "t2", "trial_name": "y"})
    write(web.root, {"v1/trials.json": trials, "cdn/y/m.patch": diff(8)})
    web.faults.update({f"cdn/{name}/m.patch": [403] for name in ("cz" if gives_another else "czy")})
    for offline in (False, True):
        attempts = load(tmp_path, config, offline=offline)[1]
        assert [bool(attempt.unavailable) for attempt in attempts] == [not gives_another] * 3 + [False]
    assert load(tmp_path, config)[1][0].patch == diff(7).encode()


def test_deepswe_labels_costs_and_globs(tmp_path, web):
    benchmark, attempts = load(tmp_path, DOWNLOADS + publish_deepswe(web, "*"))
    assert [(one.name, one.label) for one in benchmark.submissions] == [("m_high", "m (high)"), ("other", "m (high)")]
    assert {attempt.cost_usd for attempt in attempts} == {2.5}
    assert patches_of(attempts[:1]) == {"t1": diff(7)}
    with pytest.raises(InputError, match="did you mean 'm_high'"):
        load(tmp_path, DOWNLOADS + publish_deepswe(web, "m_hihg"))
