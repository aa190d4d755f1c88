"""Holds imported rows on disk, so that shards do not depend on the order of the files and memory stays flat."""

import marshal
import sqlite3
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from parsimony.core.errors import InputError
from parsimony.core.measurement import FLAGS
from pipeline.model.row import KEY
from pipeline.store.shards import rows_to_table

_SHARD_ROWS = 16384
_ORDER = "language, task_id, submission, attempt"
_UNFLAGGED = {"flags": (), "flags_unchecked": FLAGS, "flag_details": ()}


class SortedRows:
    def __init__(self) -> None:
        self.count = 0
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute(f"CREATE TABLE rows ({', '.join(KEY)}, origin, columns)")

    def close(self) -> None:
        self._database.close()

    def add(self, row: dict[str, Any], origin: str) -> None:
        values = (*(row[name] for name in KEY), origin, marshal.dumps(row))
        self._database.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", values)
        self.count += 1

    def shards(self) -> Iterator[pa.Table]:
        """Repeated attempts are refused by this call, before anything is written."""
        self._database.execute(f"CREATE INDEX by_key ON rows ({_ORDER})")
        self._refuse_repeats()
        cursor = self._database.execute(f"SELECT columns FROM rows ORDER BY {_ORDER}")
        batches = iter(lambda: cursor.fetchmany(_SHARD_ROWS), [])
        return (rows_to_table(marshal.loads(columns) | _UNFLAGGED for (columns,) in batch) for batch in batches)

    def _refuse_repeats(self) -> None:
        repeat = self._database.execute(
            f"SELECT submission, task_id, attempt, min(rowid), max(rowid) FROM rows GROUP BY {_ORDER} "
            "HAVING count(*) > 1 LIMIT 1"
        ).fetchone()
        if repeat is None:
            return
        submission, task_id, attempt, *positions = repeat
        (first,), (second,) = self._database.execute("SELECT origin FROM rows WHERE rowid IN (?, ?)", positions)
        raise InputError(
            f"{second}: submission {submission!r} already has attempt {attempt} at task {task_id!r}, from {first}. "
            "Remove one of them, or number them in an `attempt` column."
        )
