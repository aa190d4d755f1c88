"""One cached bare clone, and fetching into it as few commits and blobs as its server allows."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from parsimony.core.errors import BaseUnavailableError
from parsimony.git.repository import Repository
from parsimony.git.running import GitError, run_git
from pipeline.model.addresses import without_secrets
from pipeline.repos.throttling import Throttle, with_token

FETCH_SECONDS = 3600
_TRIES = 3
_MOST_PACKS = 24
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_FULL_ID = re.compile(r"\b[0-9a-f]{40,64}\b")
_SHA1_DIGITS, _SHA256_DIGITS = 40, 64
_EVERY_REF = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")

# Without these a local source ignores the filter, and dies if it lacks any blob.
_LOCAL_UPLOAD_PACK = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"


def is_local_path(url: str) -> bool:
    """True if git takes it for a path: a URL has a colon before its first slash."""
    return re.match(r"[^/]*:", url) is None


class Clone:
    """A bare partial clone of `url`. Fetch only while it is `locked`. The URL may hold a secret, and is not stored."""

    def __init__(self, path: Path, url: str, throttle: Throttle, offline: bool = False) -> None:
        # Left to look for itself, git would pass over a damaged clone and change whatever repository encloses it.
        self.repository = Repository(path, is_git_dir=True)
        self._path = path
        self._url = os.path.expanduser(url)
        self._is_local = is_local_path(url) or url.startswith("file://")
        self._offline = offline and not self._is_local
        self._throttle = throttle
        self._packs = path / "objects" / "pack"
        self._remote_tips: dict[str, str] | None = None  # by ref; None until the remote has answered

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # The system frees the lock when its holder dies, so it is never stale.
        with FileLock(f"{self._path}.lock"), self.repository:
            self._path.mkdir(exist_ok=True)  # only now: the lock's last holder may have been replacing it
            yield

    def remote_tips(self) -> dict[str, str]:
        """Returns the ids of the remote's branches and tags, by ref. Raises `BaseUnavailableError`."""
        if self._offline:
            raise BaseUnavailableError("it is not in the cache, and the run is offline")
        if self._remote_tips is not None:
            return self._remote_tips
        retrying = Retrying(
            retry=retry_if_exception_type(GitError),
            stop=stop_after_attempt(1 if self._is_local else _TRIES),
            wait=wait_exponential(exp_base=4),
            reraise=True,
        )
        listing = [f"--git-dir={os.devnull}", "ls-remote", "--heads", "--tags", "origin"]  # the clone may be damaged
        try:
            answer = retrying(self._ask_remote, listing).decode(errors="replace")
        except GitError as error:
            raise BaseUnavailableError(f"cannot reach {without_secrets(self._url)}: {error}") from error
        self._remote_tips = {ref: tip for tip, ref in re.findall(r"(\w+)\t(.+)", answer)}
        return self._remote_tips

    def start_afresh(self) -> None:
        """Replaces whatever is there with an empty clone, which names objects with the remote's hash."""
        tips = self.remote_tips()
        self.repository.close()
        _create_empty(self._path, next(iter(tips.values()), ""))

    def fetch_commits(self, commits: Collection[str]) -> dict[str, str]:
        """Makes each commit readable under its `revision_of`. Returns why, for those that could not be had."""
        faults = {commit: f"{commit!r} is not a commit id" for commit in commits if not _COMMIT.fullmatch(commit)}
        is_usable = self._is_usable()
        missing = sorted(set(commits) - set(faults))
        if is_usable:
            missing = self._missing_commits(missing)
        if not missing:
            return faults
        abbreviated = [commit for commit in missing if len(commit) < _SHA1_DIGITS]
        try:
            if not is_usable:
                self.start_afresh()
            by_id = sorted(set(missing) - set(abbreviated))
            refused = self._fetch_what_works(by_id, lambda ids: self._fetch_by_id(ids, "--depth=1"))
            if abbreviated or refused:
                self._fetch_history("--filter=blob:none")
        except (BaseUnavailableError, GitError) as error:
            return faults | dict.fromkeys(self._missing_commits(missing) if self._is_usable() else missing, str(error))
        return faults | {
            commit: f"{without_secrets(self._url)} has no commit {commit}, or several that start so"
            for commit in [*abbreviated, *refused]
            if not self._keep(commit)
        }

    def fetch_branch(self, name: str, ref: str) -> None:
        """Points `ref` at a branch, with all its commits and trees. Raises `GitError` or `BaseUnavailableError`.

        Unlike a fetch by id, it tells the server what it has, so that a rerun gets only the new commits.
        """
        if not (self._is_usable() and self._succeeds("rev-list", "--no-walk", "--all")):
            self.start_afresh()
        self._fetch([f"+{name}:{ref}"], *self._whole_history(), "--filter=blob:none", negotiation="default")

    def fetch_blobs(self, blobs: Collection[str]) -> dict[str, str]:
        """Fetches those of the blobs that the clone lacks. Returns why, for those that could not be had."""
        missing = self.repository.missing_blobs(blobs)
        try:
            refused = self._fetch_what_works(missing, self._fetch_by_id)
            if not any(_refuses_ids(why) for why in refused.values()):
                return refused
            self._fetch_history("--no-filter", "--refetch")
        except (BaseUnavailableError, GitError) as error:
            refused = dict.fromkeys(missing, str(error))
        return {blob: refused[blob] for blob in self.repository.missing_blobs(refused)}

    def _is_usable(self) -> bool:
        """False if the clone is not made yet, or git rejects it."""
        return self._succeeds("rev-parse", "--is-shallow-repository")  # also fails if that list is garbled

    def _succeeds(self, *arguments: str) -> bool:
        try:
            self.repository.git(*arguments)
        except GitError:
            return False
        return True

    def _missing_commits(self, commits: Sequence[str]) -> list[str]:
        options = ("--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        held = self.repository.git("rev-list", *options, stdin=_lines(map(revision_of, commits))).decode().split()
        starts = {full[:digits] for digits in set(map(len, commits)) for full in held}
        return [commit for commit in commits if commit not in starts]

    def _fetch_what_works(self, ids: Sequence[str], fetch: Callable[[Sequence[str]], None]) -> dict[str, str]:
        """Returns why, for each id that is refused. One bad id fails a whole fetch, so a failed batch is halved."""
        if not ids:
            return {}
        try:
            fetch(ids)
        except GitError as error:
            if self._remote_tips is None:
                self.remote_tips()
                return self._fetch_what_works(ids, fetch)  # it may have been a passing fault
            if not (_FULL_ID.search(str(error)) or _refuses_ids(str(error))):
                raise  # no id is to blame, so fewer would fare no better
            if len(ids) == 1 or _refuses_ids(str(error)):
                return dict.fromkeys(ids, str(error))
            middle = len(ids) // 2
            return self._fetch_what_works(ids[:middle], fetch) | self._fetch_what_works(ids[middle:], fetch)
        return {}

    def _fetch_by_id(self, ids: Sequence[str], *options: str) -> None:
        """Fetches into an empty repository, and moves the pack over.

        In the clone itself, git would go through all that is there for every fetch: its refs, packs and cut-offs.
        """
        incoming = self._path / "incoming"
        _create_empty(incoming, ids[0])
        self._fetch(ids, *options, "--filter=blob:none", into=incoming)
        if (incoming / "shallow").exists():
            (self._path / "shallow").touch()  # tells a later fetch of the history that parents are missing
        self._take_packs(incoming)
        packs = sorted(self._packs.glob("pack-*.pack"), key=lambda pack: pack.stat().st_size)
        if len(packs) > _MOST_PACKS:  # each look-up of an object tries them all
            # A pack is joined again only once the smaller ones add up to it, so each join doubles its size.
            sizes = [pack.stat().st_size for pack in packs]
            smaller = packs[: 1 + max((n for n, size in enumerate(sizes) if size <= sum(sizes[:n])), default=1)]
            joining = ("pack-objects", "--quiet", "--stdin-packs", "--window=0", "incoming/objects/pack/pack")
            joined = self.repository.git(*joining, stdin=_lines(pack.name for pack in smaller)).decode()
            self._take_packs(incoming)
            for pack in (pack for pack in smaller if pack.stem.removeprefix("pack-") not in joined):
                for suffix in (".idx", ".pack", ".rev", ".promisor"):
                    pack.with_suffix(suffix).unlink(missing_ok=True)
        shutil.rmtree(incoming)

    def _take_packs(self, repository: Path) -> None:
        for index in list(repository.glob("objects/pack/pack-*.idx")):
            (self._packs / index.name).with_suffix(".promisor").touch()  # what it refers to may be absent
            for file in (index.with_suffix(".pack"), index):  # git sees a pack once it has its index
                file.replace(self._packs / file.name)

    def _fetch_history(self, *options: str) -> None:
        self.remote_tips()
        self._fetch(_EVERY_REF, *self._whole_history(), *options)

    def _whole_history(self) -> list[str]:
        return ["--update-shallow", *(["--unshallow"] if (self._path / "shallow").exists() else [])]

    def _fetch(self, wanted: Sequence[str], *options: str, negotiation: str = "noop", into: Path | None = None) -> None:
        """Fetches refspecs or ids. By default it claims to have nothing: a commit here may lack its blobs."""
        if self._offline:
            self.remote_tips()
        if not into:
            self._remove_stale_locks()
        fetch = [
            f"--git-dir={into.name if into else '.'}",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--stdin",
        ]
        self._ask_remote([*fetch, *options, "origin"], _lines(wanted), {"fetch.negotiationAlgorithm": negotiation})

    def _ask_remote(
        self, arguments: Sequence[str], stdin: bytes = b"", more_settings: Mapping[str, str] | None = None
    ) -> bytes:
        settings = {
            "remote.origin.url": self._url,
            "fetch.unpackLimit": "1",
            "gc.auto": "0",
            "maintenance.auto": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "300",
            **(more_settings or {}),
        }
        if self._is_local:
            settings["remote.origin.uploadpack"] = _LOCAL_UPLOAD_PACK

        def request(credentials: dict[str, str]) -> bytes:
            return run_git(
                self._path,
                arguments,
                stdin=stdin,
                settings=settings | credentials,
                timeout=FETCH_SECONDS,
                may_fetch=True,
            )

        try:
            return request({}) if self._is_local else self._throttle.send(partial(with_token, self._url, request))
        except GitError as error:
            raise GitError(without_secrets(str(error))) from None

    def _remove_stale_locks(self) -> None:
        """Deletes git's lock files. We hold the clone's lock, so they were left by a process that died."""
        for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*"):
            for leftover in self._path.glob(pattern):
                leftover.unlink(missing_ok=True)

    def _keep(self, commit: str) -> bool:
        """Gives a ref to a commit that came with the whole history, where alone an abbreviation is sure. Else False."""
        full = self.repository.find_commit(commit) or ""
        if full.startswith(commit):  # and not a branch or tag of that name
            return self._succeeds("update-ref", f"refs/keep/{commit}", full)
        return False


def revision_of(commit: str) -> str:
    """Returns the name that a fetched commit has in its clone."""
    return commit if len(commit) >= _SHA1_DIGITS else f"refs/keep/{commit}"


def _create_empty(path: Path, some_id: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    object_format = "sha256" if len(some_id) == _SHA256_DIGITS else "sha1"
    run_git(
        path.parent, ["init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", "--", path.name]
    )


def _lines(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))


def _refuses_ids(message: str) -> bool:
    return "unadvertised object" in message or "does not support shallow" in message
