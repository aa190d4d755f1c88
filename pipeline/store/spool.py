"""Sorts and looks up more values than memory should hold, in a nameless SQLite file that dies with the process."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

from pipeline.io.locations import StorageError

_Value = TypeVar("_Value")
_Key = tuple[Any, ...]


class Spool(Generic[_Value]):
    """Values in the order of their keys, and of their arrival where keys are equal. Add all, then read.

    A key is a tuple of `key_width` texts or numbers, and sorts as in Python. A value is anything that pickles.
    """

    def __init__(self, key_width: int) -> None:
        self._key = [f"key{number}" for number in range(key_width)]
        self._count = 0
        self._sorted = self._indexed = False
        self._database = sqlite3.connect("", check_same_thread=False)  # one thread may fill it for another
        self._database.execute("PRAGMA journal_mode = OFF")
        self._database.execute(f"CREATE TABLE arrived ({', '.join(self._key)}, value)")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def __len__(self) -> int:
        return self._count

    def add(self, key: _Key, value: _Value) -> None:
        self.extend([(key, value)])

    def extend(self, items: Iterable[tuple[_Key, _Value]]) -> None:
        rows = ((*key, pickle.dumps(value)) for key, value in items)
        with _disk_faults():
            insert = f"INSERT INTO arrived VALUES ({'?, ' * len(self._key)}?)"
            self._count += self._database.executemany(insert, rows).rowcount

    def items(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[_Key, _Value]]:
        """The keys and values at these positions of the order, as a slice counts them."""
        rows = self._select("rowid > ? AND rowid <= ?", (start, self._count if stop is None else stop))
        return ((row[1:-1], pickle.loads(row[-1])) for row in rows)

    def find(self, *key: str | int) -> list[tuple[int, _Key, _Value]]:
        """The position in `items`, key and value of each entry whose key is, or starts with, these parts."""
        rows = self._select(" AND ".join(f"{name} = ?" for name in self._key[: len(key)]), key, by_key=True)
        return [(row[0] - 1, row[1:-1], pickle.loads(row[-1])) for row in rows]

    def _select(self, condition: str, values: _Key, by_key: bool = False) -> sqlite3.Cursor:
        key = ", ".join(self._key)
        with _disk_faults():
            if not self._sorted:
                self._database.execute(f"CREATE TABLE sorted AS SELECT * FROM arrived ORDER BY {key}, rowid")
                self._database.execute("DROP TABLE arrived")
                self._sorted = True
            if by_key and not self._indexed:
                self._database.execute(f"CREATE INDEX by_key ON sorted ({key})")
                self._indexed = True
            return self._database.execute(f"SELECT rowid, * FROM sorted WHERE {condition} ORDER BY rowid", values)


@contextmanager
def _disk_faults() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(f"cannot keep rows in the temporary folder: {error}. Free space or set TMPDIR.") from error
