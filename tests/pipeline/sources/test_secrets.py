"""A marker is planted in each part of an address that may be secret, and looked for in every output."""

import traceback

import pyarrow.parquet as pq
import pytest

import pipeline
from parsimony.core.errors import ParsimonyError
from pipeline.io.locations import Folder
from pipeline.model.addresses import without_secrets
from tests.support import cli, commit
from tests.support.inputs import TASKS, diff, json_lines, task, write
from tests.support.object_store import BUCKET, faulty_proxy, free_port
from tests.support.web import serving

MARK = "hunter2"
WEB = f"http://me:{MARK}@127.0.0.1:{{port}}/{{path}}?token={MARK}%2F'{MARK}#{MARK} {MARK}"
S3 = f"s3://{MARK}:{MARK}%2F@{BUCKET}/{{path}}"
BAD_ADDRESSES = [
    WEB,
    f"http://127.0.0.1:{{port}}/{{path}}#{MARK}",
    f"http://me:{MARK}@127.0.0.1:port/{{path}}?token={MARK}",
    f"zip://{{path}}::http://me:{MARK}@127.0.0.1:{{port}}/a.zip?token={MARK}",
    f"ftp://me:{MARK}@127.0.0.1:{{port}}/{{path}}",
    f"unknown://me:{MARK}@127.0.0.1/{{path}}",
    f"s3://key:{MARK}@no_such!bucket/{{path}}",
    f"s3://key:{MARK}/{MARK}@{BUCKET}/{{path}}",
    f"s3://{BUCKET}/{{path}}#{MARK}",
    f"s3://{BUCKET}/{{path}}?token={MARK}",
]
SUBMISSION = {
    "a/per_instance_details.json": '{"t1": {"resolved": true}}',
    "a/logs/t1/patch.diff": diff(1),
    "a/logs/t2/patch.diff": diff(2),
}


def write_config(folder, source):
    if not (folder / "calc").exists():
        base = commit(folder / "calc", {"calc.py": "x = 0\n"})
        write(folder, {"tasks.jsonl": json_lines(task(task_id, base_commit=base) for task_id in ("t1", "t2"))})
    config = f'{TASKS}[repos]\nurl = "{{name}}"\n[downloads]\nretries = 0\n[[submissions]]\nsource = "{source}"'
    write(folder, {"config.toml": config})
    return folder / "config.toml"


def everything_shown(config, out):
    """The terminal, a library caller's result or traceback, and every file of the run, its page and the cache."""
    folder = config.parent
    shown = cli("run", config, "--out", out, "--workers", 0, "--cache", folder / "cache").output
    try:
        shown += str(pipeline.run(config, out, workers=0, cache=folder / "cache").notes)
    except ParsimonyError:
        shown += traceback.format_exc()
    for file in [*folder.glob("run/**/*.*"), *folder.glob("cache/downloads/*/*/*")]:
        shown += str(pq.read_table(file).to_pylist() if file.suffix == ".parquet" else file.read_bytes())
    return shown


@pytest.mark.parametrize("store", ["web", "s3"])
def test_secrets_are_sent_but_never_kept(tmp_path, own_store, own_store_port, monkeypatch, store):
    write(tmp_path / "web", SUBMISSION)
    for name, text in SUBMISSION.items():
        own_store.put_object(Bucket=BUCKET, Key=name, Body=text)
    with serving(tmp_path / "web") as web, faulty_proxy(own_store_port, lambda _, path: "t2" in path and 403) as port:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        web.faults["a/logs/t2/patch.diff"] = [b"no answer of HTTP " + MARK.encode()] * 9
        config = write_config(tmp_path, (WEB if store == "web" else S3).format(port=web.server_port, path="a"))
        shown = everything_shown(config, tmp_path / "run")
    shown += cli("report", tmp_path / "run", "--out", tmp_path / "page.html").output
    assert ("'measured'" in shown, "'patch_unavailable'" in shown) == (True, True)
    assert MARK not in shown + (tmp_path / "page.html").read_text()
    assert all(headers["Authorization"].startswith("Basic") for _, _, headers in web.requests)
    assert all(f"?token={MARK}%2F" in target for target in web.targets)


def test_the_keys_in_an_s3_address_are_used_for_the_output(tmp_path, own_store):
    write(tmp_path, SUBMISSION)
    out = S3.format(path="with-keys")
    shown = everything_shown(write_config(tmp_path, "a"), out)
    for command in (["status"], ["verify"], ["report", "--out", f"{out}.html"]):
        done = cli(*command, out)
        assert done.exit_code == 0, done.output
        shown += done.output
    for key in ("with-keys/manifest.json", "with-keys.html"):
        shown += own_store.get_object(Bucket=BUCKET, Key=key)["Body"].read().decode()
    assert MARK not in shown
    storage = Folder(out).filesystem
    assert (storage.key, storage.secret) == (MARK, f"{MARK}/")


@pytest.mark.parametrize("address", BAD_ADDRESSES)
def test_no_failure_shows_a_secret(tmp_path, own_store, address):
    write(tmp_path, SUBMISSION)
    folder, file = (address.format(port=free_port(), path=path) for path in ("a", "a.toml"))
    shown = everything_shown(write_config(tmp_path, folder), tmp_path / "run")
    shown += everything_shown(write_config(tmp_path, "a"), folder)
    shown += cli("run", file).output + cli("rank", folder).output + cli("report", "run", "--out", file).output
    for call in (lambda: pipeline.run(file, tmp_path / "run"), lambda: pipeline.verify(folder)):
        with pytest.raises(ParsimonyError) as raised:
            call()
        shown += "".join(traceback.format_exception(raised.value))
    assert MARK not in shown


@pytest.mark.parametrize("tail", ["?token=", "#"])
def test_git_does_not_show_a_secret(tmp_path, monkeypatch, tail):
    monkeypatch.setattr("tenacity.nap.time.sleep", lambda seconds: None)
    write(tmp_path, SUBMISSION)
    config = write_config(tmp_path, "a")
    address = f"http://me:{MARK}@127.0.0.1:{free_port()}/{{name}}{tail}{MARK}"
    config.write_text(config.read_text().replace("{name}", address))
    shown = everything_shown(config, tmp_path / "run")
    assert ("cannot reach" in shown, MARK in shown) == (True, False)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("https://h/a?sheet=My Sheet", "https://h/a"),
        ("cannot get 'https://h/a#to'ken' from https://h/b?x", "cannot get 'https://h/a' from https://h/b"),
        ("https://h/a has no trial #2; did you mean 3?", None),
        ("/home/me/run#2?", None),
    ],
)
def test_secrets_are_cut_from_addresses_and_messages(text, clean):
    assert without_secrets(text) == (clean or text)
