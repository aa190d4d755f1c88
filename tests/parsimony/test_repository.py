"""The one reader of a repository's files."""

import pickle
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from parsimony import BaseUnavailableError, git_reader, measure
from parsimony.core.errors import InputError
from parsimony.git.deltas import changed_files
from parsimony.git.repository import Repository
from tests.support import commit, git
from tests.support.histories import assignments, clone


@pytest.fixture(params=["sha1", "sha256"])
def repo(tmp_path, request):
    git(tmp_path, "init", "-q", "-b", "main", f"--object-format={request.param}", "repo")
    folder = tmp_path / "repo"
    (folder / "link.py").symlink_to("pkg/a.py")
    (folder / "linked").symlink_to("pkg")
    commit(folder, {"pkg/a.py": "a = 1\n", "caf\udce9 \n.py": "odd\n", "empty.py": ""})
    return folder


def test_a_reader_keeps_to_the_commit_that_it_was_given(repo):
    read = git_reader(repo / "pkg", "main")
    commit(repo, {"pkg/a.py": "a = 1\nb = 2\n"})
    assert [read(path) for path in ("pkg/a.py", "caf\udce9 \n.py", "empty.py")] == [b"a = 1\n", b"odd\n", b""]
    assert measure(git(repo, "diff", "HEAD~1"), read).net_units == 3


def test_what_is_no_regular_file_reads_as_none(repo):
    paths = ["gone.py", "pkg", "link.py", "linked/a.py", "pkg/a.py/b", "pkg//a.py", "./pkg/a.py", "", "\0"]
    assert list(map(git_reader(repo, "HEAD"), paths)) == [None] * len(paths)


def test_an_unknown_revision_or_folder_is_refused_at_once(repo):
    with pytest.raises(InputError, match="has no commit 'next'"):
        git_reader(repo, "next")
    with pytest.raises(InputError, match="not a git repository"):
        git_reader(repo / "gone", "HEAD")


def test_a_reader_can_be_shared_and_leaves_no_process(repo, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **more: started.append(start(*args, **more)) or started[-1])
    read = pickle.loads(pickle.dumps(git_reader(repo, "HEAD")))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read, ["pkg/a.py", "empty.py"] * 3)) == [b"a = 1\n", b""] * 3
    assert started and None not in [process.returncode for process in started]


def test_an_unfetched_file_is_unavailable_and_stays_unfetched(repo, tmp_path):
    git(repo, "config", "uploadpack.allowFilter", "true")
    with Repository(clone(repo, tmp_path / "partial", "--bare", "--filter=blob:none")) as repository:
        head = repository.commit("HEAD")
        for read in (repository.read, repository.read_through_links):
            with pytest.raises(BaseUnavailableError, match=r"pkg/a\.py"):
                read(head, "pkg/a.py")
            assert read(head, "pkg/gone.py") is None
        blob = repository.blob_id(head, "pkg/a.py")
        assert repository.missing_blobs([blob]) == [blob]
    assert Repository(repo).missing_blobs([blob]) == []


def test_content_that_does_not_hash_to_its_id_is_not_trusted(repo):
    blob = git(repo, "rev-parse", "HEAD:pkg/a.py").strip()
    stored = repo / ".git/objects" / blob[:2] / blob[2:]
    stored.unlink()
    stored.write_bytes(zlib.compress(b"blob 6\0a = 2\n"))
    with pytest.raises(BaseUnavailableError):
        git_reader(repo, "HEAD")("pkg/a.py")


def test_links_are_followed_only_when_asked(repo):
    repository = Repository(repo)
    assert [repository.read_through_links("HEAD", path) for path in ("link.py", "linked/a.py")] == [b"a = 1\n"] * 2
    with pytest.raises(InputError, match="not a file"):
        repository.read_through_links("HEAD", "linked")


def test_changed_files_pairs_renames_and_splits_a_change_of_type(repo):
    old = commit(repo, {"before.py": assignments(10)})
    for name in ("before.py", "link.py"):
        (repo / name).unlink()
    new = commit(repo, {"after.py": assignments(11), "link.py": "b = 1\n"})
    with Repository(repo) as repository:
        paths = [[entry and entry.path for entry in delta] for delta in changed_files(repository, old, new)]
    assert paths == [["before.py", "after.py"], ["link.py", None], [None, "link.py"]]
