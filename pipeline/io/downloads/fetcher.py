"""Gives a local file for any location, through the cache of downloads, and records the SHA-256 of each."""

import copy
import hashlib
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Self

from parsimony.core.errors import InputError
from pipeline.io.downloads.remote import ForbiddenError, Remote, UnavailableError, host_of
from pipeline.io.locations import PARTIAL_SUFFIX, local_path, sha256_of, write_atomically
from pipeline.io.reading import InputFile
from pipeline.model.addresses import is_http, is_url, without_secrets
from pipeline.model.config import DownloadsConfig

ABSENT = "absent"
FORBIDDEN = "forbidden"

Fetched = InputFile | UnavailableError | None


class NotDownloadedError(UnavailableError):
    """A dry run needs a file of patches that is not in the cache."""

    def __init__(self) -> None:
        self.args = ("not downloaded yet",)


class Fetcher:
    """Finds, lists and downloads the input files of one run."""

    def __init__(
        self,
        cache: Path,
        settings: DownloadsConfig,
        *,
        offline: bool = False,
        refresh: bool = False,
        dry_run: bool = False,
    ) -> None:
        if offline and refresh:
            raise InputError("--offline and --refresh contradict each other; drop one")
        self.cache, self.offline, self.refresh, self.dry_run = Path(cache), offline, refresh, dry_run
        self.inputs: dict[str, str] = {}  # location without secrets -> SHA-256
        self.web_hosts: set[str] = set()  # those whose files were wanted
        self.encoding: tuple[str | None, str | None] = (None, None)  # and the key that sets it, for messages
        self.remote = Remote(settings)
        self._concurrency = settings.concurrency
        self._downloads = DownloadCache(cache)
        self._versions: dict[str, str] = {}
        self._fresh: set[str] = set()  # what was asked for in this run, and need not be again
        self._faults: dict[str, UnavailableError] = {}

    def with_encoding(self, encoding: str | None, key: str) -> Self:
        """A fetcher that shares this one's state, and whose files are read in `encoding`."""
        fetcher = copy.copy(self)
        fetcher.encoding = (encoding, key)
        return fetcher

    def find(self, location: str, *, holds_patches: bool = False, ask_again: bool = False) -> InputFile | None:
        """The file, or None where there is none.

        A dry run does not download what `holds_patches`. `ask_again` distrusts a cached "not found".
        """
        name = without_secrets(location)
        if (path := local_path(location)) is not None:
            if not os.path.isfile(path):
                return None
            self.inputs[name] = sha256_of(path)
            return InputFile(path, name, *self.encoding)
        if is_http(location):
            self.web_hosts.add(host_of(location))
        sha256 = self._cached_or_downloaded(location, holds_patches, ask_again)
        if sha256 == ABSENT:
            return None
        self.inputs[name] = sha256
        return InputFile(str(self._downloads.path(sha256)), name, *self.encoding)

    def require(self, location: str, key: str, *, holds_patches: bool = False) -> InputFile:
        """The file that the config's `key` names."""
        if file := self.find(location, holds_patches=holds_patches, ask_again=True):
            return file
        problem = "is a folder, not a file" if os.path.isdir(location) else "does not exist"
        raise InputError(f"{without_secrets(location)} {problem}; correct `{key}` in the config")

    def find_all(self, locations: Iterable[str], *, holds_patches: bool = False) -> Iterator[Fetched]:
        """The result of `find` for each location, in order, downloaded side by side. A fault is yielded, not raised."""

        def find(location: str) -> Fetched:
            try:
                return self.find(location, holds_patches=holds_patches)
            except UnavailableError as error:
                return error

        locations = list(locations)
        if not any(map(is_url, locations)):
            yield from map(find, locations)
            return
        # Python waits for a ThreadPoolExecutor at exit, so with that a stalled host would delay Ctrl-C.
        with ThreadPool(min(self._concurrency, len(locations))) as pool:
            yield from pool.imap(find, locations)

    def list_files(self, location: str, depth: int | None = None) -> list[str] | None:
        """The files under a folder, relative to it; [""] for a file. None on a web server, which has no listings.

        In an object store, `depth` keeps the listing short, and it then has folders too.
        """
        if is_http(location):
            return None
        if (path := local_path(location)) is not None:
            return [""] if os.path.isfile(path) else sorted(_walk(path))
        listing = self._remote_listing(location, depth)
        self._versions.update({f"{location.rstrip('/')}/{name}".rstrip("/"): mark for name, mark in listing.items()})
        return sorted(listing)

    def close(self) -> None:
        """Stop the downloads that are still waiting or being retried."""
        self.remote.stopped.set()

    def _cached_or_downloaded(self, url: str, holds_patches: bool, ask_again: bool) -> str:
        key = f"{url} {self._versions.get(url, '')}"
        known = None if self.refresh and key not in self._fresh else self._downloads.look_up(key)
        is_held_back = self.dry_run and holds_patches
        if known == FORBIDDEN and (self.offline or is_held_back):
            raise ForbiddenError(url, "HTTP 403")
        if known and known != FORBIDDEN and not (known == ABSENT and ask_again and not self.offline):
            return known
        if is_held_back:
            raise NotDownloadedError
        if key in self._faults:
            raise self._faults[key]
        self._refuse_if_offline(url)
        return self._download(url, key)

    def _download(self, url: str, key: str) -> str:
        with self._downloads.scratch_file() as scratch:
            try:
                self.remote.download(url, scratch)
            except FileNotFoundError:
                sha256 = self._downloads.keep_answer(key, ABSENT)
            except UnavailableError as error:
                self._faults[key] = error
                if isinstance(error, ForbiddenError) and not self._downloads.look_up(key):
                    self._downloads.keep_answer(key, FORBIDDEN)  # so that an offline run decides alike
                raise
            else:
                sha256 = self._downloads.keep(key, scratch)
        self._fresh.add(key)
        return sha256

    def _remote_listing(self, url: str, depth: int | None) -> dict[str, str]:
        key = f"listing of {url} to depth {depth}"
        if (self.offline or key in self._fresh) and (known := self._downloads.look_up(key)):
            return dict(json.loads(self._downloads.path(known).read_bytes()))
        self._refuse_if_offline(url)
        listing = self.remote.listing(url, depth)
        with self._downloads.scratch_file() as scratch:
            scratch.write_text(json.dumps(listing))
            self._downloads.keep(key, scratch)
        self._fresh.add(key)
        return listing

    def _refuse_if_offline(self, url: str) -> None:
        if self.offline:
            raise UnavailableError(url, "it is not in the cache; run once without --offline")


