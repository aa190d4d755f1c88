import codecs
import gzip
import hashlib
import json
import signal
import subprocess
import sys
import threading
import tracemalloc

import pytest

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.config_files import load_config
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.remote import UnlistedHostError
from pipeline.io.locations import Folder
from pipeline.io.reading import read_patch
from pipeline.model.addresses import is_unclear_address, without_secrets
from pipeline.model.config import DownloadsConfig
from pipeline.repos.clones import checked_template
from tests.support import cli
from tests.support.inputs import TASK_IDS, TASKS, diff, json_lines, load, outcomes_of, patches_of, task, write
from tests.support.web import serving

PATCH = "a/logs/t1/patch.diff"
PATCHES = {"t1": diff("t1"), "t2": diff("t2"), "t3": diff("t3"), "t4": None}
UNSIZED = b"HTTP/1.1 200 OK\r\n\r\n"
ZIPPED = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
WHOLE = diff("t1").encode()
NOT_THE_FILE = {
    "part": b"HTTP/1.1 206 Partial\r\nContent-Length: 4\r\n\r\ndiff",
    "page": b"HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\n<html>busy</html>",
    "cut without a length": UNSIZED + WHOLE[:40],
    "cut after the headers": UNSIZED,
    "cut gzip": ZIPPED + gzip.compress(WHOLE)[:-20],
}


@pytest.fixture
def web(tmp_path):
    files = {f"a/logs/{task_id}/patch.diff": patch for task_id, patch in PATCHES.items() if patch}
    write(tmp_path / "web", files | {"a/per_instance_details.json": {t: {"resolved": True} for t in TASK_IDS}})
    with serving(tmp_path / "web") as server:
        yield server


def fetch(tmp_path, source, downloads="retries = 2", **options):
    return load(tmp_path, f'[downloads]\nbackoff = 0\n{downloads}\n[[submissions]]\nsource = "{source}"', **options)


def unavailable(attempts):
    return {attempt.task_id: attempt.unavailable for attempt in attempts if attempt.unavailable}


@pytest.mark.parametrize("fault", [500, 503, 429, "cut", "stall"])
def test_a_passing_fault_is_retried_and_a_404_is_a_missing_patch(tmp_path, web, fault):
    web.faults[PATCH] = [fault]
    benchmark, attempts = fetch(tmp_path, f"{web.url}/a", "timeout = 0.5" if fault == "stall" else "")
    assert (patches_of(attempts), unavailable(attempts)) == (PATCHES, {})
    assert benchmark.inputs[f"{web.url}/{PATCH}"] == hashlib.sha256(diff("t1").encode()).hexdigest()


def test_retry_after_is_obeyed(tmp_path, web):
    web.faults[PATCH] = [(429, {"Retry-After": "1"})]
    fetch(tmp_path, f"{web.url}/a")
    first, second = (time for path, time, _ in web.requests if path == PATCH)
    assert second - first >= 1


def test_a_long_retry_after_ends_the_requests_instead_of_waiting(tmp_path, web):
    web.faults[PATCH] = [(429, {"Retry-After": "3600"})]
    _, attempts = fetch(tmp_path, f"{web.url}/a", "concurrency = 1")
    assert "asks to wait 3600 s" in unavailable(attempts)["t2"]
    assert web.paths()[-1] == PATCH


@pytest.mark.parametrize("fault", [500, 403, "cut", 202, 204, 302, 304, *NOT_THE_FILE])
def test_a_lasting_fault_is_never_a_missing_patch_and_a_rerun_fetches_only_that(tmp_path, web, fault):
    web.faults[PATCH] = [NOT_THE_FILE.get(fault, fault)] * 6
    assert list(unavailable(fetch(tmp_path, f"{web.url}/a")[1])) == ["t1"]
    assert not list((tmp_path / "cache").rglob("*.partial"))
    web.faults.clear()
    web.sent.clear()
    assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES
    assert web.sent == [PATCH]


def test_a_fault_does_not_make_an_empty_place_look_like_the_right_one(tmp_path, web):
    write(web.root, {"b/metadata.yaml": f"assets: {{logs: '{web.url}/a/logs'}}"})
    web.faults["b/logs/t1/patch.diff"] = [500] * 3
    assert list(unavailable(fetch(tmp_path, f"{web.url}/b")[1])) == TASK_IDS
    assert patches_of(fetch(tmp_path, f"{web.url}/b")[1]) == PATCHES


@pytest.mark.parametrize("faults", [[502] * 3, [403]])
def test_outcomes_that_fail_to_download_make_the_submission_unavailable(tmp_path, web, faults):
    write(web.root, {"a/metadata.yaml": ""})
    web.faults["a/per_instance_details.json"] = list(faults)
    benchmark, attempts = fetch(tmp_path, f"{web.url}/a")
    assert list(unavailable(attempts)) == TASK_IDS
    assert f"HTTP {faults[0]}" in benchmark.notes[0]
    assert set(outcomes_of(fetch(tmp_path, f"{web.url}/a")[1]).values()) == {"resolved"}


