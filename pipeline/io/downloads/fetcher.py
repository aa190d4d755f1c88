"""Gives a local file for any location, through the cache of downloads, and records the SHA-256 of each."""

import copy
import json
import os
import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Self

from parsimony.core.errors import InputError
from pipeline.io.downloads.cache import FORBIDDEN, NOT_FOUND, DownloadCache, Entry
from pipeline.io.downloads.remote import ForbiddenError, Remote, UnavailableError, UnlistedHostError
from pipeline.io.downloads.web import is_listed
from pipeline.io.locations import is_s3, join, local_path, sha256_of
from pipeline.io.reading import InputFile
from pipeline.model.addresses import is_http, is_url, refuse_unclear_address, without_secrets
from pipeline.model.config import DownloadsConfig

_COMMIT = r"/([0-9a-f]{40}|[0-9a-f]{64})(?=/|$)"
_FILE_ON_GITHUB = re.compile(rf"https://raw\.githubusercontent\.com/[^/]+/[^/]+{_COMMIT}")

Fetched = InputFile | UnavailableError | None


class NotDownloadedError(UnavailableError):
    """A dry run needs a file of patches that is not in the cache."""

    def __init__(self) -> None:
        self.args = ("not downloaded yet",)


class Fetcher:
    """Finds, lists and downloads the input files of one run.

    Each address is asked for once in a run, and the cache spares only the transfer of a file that has not changed.
    No request is made for a file that a commit or a hash pins, or offline.
    """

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
        self.inputs: dict[str, str] = {}  # name without secrets -> SHA-256
        self.encoding: tuple[str | None, str | None] = (None, None)  # and the key that sets it, for messages
        self._settings = settings
        self._remote = Remote(settings)
        self._downloads = DownloadCache(cache)
        self._hosts: Collection[str] | None = None
        self._pinned: set[str] = set()
        self._names: dict[str, str] = {}
        self._namesakes = Counter[str]()
        self._listed_versions: dict[str, str] = {}
        self._answers: dict[str, Entry | UnavailableError] = {}  # those of this run, by key in the cache
        self._locks: dict[str, threading.Lock] = {}

    def with_encoding(self, encoding: str | None, key: str) -> Self:
        """A fetcher that shares this one's state, and whose files are read in `encoding`."""
        fetcher = copy.copy(self)
        fetcher.encoding = (encoding, key)
        return fetcher

    def only_from(self, hosts: Collection[str]) -> Self:
        """A fetcher for a stranger's addresses: only these web hosts, redirects included, and no credentials."""
        fetcher = copy.copy(self)
        fetcher._hosts = hosts
        return fetcher

    def pin(self, root: str) -> str:
        """Return `root`, an address in a repository. If it names a whole commit, the files under it never change."""
        if commit := re.search(_COMMIT, without_secrets(root)):
            self._pinned.add(commit.string[: commit.end()] + "/")
        return root

    def public_address(self, location: str) -> str:
        """The web address for an s3:// one that someone else published. The user's keys and store are not for it."""
        bucket, _, key = location.partition("://")[2].partition("/")
        if not is_s3(location) or not re.fullmatch(r"[\w.-]+", bucket):
            return location
        return join(self._settings.bucket_urls.get(bucket, f"https://{bucket}.s3.amazonaws.com"), key)

    def find(self, location: str, *, holds_patches: bool = False, sha256: str | None = None) -> InputFile | None:
        """The file, or None where there is none.

        A dry run does not download what `holds_patches`. A cached copy that has the hash `sha256` needs no request.
        """
        url = self._address(location)
        if self._hosts is not None and not is_listed(url, self._hosts):
            raise UnlistedHostError(url, "it is not a web address at one of `hosts`")
        name = self._name(url)
        if (path := local_path(url)) is not None:
            if not os.path.isfile(path):
                return None
            self.inputs[name] = sha256_of(path)
            return InputFile(path, name, *self.encoding)
        entry = self._answer(url, self.dry_run and holds_patches, sha256)
        if entry == FORBIDDEN:
            raise ForbiddenError(url, "HTTP 403")
        if entry == NOT_FOUND:
            return None
        self.inputs[name] = entry.content
        return InputFile(str(self._downloads.path(entry)), name, *self.encoding)

    def require(self, location: str, key: str, *, holds_patches: bool = False) -> InputFile:
        """The file that the config's `key` names."""
        if file := self.find(location, holds_patches=holds_patches):
            return file
        problem = "is a folder, not a file" if os.path.isdir(location) else "does not exist"
        raise InputError(f"{without_secrets(location)} {problem}; correct `{key}` in the config")

    def find_all(
        self, locations: Iterable[str], *, holds_patches: bool = False, hashes: Mapping[str, str | None] | None = None
    ) -> Iterator[Fetched]:
        """The result of `find` for each location, in order, downloaded side by side. A fault is yielded, not raised."""

        def find(location: str) -> Fetched:
            try:
                return self.find(location, holds_patches=holds_patches, sha256=(hashes or {}).get(location))
            except UnavailableError as error:
                return error

        locations = list(locations)
        if not any(map(is_url, locations)):
            yield from map(find, locations)
            return
        for location in locations:  # here, so that namesakes are numbered in order
            self._name(self._address(location))
        # Python waits for a ThreadPoolExecutor at exit, so with that a stalled host would delay Ctrl-C.
        with ThreadPool(min(self._settings.concurrency, len(locations))) as pool:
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
        self._listed_versions |= {join(location, name).rstrip("/"): version for name, version in listing.items()}
        return sorted(listing)

    def close(self) -> None:
        """Stop the downloads that are still waiting or being retried."""
        self._remote.stopped.set()

    def _address(self, location: str) -> str:
        if self._hosts is not None:
            return self.public_address(location.partition("#")[0])
        refuse_unclear_address(location)
        return location.partition("#")[0] if is_http(location) else location

    def _name(self, url: str) -> str:
        """The address without secrets. Those that differ only in them are numbered: a hash could give a secret away."""
        if url not in self._names:
            name = without_secrets(url) if is_url(url) else url
            self._namesakes[name] += 1
            self._names[url] = name if self._namesakes[name] == 1 else f"{name} ({self._namesakes[name]})"
        return self._names[url]

    def _answer(self, url: str, is_held_back: bool, sha256: str | None) -> Entry:
        # What credentials or another list of hosts gave must not be served to a stranger's address.
        key = f"{url} {self._remote.store_of(url) if self._hosts is None else sorted(self._hosts)}"
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._answers:
                known = None if self.refresh else self._downloads.look_up(key)
                listed = self._listed_versions.get(url)
                if known and listed and known.version != listed:
                    known = None
                if known and (self.offline or is_held_back or known.content == sha256):
                    return known
                if is_held_back:
                    raise NotDownloadedError
                self._refuse_if_offline(url)
                has_file = known not in (NOT_FOUND, FORBIDDEN)
                is_current = listed or (has_file and self._is_pinned(url))
                self._answers[key] = known if known and is_current else self._ask(url, key, known)
        if isinstance(answer := self._answers[key], UnavailableError):
            raise answer
        return answer

    def _is_pinned(self, url: str) -> bool:
        return bool(_FILE_ON_GITHUB.match(url)) or f"{without_secrets(url)}/".startswith(tuple(self._pinned))

    def _ask(self, url: str, key: str, known: Entry | None) -> Entry | UnavailableError:
        """The host's answer. That it has or gives no file is kept only so that an offline run decides alike."""
        with self._downloads.scratch_file() as scratch:
            try:
                version = self._remote.download(url, scratch, known.version if known else "", self._hosts)
            except FileNotFoundError:
                return known if known == NOT_FOUND else self._downloads.keep(key, NOT_FOUND)
            except UnavailableError as error:
                if error.status == 403 and self._downloads.look_up(key) in (None, NOT_FOUND):
                    self._downloads.keep(key, FORBIDDEN)
                return error
            return known if known and version is None else self._downloads.keep_file(key, scratch, version or "")

    def _remote_listing(self, url: str, depth: int | None) -> dict[str, str]:
        key = f"listing of {url} {self._remote.store_of(url)} to depth {depth}"
        if (self.offline or key in self._answers) and (known := self._downloads.look_up(key)):
            return dict(json.loads(self._downloads.path(known).read_bytes()))
        self._refuse_if_offline(url)
        listing = self._remote.listing(url, depth)
        with self._downloads.scratch_file() as scratch:
            scratch.write_text(json.dumps(listing))
            self._answers[key] = self._downloads.keep_file(key, scratch)
        return listing

    def _refuse_if_offline(self, url: str) -> None:
        if self.offline:
            raise UnavailableError(url, "it is not in the cache; run once without --offline")


def _walk(root: str) -> Iterator[str]:
    seen, places = set(), {root: ("", os.path.realpath(root))}  # of each folder: its prefix, and its real path
    for folder, subfolders, names in os.walk(root, followlinks=True):
        prefix, real = places.pop(folder)
        seen.add(real)
        for name in subfolders.copy():
            path = os.path.join(real, name)
            path = os.path.realpath(path) if os.path.islink(path) else path  # resolving looks at every folder above
            if name == ".git" or path in seen:
                subfolders.remove(name)
            else:
                places[os.path.join(folder, name)] = f"{prefix}{name}/", path
        yield from (prefix + name for name in names)
