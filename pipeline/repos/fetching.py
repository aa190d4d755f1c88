"""One cached bare clone, and fetching into it as few commits and blobs as its server allows."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from parsimony.core.errors import BaseUnavailableError
from parsimony.git.repository import GitError, Repository, run_git
from pipeline.model.addresses import without_secrets

FETCH_SECONDS = 3600
_TRIES = 3
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_SHA1_DIGITS, _SHA256_DIGITS = 40, 64
_EVERY_REF = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")

# Without these a local source ignores the filter, and dies if it lacks any blob.
_LOCAL_UPLOAD_PACK = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"


def is_local_path(url: str) -> bool:
    """True if git takes it for a path: a URL has a colon before its first slash."""
    return re.match(r"[^/]*:", url) is None


class Clone:
    """A bare partial clone of `url`. Fetch only while it is `locked`. The URL may hold a secret, and is not stored."""

    def __init__(self, path: Path, url: str, offline: bool = False) -> None:
        # Left to look for itself, git would pass over a damaged clone and change whatever repository encloses it.
        self.repository = Repository(path, is_git_dir=True)
        self._path = path
        self._url = os.path.expanduser(url)
        self._is_local = is_local_path(url) or url.startswith("file://")
        self._offline = offline and not self._is_local
        self._remote_tips: list[bytes] | None = None  # None until the remote has answered

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._path.mkdir(parents=True, exist_ok=True)
        # The system frees the lock when its holder dies, so it is never stale.
        with FileLock(f"{self._path}.lock"), self.repository:
            yield

    def check_access(self) -> None:
        """Raises `BaseUnavailableError` if the remote does not answer."""
        if self._offline:
            raise BaseUnavailableError("it is not in the cache, and the run is offline")
        if self._remote_tips is not None:
            return
        retrying = Retrying(
            retry=retry_if_exception_type(GitError),
            stop=stop_after_attempt(1 if self._is_local else _TRIES),
            wait=wait_exponential(exp_base=4),
            reraise=True,
        )
        listing = [f"--git-dir={os.devnull}", "ls-remote", "--heads", "--tags", "origin"]  # the clone may be damaged
        try:
            self._remote_tips = retrying(self._ask_remote, listing).split()[::2]
        except GitError as error:
            raise BaseUnavailableError(without_secrets(f"cannot reach {self._url}: {error}")) from error

    def start_afresh(self) -> None:
        """Replaces whatever is there with an empty clone, which names objects with the remote's hash."""
        self.check_access()
        self.repository.close()
        shutil.rmtree(self._path, ignore_errors=True)
        is_sha256 = any(len(tip) == _SHA256_DIGITS for tip in self._remote_tips or ())
        options = ["--quiet", "--bare", "--template=", f"--object-format={'sha256' if is_sha256 else 'sha1'}"]
        run_git(self._path.parent, ["init", *options, "--", self._path.name])

    def fetch_commits(self, commits: Collection[str]) -> dict[str, str]:
        """Gives each commit a ref, refs/keep/COMMIT. Returns why, for those that could not be had."""
        faults = {commit: f"{commit!r} is not a commit id" for commit in commits if not _COMMIT.fullmatch(commit)}
        refs = self._refs()
        missing = _not_kept(set(commits) - set(faults), refs)
        if not missing:
            return faults
        abbreviated = [commit for commit in missing if len(commit) < _SHA1_DIGITS]
        try:
            if not refs:
                self.start_afresh()
            refused = self._fetch_what_works(sorted(set(missing) - set(abbreviated)), self._fetch_commits_by_id)
            if abbreviated or refused:
                self._fetch_history("--filter=blob:none")
        except (BaseUnavailableError, GitError) as error:
            return faults | dict.fromkeys(_not_kept(missing, self._refs()), str(error))
        return faults | {
            commit: without_secrets(f"{self._url} has no commit {commit}, or several that start so")
            for commit in [*abbreviated, *refused]
            if not self._keep(commit)
        }

    def fetch_branch(self, name: str, ref: str) -> None:
        """Points `ref` at a branch, with all its commits and trees. Raises `GitError` or `BaseUnavailableError`.

        Unlike a fetch by id, it tells the server what it has, so that a rerun gets only the new commits.
        """
        if not self._refs():
            self.start_afresh()
        self._fetch([f"+{name}:{ref}"], *self._whole_history(), "--filter=blob:none", negotiation="default")

    def fetch_blobs(self, blobs: Collection[str]) -> dict[str, str]:
        """Fetches those of the blobs that the clone lacks. Returns why, for those that could not be had."""
        missing = self.repository.missing_blobs(blobs)
        try:
            refused = self._fetch_what_works(missing, self._fetch_blobs_by_id)
            if not any(_refuses_ids(why) for why in refused.values()):
                return refused
            self._fetch_history("--no-filter", "--refetch")
        except (BaseUnavailableError, GitError) as error:
            refused = dict.fromkeys(missing, str(error))
        return {blob: refused[blob] for blob in self.repository.missing_blobs(refused)}

    def _refs(self) -> dict[str, str]:
        """Returns what each ref points at: nothing, if the clone is not made yet or git rejects it."""
        try:
            self.repository.git("rev-parse", "--is-shallow-repository")  # fails if that list is garbled
            listing = self.repository.git("for-each-ref", "--format=%(refname) %(objectname)")
        except GitError:
            return {}
        return dict(re.findall(r"(.+) (.+)", os.fsdecode(listing)))

    def _fetch_what_works(self, ids: Sequence[str], fetch: Callable[[Sequence[str]], None]) -> dict[str, str]:
        """Returns why, for each id that is refused. One bad id fails a whole fetch, so a failed batch is halved."""
        if not ids:
            return {}
        try:
            fetch(ids)
        except GitError as error:
            if self._remote_tips is None:
                self.check_access()
                return self._fetch_what_works(ids, fetch)  # it may have been a passing fault
            if len(ids) == 1 or _refuses_ids(str(error)):
                return dict.fromkeys(ids, str(error))
            middle = len(ids) // 2
            return self._fetch_what_works(ids[:middle], fetch) | self._fetch_what_works(ids[middle:], fetch)
        return {}

    def _fetch_commits_by_id(self, commits: Sequence[str]) -> None:
        self._fetch([f"+{commit}:refs/keep/{commit}" for commit in commits], "--depth=1", "--filter=blob:none")

    def _fetch_blobs_by_id(self, blobs: Sequence[str]) -> None:
        self._fetch(blobs, "--filter=blob:none")

    def _fetch_history(self, *options: str) -> None:
        self.check_access()
        self._fetch(_EVERY_REF, *self._whole_history(), *options)

    def _whole_history(self) -> list[str]:
        return ["--update-shallow", *(["--unshallow"] if (self._path / "shallow").exists() else [])]

    def _fetch(self, wanted: Sequence[str], *options: str, negotiation: str = "noop") -> None:
        """Fetches refspecs or ids. By default it claims to have nothing: a commit here may lack its blobs."""
        if self._offline:
            self.check_access()
        self._remove_stale_locks()
        fetch = [
            "--git-dir=.",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--stdin",
        ]
        stdin = os.fsencode("".join(f"{item}\n" for item in wanted))
        self._ask_remote([*fetch, *options, "origin"], stdin, {"fetch.negotiationAlgorithm": negotiation})

    def _ask_remote(
        self, arguments: Sequence[str], stdin: bytes = b"", more_settings: Mapping[str, str] | None = None
    ) -> bytes:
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
            return run_git(
                self._path,
                arguments,
                stdin=stdin,
                settings=settings,
                timeout=FETCH_SECONDS,
                may_fetch=True,
            )
        except GitError as error:
            raise GitError(without_secrets(str(error))) from None

    def _remove_stale_locks(self) -> None:
        """Deletes git's lock files. We hold the clone's lock, so they were left by a process that died."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
            for leftover in self._path.glob(pattern):
                leftover.unlink(missing_ok=True)

    def _keep(self, commit: str) -> bool:
        """Gives a ref to a commit that came with the whole history. False if it did not."""
        full = self.repository.find_commit(commit) or ""
        if full.startswith(commit):  # and not a branch or tag of that name
            with suppress(GitError):
                self.repository.git("update-ref", f"refs/keep/{commit}", full)
                return True
        return False


def _not_kept(commits: Collection[str], refs: Mapping[str, str]) -> list[str]:
    """Returns the commits with no ref, or one that points at another commit. git writes a ref after its objects."""
    return [commit for commit in commits if not refs.get(f"refs/keep/{commit}", "").startswith(commit)]


def _refuses_ids(message: str) -> bool:
    return "unadvertised object" in message or "does not support shallow" in message
