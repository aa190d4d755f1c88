"""Turns attempts into measurements, within a time limit, in this process or in a child. Every run ends up here."""

import mmap
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from parsimony.core.caching import clear_caches
from parsimony.core.errors import ParsimonyError
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.languages import require
from parsimony.languages.typescript.package import Location
from parsimony.languages.typescript.process import PARSER
from parsimony.measuring import PreparedPatch, prepare
from pipeline.model.benchmark import Attempt, Task
from pipeline.model.defaults import ATTEMPT_SECONDS
from pipeline.repos.bases import BaseFiles, BaseSource

_COMMITS_PER_READ = 64  # bounds the base files in memory
_MOST_CHILD_BYTES = 2 << 30  # twice what a file within the limits needs
_T = TypeVar("_T")


@dataclass(frozen=True)
class Parsers:
    """Where parsers are looked for, on whichever node this is used."""

    cache: Path | None = None
    typescript: str | None = None
    needed: frozenset[str] | None = None  # if given, no other language has a file in scope, so none needs a parser

    def require(self, languages: Iterable[str]) -> None:
        """Make this process ready to measure the languages, or raise MissingPrerequisiteError."""
        PARSER.look_in(Location(self.cache, self.typescript))
        for language in sorted(languages):
            if self.needed is None or language in self.needed:
                require(language)


@dataclass(frozen=True)
class Batch:
    """Attempts in one repository, with all that any process needs to measure them."""

    attempts: Sequence[Attempt]
    tasks: Mapping[str, Task]
    bases: BaseSource
    scope: Scope
    parsers: Parsers
    attempt_seconds: float = ATTEMPT_SECONDS
    whole_file: bool = False  # parse every file whole, as a check on the incremental parsers


def measure_batch(batch: Batch) -> list[Measurement]:
    """One measurement for each attempt, in order. Safe to call from any thread."""
    if threading.current_thread() is not threading.main_thread():
        return measure_in_child(batch)  # only the main thread hears an alarm, and the parsers' caches have no lock

    def interrupt(*_: object) -> None:
        raise _OutOfTime

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        return list(measure_or_die(batch))
    finally:
        signal.signal(signal.SIGALRM, previous)


def measure_or_die(batch: Batch) -> Iterator[Measurement]:
    """For a process that may die: the time limit's alarm kills it, which also ends a hang inside native code."""
    batch.parsers.require({_language(attempt, batch) for attempt in batch.attempts if attempt.patch})
    for attempts in _by_few_commits(batch):
        tasks = [batch.tasks[attempt.task_id] for attempt in attempts]
        patches = [_guarded(partial(_prepare, each, batch), batch) for each in attempts]
        bases = _read_bases(tasks, patches, batch.bases)
        for task, patch in zip(tasks, patches, strict=True):
            if isinstance(patch, Measurement):
                yield patch
                continue
            read_base = bases.get(task.base_commit, BaseFiles()) if task.base_commit else _no_file
            measure = partial(patch.measure, tests=task.test_patch, problem_statement=task.problem_statement)
            yield _guarded(partial(measure, read_base, whole_file=batch.whole_file), batch)


def _prepare(attempt: Attempt, batch: Batch) -> PreparedPatch:
    reference = batch.tasks[attempt.task_id].reference_patch
    return prepare(attempt.patch, _language(attempt, batch), batch.scope, reference=reference)


def _language(attempt: Attempt, batch: Batch) -> str:
    return attempt.language or batch.tasks[attempt.task_id].language


def _no_file(path: str) -> None:
    return None


def _by_few_commits(batch: Batch) -> Iterator[list[Attempt]]:
    attempts: list[Attempt] = []
    commits: set[str | None] = set()
    for attempt in batch.attempts:
        commit = batch.tasks[attempt.task_id].base_commit
        if commit not in commits and len(commits) == _COMMITS_PER_READ:
            yield attempts
            attempts, commits = [], set()
        attempts.append(attempt)
        commits.add(commit)
    yield attempts


def _read_bases(
    tasks: Sequence[Task], patches: Sequence[PreparedPatch | Measurement], bases: BaseSource
) -> dict[str, BaseFiles]:
    wanted: dict[str, set[str]] = defaultdict(set)
    for task, patch in zip(tasks, patches, strict=True):
        if task.base_commit and not isinstance(patch, Measurement) and patch.base_paths:
            wanted[task.base_commit].update(patch.base_paths)
    return bases.read(tasks[0].repo, wanted) if wanted else {}


class _OutOfTime(BaseException):
    """Not an Exception, so that no handler on the way mistakes it for a parser's error."""


def _guarded(step: Callable[[], _T], batch: Batch) -> _T | Measurement:
    """The one catch: whatever goes wrong with an attempt costs only its row."""
    try:
        signal.setitimer(signal.ITIMER_REAL, batch.attempt_seconds)
        try:
            return step()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _OutOfTime:
        detail = _timed_out(batch)
    except MemoryError:
        detail = "measuring ran out of memory"
    except Exception as error:
        detail = f"measuring crashed: {error!r}"[:500]
    clear_caches()  # they may be half updated
    return Measurement.unmeasured("worker_failed", detail)


def _timed_out(batch: Batch) -> str:
    return f"measuring took more than {batch.attempt_seconds:g} s (--attempt-timeout)"


def measure_in_child(batch: Batch) -> list[Measurement]:
    """As `measure_batch`, in child processes, so that an attempt that kills its process costs only its row."""
    done: list[Measurement] = []
    while len(done) < len(batch.attempts):
        done += _run_child(replace(batch, attempts=batch.attempts[len(done) :]))[0]
        if len(done) < len(batch.attempts):
            # The child may have been killed from outside, so blame an attempt only if it also fails alone.
            alone, exit_code = _run_child(replace(batch, attempts=[batch.attempts[len(done)]]))
            done += alone or [Measurement.unmeasured("worker_failed", _cause_of_death(exit_code, batch))]
    return done


def _run_child(batch: Batch) -> tuple[list[Measurement], int]:
    """The measurements that a child gave before it ended, and its exit code."""
    measurements = []
    # -P: never import from the working folder
    command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        threading.Thread(target=_kill_if_too_large, args=[child], daemon=True).start()
        with suppress(BrokenPipeError), child.stdin:
            pickle.dump(batch, child.stdin)
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                measurements.append(pickle.load(child.stdout))
    if measurements and isinstance(measurements[-1], ParsimonyError):
        raise measurements[-1]
    return measurements, child.returncode


def _kill_if_too_large(child: subprocess.Popen[bytes]) -> None:
    """Left to grow, it would have Ray kill the worker around it, which does not tell which attempt is to blame."""
    with suppress(OSError):  # it has ended, or this is not Linux, where alone Ray watches memory
        while int(Path(f"/proc/{child.pid}/statm").read_text().split()[1]) * mmap.PAGESIZE < _MOST_CHILD_BYTES:
            time.sleep(0.05)
        child.kill()


def _cause_of_death(exit_code: int, batch: Batch) -> str:
    if exit_code == -signal.SIGALRM:
        return _timed_out(batch)
    if exit_code == -signal.SIGKILL:
        return f"measuring ended its process (Killed, perhaps for passing {_MOST_CHILD_BYTES >> 30} GB of memory)"
    how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
    return f"measuring ended its process ({how})"


def _serve() -> None:
    batch = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as pipe:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not corrupt the answers
        try:
            for measurement in measure_or_die(batch):
                pickle.dump(measurement, pipe)
                pipe.flush()
        except ParsimonyError as error:  # no attempt's fault, such as a missing program
            pickle.dump(error, pipe)
