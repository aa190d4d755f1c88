"""Makes the requests to web servers and object stores, and tries each again while its fault may pass."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, TypeVar

import tenacity

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.downloads import web
from pipeline.io.locations import is_s3, open_filesystem, safe_reason
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.config import DownloadsConfig

T = TypeVar("T")

_LONGEST_WAIT = 300.0  # Hugging Face counts requests over five minutes
_FAILURES_IN_A_ROW = 32  # after which each file gets one try, so that thousands do not each wait in vain
_PASSING_STATUSES = (202, 408, 425, 429)
_VERSION_KEYS = ("ETag", "etag", "generation")


class UnavailableError(ParsimonyError):
    """A file could not be had, and is not known to be absent."""

    status: int | None = None  # of the host's answer, as the headers are
    headers: Mapping[str, str] = {}

    def __init__(self, location: str, reason: str) -> None:
        super().__init__(f"cannot download {without_secrets(location)}: {without_secrets(reason)}")


class ForbiddenError(UnavailableError):
    """The host refuses the file, or has no such bucket. One that forbids listing also refuses an absent file."""


class TransientError(UnavailableError):
    """The request failed in a way that may pass."""


class UnlistedHostError(UnavailableError):
    """The address, or a redirect from it, is not at one of the hosts allowed."""


@dataclass
class _Host:
    failures: int = 0  # files in a row whose retries were spent
    not_before: float = 0.0
    given_up: str | None = None


def host_of(url: str) -> str:
    return without_secrets(url).partition("://")[2].partition("/")[0]


class Remote:
    def __init__(self, settings: DownloadsConfig) -> None:
        self.stopped = threading.Event()  # once set, no request starts and no thread waits for a retry
        self._settings = settings
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._lock = threading.Lock()

    def download(self, url: str, target: Path, version: str, hosts: Collection[str] | None) -> str | None:
        """Write the file to `target` and return its version, which may be empty; None if it is still at `version`.

        Raises FileNotFoundError only when the host says that there is no such file. `hosts` is as in `web.download`.
        """

        def from_web(filesystem: Any, path: str) -> str | None:
            with suppress(web.NotModifiedError):
                return web.download(filesystem, path, target, version, hosts)
            return None

        def from_store(filesystem: Any, path: str) -> str | None:
            info = filesystem.info(path)  # first: a file that changes in between is then downloaded again
            if info["type"] == "directory":
                raise FileNotFoundError
            if version and version == _version(info):
                return None
            filesystem.get_file(path, str(target))
            return _version(info)

        return self._with_retries(url, from_web if is_http(url) else from_store)

    def listing(self, url: str, depth: int | None) -> dict[str, str]:
        """The files at or under `url`, by the rest of their paths, each with its version.

        With a `depth`, the folders down to it are listed too.
        """

        def find(filesystem: Any, path: str) -> dict[str, str]:
            path = path.rstrip("/")
            found = _down_to(depth, filesystem, path) if depth else filesystem.find(path, detail=True)
            return {
                name.removeprefix(path).lstrip("/"): _version(info)
                for name, info in found.items()
                if not name.endswith("/")
            }

        with suppress(FileNotFoundError):
            return self._with_retries(url, find)
        return {}

    def store_of(self, url: str) -> str:
        """What decides, beside the address itself, which server answers it."""
        if not is_s3(url):
            return ""
        names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "FSSPEC_S3_ENDPOINT_URL", "AWS_PROFILE")
        return "public" if self._is_public(url) else str([os.environ.get(name) for name in names])

    def filesystem(self, url: str) -> tuple[Any, str]:
        """The filesystem that downloads `url`, and the path inside it."""
        timeout = self._settings.timeout
        options: dict[str, Any] = {}
        if is_http(url):
            import aiohttp  # slow to import, and local runs do without

            options["timeout"] = aiohttp.ClientTimeout(total=None, sock_connect=timeout, sock_read=timeout)
        elif is_s3(url):
            limits = {"connect_timeout": timeout, "read_timeout": timeout, "retries": {"max_attempts": 0}}
            options = {"config_kwargs": limits, "max_concurrency": 1}  # parts side by side are held in memory
            if self._is_public(url):  # the user's endpoint and region are those of their own store
                limits["ignore_configured_endpoint_urls"] = True
                options |= {"anon": True, "endpoint_url": None, "client_kwargs": {"region_name": "us-east-1"}}
            elif endpoint := os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"):
                options["endpoint_url"] = endpoint  # fsspec keeps one client for each set of options
        with self._lock:
            return open_filesystem(url, **options)

    def _is_public(self, url: str) -> bool:
        return url.partition("://")[2].partition("/")[0] in self._settings.anonymous_buckets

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
            return retrying(lambda: self._try_once(url, request, host))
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
            result = request(*self.filesystem(url))
        except InputError:
            raise
        except Exception as error:  # each backend has its own exception types, and its text may hold a secret
            raise _classify(error, url, host) from None
        host.failures = 0
        return result


def _version(info: dict[str, Any]) -> str:
    """A mark that changes whenever the file does; empty if the store has none. Times and sizes can stay the same."""
    return next((str(info[key]) for key in _VERSION_KEYS if info.get(key)), "")


def _down_to(depth: int, filesystem: Any, path: str) -> dict[str, dict[str, Any]]:
    """The files and folders under `path`. fsspec's own walk takes a folder that fails for an empty one."""
    found = {info["name"]: info for info in filesystem.ls(path, detail=True)}
    for name, info in list(found.items()):
        if depth > 1 and info["type"] == "directory" and name.rstrip("/") != path:
            found |= _down_to(depth - 1, filesystem, name)
    return found


