"""Each node's cache of bare clones. They hold only the commits and blobs that were asked for, and no checkout."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pygit2
from filelock import FileLock

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import BaseUnavailableError, InputError
from parsimony.git.repository import GitError
from pipeline.model.addresses import refuse_unclear_address
from pipeline.repos.bases import BaseFiles
from pipeline.repos.remote import Remote, ensure_clone, git_in_clone, is_local_path

_REPO = re.compile(r"(?P<owner>[A-Za-z0-9_][\w.-]*)/(?P<name>(?!\.+$)[\w.-]+)", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_DAMAGE = (pygit2.GitError, KeyError, ValueError, OSError)


def checked_template(template: str) -> str:
    """A repository URL template that means the same from any working folder."""
    refuse_unclear_address(template)
    if unknown := set(_PLACEHOLDER.findall(template)) - {"owner", "name"}:
        raise InputError(
            f"the repository URL has an unknown placeholder {{{min(unknown)}}}. Use {{owner}} and {{name}}."
        )
    return os.path.abspath(template) if is_local_path(template) and not template.startswith("~") else template


@dataclass(frozen=True)
class CloneCache:
    """A BaseSource over git."""

    url_template: str
    cache: Path | None = None  # None: each node's own default
    offline: bool = False

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        try:
            with self._locked(repo) as clone:
                with suppress(*_DAMAGE):
                    return clone.read(wanted)
                shutil.rmtree(clone.path, ignore_errors=True)  # a half-made or damaged clone is only a cache
                return clone.read(wanted)
        except (BaseUnavailableError, GitError, *_DAMAGE) as error:
            return {commit: _unavailable(paths, f"{repo}: {error}") for commit, paths in wanted.items()}

    def list_files(self, repo: str, commit: str) -> list[str]:
        """Every file's path at a commit. Raises BaseUnavailableError."""
        with self._locked(repo) as clone:
            return clone.list_files(commit)

    def check_access(self, repo: str) -> None:
        if not (self.offline and self.has_cached(repo)):
            with self._locked(repo) as clone:
                ensure_clone(clone.path)
                clone.remote.check_access()

    def drop_false_references(self, repo: str) -> None:
        """Forget each commit that is filed under another's id, so that the next read fetches it again."""
        if self.has_cached(repo):
            with self._locked(repo) as clone:
                clone.drop_false_references()

    def has_cached(self, repo: str) -> bool:
        return _REPO.fullmatch(repo) is not None and (self._path(repo) / "refs" / "keep").exists()

    def for_shard(self, repo: str, commits: Collection[str]) -> Self:
        return self

    def _path(self, repo: str) -> Path:
        return resolve_cache(self.cache) / "clones" / f"{repo.replace('/', '+')}.git"

    @contextmanager
    def _locked(self, repo: str) -> Iterator["_Clone"]:
        parts = _REPO.fullmatch(repo)
        if parts is None:
            raise BaseUnavailableError(f"{repo!r} is not a repository name of the form owner/name")
        url = _PLACEHOLDER.sub(lambda found: parts[found[1]], checked_template(self.url_template))
        path = self._path(repo)
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):  # the system frees it when its holder dies, so it is never stale
            yield _Clone(path, Remote(path, url, self.offline))


@dataclass
class _Clone:
    """One repository's clone, used under its lock."""

    path: Path
    remote: Remote

    @contextmanager
    def _opened(self) -> Iterator[pygit2.Repository]:
        ensure_clone(self.path)
        repository = pygit2.Repository(str(self.path), pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
        try:
            yield repository
        finally:
            repository.free()  # or libgit2 keeps its packs open, even those of a clone that has been replaced

    def read(self, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        commit_faults = self._ensure_commits(wanted)
        with self._opened() as repository:
            blob_ids = {
                commit: {path: _blob_id(_tree(repository, commit), path) for path in paths}
                for commit, paths in wanted.items()
                if commit not in commit_faults
            }
            needed = {blob for blobs in blob_ids.values() for blob in blobs.values() if blob}
            blob_faults = self.remote.fetch_blobs(sorted(blob for blob in needed if blob not in repository))
            contents = {blob: repository[blob].read_raw() for blob in needed - blob_faults.keys()}

        found = {commit: _unavailable(wanted[commit], fault) for commit, fault in commit_faults.items()}
        for commit, blobs in blob_ids.items():
            files = found[commit] = BaseFiles()
            for path, blob in blobs.items():
                if blob in blob_faults:
                    files.unavailable[path] = f"{path}: {blob_faults[blob]}"
                else:
                    files.contents[path] = contents[blob] if blob else None
        return found

    def list_files(self, commit: str) -> list[str]:
        if faults := self._ensure_commits([commit]):
            raise BaseUnavailableError(faults[commit])
        listing = git_in_clone(self.path, ["ls-tree", "-r", "-z", "--name-only", f"refs/keep/{commit}"])
        return [os.fsdecode(path) for path in listing.split(b"\0") if path]

    def drop_false_references(self) -> None:
        try:
            listing = git_in_clone(
                self.path, ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/keep"]
            )
            for commit, target in map(str.split, listing.decode(errors="replace").splitlines()):
                if not target.startswith(commit):
                    git_in_clone(self.path, ["update-ref", "-d", f"refs/keep/{commit}"])
        except GitError:
            shutil.rmtree(self.path, ignore_errors=True)  # a damaged clone is only a cache

    def _ensure_commits(self, commits: Collection[str]) -> dict[str, str]:
        """Fetch what is missing, and say why for each commit that still is. git writes a ref after its objects."""
        faults = {commit: f"{commit!r} is not a commit id" for commit in commits if not _COMMIT.fullmatch(commit)}
        with self._opened() as repository:
            missing = [c for c in commits if c not in faults and f"refs/keep/{c}" not in repository.references]
        return faults | self.remote.fetch_commits(missing)


def _tree(repository: pygit2.Repository, commit: str) -> pygit2.Tree:
    return repository.references[f"refs/keep/{commit}"].peel(pygit2.Tree)


def _blob_id(tree: pygit2.Tree, path: str) -> str | None:
    """Step by step, because pygit2 raises the same KeyError for an absent path and for a tree that is damaged."""
    entry: pygit2.Object = tree
    for part in path.split("/"):
        if not isinstance(entry, pygit2.Tree) or not part or "\0" in part or part not in entry:
            return None
        entry = entry[part]
    return str(entry.id) if entry.type_str == "blob" else None


def _unavailable(paths: Collection[str], why: str) -> BaseFiles:
    return BaseFiles(unavailable=dict.fromkeys(paths, why))
