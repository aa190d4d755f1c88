"""Cuts a benchmark's attempts into shards. Boundaries depend on the inputs alone, never on workers or earlier runs."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import InputError
from pipeline.execution.measuring import Batch, Parsers
from pipeline.execution.versions import analyzer_version, parsers_of
from pipeline.model.benchmark import HUMAN, Attempt, Benchmark, Outcome, Task
from pipeline.model.defaults import ATTEMPT_SECONDS
from pipeline.model.row import INPUT_FIELDS, table_of
from pipeline.repos.bases import BaseSource
from pipeline.store.spool import Spool

_SHARDS_AIMED_FOR = 128  # enough to keep a cluster busy, few enough to query quickly
_FEWEST_ROWS, _MOST_ROWS = 128, 4096
_MOST_PATCH_BYTES = 16 << 20
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# An attempt on disk: (its task's position, submission, attempt, language), then
# (the columns from `patch_sha256` to `subject`, unavailable, its patch's size and offset, origin).
_Spooled = tuple[tuple[Any, ...], tuple[Any, ...]]


@dataclass(frozen=True)
class PlannedShard:
    stem: str  # ends in a hash of everything that decides its rows
    repo: str
    start: int
    stop: int
    patch_bytes: int
    unavailable: int = 0  # rows whose patch was not downloaded

    @property
    def row_count(self) -> int:
        return self.stop - self.start


@contextmanager
def plan_benchmark(benchmark: Benchmark, cache: Path | None, references: bool = True) -> Iterator["Plan"]:
    """Read all attempts and reference patches into nameless files: memory stays flat, and a kill leaves nothing."""
    scratch = resolve_cache(cache)
    scratch.mkdir(parents=True, exist_ok=True)
    with Spool[tuple[Any, ...]](key_width=4) as spool, tempfile.TemporaryFile(dir=scratch) as patches:
        yield Plan(benchmark, spool, patches, references, analyzer_version(scratch))


class Plan:
    """A benchmark's shards, and the attempts of each."""

    def __init__(
        self, benchmark: Benchmark, spool: Spool[tuple[Any, ...]], patches: IO[bytes], references: bool, analyzer: str
    ) -> None:
        self._tasks = sorted(benchmark.tasks, key=lambda task: (task.repo, task.base_commit or "", task.task_id))
        self.tasks = {task.task_id: task for task in self._tasks}
        self.scope = benchmark.scope
        self._spool, self._patches, self._analyzer = spool, patches, analyzer
        self._identity = cache(self._identity_of)
        self._rows = lru_cache(1)(self._rows_of)  # a shard's inputs and attempts are asked for together
        spool.extend(self._spooled(chain(reference_attempts(benchmark) if references else (), benchmark.attempts())))
        patches.flush()
        self.row_count = len(spool)
        self.languages_with_patches: set[str] = set()
        self.shards: list[PlannedShard] = []
        for rows in self._cut():
            self.shards.append(self._describe(self.shards[-1].stop if self.shards else 0, rows))

    def inputs(self, shard: PlannedShard) -> pa.Table:
        """The input columns of the shard's rows, as they will be stored."""
        rows = []
        for (position, submission, number, language), (facts, unavailable, *_) in self._rows(shard):
            task = self._tasks[position]
            # The same for two rows exactly when the result of one holds for the other.
            decisive = f"{self._identity(position, language)} {number} {facts[0]} {unavailable!a} {submission}"
            reuse_key = hashlib.sha256(decisive.encode()).hexdigest()[:32]
            rows.append((submission, task.task_id, number, language, task.repo, task.base_commit, *facts, reuse_key))
        return table_of(rows, INPUT_FIELDS)

    def attempts(self, shard: PlannedShard) -> list[Attempt]:
        """The shard's attempts, in the order of `inputs`, each with its patch and language."""
        attempts = []
        for (position, submission, number, language), (facts, unavailable, size, offset, origin) in self._rows(shard):
            sha256, outcome, cost_usd, tool, model, date, subject = facts
            attempt = Attempt(
                submission=submission,
                task_id=self._tasks[position].task_id,
                patch=None if sha256 is None else os.pread(self._patches.fileno(), size, offset),
                outcome=outcome,
                attempt=number,
                origin=origin,
                unavailable=unavailable,
                cost_usd=cost_usd,
                language=language,
                tool=tool,
                model=model,
                date=None if date is None else _EPOCH + timedelta(microseconds=date),
                subject=subject,
            )
            attempts.append(attempt)
        return attempts

    def batch(
        self,
        shard: PlannedShard,
        attempts: Sequence[Attempt],
        bases: BaseSource,
        parsers: Parsers,
        *,
        attempt_seconds: float = ATTEMPT_SECONDS,
        whole_file: bool = False,
    ) -> Batch:
        """Some of the shard's attempts, ready to be measured anywhere."""
        tasks = {attempt.task_id: self.tasks[attempt.task_id] for attempt in attempts}
        bases = bases.for_shard(shard.repo, {task.base_commit for task in tasks.values() if task.base_commit})
        return Batch(attempts, tasks, bases, self.scope, parsers, attempt_seconds, whole_file)

    def _rows_of(self, shard: PlannedShard) -> list[_Spooled]:
        return list(self._spool.items(shard.start, shard.stop))

    def _spooled(self, attempts: Iterable[Attempt]) -> Iterator[_Spooled]:
        positions = {task.task_id: position for position, task in enumerate(self._tasks)}
        offset = 0
        for each in attempts:
            position = positions.get(each.task_id)
            if position is None:
                raise InputError(f"{each.origin}: there is no task {each.task_id!r}")
            size = self._patches.write(each.patch or b"")
            sha256 = None if each.patch is None else hashlib.sha256(each.patch).hexdigest()
            date = None if each.date is None else round(each.date.timestamp()) * 1_000_000
            key = (position, each.submission, each.attempt, each.language or self._tasks[position].language)
            facts = (sha256, each.outcome, each.cost_usd, each.tool, each.model, date, each.subject)
            yield key, (facts, each.unavailable, size, offset, each.origin)
            offset += size

    def _identity_of(self, position: int, language: str) -> str:
        task = self._tasks[position]
        analyzer = (self._analyzer, language, _parsers(language), astuple(self.scope))
        facts = (task.test_patch, task.reference_patch, task.problem_statement)
        return _hash((task.task_id, task.repo, task.base_commit, facts, analyzer))

    def _cut(self) -> Iterator[list[_Spooled]]:
        """Keep a base commit's attempts together, so that its files are parsed once, unless they are too many."""
        # A power of two, so that a few more attempts seldom move the boundaries.
        target = min(max(1 << (self.row_count // _SHARDS_AIMED_FOR).bit_length(), _FEWEST_ROWS), _MOST_ROWS)
        rows: list[_Spooled] = []
        patch_bytes = 0
        for row in self._spool.items():
            key, (_, _, size, _, origin) = row
            if rows:
                last_key, (*_, last_origin) = rows[-1]
                last, task = self._tasks[last_key[0]], self._tasks[key[0]]
                if key == last_key:
                    raise _repeated(task, key[1], key[2], last_origin, origin)
                enough = target if task.base_commit != last.base_commit else 2 * target
                if task.repo != last.repo or len(rows) >= enough or patch_bytes >= _MOST_PATCH_BYTES:
                    yield rows
                    rows, patch_bytes = [], 0
            rows.append(row)
            patch_bytes += size
        if rows:
            yield rows

    def _describe(self, start: int, rows: Sequence[_Spooled]) -> PlannedShard:
        content, patch_bytes, failed_downloads = [], 0, 0
        for (position, submission, number, language), (facts, unavailable, size, _, _) in rows:
            content.append((self._identity(position, language), submission, number, facts, unavailable))
            patch_bytes += size
            failed_downloads += unavailable is not None
            if size:
                self.languages_with_patches.add(language)
        repo = self._tasks[position].repo
        slug = "".join(c if c.isascii() and c.isalnum() else "_" for c in repo)[-60:]
        stem = f"{slug}-{_hash(content)[:16]}"
        return PlannedShard(stem, repo, start, start + len(rows), patch_bytes, failed_downloads)


def reference_attempts(benchmark: Benchmark) -> Iterator[Attempt]:
    """One for every task, even without a reference patch, so that a run always knows its tasks."""
    for task in benchmark.tasks if benchmark.kind == "benchmark" else ():
        outcome: Outcome = "unknown" if task.reference_patch is None else "resolved"
        yield Attempt(HUMAN, task.task_id, task.reference_patch, outcome, origin="the tasks")


@cache
def _parsers(language: str) -> list[tuple[str, str]]:
    return sorted(parsers_of([language]).items())


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _repeated(task: Task, submission: str, number: int, first: str, second: str) -> InputError:
    return InputError(
        f"{second}: submission {submission!r} already has attempt {number} at task {task.task_id!r}, "
        f'from {first}. Remove one of them, number them in an `attempt` column, or set `duplicates = "last"`.'
    )
