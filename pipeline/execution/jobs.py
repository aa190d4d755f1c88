"""Measures a list of patches against their bases. Every way of running ends up in `measure_jobs`."""

import signal
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from parsimony import Measurement
from parsimony.core.scope import Scope
from parsimony.measuring import PreparedPatch, clear_caches, prepare
from pipeline.execution.settings import ATTEMPT_SECONDS, Parsers
from pipeline.execution.versions import PYTHON_MINOR
from pipeline.model.row import MEASURED_FIELDS
from pipeline.repos.bases import BaseFiles, BaseSource

Result = tuple[Any, ...]  # the values of RESULT_FIELDS

# Base files are fetched for this many commits at a time, which bounds memory.
_COMMITS_PER_BATCH = 64
_measured_values = attrgetter(*(name for name, _ in MEASURED_FIELDS))
_T = TypeVar("_T")


class Job(NamedTuple):
    patch: bytes | None
    base_commit: str | None
    language: str
    tests: str | None


@dataclass(frozen=True)
class JobContext:
    repo: str
    bases: BaseSource
    scope: Scope
    parsers: Parsers
    attempt_seconds: float = ATTEMPT_SECONDS
    whole_file: bool = False


def measure_jobs(jobs: Sequence[Job], context: JobContext) -> Iterator[Result]:
    """One result for each job, in order. Run it under `timeouts_raise`, or in a process that may die."""
    context.parsers.require({job.language for job in jobs if job.patch})
    for batch in _batches(jobs):
        patches = [_guarded(partial(prepare, job.patch, job.language, context.scope), context) for job in batch]
        bases = _read_bases(batch, patches, context)
        for job, patch in zip(batch, patches, strict=True):
            if isinstance(patch, Measurement):
                yield result_of(patch)
                continue
            read_base = bases.get(job.base_commit, BaseFiles()) if job.base_commit else _nothing
            measure = partial(patch.measure, read_base, tests=job.tests, whole_file=context.whole_file)
            yield result_of(_guarded(measure, context))


def result_of(measurement: Measurement) -> Result:
    return (*_measured_values(measurement), PYTHON_MINOR)


def unmeasured(status: str, detail: str) -> Result:
    return result_of(Measurement.unmeasured(status, detail))


def timed_out(seconds: float) -> str:
    return f"measuring took more than {seconds:g} s (--attempt-timeout)"


def _nothing(path: str) -> None:
    return None


def _batches(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    commits: set[str | None] = set()
    for job in jobs:
        if job.base_commit not in commits and len(commits) == _COMMITS_PER_BATCH:
            yield batch
            batch, commits = [], set()
        batch.append(job)
        commits.add(job.base_commit)
    yield batch


def _read_bases(
    jobs: Sequence[Job], patches: Sequence[PreparedPatch | Measurement], context: JobContext
) -> dict[str, BaseFiles]:
    wanted: dict[str, set[str]] = defaultdict(set)
    for job, patch in zip(jobs, patches, strict=True):
        if job.base_commit and not isinstance(patch, Measurement) and patch.base_paths:
            wanted[job.base_commit].update(patch.base_paths)
    return context.bases.read(context.repo, wanted) if wanted else {}


class _OutOfTime(BaseException):
    """Not an Exception, so that no handler on the way mistakes it for a parser's error."""


def _guarded(step: Callable[[], _T], context: JobContext) -> _T | Measurement:
    """The one catch: whatever goes wrong with an attempt costs only its row.

    Left alone, the alarm kills the process, which also ends a hang inside native code.
    """
    try:
        signal.setitimer(signal.ITIMER_REAL, context.attempt_seconds if _alarm_is_safe else 0)
        try:
            return step()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _OutOfTime:
        detail = timed_out(context.attempt_seconds)
    except Exception as error:
        detail = f"measuring crashed: {error!r}"[:500]
    clear_caches()  # they may be half updated
    return Measurement.unmeasured("worker_failed", detail)


_alarm_is_safe = False


def let_timeouts_kill_this_process() -> None:
    global _alarm_is_safe
    _alarm_is_safe = True


@contextmanager
def timeouts_raise() -> Iterator[None]:
    """For measuring inside a process that must live on. Off the main thread there is no time limit."""
    global _alarm_is_safe
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    _alarm_is_safe = True
    try:
        yield
    finally:
        _alarm_is_safe = False
        signal.signal(signal.SIGALRM, previous)
