"""Backs off from a git server that throttles, together with every process that shares the cache."""

import base64
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from parsimony.core.errors import BaseUnavailableError
from parsimony.git.running import GitError
from pipeline.model.addresses import without_secrets

GITHUB = "https://github.com/"
PAUSE_SECONDS = (2, 8, 20, 30)
_LONGEST_RUN_SECONDS = 86400
_THROTTLED = re.compile(r"temporarily limiting|rate.limit|too many requests|(HTTP|error:) (429|503)\b", re.IGNORECASE)
_DENIED = re.compile(r"could not read Username|Authentication failed|not found|(HTTP|error:) 40[13]\b")
_HOST = re.compile(r"(?:[\w+.-]+://)?(?:[^/@]*@)?(\[[^/\]]*\]|[^/:]*)")
_refused_tokens: set[str] = set()  # so that no later request is sent twice


def with_token(url: str, request: Callable[[dict[str, str]], bytes]) -> bytes:
    """Makes a request with git's settings for the user's token: GitHub throttles without asking for credentials."""
    token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
    if token and token not in _refused_tokens and url.startswith(GITHUB):
        credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        try:
            return request({f"http.{GITHUB}.extraHeader": f"Authorization: Basic {credentials}"})
        except GitError as error:
            if not _DENIED.search(str(error)):  # an expired token must not cost what can be had without it
                raise
        answer = request({})
        _refused_tokens.add(token)
        return answer
    return request({})


class Throttle:
    """Requests to the host of `url`. While one waits and retries, all others wait for it."""

    def __init__(self, folder: Path, url: str, run_id: str) -> None:
        self._host = _HOST.findall(without_secrets(url))[0]
        name = re.sub(r"[^\w.-]", "_", self._host)
        self._lock = FileLock(folder / f"{name}.lock")
        self._given_up = folder / f"{name}.{run_id}"  # this run sends the host nothing more; the next one starts anew

    def send(self, request: Callable[[], bytes]) -> bytes:
        """Returns the request's answer. Raises `BaseUnavailableError` once the retries are spent."""
        with self._lock:
            self._stop_if_given_up()
        with suppress(_ThrottledError):
            return _attempt(request)
        with self._lock:
            self._stop_if_given_up()
            for seconds in PAUSE_SECONDS:
                time.sleep(seconds)
                try:
                    return _attempt(request)
                except _ThrottledError as error:
                    said = without_secrets(str(error))
            message = (
                f"{self._host} is throttling fetches, so this run stopped asking after {len(PAUSE_SECONDS)} retries. "
                f"Run it again later, or, for GitHub, with a valid token in GITHUB_TOKEN on every node. It said: {said}"
            )
            for earlier in self._given_up.parent.glob(f"{self._given_up.stem}.{'?' * 32}"):
                if earlier.stat().st_mtime < time.time() - _LONGEST_RUN_SECONDS:
                    earlier.unlink()
            self._given_up.write_text(message, "utf-8")
        raise BaseUnavailableError(message)

    def _stop_if_given_up(self) -> None:
        if self._given_up.exists():
            raise BaseUnavailableError(self._given_up.read_text("utf-8"))


class _ThrottledError(Exception):
    pass


def _attempt(request: Callable[[], bytes]) -> bytes:
    try:
        return request()
    except GitError as error:
        if _THROTTLED.search(re.sub(r"\S+://\S+", "", str(error))):  # a repository may be called rate-limiter
            raise _ThrottledError(error) from error
        raise
