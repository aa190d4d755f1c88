"""Reads base files from git: from each node's cache of bare clones, or from a local repository in place."""

import hashlib
import json
import os
import re
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import BaseUnavailableError, InputError, ParsimonyError
from parsimony.git.repository import Repository
from parsimony.git.running import GitError
from pipeline.io.locations import write_atomically
from pipeline.model.addresses import refuse_unclear_address, without_secrets
from pipeline.repos.bases import BaseFiles
from pipeline.repos.fetching import Clone, is_local_path, revision_of
from pipeline.repos.throttling import Throttle

_REPO = re.compile(r"(?P<owner>[A-Za-z0-9_][\w.-]*)/(?P<name>(?!\.+$)[\w.-]+)", re.ASCII)
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_READ_FAULTS = (BaseUnavailableError, GitError, OSError)


def checked_template(template: str) -> str:
    """Returns a repository URL template in a form that means the same from any working folder."""
    refuse_unclear_address(template)
    if unknown := set(_PLACEHOLDER.findall(template)) - {"owner", "name"}:
        raise InputError(
            f"the repository URL has an unknown placeholder {{{min(unknown)}}}. Use {{owner}} and {{name}}."
        )
    return os.path.abspath(template) if is_local_path(template) and not template.startswith("~") else template


def clone_of_url(url: str, cache: Path | None) -> Clone:
    """Returns the cached clone of a repository that has no owner/name, only an address."""
    name = hashlib.sha256(os.fsencode(without_secrets(url))).hexdigest()[:16]
    return Clone(_clone_path(name, cache), url, _throttle(url, cache, uuid.uuid4().hex))


@dataclass(frozen=True)
class CloneCache:
    """A BaseSource that fetches only the commits and blobs that are asked for. What it holds is checked by its ids."""

    url_template: str
    cache: Path | None = None  # None: each node's own default
    offline: bool = False
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)  # its copies give up on a host together

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        try:
            clone = self._clone(repo)
            with clone.locked():
                with suppress(*_READ_FAULTS):
                    return _fetch_and_read(clone, wanted)
                clone.start_afresh()  # a damaged clone is only a cache
                return _fetch_and_read(clone, wanted)
        except _READ_FAULTS as error:
            return {commit: _unavailable(paths, f"{repo}: {error}") for commit, paths in wanted.items()}

    def list_files(self, repo: str, commit: str) -> list[str]:
        """Returns every path of a commit. Raises BaseUnavailableError."""
        clone = self._clone(repo)
        with clone.locked():
            if faults := clone.fetch_commits([commit]):
                raise BaseUnavailableError(faults[commit])
            return [entry.path for entry in clone.repository.entries(revision_of(commit))]

    def branch_tips(self, repo: str) -> dict[str, str]:
        """Returns each branch's commit; offline, as last seen. Raises BaseUnavailableError."""
        clone, last_seen = self._clone(repo), _clone_path(repo, self.cache).with_suffix(".branches")
        if self.offline and last_seen.exists():
            return dict(json.loads(last_seen.read_bytes()))
        with clone.locked():
            tips = clone.remote_tips()
        branches = {ref.removeprefix("refs/heads/"): tip for ref, tip in tips.items() if ref.startswith("refs/heads/")}
        write_atomically(last_seen, json.dumps(branches).encode())
        return branches

    def check_access(self, repo: str) -> None:
        if not (self.offline and self.has_cached(repo)):
            clone = self._clone(repo)
            with clone.locked():
                clone.remote_tips()

    def has_cached(self, repo: str) -> bool:
        return _REPO.fullmatch(repo) is not None and any(_clone_path(repo, self.cache).glob("objects/*/*"))

    def for_shard(self, repo: str, commits: Collection[str]) -> Self:
        return self

    def _clone(self, repo: str) -> Clone:
        parts = _REPO.fullmatch(repo)
        if parts is None:
            raise BaseUnavailableError(f"{repo!r} is not a repository name of the form owner/name")
        url = _PLACEHOLDER.sub(lambda found: parts[found[1]], checked_template(self.url_template))
        return Clone(_clone_path(repo, self.cache), url, _throttle(url, self.cache, self.run_id), self.offline)


@dataclass(frozen=True)
class RepositoryBases:
    """A BaseSource that reads one local repository in place, and never fetches."""

    folder: Path
    is_git_dir: bool = False

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        try:
            with Repository(self.folder, is_git_dir=self.is_git_dir) as repository:
                return {commit: _read_held(repository, commit, paths) for commit, paths in wanted.items()}
        except ParsimonyError as error:
            return {commit: _unavailable(paths, str(error)) for commit, paths in wanted.items()}

    def check_access(self, repo: str) -> None:
        if not self.has_cached(repo):
            raise BaseUnavailableError(f"there is no repository at {self.folder}")

    def has_cached(self, repo: str) -> bool:
        return self.folder.is_dir()

    def for_shard(self, repo: str, commits: Collection[str]) -> Self:
        return self


def _clone_path(name: str, cache: Path | None) -> Path:
    return resolve_cache(cache) / "clones" / f"{name.replace('/', '+')}.git"


def _throttle(url: str, cache: Path | None, run_id: str) -> Throttle:
    return Throttle(resolve_cache(cache) / "clones" / "hosts", url, run_id)


def _fetch_and_read(clone: Clone, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
    """Returns the wanted files, with the cause for those that cannot be fetched. Raises if the clone is damaged."""
    commit_faults = clone.fetch_commits(wanted)
    blob_ids = {
        (commit, path): clone.repository.blob_id(revision_of(commit), path)
        for commit, paths in wanted.items()
        if commit not in commit_faults
        for path in paths
    }
    needed = {blob: path for (_, path), blob in blob_ids.items() if blob}
    blob_faults = clone.fetch_blobs(needed)
    contents = {blob: clone.repository.read_blob(blob, needed[blob]) for blob in needed if blob not in blob_faults}

    found = {commit: BaseFiles() for commit in wanted}
    found |= {commit: _unavailable(wanted[commit], fault) for commit, fault in commit_faults.items()}
    for (commit, path), blob in blob_ids.items():
        if blob in blob_faults:
            found[commit].unavailable[path] = f"{path}: {blob_faults[blob]}"
        else:
            found[commit].contents[path] = contents[blob] if blob else None
    return found


def _read_held(repository: Repository, commit: str, paths: Collection[str]) -> BaseFiles:
    files = BaseFiles()
    for path in paths:
        try:
            files.contents[path] = repository.read(commit, path)
        except BaseUnavailableError as error:
            files.unavailable[path] = str(error)
    return files


def _unavailable(paths: Collection[str], why: str) -> BaseFiles:
    return BaseFiles(unavailable=dict.fromkeys(paths, why))
