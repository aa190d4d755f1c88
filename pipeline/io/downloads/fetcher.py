"""Gives sources a local file for any location, and records the SHA-256 of each."""

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from parsimony.core.errors import InputError
from pipeline.io.downloads.download_cache import ABSENT, FORBIDDEN, DownloadCache, sha256_of
from pipeline.io.downloads.remote import Remote
from pipeline.io.downloads.retries import UnavailableError
from pipeline.io.downloads.threads import DaemonThreads
from pipeline.io.locations import open_filesystem
from pipeline.io.reading import InputFile
from pipeline.model.addresses import is_http, is_url, refuse_unclear_address, without_secrets
from pipeline.model.config import DownloadsConfig

NOT_DOWNLOADED = "not downloaded yet"

Fetched = InputFile | UnavailableError | None


def local_path(location: str) -> str | None:
    refuse_unclear_address(location)
    if location.startswith("file://"):
        return open_filesystem(location)[1]
    return None if is_url(location) else location


class Fetcher:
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
        self.inputs: dict[str, str] = {}
        self.remote = Remote(settings)
        self._concurrency = settings.concurrency
        self._threads = DaemonThreads(settings.concurrency)
        self._downloads = DownloadCache(cache)
        self._versions: dict[str, str] = {}
        self._fresh: set[str] = set()  # what was asked for in this run, and need not be again
        self._faults: dict[str, UnavailableError] = {}

    def find(self, location: str, *, holds_patches: bool = False, ask_again: bool = False) -> InputFile | None:
        """The file, or None where there is none.

        A dry run does not download what `holds_patches`. `ask_again` distrusts a cached "not found".
        """
        name = without_secrets(location)
        if (path := local_path(location)) is not None:
            if not os.path.isfile(path):
                return None
            self.inputs[name] = sha256_of(path)
            return InputFile(path, name)
        sha256 = self._cached_or_downloaded(location, holds_patches, ask_again)
        if sha256 == ABSENT:
            return None
        self.inputs[name] = sha256
        return InputFile(str(self._downloads.path(sha256)), name)

    def require(self, location: str, key: str, *, holds_patches: bool = False) -> InputFile:
        """The file that the config's `key` names."""
        if file := self.find(location, holds_patches=holds_patches, ask_again=True):
            return file
        problem = "is a folder, not a file" if os.path.isdir(location) else "does not exist"
        raise InputError(f"{without_secrets(location)} {problem}; correct `{key}` in the config")

    def find_all(
        self, locations: Iterable[str], *, holds_patches: bool = False, absent_if_forbidden: bool = False
    ) -> Iterator[Fetched]:
        """`find` for each location, in order, with downloads side by side. A fault is given, not raised."""

        def find(location: str) -> Fetched:
            try:
                return self.find(location, holds_patches=holds_patches)
            except UnavailableError as error:
                return None if error.forbidden and absent_if_forbidden else error

        pending: deque[Future[Fetched]] = deque()
        try:
            for location in locations:
                if not pending and not is_url(location):
                    yield find(location)
                    continue
                pending.append(self._threads.submit(partial(find, location)))
                if len(pending) > 8 * self._concurrency:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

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
        self.remote.retrier.stop()
        self._threads.close()

    def _cached_or_downloaded(self, url: str, holds_patches: bool, ask_again: bool) -> str:
        key = f"{url} {self._versions.get(url, '')}"
        known = None if self.refresh and key not in self._fresh else self._downloads.look_up(key)
        is_held_back = self.dry_run and holds_patches
        if known == FORBIDDEN and (self.offline or is_held_back):
            raise UnavailableError(url, "HTTP 403", forbidden=True)
        if known and known != FORBIDDEN and not (known == ABSENT and ask_again and not self.offline):
            return known
        if is_held_back:
            raise UnavailableError(url, NOT_DOWNLOADED)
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
                if error.forbidden and not self._downloads.look_up(key):  # so that an offline run decides alike
                    self._downloads.keep_answer(key, FORBIDDEN)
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


def _walk(root: str) -> Iterator[str]:
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        seen.add(real := os.path.realpath(folder))
        subfolders[:] = [
            name for name in subfolders if name != ".git" and os.path.realpath(os.path.join(real, name)) not in seen
        ]
        prefix = Path(folder).relative_to(root).as_posix()
        yield from (name if prefix == "." else f"{prefix}/{name}" for name in names)
