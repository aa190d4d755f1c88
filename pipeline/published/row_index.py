"""A run's rows by key, on disk, so that comparing a million of them takes little memory."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

import pyarrow as pa

from pipeline.model.row import KEY, SCHEMA
from pipeline.published.integrity import CheckedRun
from pipeline.published.results import Key, Row
from pipeline.published.rows import has_flags
from pipeline.store.manifest import BrokenRunError

COLUMNS = [name for name in SCHEMA.names if name != "reuse_key"]
key_of: Callable[[Row], Key] = itemgetter(*KEY)

_KEY = ", ".join(KEY)
_BATCH_ROWS = 1024


def rows_of(tables: Iterable[pa.Table]) -> Iterator[Row]:
    for table in tables:
        for batch in table.to_batches(_BATCH_ROWS):
            yield from batch.to_pylist()


def repeated(key: Key, run: str) -> BrokenRunError:
    return BrokenRunError(f"{run} is damaged: it has attempt {key[2]} of {key[0]} at task {key[1]} twice.")


class RowIndex:
    """Remembers which rows were taken, so that a comparison ends with those that the other side lacks."""

    def __init__(self, run: CheckedRun, columns: Sequence[str] = COLUMNS) -> None:
        self._columns = columns
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute(f"CREATE TABLE rows ({_KEY}, columns, UNIQUE ({_KEY}))")
        self._taken = bytearray(1)
        self.has_flags = False
        for row in rows_of(run.tables(columns)):
            values = (*key_of(row), pickle.dumps(list(row.values())))
            try:
                self._database.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", values)
            except sqlite3.IntegrityError:
                self.close()
                raise repeated(key_of(row), str(run.folder)) from None
            self._taken.append(0)
            self.has_flags = self.has_flags or has_flags(row)

    def close(self) -> None:
        self._database.close()

    def start_comparison(self) -> None:
        self._taken = bytearray(len(self._taken))

    def take(self, key: Key, *, any_language: bool = False) -> tuple[Row | None, bool]:
        """The row of that key, and whether it was taken before. With `any_language`, the key's is only preferred."""
        found = self._database.execute(
            "SELECT rowid, columns FROM rows WHERE submission = ?1 AND task_id = ?2 AND attempt = ?3 "
            "AND (language = ?4 OR ?5) ORDER BY language <> ?4 LIMIT 1",
            (*key, any_language),
        ).fetchone()
        if found is None:
            return None, False
        was_taken, self._taken[found[0]] = self._taken[found[0]], 1
        return dict(zip(self._columns, pickle.loads(found[1]), strict=True)), bool(was_taken)

    def keys(self) -> Iterator[Key]:
        return self._database.execute(f"SELECT {_KEY} FROM rows")

    def untaken(self) -> Iterator[Key]:
        rows = self._database.execute(f"SELECT rowid, {_KEY} FROM rows ORDER BY {_KEY}")
        return (row[1:] for row in rows if not self._taken[row[0]])
