"""Talks to web servers and object stores through fsspec."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pipeline.io.downloads.retries import Retrier
from pipeline.io.downloads.web_answers import download_whole
from pipeline.io.locations import open_filesystem
from pipeline.model.addresses import is_http
from pipeline.model.config import DownloadsConfig

T = TypeVar("T")


def host_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].rpartition("@")[2]


class Remote:
    def __init__(self, settings: DownloadsConfig) -> None:
        self.anonymous_buckets = set(settings.anonymous_buckets)
        self.headers: dict[str, dict[str, str]] = {}  # by the start of the addresses that they are sent to
        self.retrier = Retrier(settings)
        self._timeout = settings.timeout
        self._lock = threading.Lock()

    def download(self, url: str, target: Path) -> None:
        """Raises FileNotFoundError only when the host says that there is no such file."""
        headers = next((headers for start, headers in self.headers.items() if url.startswith(start)), {})
        if is_http(url):
            self._call(url, lambda filesystem, path: download_whole(filesystem, path, target, headers))
        else:
            self._call(url, lambda filesystem, path: filesystem.get_file(path, str(target)))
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
            return self._call(url, find)
        return {}

    def _call(self, url: str, action: Callable[[Any, str], T]) -> T:
        def call() -> T:
            try:
                return action(*self._filesystem(url))
            except Exception as error:
                if type(error).__name__ != "NoCredentialsError":
                    raise
            self.anonymous_buckets.add(host_of(url))
            return action(*self._filesystem(url))

        return self.retrier.run(call, url, host_of(url))

    def _filesystem(self, url: str) -> tuple[Any, str]:
        with self._lock:
            if is_http(url):
                return open_filesystem(f"{url.partition('://')[0].lower()}://host", **self._http_options(url))[0], url
            if url.startswith(("s3://", "s3a://")):
                return open_filesystem("s3://", **self._s3_options(url))[0], url.partition("://")[2]
            return open_filesystem(url)

    def _http_options(self, url: str) -> dict[str, Any]:
        import aiohttp  # slow to import, and local runs do without

        limits = aiohttp.ClientTimeout(total=None, sock_connect=self._timeout, sock_read=self._timeout)
        is_encoded = "%" in url and " " not in url and url.isascii()  # a signed address must be sent as it was given
        return {"client_kwargs": {"timeout": limits, "trust_env": True}, "encoded": is_encoded}

    def _s3_options(self, url: str) -> dict[str, Any]:
        limits = {"connect_timeout": self._timeout, "read_timeout": self._timeout, "retries": {"max_attempts": 0}}
        options = {
            "anon": host_of(url) in self.anonymous_buckets,
            "config_kwargs": limits,
            "endpoint_url": os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL"),
        }
        return {key: value for key, value in options.items() if value}  # leave the rest to fsspec's own config
