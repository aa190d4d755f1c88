import base64
import json
import os
import pickle
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from parsimony import measure
from parsimony.core.errors import BaseUnavailableError
from pipeline.repos import fetching, throttling
from pipeline.repos.clones import CloneCache
from tests.support import cli, commit, git
from tests.support.object_store import free_port
from tests.support.processes import wait_until
from tests.support.web import serving

REPO = "acme/shop"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "repos" / REPO


@pytest.fixture
def commits(source):
    return [commit(source, {"a.py": f"a = {n}\n", "pkg/b.py": f"b = {n}\n", "big.bin": str(n)}) for n in range(3)]


@pytest.fixture
def clones(tmp_path):
    return CloneCache(f"{tmp_path}/repos/{{owner}}/{{name}}", tmp_path / "cache")


@pytest.fixture
def clone(tmp_path):
    return tmp_path / "cache/clones/acme+shop.git"


def read(clones, commit_id, path="a.py", repo=REPO):
    return clones.read(repo, {commit_id: [path]})[commit_id](path)


def test_only_the_wanted_commit_and_blob_are_fetched(clones, commits, clone):
    assert read(clones, commits[1]) == b"a = 1\n"
    kinds = git(clone, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype)").split()
    assert (kinds.count("commit"), kinds.count("blob")) == (1, 1)


@pytest.mark.parametrize("path", ["absent.py", "pkg", "a.py/b.py", "pkg//b.py", "../a.py", "--help", "nul\0.py"])
def test_what_is_no_file_reads_as_none(clones, commits, path):
    assert read(clones, commits[0], path) is None


def test_a_name_that_is_not_utf8_is_found(clones, source):
    assert read(clones, commit(source, {"caf\udce9.py": "x\n"}), "caf\udce9.py") == b"x\n"


@pytest.mark.parametrize("digits", [12, 64])
def test_a_sha256_repository_is_read(clones, source, tmp_path, digits):
    git(tmp_path, "init", "-q", "-b", "main", "--object-format=sha256", source)
    assert read(clones, commit(source, {"a.py": "a = 1\n"})[:digits]) == b"a = 1\n"


def test_a_commit_filed_under_another_id_is_fetched_again(clones, commits, clone):
    clones.read(REPO, {commit_id[:12]: ["a.py"] for commit_id in commits})
    git(clone, "update-ref", f"refs/keep/{commits[0][:12]}", commits[1])
    assert read(clones, commits[0][:12]) == b"a = 0\n"


def test_a_symlink_that_becomes_a_file_is_a_new_file_in_run_and_measure_alike(clones, commits, source):
    (source / "pkg/c.py").symlink_to("b.py")
    base = commit(source, {})
    (source / "pkg/c.py").unlink()
    commit(source, {"pkg/c.py": "c = 1\n"})
    patch = git(source, "diff", base, "HEAD")
    in_run = measure(patch, clones.read(REPO, {base: ["pkg/c.py"]})[base])
    assert (in_run.status, in_run.units_added, in_run.units_deleted) == ("measured", 3, 0)
    (source / "change.diff").write_text(patch)
    for given in ([], [source / "change.diff"]):
        [row] = json.loads(cli("measure", *given, "--repo", source, "--base", base, "--format", "json").stdout)
        assert (row["status"], row["units_added"], row["units_deleted"]) == ("measured", 3, 0)


def test_what_is_cached_needs_no_source(clones, commits, source):
    read(clones, commits[0])
    shutil.rmtree(source)
    assert read(clones, commits[0]) == b"a = 0\n"
    with pytest.raises(BaseUnavailableError, match="cannot reach"):
        read(clones, commits[0], "pkg/b.py")


@pytest.mark.parametrize("digits", [7, 39])
def test_an_abbreviated_commit_is_found_even_in_a_shallow_cache(clones, commits, digits):
    read(clones, commits[2])
    assert read(clones, commits[0][:digits]) == b"a = 0\n"


def test_an_unknown_commit_costs_only_itself(clones, commits):
    found = clones.read(REPO, {commit_id: ["a.py"] for commit_id in [*commits, "1" * 40]})
    assert [found[commit_id]("a.py") for commit_id in commits] == [b"a = 0\n", b"a = 1\n", b"a = 2\n"]
    with pytest.raises(BaseUnavailableError, match="has no commit 1111"):
        found["1" * 40]("a.py")


def test_a_blob_that_the_source_lacks_is_unavailable_and_not_absent(clones, commits, source):
    blob = git(source, "rev-parse", "HEAD:a.py").strip()
    (source / ".git/objects" / blob[:2] / blob[2:]).unlink()
    files = clones.read(REPO, {commits[2]: ["a.py", "pkg/b.py"]})[commits[2]]
    assert files("pkg/b.py") == b"b = 2\n"
    with pytest.raises(BaseUnavailableError, match=r"a\.py"):
        files("a.py")