def test_a_host_that_is_down_is_not_retried_for_every_file(tmp_path, web):
    web.faults.update({f"a/logs/{number}/patch.diff": [500] * 3 for number in range(60)})
    tasks = {"tasks.jsonl": json_lines(task(name) for name in [*map(str, range(60)), "t1"])}
    _, attempts = fetch(tmp_path, f"{web.url}/a", "retries = 2\nconcurrency = 1", files=tasks)
    assert [web.paths().count(f"a/logs/{number}/patch.diff") for number in (0, 59)] == [3, 1]
    assert patches_of(attempts)["t1"] == diff("t1")


def test_patches_download_side_by_side(tmp_path, web):
    all_four = threading.Barrier(4, timeout=20)
    web.gate = lambda path: path.endswith("patch.diff") and all_four.wait()
    assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES


def test_ctrl_c_does_not_wait_for_a_stalled_host(tmp_path, web):
    asked, released = threading.Event(), threading.Event()
    web.gate = lambda path: path.endswith("patch.diff") and (asked.set(), released.wait())
    config = f'{TASKS}[downloads]\ntimeout = 600\n[[submissions]]\nsource = "{web.url}/a"'
    write(tmp_path, {"tasks.jsonl": json_lines(map(task, TASK_IDS)), "config.toml": config})
    program = """
import signal
from pipeline.io.config_files import load_config
from pipeline.sources import load_benchmark
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
list(load_benchmark(load_config("config.toml"), cache="cache").attempts())
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
        finally:
            released.set()
            process.kill()


def test_offline_and_refresh(tmp_path, web):
    assert "--offline" in unavailable(fetch(tmp_path, f"{web.url}/a", offline=True)[1])["t1"]
    assert web.requests == []
    fetch(tmp_path, f"{web.url}/a")
    write(web.root, {PATCH: "new", "a/logs/t4/patch.diff": "late"})
    _, attempts = fetch(tmp_path, f"{web.url}/a", offline=True)
    assert (patches_of(attempts), unavailable(attempts)) == (PATCHES, {})
    assert patches_of(fetch(tmp_path, f"{web.url}/a", refresh=True)[1]) == PATCHES | {"t1": "new", "t4": "late"}


@pytest.mark.parametrize("has_etags", [True, False])
def test_a_rerun_sees_what_changed_and_what_came_late(tmp_path, web, has_etags):
    web.has_etags = has_etags
    fetch(tmp_path, f"{web.url}/a")
    changed = {PATCH: "new", "a/logs/t4/patch.diff": "late", "a/per_instance_details.json": {"t1": {"resolved": False}}}
    write(web.root, changed)
    (web.root / "a/logs/t2/patch.diff").unlink()
    web.sent.clear(), web.requests.clear()
    _, attempts = fetch(tmp_path, f"{web.url}/a")
    assert patches_of(attempts) == PATCHES | {"t1": "new", "t2": None, "t4": "late"}
    assert outcomes_of(attempts)["t1"] == "failed"
    assert len(web.paths()) == len(set(web.paths()))
    assert set(web.sent) - set(changed) == (set() if has_etags else {"a/logs/t3/patch.diff"})


def test_a_cached_copy_does_not_stand_in_for_a_host_that_is_down(tmp_path, web):
    fetch(tmp_path, f"{web.url}/a")
    web.faults[PATCH] = [500] * 3
    assert list(unavailable(fetch(tmp_path, f"{web.url}/a")[1])) == ["t1"]
    assert patches_of(fetch(tmp_path, f"{web.url}/a", offline=True)[1]) == PATCHES


def test_a_404_that_an_earlier_release_cached_is_not_believed(tmp_path, web):
    entry = hashlib.sha256(f"{web.url}/{PATCH} ".encode()).hexdigest()
    fetch(tmp_path, f"{web.url}/a")
    write(tmp_path, {f"cache/downloads/addresses/{entry[:2]}/{entry}": "absent"})
    assert list(unavailable(fetch(tmp_path, f"{web.url}/a", offline=True)[1])) == ["t1"]
    assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES


def test_a_missing_bucket_on_the_web_is_not_a_missing_patch(tmp_path, web):
    body = b"<Error><Code>NoSuchBucket</Code></Error>"
    web.faults.update({f"a/logs/{t}/patch.diff": [b"HTTP/1.1 404 Not Found\r\n\r\n" + body] for t in TASK_IDS})
    assert "no such bucket" in unavailable(fetch(tmp_path, f"{web.url}/a")[1])["t4"]
    assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES


def test_addresses_that_differ_only_in_their_query_are_different_inputs(tmp_path, web):
    rows = {"a": "submission,task_id,patch,resolved,net_units\na,t1,x,1,1\n"}
    rows["b"] = rows["a"].replace("\na,", "\nb,")
    answers = [f"HTTP/1.1 200 OK\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode() for text in rows.values()]
    urls = [f"{web.url}/e.csv?id={name}" for name in rows]
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in rows.values()]
    expected = {f"{web.url}/e.csv": hashes[0], f"{web.url}/e.csv (2)": hashes[1]}
    web.faults["e.csv"] = answers * 2
    benchmark, _ = load(tmp_path, "".join(f'[[submissions]]\ntable = "{url}"\n' for url in urls))
    assert benchmark.inputs.items() >= expected.items()
    assert cli("import", *urls, "--out", tmp_path / "run").exit_code == 0
    manifest = json.loads((tmp_path / "run/manifest.json").read_text())
    assert (manifest["inputs"], manifest["rows"]) == (expected, 2)


@pytest.mark.parametrize("file", ["config.toml", PATCH])
def test_a_redirect_is_followed_to_the_letter(tmp_path, web, file):
    write(web.root, {"config.toml": TASKS})
    signed = f"/{file}?signature=a%2Fb%3a%7E%2B"
    web.faults[file] = [(302, {"Location": web.url + signed})]
    load_config(f"{web.url}/config.toml")
    fetch(tmp_path, f"{web.url}/a")
    assert signed in web.targets


@pytest.mark.parametrize(("scheme", "exempt"), [("http://", ""), ("", ""), ("", "127.0.0.1"), ("", "127.0.0.1:{}")])
def test_configs_downloads_and_runs_go_through_the_proxy(tmp_path, web, monkeypatch, scheme, exempt):
    write(web.root, {"config.toml": TASKS})
    with serving(web.root) as proxy:
        monkeypatch.setenv("http_proxy", f"{scheme}me:made-up@127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", exempt.format(web.server_port))
        load_config(f"{web.url}/config.toml")
        assert Folder(web.url).read("config.toml") == TASKS.encode()
        assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES
    assert (proxy if exempt else web).requests == []
    assert all(headers["Proxy-Authorization"] for _, _, headers in proxy.requests)


@pytest.mark.parametrize(("start", "line"), [(b"", b"+x\n"), (codecs.BOM_UTF16_LE, "+x\r\n".encode("utf-16-le"))])
@pytest.mark.parametrize("form", ["plain", "packed", "downloaded"])
def test_a_huge_patch_is_read_only_up_to_the_limit(tmp_path, web, monkeypatch, start, line, form):
    monkeypatch.setattr("pipeline.io.reading.files.MAX_PATCH_BYTES", 2**20)
    block = line * (2**20 // len(line))
    write(
        web.root, {PATCH: start + block * 48 if form == "plain" else gzip.compress(start) + gzip.compress(block) * 400}
    )
    file = Fetcher(tmp_path, DownloadsConfig()).find(f"{web.url if form == 'downloaded' else web.root}/{PATCH}")
    tracemalloc.start()
    try:
        assert {len(patch) for patch in [read_patch(file) for _ in range(20)]} == {2**20 + 1}
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()


def test_a_strangers_address_leads_only_to_listed_hosts_and_gets_no_credentials(tmp_path, web, monkeypatch):
    write(tmp_path, {"netrc": "default login me password made-up"})
    for name, value in {"NETRC": str(tmp_path / "netrc"), "HF_ENDPOINT": web.url, "HF_TOKEN": "made-up"}.items():
        monkeypatch.setenv(name, value)
    settings = DownloadsConfig(bucket_urls={"public": web.url})
    fetcher = Fetcher(tmp_path, settings).only_from([web.url.removeprefix("http://")])
    with serving(web.root) as other:
        web.faults["away"] = [(302, {"Location": f"{other.url}/{PATCH}"})]
        for address in [f"{other.url}/{PATCH}", f"{web.url}/away", f"{web.root}/{PATCH}", f"file://{web.root}/{PATCH}"]:
            with pytest.raises(UnlistedHostError, match="`hosts`"):
                fetcher.find(address)
    files = list(fetcher.find_all([f"{web.url}/{PATCH}#one", f"{web.url}/{PATCH}#two", f"s3://public/{PATCH}"]))
    assert ({read_patch(file) for file in files}, web.paths(), other.requests) == ({WHOLE}, ["away", PATCH], [])
    assert not any(headers["Authorization"] for _, _, headers in web.requests)
    again = Fetcher(tmp_path, settings).only_from([web.url.removeprefix("http://")])
    assert again.find(f"{web.url}/{PATCH}", sha256=hashlib.sha256(WHOLE).hexdigest())
    assert len(web.requests) == 2


def test_a_damaged_cache_is_fetched_again(tmp_path, web):
    fetch(tmp_path, f"{web.url}/a")
    for path in (tmp_path / "cache/downloads/content").glob("*/*"):
        path.write_text("damaged")
    assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES


def test_a_dry_run_downloads_no_patches(tmp_path, web):
    _, attempts = fetch(tmp_path, f"{web.url}/a", dry_run=True)
    assert unavailable(attempts) == dict.fromkeys(TASK_IDS, "not downloaded yet")
    assert not [path for path in web.paths() if "logs" in path or "preds" in path]
    fetch(tmp_path, f"{web.url}/a")
    assert patches_of(fetch(tmp_path, f"{web.url}/a", dry_run=True)[1]) == PATCHES


def test_a_dry_run_sees_the_rows_that_a_table_has_now(tmp_path, web):
    for task_ids in (["t1", "t2"], ["t1"]):
        rows = [{"submission": "a", "task_id": t, "patch": diff(t), "resolved": True} for t in task_ids]
        write(tmp_path / "web", {"table.jsonl": json_lines(rows)})
        _, attempts = load(tmp_path, f'[[submissions]]\ntable = "{web.url}/table.jsonl"', dry_run=True)
        assert [attempt.task_id for attempt in attempts] == task_ids


def test_a_wrong_address_is_bad_input_but_a_fault_is_not(tmp_path, web):
    with pytest.raises(InputError, match="/b has no patches"):
        fetch(tmp_path, f"{web.url}/b")
    config = f'[tasks]\nsource = "{web.url}/tasks.json?key=s3cret"\n[downloads]\nretries = 0'
    with pytest.raises(InputError, match=r"tasks\.json does not exist"):
        load(tmp_path, config)
    web.faults["tasks.json"] = [500]
    with pytest.raises(ParsimonyError, match=r"tasks\.json: HTTP 500") as raised:
        load(tmp_path, config)
    assert raised.value.exit_code == 1


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_metadata_cannot_point_at_local_files(tmp_path, web, scheme):
    write(web.root, {"b/metadata.yaml": f"assets: {{logs: '{scheme}{web.root}/a/logs'}}"})
    with pytest.raises(InputError, match="has no patches"):
        fetch(tmp_path, f"{web.url}/b")


@pytest.mark.parametrize(
    "answers", [[UNSIZED + WHOLE] * 2, [UNSIZED + WHOLE.splitlines(True)[0]], [ZIPPED + gzip.compress(WHOLE)]]
)
def test_an_answer_without_a_length_is_taken_once_it_is_known_to_be_whole(tmp_path, web, answers):
    web.faults[PATCH] = list(answers)
    assert patches_of(fetch(tmp_path, f"{web.url}/a")[1]) == PATCHES


@pytest.mark.parametrize("password", ["s3c/ret", "s3c ret", "s3c?ret", "s3c#ret"])
def test_a_password_that_breaks_the_address_is_refused_and_not_shown(tmp_path, web, password):
    address = web.url.replace("//", f"//me:{password}@") + "/a?token=s3c"
    with pytest.raises(InputError, match=r"line 7: `submissions\.source`.*%2F") as raised:
        fetch(tmp_path, address)
    result = cli("import", address, "--out", tmp_path / "run")
    assert (result.exit_code, web.requests) == (2, [])
    assert "s3c" not in f"{raised.value} {result.stderr}".replace(str(tmp_path), "")


@pytest.mark.parametrize("name", ["my run", "model@high"])
def test_an_odd_path_is_read_and_its_query_is_not_kept(tmp_path, web, name):
    (web.root / "a").rename(web.root / name)
    benchmark, attempts = fetch(tmp_path, f"{web.url}/{name}?token=s3cret")
    assert (patches_of(attempts), attempts[0].submission) == (PATCHES, name)
    assert "s3cret" not in repr((benchmark, attempts))


@pytest.mark.parametrize("password", ["1/s3c", "a@s3c/ret"])
def test_a_password_that_looks_like_a_port_or_a_host_is_not_taken_for_one(password):
    address = f"http://me:{password}@127.0.0.1/a"
    assert is_unclear_address(address)
    assert without_secrets(f"cannot open {address}") == "cannot open http://127.0.0.1/a"
    with pytest.raises(InputError, match="%2F"):
        checked_template(address)


def test_a_local_listing_follows_links_but_no_loop(tmp_path):
    for name in ("run/logs/t1/patch.diff", "run/.git/config", "elsewhere/t2/patch.diff"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "run/logs/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/t2/back").symlink_to(tmp_path / "run")
    listed = Fetcher(tmp_path, DownloadsConfig()).list_files(str(tmp_path / "run"))
    assert listed == ["logs/more/t2/patch.diff", "logs/t1/patch.diff"]
