"""Talks to web servers and object stores through fsspec, and tries again when a fault may pass."""

import os
import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from parsimony.errors import InputError, ParsimonyError
from pipeline.config import DownloadsConfig
from pipeline.locations import open_filesystem, without_secrets

T = TypeVar("T")

_LONGEST_WAIT = 120.0
_FAILURES_IN_A_ROW = 32  # after which a host counts as down, so that thousands of files do not each wait for it


class UnavailableError(ParsimonyError):
    """A file could not be had, and is not known to be absent."""

    def __init__(self, location: str, reason: str, *, forbidden: bool = False) -> None:
        self.reason, self.forbidden = without_secrets(reason), forbidden
        super().__init__(f"cannot download {without_secrets(location)}: {self.reason}")


def is_http(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def host_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].rpartition("@")[2]


class Remote:
    def __init__(self, settings: DownloadsConfig) -> None:
        self.anonymous_buckets = set(settings.anonymous_buckets)
        self.headers: dict[str, dict[str, str]] = {}  # by the start of the addresses that they are sent to
        self.stopped = threading.Event()
        self._settings = settings
        self._failures: Counter[str] = Counter()
        self._not_before: dict[str, float] = {}
        self._lock = threading.Lock()

    def download(self, url: str, target: Path) -> None:
        """Raises FileNotFoundError only when the host says that there is no such file."""
        self._persist(url, lambda filesystem, path: self._get(filesystem, path, url, target))

    def listing(self, url: str) -> dict[str, str]:
        """Every file at or under `url`, by the rest of its path, with a mark that changes when the file does."""

        def find(filesystem: Any, path: str) -> dict[str, str]:
            path = path.rstrip("/")
            found = filesystem.find(path, detail=True)
            return {
                name.removeprefix(path).lstrip("/"): str([info.get(key) for key in ("ETag", "etag", "mtime", "size")])
                for name, info in found.items()
                if info["type"] == "file" and not name.endswith("/")
            }

        with suppress(FileNotFoundError):
            return self._persist(url, find)
        return {}

    def _get(self, filesystem: Any, path: str, url: str, target: Path) -> None:
        headers = next((headers for start, headers in self.headers.items() if url.startswith(start)), None)
        filesystem.get_file(path, str(target), **({"headers": headers} if headers else {}))
        if not target.is_file():
            raise FileNotFoundError(path)

    def _persist(self, url: str, action: Callable[[Any, str], T]) -> T:
        host, tries = host_of(url), 0
        while True:
            if self._failures[host] >= _FAILURES_IN_A_ROW:
                raise UnavailableError(url, f"not tried, because {host} keeps failing")
            if self.stopped.wait(max(0.0, self._not_before.get(host, 0.0) - time.monotonic())):
                raise UnavailableError(url, "interrupted")
            try:
                result = action(*self._filesystem(url))
            except (FileNotFoundError, InputError):
                self._failures[host] = 0
                raise
            except Exception as error:  # each backend has its own exception types
                if type(error).__name__ == "NoCredentialsError" and not self._is_anonymous(url, tries):
                    self.anonymous_buckets.add(host)
                else:
                    self._wait_or_give_up(url, error, tries)
                tries += 1
            else:
                self._failures[host] = 0
                return result

    def _is_anonymous(self, url: str, tries: int) -> bool:
        return tries > 0 and host_of(url) in self.anonymous_buckets

    def _wait_or_give_up(self, url: str, error: Exception, tries: int) -> None:
        status = 403 if isinstance(error, PermissionError) else getattr(error, "status", None)
        reason = f"HTTP {status}" if status else f"{type(error).__name__}: {error}".removesuffix(": ")
        if isinstance(error, ValueError):  # its text can be any part of a malformed address
            reason = type(error).__name__
        asked_wait = _retry_after(error)
        if isinstance(status, int) and status < 500 and status not in (400, 408, 425, 429) and asked_wait is None:
            raise UnavailableError(url, reason, forbidden=status == 403) from None
        if tries >= self._settings.retries or (asked_wait or 0) > _LONGEST_WAIT:
            self._failures[host_of(url)] += 1
            advice = f", asked to wait {asked_wait:.0f} s" if asked_wait else ""
            raise UnavailableError(url, reason + advice) from None
        if asked_wait is not None:  # it holds for every request to that host
            self._not_before[host_of(url)] = time.monotonic() + asked_wait
        self.stopped.wait(min(self._settings.backoff * 2**tries * random.uniform(1, 1.5), _LONGEST_WAIT))

    def _filesystem(self, url: str) -> tuple[Any, str]:
        timeout, options = self._settings.timeout, dict[str, Any]()
        if is_http(url):
            import aiohttp  # slow to import, and local runs do without

            limits = aiohttp.ClientTimeout(total=None, sock_connect=timeout, sock_read=timeout)
            # A signed address must be sent exactly as it was given.
            options = {"client_kwargs": {"timeout": limits, "trust_env": True}, "encoded": _is_signed(url)}
        elif url.startswith(("s3://", "s3a://")):
            options = {
                "anon": host_of(url) in self.anonymous_buckets,
                "config_kwargs": {"connect_timeout": timeout, "read_timeout": timeout, "retries": {"max_attempts": 0}},
                "endpoint_url": os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
            }
            options = {key: value for key, value in options.items() if value}
        with self._lock:
            return open_filesystem(url, **options)


def _is_signed(url: str) -> bool:
    return "%" in urlsplit(url).query and " " not in url and url.isascii()


def _retry_after(error: Exception) -> float | None:
    value = (getattr(error, "headers", None) or {}).get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