@pytest.mark.parametrize("filters", ["true", "false"])
def test_a_server_that_refuses_ids_gets_a_full_fetch(tmp_path, commits, source, monkeypatch, filters):
    git(source, "config", "uploadpack.allowFilter", filters)
    for name, value in {"COUNT": "1", "KEY_0": "protocol.version", "VALUE_0": "0"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    port = free_port()
    daemon = [f"{git(source, '--exec-path').strip()}/git-daemon", "--listen=127.0.0.1", f"--port={port}"]
    with subprocess.Popen([*daemon, "--export-all", f"--base-path={tmp_path}/repos"]) as server:
        try:
            url = f"git://127.0.0.1:{port}/{REPO}"
            wait_until(lambda: subprocess.run(["git", "ls-remote", url], capture_output=True).returncode == 0)
            assert read(CloneCache(url, tmp_path / "cache"), commits[0]) == b"a = 0\n"
        finally:
            server.kill()


@pytest.mark.parametrize(
    "repo", ["--upload-pack=x/y", "../acme/shop", "acme/..", "ext::sh -c x/y", "acme/shop\n", "/a"]
)
def test_a_repository_name_is_never_an_option_a_transport_or_a_path(clones, commits, tmp_path, repo):
    with pytest.raises(BaseUnavailableError, match="not a repository name"):
        read(clones, commits[0], repo=repo)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("commit_id", ["--all", "HEAD", "main:refs/heads/x", "abcdef1\nHEAD"])
def test_a_commit_is_only_ever_hex_digits(clones, commits, commit_id):
    with pytest.raises(BaseUnavailableError, match="not a commit id"):
        read(clones, commit_id)


def test_a_secret_in_the_url_reaches_neither_the_error_nor_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "_TRIES", 1)
    clones = CloneCache(f"http://me:hunter2@127.0.0.1:{free_port()}/{{name}}", tmp_path)
    with pytest.raises(BaseUnavailableError, match="cannot reach") as raised:
        read(clones, "1" * 40)
    assert "hunter2" not in str(raised.value)
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_offline_fetches_nothing(tmp_path):
    with pytest.raises(BaseUnavailableError, match="offline"):
        read(CloneCache(f"http://127.0.0.1:{free_port()}/{{name}}", tmp_path, offline=True), "1" * 40)


def leave_stale_locks(clone):
    for name in ("shallow.lock", "config.lock", "packed-refs.lock"):
        (clone / name).touch()


def lose_the_head(clone):
    (clone / "HEAD").unlink()


def empty_the_head(clone):
    (clone / "HEAD").write_text("")


def lose_the_refs(clone):
    shutil.rmtree(clone / "refs")


def lose_the_objects(clone):
    for pack in (clone / "objects/pack").iterdir():
        pack.unlink()


def truncate_the_packs(clone):
    for pack in (clone / "objects/pack").glob("*.pack"):
        pack.chmod(0o644)
        pack.write_bytes(pack.read_bytes()[:40])


def garble_the_config(clone):
    (clone / "config").write_text("[core\n")


def garble_the_shallow_list(clone):
    (clone / "shallow").write_text("12ab")


@pytest.mark.parametrize(
    "damage",
    [
        leave_stale_locks,
        lose_the_head,
        empty_the_head,
        lose_the_refs,
        lose_the_objects,
        truncate_the_packs,
        garble_the_config,
        garble_the_shallow_list,
    ],
)
@pytest.mark.parametrize("first", [0, 1])
def test_a_damaged_clone_is_repaired_and_the_checkout_around_it_left_alone(clones, commits, clone, damage, first):
    checkout = clone.parents[2]
    git(checkout, "init", "-q")
    untouched = sorted((checkout / ".git").rglob("*"))
    read(clones, commits[0])
    damage(clone)
    for number in (first, 1 - first):
        assert read(clones, commits[number], "pkg/b.py") == f"b = {number}\n".encode()
    assert sorted((checkout / ".git").rglob("*")) == untouched


def test_many_readers_share_one_clone(clones, commits):
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda commit_id: read(clones, commit_id), commits * 2))
    assert found == [b"a = 0\n", b"a = 1\n", b"a = 2\n"] * 2


def test_a_reader_does_not_touch_the_clone_before_it_has_the_lock(clones, commits, clone, monkeypatch):
    existed, lock = [], fetching.FileLock
    monkeypatch.setattr(fetching, "FileLock", lambda path: existed.append(clone.exists()) or lock(path))
    assert (read(clones, commits[0]), existed) == (b"a = 0\n", [False])


