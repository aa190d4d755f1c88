"""Bare, remote, shallow and partial repositories."""

import pytest

from pipeline.execution.runner import run_benchmark
from pipeline.execution.settings import Settings
from pipeline.io.local_paths import with_absolute_paths
from pipeline.io.locations import Folder
from pipeline.operations.history import benchmark_from_manifest
from pipeline.store.manifest import read_manifest
from tests.support import cli, git
from tests.support.histories import OPUS, assignments, by_commit, change, clone, history, lose_blob, merge


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "repo"
    for count in (1, 2, 3):
        change(folder, {"a.py": assignments(count), "dist/built.py": f"built = {count}\n"}, OPUS)
    return folder


def digest(out):
    return read_manifest(Folder(out)).digest


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_folder_a_bare_clone_and_a_url_agree_and_are_not_written_to(repo, tmp_path):
    bare = clone(repo, tmp_path / "bare.git", "--bare")
    before = snapshot(repo) | snapshot(bare)
    digests = set()
    for number, location in enumerate([repo, bare, f"file://{bare}"]):
        assert history(location, tmp_path / f"run{number}").exit_code == 0
        digests.add(digest(tmp_path / f"run{number}"))
    assert len(digests) == 1 and snapshot(repo) | snapshot(bare) == before


def test_a_url_is_fetched_again_and_without_built_files(repo, tmp_path):
    url, out = f"file://{repo}", tmp_path / "run"
    change(repo, {"a.go": "package a\n", "vendor/big.go": "package big\n", "data.bin": "data"})
    history(url, out, "--cache", tmp_path / "cache")
    [cached] = (tmp_path / "cache" / "clones").glob("*.git")
    held = git(cached, "cat-file", "--batch-all-objects", "--batch-check")
    wanted = [git(repo, "rev-parse", f"HEAD:{path}").strip() in held for path in ("a.go", "vendor/big.go", "data.bin")]
    assert wanted == [True, False, False]
    git(repo, "checkout", "-q", "-b", "next")
    change(repo, {"a.py": assignments(9)})
    result = history(url, out, "--cache", tmp_path / "cache", "--branch", "next")
    assert "Measured 1 rows and reused 4" in result.stderr


def test_the_url_of_a_sha256_repository(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "--object-format=sha256", "repo")
    commits = [change(tmp_path / "repo", {"a.py": assignments(count)}) for count in (1, 3)]
    assert history(f"file://{tmp_path}/repo", tmp_path / "run").exit_code == 0
    assert by_commit(tmp_path / "run", "net_units") == {commits[0]: (3,), commits[1]: (6,)}


def test_what_is_no_repository(tmp_path):
    git(tmp_path, "init", "-q", "empty")
    cases = {tmp_path / "gone": "not a git repository", f"file://{tmp_path}/gone": "cannot fetch"}
    for location, words in (cases | {tmp_path / "empty": "has no commit"}).items():
        result = history(location, tmp_path / "run")
        assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_the_edge_of_a_shallow_clone_is_no_root_commit(repo, tmp_path, scheme):
    shallow = clone(repo, tmp_path / "shallow", "--depth", "2")
    result = history(f"{scheme}{shallow}", tmp_path / "run")
    head, edge = git(repo, "rev-parse", "HEAD", "HEAD~1").split()
    assert by_commit(tmp_path / "run", "net_units") == {head: (3,)}
    assert result.exit_code == 0 and f"shallow: commit {edge[:12]}" in result.stdout
    assert "shallow" in "".join(cli("status", tmp_path / "run").output)


def test_a_merge_in_a_shallow_clone_takes_no_mark_from_before_the_cut(tmp_path):
    repo = tmp_path / "repo"
    change(repo, {"a.py": ""}, date="2026-01-01T00:00:00Z")
    change(repo, {"b.py": ""}, OPUS, date="2026-01-02T00:00:00Z")
    git(repo, "checkout", "-q", "-b", "feature")
    change(repo, {"f.py": "f = 1\n"}, date="2026-01-09T00:00:00Z")
    git(repo, "checkout", "-q", "main")
    for day in (3, 4, 5):
        change(repo, {"a.py": assignments(day)}, date=f"2026-01-0{day}T00:00:00Z")
    merged = merge(repo, "feature", date="2026-01-10T00:00:00Z")
    result = history(clone(repo, tmp_path / "shallow", "--depth", "3"), tmp_path / "run")
    assert by_commit(tmp_path / "run", "submission, net_units")[merged] == ("unattributed", 3)
    assert "1 of the merges" in result.stdout


def test_a_missing_blob_costs_only_the_rows_that_need_it(repo, tmp_path):
    out = tmp_path / "run"
    lose_blob(repo, "HEAD~1:dist/built.py")
    assert history(repo, out).exit_code == 0
    lose_blob(repo, "HEAD:a.py")
    result = history(repo, out)
    assert result.exit_code == 1 and "INCOMPLETE" in result.stdout and "partial clone" in result.stdout
    newest_first = [by_commit(out, "status, net_units")[commit] for commit in git(repo, "rev-list", "HEAD").split()]
    assert newest_first == [("patch_unavailable", None), ("measured", 3), ("measured", 3)]


def test_a_partial_clone_is_not_filled_in(repo, tmp_path):
    git(repo, "config", "uploadpack.allowFilter", "true")
    partial = clone(repo, tmp_path / "partial", "--bare", "--filter=blob:none")
    before = snapshot(partial)
    assert history(partial, tmp_path / "run").exit_code == 1
    assert set(by_commit(tmp_path / "run", "net_units").values()) == {(None,)} and snapshot(partial) == before


def test_a_manifest_gives_the_same_rows_after_the_branch_has_moved(repo, tmp_path):
    out, overrides = tmp_path / "run", tmp_path / "overrides.csv"
    overrides.write_text(f"commit,model\n{git(repo, 'rev-parse', 'HEAD').strip()},gpt-5\n")
    history(repo, out, "--overrides", overrides, "--include", "dist/", "--since", "2020")
    overrides.unlink()
    change(repo, {"a.py": assignments(9)})
    benchmark, bases, _ = benchmark_from_manifest(with_absolute_paths(read_manifest(Folder(out)), Folder(out)))
    assert run_benchmark(benchmark, Settings(str(tmp_path / "again"), bases, workers=0)).manifest.digest == digest(out)


def test_only_overwrite_replaces_the_history_of_another_repository(repo, tmp_path):
    other, out = tmp_path / "other", tmp_path / "run"
    only = change(other, {"b.py": "b = 1\n"})
    history(repo, out)
    refused = history(other, out)
    assert refused.exit_code == 2 and "--overwrite" in refused.stderr
    assert history(other, out, "--overwrite").exit_code == 0 and list(by_commit(out, "status")) == [only]
    assert str(tmp_path) not in (out / "manifest.json").read_text()


def test_it_verifies_like_any_run(repo, tmp_path):
    history(repo, tmp_path / "run")
    change(repo, {"a.py": assignments(9)})
    assert cli("verify", tmp_path / "run", "--recompute", "all").exit_code == 0
