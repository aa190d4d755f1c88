"""Fetches commits and blobs into a clone, as few as the server allows."""

import os
import re
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from parsimony.core.errors import BaseUnavailableError
from parsimony.git.repository import GitError, run_git
from pipeline.model.addresses import without_secrets

FETCH_SECONDS = 3600
_RETRY_DELAYS = (1.0, 4.0)
_FULL_ID_LENGTH = 40
_EVERY_REF = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")

# Without these a local source ignores the filter, and dies if it lacks any blob.
_LOCAL_UPLOAD_PACK = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"


def is_local_path(url: str) -> bool:
    """As git tells them apart: a URL has a colon before its first slash."""
    return re.match(r"[^/]*:", url) is None


def git_in_clone(clone: Path, arguments: Sequence[str], **options: Any) -> bytes:
    """Left to look for itself, git would pass over a damaged clone and change whatever repository encloses it."""
    return run_git(clone, ["--git-dir=.", *arguments], **options)


def ensure_clone(clone: Path) -> None:
    """Make an empty bare clone, unless there is one that git accepts."""
    with suppress(OSError):  # a crash can leave HEAD empty
        if (clone / "HEAD").read_bytes().startswith(b"ref: refs/") and (clone / "refs").is_dir():
            return
    building = clone.with_suffix(".building")
    for leftover in (clone, building):
        shutil.rmtree(leftover, ignore_errors=True)
    # Whatever the user's defaults, libgit2 must be able to read it.
    plain = {"init.defaultObjectFormat": "sha1", "init.defaultRefFormat": "files"}
    run_git(clone.parent, ["init", "--quiet", "--bare", "--template=", "--", str(building)], settings=plain)
    building.rename(clone)


class Remote:
    """Use it under the clone's lock. The URL is never stored in the clone, since it may hold a secret."""

    def __init__(self, clone: Path, url: str, offline: bool) -> None:
        self._clone = clone
        self._url = os.path.expanduser(url)
        self._is_local = is_local_path(url) or url.startswith("file://")
        self._offline = offline and not self._is_local
        self._reachable = False

    def check_access(self) -> None:
        if self._offline:
            raise BaseUnavailableError("it is not in the cache, and the run is offline")
        delays = [] if self._is_local else list(_RETRY_DELAYS)
        while not self._reachable:
            try:
                self._git(["ls-remote", "origin", "HEAD"])
                self._reachable = True
            except GitError as error:
                if not delays:
                    raise BaseUnavailableError(without_secrets(f"cannot reach {self._url}: {error}")) from error
                time.sleep(delays.pop(0))

    def fetch_commits(self, commits: Sequence[str]) -> dict[str, str]:
        """Give each commit a ref under refs/keep/. Returns why, for those that could not be had."""
        abbreviated = [commit for commit in commits if len(commit) < _FULL_ID_LENGTH]
        try:
            refused = self._fetch_what_works(sorted(set(commits) - set(abbreviated)), self._fetch_commits_by_id)
            if not (abbreviated or refused):
                return {}
            self._fetch_history("--filter=blob:none")
        except (BaseUnavailableError, GitError) as error:
            return {commit: str(error) for commit in commits if not self._resolves(f"refs/keep/{commit}")}
        return {
            commit: without_secrets(f"{self._url} has no commit {commit}, or several that start so")
            for commit in [*abbreviated, *refused]
            if not self._keep(commit)
        }

    def fetch_branch(self, name: str, ref: str) -> None:
        """Point `ref` at a branch, with all its commits and trees. Raises `GitError`.

        Unlike a fetch by id, it tells the server what it has, so that a rerun gets only the new commits.
        """
        self._fetch([f"+{name}:{ref}"], *self._whole_history(), "--filter=blob:none", negotiation="default")

    def fetch_blobs(self, blobs: Sequence[str]) -> dict[str, str]:
        """Returns why, for those that could not be had."""
        try:
            refused = self._fetch_what_works(blobs, self._fetch_blobs_by_id)
            if not any(_refuses_ids(why) for why in refused.values()):
                return refused
            self._fetch_history("--no-filter", "--refetch")
        except (BaseUnavailableError, GitError) as error:
            refused = dict.fromkeys(blobs, str(error))
        return {blob: why for blob, why in refused.items() if not self._resolves(blob, "blob")}

    def _fetch_what_works(self, ids: Sequence[str], fetch: Callable[[Sequence[str]], None]) -> dict[str, str]:
        """One bad id fails a whole fetch, so halve a failed batch until it stands alone."""
        if not ids:
            return {}
        try:
            fetch(ids)
        except GitError as error:
            if not self._reachable:
                self.check_access()
                return self._fetch_what_works(ids, fetch)  # it may have been a passing fault
            if len(ids) == 1 or _refuses_ids(str(error)):
                return dict.fromkeys(ids, str(error))
            middle = len(ids) // 2
            return self._fetch_what_works(ids[:middle], fetch) | self._fetch_what_works(ids[middle:], fetch)
        return {}

    def _fetch_commits_by_id(self, commits: Sequence[str]) -> None:
        self._fetch([f"{commit}:refs/keep/{commit}" for commit in commits], "--depth=1", "--filter=blob:none")

    def _fetch_blobs_by_id(self, blobs: Sequence[str]) -> None:
        self._fetch(blobs, "--filter=blob:none")

    def _fetch_history(self, *options: str) -> None:
        self.check_access()
        self._fetch(_EVERY_REF, *self._whole_history(), *options)

    def _whole_history(self) -> list[str]:
        return ["--update-shallow", *(["--unshallow"] if (self._clone / "shallow").exists() else [])]

    def _fetch(self, wanted: Sequence[str], *options: str, negotiation: str = "noop") -> None:
        """By default it claims to have nothing: having a commit here does not mean having its blobs."""
        if self._offline:
            self.check_access()
        self._remove_stale_locks()
        fixed = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin"]
        stdin = os.fsencode("".join(f"{item}\n" for item in wanted))
        self._git(["fetch", *fixed, *options, "origin"], stdin, {"fetch.negotiationAlgorithm": negotiation})

    def _git(
        self, arguments: Sequence[str], stdin: bytes = b"", more_settings: Mapping[str, str] | None = None
    ) -> None:
        settings = {
            "remote.origin.url": self._url,
            "gc.auto": "0",
            "maintenance.auto": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "300",
            **(more_settings or {}),
        }
        if self._is_local:
            settings["remote.origin.uploadpack"] = _LOCAL_UPLOAD_PACK
        try:
            git_in_clone(self._clone, arguments, stdin=stdin, settings=settings, timeout=FETCH_SECONDS, may_fetch=True)
        except GitError as error:
            raise GitError(without_secrets(str(error))) from None

    def _remove_stale_locks(self) -> None:
        """We hold the clone's lock, so git's own lock files were left by a process that died."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
            for leftover in self._clone.glob(pattern):
                leftover.unlink(missing_ok=True)

    def _resolves(self, name: str, kind: str = "commit") -> bool:
        with suppress(GitError):
            return bool(git_in_clone(self._clone, ["rev-parse", "--verify", f"{name}^{{{kind}}}"]))
        return False

    def _keep(self, commit: str) -> bool:
        with suppress(GitError):
            full = git_in_clone(self._clone, ["rev-parse", "--verify", f"{commit}^{{commit}}"]).decode().strip()
            if full.startswith(commit):  # and not a branch or tag of that name
                git_in_clone(self._clone, ["update-ref", f"refs/keep/{commit}", full])
                return True
        return False


def _refuses_ids(message: str) -> bool:
    return "unadvertised object" in message or "does not support shallow" in message