def test_many_fetches_leave_few_packs_and_nothing_that_grows_with_each_commit(
    clones, commits, clone, source, monkeypatch
):
    monkeypatch.setattr(fetching, "_MOST_PACKS", 4)
    for commit_id in commits:
        read(clones, commit_id)
    assert len(list(clone.glob("objects/pack/*.pack"))) <= 4
    assert (git(clone, "for-each-ref"), (clone / "shallow").read_text()) == ("", "")
    shutil.rmtree(source)
    assert [read(clones, commit_id) for commit_id in commits] == [b"a = 0\n", b"a = 1\n", b"a = 2\n"]


def test_branch_tips_are_remembered_for_offline_use(clones, commits, source):
    git(source, "branch", "fix/one", commits[0])
    assert clones.branch_tips(REPO) == {"main": commits[2], "fix/one": commits[0]}
    shutil.rmtree(source)
    assert replace(clones, offline=True).branch_tips(REPO)["main"] == commits[2]


class GitHost(BaseHTTPRequestHandler):
    """Serves the test's repositories, also as a proxy. `server.refusal()` may give a fetch another status and body."""

    def do_GET(self):
        self.answer(200, "advertisement", self.upload_pack(b"", "--advertise-refs"))

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        refusal = None
        if b"command=fetch" in request:
            self.server.fetches.append(self.headers["Authorization"])
            refusal = self.server.refusal()
        status, body = refusal or (200, self.upload_pack(request))
        self.answer(status, "result", body)

    def upload_pack(self, request, *options):
        command = ["git", "-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc", *options, "."]
        env = {**os.environ, "GIT_PROTOCOL": "version=2"}
        return subprocess.run(command, cwd=self.server.source, env=env, input=request, capture_output=True).stdout

    def answer(self, status, kind, body):
        self.send_response_only(status)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.end_headers()
        self.wfile.write(body)


LIMITING = b"ERR GitHub is temporarily limiting some unauthenticated downloads"
THROTTLED = [(200, b"%04x%s" % (len(LIMITING) + 4, LIMITING)), (429, b"")]


@pytest.fixture
def host(source, tmp_path, monkeypatch):
    monkeypatch.setattr(throttling, "PAUSE_SECONDS", (0.01, 0.01))
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHost) as server:
        server.source, server.fetches, server.refusal = source, [], lambda: None
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.clones = lambda: CloneCache(server.url + "{owner}/{name}", tmp_path / "cache")
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("refusal", THROTTLED)
def test_a_host_that_throttles_is_left_alone_by_every_worker_until_the_next_run(host, commits, refusal):
    host.refusal, clones = lambda: refusal, host.clones()
    for repo in (REPO, "acme/other", REPO):
        found = pickle.loads(pickle.dumps(clones)).read(repo, {commit_id: ["a.py"] for commit_id in commits})
        assert all("GITHUB_TOKEN" in files.unavailable["a.py"] for files in found.values())
    assert len(host.fetches) == 3
    refusals = iter([refusal, refusal])
    host.refusal = lambda: next(refusals, None)
    assert read(host.clones(), commits[0]) == b"a = 0\n"


def test_other_workers_wait_while_one_backs_off(host, commits, monkeypatch):
    refusals, clones, others = iter(THROTTLED[:1]), host.clones(), []
    host.refusal = lambda: next(refusals, None)

    def pause(seconds):
        others.append(pool.submit(read, clones, commits[0], repo="acme/other"))
        assert (wait(others, timeout=0.5).done, len(host.fetches)) == (set(), 1)

    monkeypatch.setattr(throttling, "time", SimpleNamespace(sleep=pause))
    with ThreadPoolExecutor() as pool:
        assert read(clones, commits[0]) == others[0].result() == b"a = 0\n"


def test_a_fault_that_names_no_commit_is_not_repeated_for_each(host, commits):
    host.refusal = lambda: (500, b"")
    found = host.clones().read(REPO, {commit_id: ["a.py"] for commit_id in commits})
    assert (len(host.fetches), "500" in found[commits[0]].unavailable["a.py"]) == (1, True)


def test_a_token_is_sent_unasked_but_only_to_github(host, commits, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    read(host.clones(), commits[0])
    monkeypatch.setattr(throttling, "GITHUB", host.url)
    read(host.clones(), commits[1])
    assert host.fetches == [None] * 2 + [f"Basic {base64.b64encode(b'x-access-token:made-up').decode()}"] * 2
    host.refusal = lambda: (401, b"") if host.fetches[-1] else None
    assert read(host.clones(), commits[2]) == b"a = 2\n"


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY"])
def test_git_goes_through_the_proxy(host, commits, tmp_path, monkeypatch, variable):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv(variable, host.url)
    assert read(CloneCache(f"http://127.0.0.1:{free_port()}/{{name}}", tmp_path / "cache"), commits[0]) == b"a = 0\n"


def test_a_plain_web_server_serves_as_a_repository(commits, source, tmp_path):
    git(source, "update-server-info")
    with serving(source / ".git") as web:
        assert read(CloneCache(web.url, tmp_path / "cache"), commits[0]) == b"a = 0\n"
