"""Tries a request again while its fault may pass, and stops waiting for a host that is down."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Self, TypeVar

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.model.addresses import without_secrets
from pipeline.model.config import DownloadsConfig

T = TypeVar("T")

_LONGEST_WAIT = 120.0
_FAILURES_IN_A_ROW = 32  # after which each file gets one try, so that thousands do not each wait in vain
_PASSING_STATUSES = (202, 408, 425, 429)


class UnavailableError(ParsimonyError):
    """A file could not be had, and is not known to be absent."""

    def __init__(self, location: str, reason: str, *, forbidden: bool = False) -> None:
        self.reason, self.forbidden = without_secrets(reason), forbidden
        super().__init__(f"cannot download {without_secrets(location)}: {self.reason}")


@dataclass
class _Host:
    failures: int = 0
    not_before: float = 0.0
    given_up: str | None = None


@dataclass(frozen=True)
class _Fault:
    reason: str
    status: int | None
    asked_wait: float | None
    is_timeout: bool

    @classmethod
    def of(cls, error: Exception) -> Self:
        response = getattr(error.__cause__ or error, "response", None)  # s3fs wraps botocore's errors
        answer = response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}
        status = getattr(error, "status", None) or answer.get("HTTPStatusCode")
        headers = getattr(error, "headers", None) or answer.get("HTTPHeaders", {})
        # A ValueError's text can be any part of a malformed address, its password too.
        text = "" if isinstance(error, ValueError) else str(error)
        reason = f"HTTP {status}" if status else f"{type(error).__name__}: {text}".removesuffix(": ")
        return cls(reason, status, _seconds(headers.get("retry-after", "")), "Timeout" in type(error).__name__)

    @property
    def may_pass(self) -> bool:
        return not self.status or self.status >= 500 or self.status in _PASSING_STATUSES or self.asked_wait is not None


class Retrier:
    def __init__(self, settings: DownloadsConfig) -> None:
        self._settings = settings
        self._hosts: dict[str, _Host] = defaultdict(_Host)
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def run(self, request: Callable[[], T], url: str, host_name: str) -> T:
        host, tries = self._hosts[host_name], 0
        while True:
            if host.given_up or self._stopped.wait(max(0.0, host.not_before - time.monotonic())):
                raise UnavailableError(url, host.given_up or "interrupted")
            try:
                result = request()
            except (FileNotFoundError, InputError):
                host.failures = 0
                raise
            except Exception as error:  # each backend has its own exception types
                fault = _Fault.of(error)
            else:
                host.failures = 0
                return result
            if not (fault.may_pass and self._may_retry(host, fault, tries)):
                raise UnavailableError(url, host.given_up or fault.reason, forbidden=_is_refusal(fault))
            self._stopped.wait(min(self._settings.backoff * 2**tries * random.uniform(1, 1.5), _LONGEST_WAIT))
            tries += 1

    def _may_retry(self, host: _Host, fault: _Fault, tries: int) -> bool:
        is_down = host.failures >= _FAILURES_IN_A_ROW
        if is_down and fault.is_timeout:
            host.given_up = "the host keeps timing out"
        elif fault.asked_wait and fault.asked_wait > _LONGEST_WAIT:
            host.given_up = f"{fault.reason}, and the host asks to wait {fault.asked_wait:.0f} s"
        elif fault.asked_wait:  # it holds for every request to that host
            host.not_before = time.monotonic() + fault.asked_wait
        if is_down or host.given_up or tries >= self._settings.retries:
            host.failures += 1
            return False
        return True


def _is_refusal(fault: _Fault) -> bool:
    return fault.status == 403 and not fault.may_pass


def _seconds(retry_after: str) -> float | None:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return None
