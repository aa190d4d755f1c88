"""Holds a benchmark's attempts on disk, in shard order, so that the driver's memory does not grow with them."""

import hashlib
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from parsimony.core.errors import InputError
from pipeline.model.benchmark import Attempt, Task


class StagedRow(NamedTuple):
    task: int  # position in `Staging.tasks`
    submission: str
    attempt: int
    language: str
    patch_sha256: str | None
    outcome: str
    cost_usd: float | None
    tool: str | None
    model: str | None
    date: int | None  # microseconds since 1970, UTC
    unavailable: str | None
    patch_size: int
    patch_offset: int
    origin: str


_COLUMNS = ", ".join(StagedRow._fields)


class Staging:
    """Both of its files are nameless, so that a killed driver leaves nothing behind."""

    def __init__(self, tasks: Sequence[Task], scratch: Path) -> None:
        self.tasks = sorted(tasks, key=lambda task: (task.repo, task.base_commit or "", task.task_id))
        self.row_count = 0
        scratch.mkdir(parents=True, exist_ok=True)
        self._patches = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115 - closed by `close`
        self.database = sqlite3.connect("")
        self.database.execute("PRAGMA journal_mode = OFF")

    def close(self) -> None:
        self.database.close()
        self._patches.close()

    def load(self, attempts: Iterable[Attempt]) -> None:
        self.database.execute(f"CREATE TABLE arrived ({_COLUMNS})")
        placeholders = ", ".join("?" * len(StagedRow._fields))
        self.row_count = self.database.executemany(
            f"INSERT INTO arrived VALUES ({placeholders})", self._spool(attempts)
        ).rowcount
        self._patches.flush()
        order = "task, submission, attempt, language, rowid"
        self.database.execute(f"CREATE TABLE staged AS SELECT * FROM arrived ORDER BY {order}")
        self.database.execute("DROP TABLE arrived")

    def rows(self, start: int, stop: int) -> Iterator[StagedRow]:
        query = "SELECT * FROM staged WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
        return map(StagedRow._make, self.database.execute(query, (start, stop)))

    def patch(self, row: StagedRow) -> bytes | None:
        return None if row.patch_sha256 is None else os.pread(self._patches.fileno(), row.patch_size, row.patch_offset)

    def _spool(self, attempts: Iterable[Attempt]) -> Iterator[tuple[Any, ...]]:
        positions = {task.task_id: position for position, task in enumerate(self.tasks)}
        offset = 0
        for attempt in attempts:
            position = positions.get(attempt.task_id)
            if position is None:
                raise InputError(f"{attempt.origin}: there is no task {attempt.task_id!r}")
            size = self._patches.write(attempt.patch or b"")
            yield (
                position,
                attempt.submission,
                attempt.attempt,
                attempt.language or self.tasks[position].language,
                None if attempt.patch is None else hashlib.sha256(attempt.patch).hexdigest(),
                attempt.outcome,
                attempt.cost_usd,
                attempt.tool,
                attempt.model,
                None if attempt.date is None else round(attempt.date.timestamp()) * 1_000_000,
                attempt.unavailable,
                size,
                offset,
                attempt.origin,
            )
            offset += size