class DownloadCache:
    """Downloads on disk. Content is filed under its SHA-256, and a small entry leads from each address to it.

    Every write is a rename, so several processes can share it and a killed one leaves nothing half written.
    """

    def __init__(self, cache: Path) -> None:
        self._root = Path(cache) / "downloads"

    def look_up(self, key: str) -> str | None:
        """The SHA-256 of what `key` held, the answer ABSENT or FORBIDDEN, or None where nothing is known."""
        try:
            entry = self._entry(key).read_text(errors="replace")
            if entry in (ABSENT, FORBIDDEN):
                return entry
            is_sound = re.fullmatch("[0-9a-f]{64}", entry) and sha256_of(self.path(entry)) == entry
        except FileNotFoundError:
            return None
        return entry if is_sound else None

    def path(self, sha256: str) -> Path:
        return self._root / "content" / sha256[:2] / sha256

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        self._root.mkdir(parents=True, exist_ok=True)
        path = self._root / f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def keep(self, key: str, scratch_file: Path) -> str:
        sha256 = sha256_of(scratch_file)
        self.path(sha256).parent.mkdir(parents=True, exist_ok=True)
        scratch_file.replace(self.path(sha256))
        return self.keep_answer(key, sha256)

    def keep_answer(self, key: str, answer: str) -> str:
        write_atomically(self._entry(key), answer.encode())
        return answer

    def _entry(self, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()  # an address may hold a secret
        return self._root / "addresses" / name[:2] / name


def _walk(root: str) -> Iterator[str]:
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        seen.add(real := os.path.realpath(folder))
        subfolders[:] = [
            name for name in subfolders if name != ".git" and os.path.realpath(os.path.join(real, name)) not in seen
        ]
        prefix = Path(folder).relative_to(root).as_posix()
        yield from (name if prefix == "." else f"{prefix}/{name}" for name in names)