def _classify(error: Exception, url: str, host: _Host) -> UnavailableError | FileNotFoundError:
    """Our error for a backend's. What the fault says of every request to the host is noted in `host`."""
    from botocore.exceptions import ConnectTimeoutError, ReadTimeoutError

    response = getattr(error.__cause__ or error, "response", None)  # s3fs wraps botocore's errors
    response = response if isinstance(response, dict) else {}
    if isinstance(error, web.NoSuchBucketError) or response.get("Error", {}).get("Code") == "NoSuchBucket":
        return ForbiddenError(url, "there is no such bucket")
    if isinstance(error, web.UnlistedRedirectError):
        return UnlistedHostError(url, f"it redirects to {error}, which is not in `hosts`")
    if isinstance(error, FileNotFoundError):
        host.failures = 0
        return FileNotFoundError()
    answer = response.get("ResponseMetadata", {})
    status = getattr(error, "status", None) or answer.get("HTTPStatusCode")
    headers = getattr(error, "headers", None) or answer.get("HTTPHeaders", {})
    is_ours = isinstance(error, web.BadAnswerError)
    reason = f"HTTP {status}" if status else str(error) if is_ours else safe_reason(error, url)
    wait = _seconds_to_wait(status, headers)
    if wait is None and status and status < 500 and status not in _PASSING_STATUSES:
        refusal = (ForbiddenError if status == 403 else UnavailableError)(url, reason)
        refusal.status, refusal.headers = status, dict(headers)
        return refusal
    if host.failures >= _FAILURES_IN_A_ROW and isinstance(error, TimeoutError | ConnectTimeoutError | ReadTimeoutError):
        host.given_up = "the host keeps timing out"
    elif wait and wait > _LONGEST_WAIT:
        host.given_up = f"{reason}, and the host asks to wait {wait:.0f} s"
    elif wait:
        host.not_before = time.monotonic() + wait
    return UnavailableError(url, host.given_up) if host.given_up else TransientError(url, reason)


def _seconds_to_wait(status: int | None, headers: Mapping[str, str]) -> float | None:
    """How long the answer's `RateLimit` or `Retry-After` header asks to wait."""
    if status == 429 and "ratelimit" in headers:
        from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]  # slow to import

        if (limit := parse_ratelimit_headers(headers)) and not limit.remaining:
            return limit.reset_in_seconds
    retry_after = headers.get("retry-after", "")
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
