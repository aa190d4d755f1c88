"""Matches the names that a file uses with the fields that a reader wants."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from parsimony.core.errors import InputError

Fields = Mapping[str, Sequence[str]] | Sequence[str]


class MissingColumnError(InputError):
    """A file lacks a column that its reader needs."""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """What `Task ID`, `task-id`, `taskId` and `task_id` have in common."""
    return re.sub(r"[\W_]+", "", name).casefold()


class Columns:
    """The fields wanted of one file. Of several names for a field, the first that the file has is used."""

    def __init__(self, file: str, fields: Fields, required: Sequence[str], renamed: Mapping[str, str]) -> None:
        aliases = fields if isinstance(fields, Mapping) else dict.fromkeys(fields, ())
        self.file = file
        self.required = [*required, *renamed]
        self._taken = {column_key(name) for name in renamed.values()}
        self._names = {
            field: [renamed[field]] if field in renamed else self._not_taken(list(dict.fromkeys([field, *others])))
            for field, others in aliases.items()
        }
        self._keys = {column_key(name) for names in self._names.values() for name in names}
        self.found: set[str] = set()
        self._seen: dict[str, None] = {}

    def count_known(self, names: Iterable[str]) -> int:
        return len(self._keys.intersection(column_key(name) for name in names if len(name) < 200))

    def has_required(self, names: Iterable[str]) -> bool:
        keys = {column_key(name) for name in names if len(name) < 200}
        return all(keys.intersection(map(column_key, self._names[field])) for field in self.required)

    def match(self, names: Sequence[str], where: str) -> dict[str, int]:
        """The position in `names` of each field that is among them."""
        keys = [column_key(name) for name in names]
        positions = {}
        for field, accepted in self._names.items():
            key = next((key for key in map(column_key, accepted) if key in keys), None)
            if key is None:
                continue
            if keys.count(key) > 1:
                raise InputError(f"{where}: two columns are called {names[keys.index(key)]!r}; remove or rename one")
            positions[field] = keys.index(key)
        self.found.update(positions)
        if len(self._seen) < 30:
            self._seen.update(dict.fromkeys(name[:40] for name in names[:30]))
        return positions

    def check_required(self) -> None:
        for field in self.required:
            if field not in self.found:
                wanted = " or ".join(f"`{name}`" for name in self._names[field][:3] or [field])
                has = ", ".join(map(repr, self._seen)) or "none"
                raise MissingColumnError(f"{self.file} has no column {wanted} (it has {has}); add or rename one")

    def _not_taken(self, names: list[str]) -> list[str]:
        return [name for name in names if column_key(name) not in self._taken]
