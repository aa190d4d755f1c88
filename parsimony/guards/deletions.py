"""`unrelated_deletion`: a whole definition is deleted, and nothing else that the patch changes referred to it."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from parsimony import alignment
from parsimony.guards.edited import EditedFile, Side
from parsimony.languages.base import VALUE_MARK, Definition
from parsimony.measurement import FlagDetail

_WORD = re.compile(r"\w+")
_RENAME_CHURN = 0.4  # of both definitions' units together
_RENAME_CANDIDATES = 16  # on each side of a definition's size, so that many deletions do not take quadratic time


class _Deleted(NamedTuple):
    file: EditedFile
    definition: Definition

    @property
    def body(self) -> Sequence[str]:
        return self.file.before.body(self.definition)

    @property
    def names(self) -> set[str]:
        """What other code would call it: its own name, or that of a file that is deleted with it."""
        change = self.file.change
        return {*_WORD.findall(self.definition.name)[-1:], *([] if change.after else [PurePosixPath(change.path).stem])}


def unrelated_deletions(files: list[EditedFile]) -> tuple[int, list[FlagDetail]]:
    """Their units, and a flag for each."""
    deleted = _deleted(files) if any(file.before.definitions for file in files) else []
    unrelated = _unreferenced(deleted, files) if deleted else []
    details = [
        FlagDetail(
            "unrelated_deletion",
            file.change.path,
            line,
            f"`{name}` ({end - start} units) is deleted, and no other changed code referred to it",
        )
        for file, (name, start, end, line) in unrelated
    ]
    return sum(len(item.body) for item in unrelated), details


class _Arrivals:
    """The definitions that the patch adds, each of which may be the successor of one that it deletes."""

    def __init__(self, files: list[EditedFile]) -> None:
        arrived = [(item.name, file.after.body(item)) for file in files for item in file.after.definitions]
        gone = {definition.name for file in files for definition in file.before.definitions}
        self.names = {name for name, _ in arrived}
        self.bodies = {tuple(body) for _, body in arrived}
        self._new = sorted((body for name, body in arrived if name not in gone), key=len)
        self._nameless = Counter(_nameless(body, name) for name, body in arrived if name not in gone)

    def take_renamed(self, body: Sequence[str], name: str) -> bool:
        if self._nameless[key := _nameless(body, name)] > 0:
            self._nameless[key] -= 1
            return True
        middle = bisect_left(self._new, len(body), key=len)
        for index in range(max(middle - _RENAME_CANDIDATES, 0), min(middle + _RENAME_CANDIDATES, len(self._new))):
            if alignment.churn(body, self._new[index]) <= _RENAME_CHURN * (len(body) + len(self._new[index])):
                del self._new[index]
                return True
        return False


def _deleted(files: list[EditedFile]) -> list[_Deleted]:
    """The outermost definitions that are gone, and are neither moved, rewritten nor renamed."""
    arrivals = _Arrivals(files)
    deleted = []
    for file in files:
        side, end = file.before, 0
        for index, definition in enumerate(side.definitions):
            if definition.start < end or definition.name in arrivals.names or not _is_mostly_edited(side, definition):
                continue
            if any(tuple(side.body(inner)) in arrivals.bodies for inner in _inner(side, index)):
                continue
            if not arrivals.take_renamed(side.body(definition), definition.name):
                deleted.append(_Deleted(file, definition))
                end = definition.end
    return deleted


def _inner(side: Side, index: int) -> list[Definition]:
    end = bisect_left(side.definitions, side.definitions[index].end, key=lambda definition: definition.start)
    return side.definitions[index + 1 : end]


def _is_mostly_edited(side: Side, definition: Definition) -> bool:
    """A diff may keep some of a deleted definition's lines, where its neighbour has the same."""
    lines = side.units.lines[definition.start : definition.end]
    return 2 * sum(map(side.edited.__contains__, lines)) > len(lines)


def _unreferenced(deleted: list[_Deleted], files: list[EditedFile]) -> list[_Deleted]:
    """A reference counts from edited code, and from a deleted definition that is itself referred to."""
    by_name: dict[str, list[int]] = defaultdict(list)
    spans: dict[str, list[Definition]] = defaultdict(list)
    for index, item in enumerate(deleted):
        spans[item.file.change.path].append(item.definition)
        for name in item.names:
            by_name[name].append(index)
    words = _words(
        label
        for file in files
        for label in (*_edited_labels(file.before, spans[file.change.path]), *_edited_labels(file.after, []))
    )
    related: set[int] = set()
    while words:
        for index in set(by_name.pop(words.pop(), ())) - related:
            related.add(index)
            words |= _words(deleted[index].body)
    return [item for index, item in enumerate(deleted) if index not in related]


def _edited_labels(side: Side, skipped: list[Definition]) -> Iterator[str]:
    inside = {index for definition in skipped for index in range(definition.start, definition.end)}
    for index, (label, line) in enumerate(zip(side.units.labels, side.units.lines, strict=True)):
        if line in side.edited and index not in inside:
            yield label


def _words(labels: Iterable[str]) -> set[str]:
    return set(_WORD.findall(" ".join(label.partition(VALUE_MARK)[2] for label in set(labels))))


def _nameless(body: Sequence[str], name: str) -> tuple[str, ...]:
    return tuple(label.removesuffix(VALUE_MARK + name) for label in body)
