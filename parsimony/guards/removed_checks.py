"""`removed_check`: the patch deletes more `raise` and `assert` statements than it adds."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from parsimony.guards.edited import EditedFile, Side
from parsimony.languages.base import VALUE_MARK
from parsimony.measurement import FlagDetail

_CHECKS = frozenset({"Raise", "Assert"})


class _Check(NamedTuple):
    kind: str  # "assert", "raise" or "raise KeyError"
    path: str
    line: int


def removed_checks(files: list[EditedFile]) -> list[FlagDetail]:
    deleted = [check for file in files for _, check in _checks(file.before, file.change.path)]
    if not deleted:
        return []
    added: Counter[str] = Counter()
    in_helpers: set[str] = set()  # one check in a new function may stand for several alike
    gone = {definition.name for file in files for definition in file.before.definitions}
    for file in files:
        new = [definition for definition in file.after.definitions if definition.name not in gone]
        inside = {index for definition in new for index in range(definition.start, definition.end)}
        for index, check in _checks(file.after, file.change.path):
            added[check.kind] += 1
            if index in inside:
                in_helpers.add(check.kind)
    unmatched = []
    for check in deleted:
        if added[check.kind]:
            added[check.kind] -= 1
        elif check.kind not in in_helpers:
            unmatched.append(check)
    return [  # a check of another kind replaces one too
        FlagDetail("removed_check", path, line, f"`{kind}` is deleted, and no other check takes its place")
        for kind, path, line in unmatched[added.total() :]
    ]


def _checks(side: Side, path: str) -> Iterator[tuple[int, _Check]]:
    labels, lines = side.units.labels, side.units.lines
    if not side.edited or _CHECKS.isdisjoint(labels):
        return
    for index, label in enumerate(labels):
        if label in _CHECKS and lines[index] in side.edited:
            kind = label.lower()
            if label == "Raise":
                following = [
                    labels[at] for at in range(index + 1, min(index + 3, len(labels))) if lines[at] == lines[index]
                ]
                names = [unit.partition(VALUE_MARK)[2] for unit in following if unit.startswith(("Name", "Attribute"))]
                kind = " ".join([kind, *names[:1]])
            yield index, _Check(kind, path, lines[index])
