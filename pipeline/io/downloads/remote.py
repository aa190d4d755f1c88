"""Makes the requests to web servers and object stores, and tries each again while its fault may pass."""

import filecmp
import gzip
import os
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, TypeVar

import tenacity

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.locations import open_filesystem
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.config import DownloadsConfig

T = TypeVar("T")

_LONGEST_WAIT = 120.0
_FAILURES_IN_A_ROW = 32  # after which each file gets one try, so that thousands do not each wait in vain
_PASSING_STATUSES = (202, 408, 425, 429)
_WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body|title|h1)[\s>]", re.IGNORECASE
)
_DIFF_STARTS = (b"diff ", b"--- ", b"From ", b"Index: ")


class UnavailableError(ParsimonyError):
    """A file could not be had, and is not known to be absent."""

    def __init__(self, location: str, reason: str) -> None:
        super().__init__(f"cannot download {without_secrets(location)}: {without_secrets(reason)}")


class ForbiddenError(UnavailableError):
    """The host refuses the file. A bucket that forbids listing also says so of an absent one."""


class TransientError(UnavailableError):
    """The request failed in a way that may pass."""


class BadAnswerError(Exception):
    """The server answered, but not with the file."""


@dataclass
class _Host:
    failures: int = 0  # files in a row whose retries were spent
    not_before: float = 0.0
    given_up: str | None = None


def host_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].rpartition("@")[2]


class Remote:
    def __init__(self, settings: DownloadsConfig) -> None:
        self.anonymous_buckets = set(settings.anonymous_buckets)
        self.headers: dict[str, dict[str, str]] = {}  # by the start of the addresses that they are sent to
        self.stopped = threading.Event()  # once set, no request starts and no thread waits for a retry
        self._settings = settings
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._lock = threading.Lock()

    def download(self, url: str, target: Path) -> None:
        """Write the file to `target`. Raises FileNotFoundError only when the host says that there is no such file."""
        headers = next((headers for start, headers in self.headers.items() if url.startswith(start)), {})
        if is_http(url):
            self._with_retries(url, lambda filesystem, path: _download_whole(filesystem, path, target, headers))
        else:
            self._with_retries(url, lambda filesystem, path: filesystem.get_file(path, str(target)))
        if not target.is_file():
            raise FileNotFoundError(url)

    def listing(self, url: str, depth: int | None) -> dict[str, str]:
        """The files at or under `url`, by the rest of their paths, each with a mark that changes when it does.

        With a `depth`, the folders down to it are listed too.
        """

        def find(filesystem: Any, path: str) -> dict[str, str]:
            path = path.rstrip("/")
            found = filesystem.find(path, maxdepth=depth, withdirs=depth is not None, detail=True)
            return {
                name.removeprefix(path).lstrip("/"): str([info.get(key) for key in ("ETag", "etag", "mtime", "size")])
                for name, info in found.items()
                if not name.endswith("/")
            }

        with suppress(FileNotFoundError):
            return self._with_retries(url, find)
        return {}

    def _with_retries(self, url: str, request: Callable[[Any, str], T]) -> T:
        host, settings = self._hosts[host_of(url)], self._settings
        backoff = tenacity.wait_exponential(settings.backoff, _LONGEST_WAIT)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=lambda state: state.attempt_number > settings.retries or host.failures >= _FAILURES_IN_A_ROW,
            wait=backoff + tenacity.wait_random(0, settings.backoff),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._try_once, url, request, host)
        except TransientError:
            host.failures += 1
            raise

    def _sleep(self, seconds: float) -> None:
        self.stopped.wait(max(0.0, seconds))

    def _try_once(self, url: str, request: Callable[[Any, str], T], host: _Host) -> T:
        self._sleep(host.not_before - time.monotonic())
        if host.given_up or self.stopped.is_set():
            raise UnavailableError(url, host.given_up or "interrupted")
        try:
            result = request(*self._filesystem(url))
        except (FileNotFoundError, InputError):
            host.failures = 0
            raise
        except Exception as error:  # each backend has its own exception types
            raise _classify(error, url, host) from None  # its text may hold a secret
        host.failures = 0
        return result

    def _filesystem(self, url: str) -> tuple[Any, str]:
        with self._lock:
            if is_http(url):
                return open_filesystem(f"{url.partition('://')[0].lower()}://host", **self._http_options(url))[0], url
            if url.startswith(("s3://", "s3a://")):
                return open_filesystem("s3://", **self._s3_options(url))[0], url.partition("://")[2]
            return open_filesystem(url)

    def _http_options(self, url: str) -> dict[str, Any]:
        import aiohttp  # slow to import, and local runs do without

        timeout = self._settings.timeout
        limits = aiohttp.ClientTimeout(total=None, sock_connect=timeout, sock_read=timeout)
        is_encoded = "%" in url and " " not in url and url.isascii()  # a signed address must be sent as it was given
        return {"client_kwargs": {"timeout": limits, "trust_env": True}, "encoded": is_encoded}

    def _s3_options(self, url: str) -> dict[str, Any]:
        timeout = self._settings.timeout
        limits = {"connect_timeout": timeout, "read_timeout": timeout, "retries": {"max_attempts": 0}}
        options = {
            "anon": host_of(url) in self.anonymous_buckets,
            "config_kwargs": limits,
            "endpoint_url": os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        }
        return {key: value for key, value in options.items() if value}  # leave the rest to fsspec's own config


