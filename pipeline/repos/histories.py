"""Where a history is read: a local repository in place, or a cached clone of a URL."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import BaseUnavailableError, InputError, ParsimonyError
from parsimony.git.repository import GitError, Repository
from pipeline.model.addresses import without_secrets
from pipeline.repos.bases import BaseFiles
from pipeline.repos.remote import Remote, ensure_clone, is_local_path

_REF_NAME = re.compile(r"[^\s:*^~?\[\\+-][^\s:*^~?\[\\]*")


def open_origin(location: str, cache: Path | None) -> "LocalOrigin":
    path = os.path.expanduser(location)
    return LocalOrigin(path) if is_local_path(location) or os.path.isdir(path) else ClonedOrigin(location, cache)


class LocalOrigin:
    """It is only ever read."""

    def __init__(self, folder: str | Path) -> None:
        self.repository = Repository(folder)
        self.location = os.path.abspath(self.repository.folder)

    @property
    def name(self) -> str:
        return re.split(r"[/:]", self.location.rstrip("/").removesuffix(".git").rstrip("/"))[-1] or "repository"

    def tip(self, branch: str | None) -> str:
        if branch is None and not self.repository.find_commit("HEAD"):
            raise InputError(f"{self.location} has no commit on its current branch. Name another with --branch.")
        name = branch or "HEAD"
        return (
            self.repository.find_commit(name)
            or self.repository.find_commit(f"refs/remotes/origin/{name}")
            or self.repository.commit(name)
        )

    def provide(self, blobs: Collection[str]) -> None:
        """Get the blobs, if that can be done. One that is still missing costs the rows that need it."""


class ClonedOrigin(LocalOrigin):
    """A bare clone in the cache, with every commit of the branch and only the blobs that are needed."""

    def __init__(self, url: str, cache: Path | None) -> None:
        key = hashlib.sha256(os.fsencode(without_secrets(url))).hexdigest()[:16]
        self._path = resolve_cache(cache) / "histories" / f"{key}.git"
        self._remote = Remote(self._path, url, offline=False)
        with self._locked():
            ensure_clone(self._path)
        super().__init__(self._path)
        self.location = without_secrets(url)

    def tip(self, branch: str | None) -> str:
        name = branch or "HEAD"
        if not _REF_NAME.fullmatch(name):
            raise InputError(f"with a URL, --branch takes a branch, a tag or a full commit id, and not {name!r}")
        ref = f"refs/tips/{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}"
        with self._locked():
            try:
                self._remote.fetch_branch(name, ref)
            except GitError as error:
                raise InputError(f"cannot fetch {name} from {self.location}: {error}") from error
            return self.repository.commit(ref)

    def provide(self, blobs: Collection[str]) -> None:
        with self._locked():
            held = self.repository.git("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
            self._remote.fetch_blobs(sorted(set(blobs).difference(held.decode().split())))

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self._path}.lock"):
            yield


@dataclass(frozen=True)
class RepositoryBases:
    """A BaseSource that reads one repository in place."""

    folder: Path

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        try:
            with Repository(self.folder) as repository:
                return {commit: _files(repository, commit, paths) for commit, paths in wanted.items()}
        except ParsimonyError as error:
            return {commit: BaseFiles(unavailable=dict.fromkeys(paths, str(error))) for commit, paths in wanted.items()}

    def check_access(self, repo: str) -> None:
        if not self.has_cached(repo):
            raise BaseUnavailableError(f"there is no repository at {self.folder}")

    def has_cached(self, repo: str) -> bool:
        return self.folder.is_dir()

    def for_shard(self, repo: str, commits: Collection[str]) -> Self:
        return self


def _files(repository: Repository, commit: str, paths: Collection[str]) -> BaseFiles:
    files = BaseFiles()
    for path in paths:
        try:
            files.contents[path] = repository.read(commit, path)
        except BaseUnavailableError as error:
            files.unavailable[path] = str(error)
    return files
