"""Matches the names that a file uses with the fields that a reader wants."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from parsimony.core.errors import InputError
from pipeline.io.reading.record import TESTS_PASSED, Record

Fields = Mapping[str, Sequence[str]] | Sequence[str]
Renamed = Mapping[str, Sequence[str]]

_COUNTS_TESTS = re.compile(r"(n|num)?(failed|failures|errors|skipped|total)(count)?|.*(tests|testcount).*")
_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_ABSENT = object()


class MissingColumnError(InputError):
    """A file lacks a column that its reader needs."""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """What `Task ID`, `task-id`, `taskId` and `task_id` have in common."""
    return re.sub(r"[\W_]+", "", name).casefold()


class Columns:
    """The fields wanted of one file. Of several names for a field, the first that the file has is used.

    A dotted name is a column of that name, or else a path into the column that it starts with.
    """

    def __init__(
        self, file: str, fields: Fields, required: Sequence[str], renamed: Renamed, is_partitioned: bool = False
    ) -> None:
        aliases = fields if isinstance(fields, Mapping) else dict.fromkeys(fields, ())
        self.file, self.required, self._renamed = file, required, renamed
        taken = {column_key(names[0]) for field, names in renamed.items() if field in aliases}
        self._names = {
            field: renamed.get(field)
            or [name for name in (others if field in others else [field, *others]) if column_key(name) not in taken]
            for field, others in aliases.items()
        }
        self._keys = {field: {key for name in self._names[field] for key, _ in _splits(name)} for field in aliases}
        self._all_keys = set[str]().union(*self._keys.values())
        self._partitions = _partitions(file) if is_partitioned else {}
        self._constants: dict[str, str | None] = {}  # the fields that partitions give
        self._paths: dict[str, tuple[str, list[str]]] = {}  # a nested cell's name in a record -> its field and path
        self.found: set[str] = set()
        self._seen: dict[str, None] = {}

    def count_known(self, names: Iterable[str]) -> int:
        return len(self._all_keys.intersection(column_key(name) for name in names if len(name) < 200))

    def has_required(self, names: Iterable[str]) -> bool:
        keys = {column_key(name) for name in names if len(name) < 200}
        return all(keys & self._keys[field] for field in self.required)

    def match(self, names: Sequence[str], where: str) -> dict[str, int]:
        """The position in `names` of each cell that a record needs. `finish` makes fields of the nested ones."""
        keys = [column_key(name) for name in names]
        positions = {}

        def position(key: str) -> int:
            if keys.count(key) > 1:
                raise InputError(f"{where}: two columns are called {names[keys.index(key)]!r}; remove or rename one")
            return keys.index(key)

        for field, accepted in self._names.items():
            for key, path in (split for name in accepted for split in _splits(name)):
                if key in keys and path:
                    cell = ".".join([field, *path])
                    self._paths[cell], positions[cell] = (field, path), position(key)
                elif not path and (key in keys or key in self._partitions):
                    if key in keys:
                        positions[field] = position(key)
                    else:
                        self._constants[field] = self._partitions[key]
                    self.found.add(field)
                    break
        is_passed = "resolved" in positions and "resolved" not in self._renamed
        if is_passed and keys[positions["resolved"]] == "passed" and any(map(_COUNTS_TESTS.fullmatch, keys)):
            positions[TESTS_PASSED] = positions["resolved"]
        if len(self._seen) < 30:
            self._seen.update(dict.fromkeys(name[:40] for name in names[:30]))
        return positions

    def finish(self, record: Record) -> Record:
        """The record, with the fields that nested cells and partitions give."""
        if self._paths or self._constants:
            nested: dict[str, Any] = {}
            for cell in [cell for cell in record.values if cell in self._paths]:
                field, path = self._paths[cell]
                if (value := _follow(record.values.pop(cell), path)) is not _ABSENT and nested.get(field) is None:
                    nested[field] = value
            self.found.update(nested)
            record.values = self._constants | record.values | nested
        return record

    def check_header(self) -> None:
        """Refuse a header that lacks a required field. Only the records can show whether a nested one is there."""
        self.check_required({field for field, _ in self._paths.values()})

    def check_required(self, but: Iterable[str] = ()) -> None:
        for field in self.required:
            if field not in self.found and field not in but:
                wanted = " or ".join(f"`{name}`" for name in self._names[field][:3] or [field])
                has = ", ".join(map(repr, self._seen)) or "none"
                raise MissingColumnError(f"{self.file} has no column {wanted} (it has {has}); add or rename one")


@lru_cache(maxsize=4096)
def _splits(name: str) -> list[tuple[str, list[str]]]:
    """Each way to read a name as a column's key and a path inside that column, the longest key first."""
    parts = name.split(".")
    return [(column_key("".join(parts[:at])), parts[at:]) for at in range(len(parts), 0, -1)]


def _follow(value: Any, path: list[str]) -> Any:
    """What a path of keys and list positions leads to, in a cell that is nested or holds JSON as text."""
    for part in path:
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = json.loads(value)
        if isinstance(value, dict):
            alike = (item for key, item in value.items() if column_key(key) == column_key(part))
            value = value[part] if part in value else next(alike, _ABSENT)
        elif isinstance(value, list) and re.fullmatch(r"-?\d+", part) and -len(value) <= int(part) < len(value):
            value = value[int(part)]
        else:
            return _ABSENT
    return value


def _partitions(file: str) -> dict[str, str | None]:
    """The columns that Hive's folders, such as `submission=fox/`, give to a file."""
    return {
        column_key(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, value in _PARTITION.findall(file)
    }
