"""Opens the repository of a history: a folder in place, or a URL through the clone cache."""

import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path

from parsimony.core.errors import BaseUnavailableError, InputError
from parsimony.git.repository import Repository
from parsimony.git.running import GitError
from pipeline.model.addresses import without_secrets
from pipeline.repos.clones import clone_of_url
from pipeline.repos.fetching import is_local_path

_REF_NAME = re.compile(r"[^\s:*^~?\[\\+-][^\s:*^~?\[\\]*")


def open_origin(location: str, cache: Path | None) -> "LocalOrigin":
    path = os.path.expanduser(location)
    return LocalOrigin(path) if is_local_path(location) or os.path.isdir(path) else ClonedOrigin(location, cache)


class LocalOrigin:
    """A local repository, which is only ever read."""

    def __init__(self, folder: str | Path) -> None:
        self.repository = Repository(folder)
        self.location = os.path.abspath(self.repository.folder)

    @property
    def name(self) -> str:
        return re.split(r"[/:]", self.location.rstrip("/").removesuffix(".git").rstrip("/"))[-1] or "repository"

    def tip(self, branch: str | None) -> str:
        """Returns the id of a branch's last commit."""
        if branch is None and not self.repository.find_commit("HEAD"):
            raise InputError(f"{self.location} has no commit on its current branch. Name another with --branch.")
        name = branch or "HEAD"
        return (
            self.repository.find_commit(name)
            or self.repository.find_commit(f"refs/remotes/origin/{name}")
            or self.repository.commit(name)
        )

    def fetch_blobs(self, blobs: Collection[str]) -> None:
        """Fetches the blobs, if this origin can. One that is still missing costs the rows that need it."""


class ClonedOrigin(LocalOrigin):
    """A bare clone in the cache, with every commit of the branch and only the blobs that are needed."""

    def __init__(self, url: str, cache: Path | None) -> None:
        self._clone = clone_of_url(url, cache)
        self.repository = self._clone.repository
        self.location = without_secrets(url)

    def tip(self, branch: str | None) -> str:
        name = branch or "HEAD"
        if not _REF_NAME.fullmatch(name):
            raise InputError(f"with a URL, --branch takes a branch, a tag or a full commit id, and not {name!r}")
        ref = f"refs/tips/{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}"
        with self._clone.locked():
            try:
                self._clone.fetch_branch(name, ref)
            except (BaseUnavailableError, GitError) as error:
                raise InputError(f"cannot fetch {name} from {self.location}: {error}") from error
            return self.repository.commit(ref)

    def fetch_blobs(self, blobs: Collection[str]) -> None:
        with self._clone.locked():
            self._clone.fetch_blobs(blobs)