def _classify(error: Exception, url: str, host: _Host) -> UnavailableError:
    """Our error for a backend's. What the fault says of every request to the host is noted in `host`."""
    from botocore.exceptions import ConnectTimeoutError, ReadTimeoutError

    response = getattr(error.__cause__ or error, "response", None)  # s3fs wraps botocore's errors
    answer = response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}
    status = getattr(error, "status", None) or answer.get("HTTPStatusCode")
    headers = getattr(error, "headers", None) or answer.get("HTTPHeaders", {})
    # A ValueError's text can be any part of a malformed address, its password too.
    text = "" if isinstance(error, ValueError) else str(error)
    reason = f"HTTP {status}" if status else f"{type(error).__name__}: {text}".removesuffix(": ")
    wait = _seconds(headers.get("retry-after", ""))
    if wait is None and status and status < 500 and status not in _PASSING_STATUSES:
        return (ForbiddenError if status == 403 else UnavailableError)(url, reason)
    if host.failures >= _FAILURES_IN_A_ROW and isinstance(error, TimeoutError | ConnectTimeoutError | ReadTimeoutError):
        host.given_up = "the host keeps timing out"
    elif wait and wait > _LONGEST_WAIT:
        host.given_up = f"{reason}, and the host asks to wait {wait:.0f} s"
    elif wait:
        host.not_before = time.monotonic() + wait
    return UnavailableError(url, host.given_up) if host.given_up else TransientError(url, reason)


def _seconds(retry_after: str) -> float | None:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None


def _download_whole(filesystem: Any, url: str, target: Path, headers: dict[str, str]) -> None:
    """Download from a web server, and raise unless the answer is the whole file."""
    spare = target.with_stem(f"{target.stem}-spare")
    try:
        if not _download(filesystem, url, target, headers):
            _download(filesystem, url, spare, headers)
            if _looks_cut(target) or not filecmp.cmp(target, spare, shallow=False):
                raise BadAnswerError("the answer states no length, and seems to be cut short")
    finally:
        spare.unlink(missing_ok=True)
    with target.open("rb") as stream:
        if _WEB_PAGE.match(stream.read(4096)):
            raise BadAnswerError("the answer is a web page, not the file")


def _download(filesystem: Any, url: str, target: Path, headers: dict[str, str]) -> bool:
    """Download once. Returns whether a cut connection would have shown."""
    from aiohttp import ClientResponse, ClientResponseError  # slow to import, and local runs do without

    stated: dict[str, str] = {}

    async def check(answer: ClientResponse) -> None:
        if answer.status < 400 and answer.status != 200:  # fsspec raises for the others
            answer.close()
            raise ClientResponseError(answer.request_info, answer.history, status=answer.status, headers=answer.headers)
        stated.update({name.lower(): value.lower() for name, value in answer.headers.items()})

    # aiohttp would unpack a gzip stream that lacks its end, and say nothing.
    headers = {**headers, "Accept-Encoding": "gzip"}
    filesystem.get_file(url, str(target), headers=headers, raise_for_status=check, auto_decompress=False)
    encoding = stated.get("content-encoding", "")
    if encoding in ("gzip", "x-gzip") and target.stat().st_size:
        _unpack(target)
        return True
    if encoding in ("deflate", "br", "zstd"):
        raise BadAnswerError(f"the answer is compressed with {encoding}, which was not asked for")
    return "content-length" in stated or "chunked" in stated.get("transfer-encoding", "")


def _unpack(target: Path) -> None:
    packed = target.replace(target.with_stem(f"{target.stem}-packed"))
    try:
        with gzip.open(packed) as source, target.open("wb") as plain:
            shutil.copyfileobj(source, plain)
    finally:
        packed.unlink()


def _looks_cut(file: Path) -> bool:
    """True if the file is empty, or a diff that stops within a line."""
    with file.open("rb") as stream:
        head = stream.read(8)
        return not head or (head.startswith(_DIFF_STARTS) and not (head + stream.read()).endswith(b"\n"))
