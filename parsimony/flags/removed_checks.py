"""`removed_check`: the patch deletes a `raise` or an `assert`, and nothing takes its place."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from parsimony.core.changes import VALUE_MARK
from parsimony.core.measurement import FlagDetail
from parsimony.flags.edited import EditedFile, EditedSide, edited_units, references
from parsimony.flags.imports import module_name
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages.base import Definition, Language, Units, outer_first
from parsimony.languages.comparing import with_lines

_OWN_OBJECT = frozenset({"self", "cls", "super"})

_CHECKS = frozenset({"Raise", "Assert"})
_PLAIN_HEADER = re.compile(rb"def ([\w\x80-\xff]++)\(")
_ANY_HEADER = re.compile(rb"(?:def|class)(?=[\s\\]++([\w\x80-\xff]++))")


class Call(NamedTuple):
    name: str
    receiver: str | None  # `b` in `a.b.name()` and `b().name()`, None in `name()`, and empty if it has no name
    line: int

    def may_reach(self, owner: str | None, module: str) -> bool:
        """Whether it can be seen to call its namesake in that module. `owner` is the class, for a method."""
        return self.receiver in ((None, module) if owner is None else (owner, *_OWN_OBJECT))


def new_calls(file: EditedFile) -> dict[int, list[Call]]:
    """The calls that each edit starts to make."""
    old = {(edit, call.name, call.receiver) for edit, call in _calls(file.before)}
    calls: dict[int, list[Call]] = defaultdict(list)
    for edit, call in _calls(file.after):
        if (edit, call.name, call.receiver) not in old:
            calls[edit].append(call)
    return calls


def _with_owners(units: Units, outer_class: str | None) -> Iterator[tuple[Definition, str | None]]:
    """Each definition, with the name of the class that it lies directly in."""
    around: list[Definition] = []
    for definition in outer_first(units.definitions):
        while around and around[-1].end <= definition.start:
            around.pop()
        is_member = around and units.labels[around[-1].start].startswith("ClassDef")
        yield definition, around[-1].name if is_member else None if around else outer_class
        around.append(definition)


def _calls(side: EditedSide) -> Iterator[tuple[int, Call]]:
    labels = side.units.labels
    for at, (label, line) in enumerate(zip(labels, side.units.lines, strict=True)):
        if label == "Call" and line in side.edited:
            shape, _, name = labels[at + 1].partition(VALUE_MARK)
            receiver = None
            if shape == "Attribute":
                receiver = labels[at + 3 if labels[at + 2] == "Call" else at + 2].partition(VALUE_MARK)[2]
            yield side.edited[line], Call(name, receiver, line)


class _Check(NamedTuple):
    kind: str  # "assert", "raise" or "raise KeyError"
    file: int
    line: int
    edit: int
    holders: frozenset[str]  # the definitions around it that only its own side of the patch has


class _Helper(NamedTuple):
    owner: str | None  # its class
    module: str
    file: int
    lines: range

    def serves(self, call: Call, file: int) -> bool:
        """Whether the call may reach this function. A function is not its own helper."""
        return call.may_reach(self.owner, self.module) and not (file == self.file and call.line in self.lines)


def removed_checks(files: list[EditedFile], language: Language, task: TaskFacts) -> list[FlagDetail]:
    if not any(next(_edited_checks(file.before), None) for file in files):
        return []
    deleted, added = _deleted_and_added(files)
    lifted = _lifted_by(task.reference_files)
    deleted = [check for check in deleted if (files[check.file].change.old_path, check.line) not in lifted]
    left = _without_counterpart(*_without_new_helpers(deleted, added, files), files)
    return [
        FlagDetail(
            "removed_check", files[file].change.path, line, f"`{kind}` is deleted, and no other check takes its place"
        )
        for kind, file, line, *_ in _without_old_helpers(left, files, language, task)
    ]


def _deleted_and_added(files: list[EditedFile]) -> tuple[list[_Check], list[_Check]]:
    befores, afters = [file.before for file in files], [file.after for file in files]
    return _checks(befores, afters), _checks(afters, befores)


def _lifted_by(reference: list[EditedFile]) -> set[tuple[str | None, int]]:
    """The base path and line of each check that the reference removes or merges, and does not just reword."""
    deleted, added = _deleted_and_added(reference)
    fewer = set(map(_place_and_kind, _surplus(deleted, added, _place_and_kind)))
    return {(reference[check.file].change.old_path, check.line) for check in deleted if _place_and_kind(check) in fewer}


def _place_and_kind(check: _Check) -> tuple[int, int, str]:
    return check.file, check.edit, check.kind


def _without_new_helpers(
    deleted: list[_Check], added: list[_Check], files: list[EditedFile]
) -> tuple[list[_Check], list[_Check]]:
    """The deleted and added checks that no new function accounts for.

    A check in a new function stands for all alike that give way to a call of that function.
    """
    helpers = {(name, check.kind) for check in added for name in check.holders}
    if not helpers:
        return deleted, added
    calls = [new_calls(file) for file in files]
    used: set[tuple[str, str]] = set()
    left = []
    for check in deleted:
        if called := helpers & {(call.name, check.kind) for call in calls[check.file][check.edit]}:
            used |= called
        else:
            left.append(check)
    return left, [check for check in added if used.isdisjoint((name, check.kind) for name in check.holders)]


def _without_counterpart(deleted: list[_Check], added: list[_Check], files: list[EditedFile]) -> list[_Check]:
    """The deleted checks that no added one replaces.

    Each added check replaces one: in the same edit, or else of the same kind, or else any.
    """
    deleted, added = _unpaired(deleted, added, _place_and_kind)
    if any(check.holders for check in added) and not any(check.holders for check in deleted):
        # No function was renamed with its check, so a new one must be in use. Python itself calls `__init__`.
        used = references(label for file in files for label, _ in edited_units(file.after))
        added = [
            check
            for check in added
            if not check.holders or any(name in used or name.endswith("__") for name in check.holders)
        ]
    deleted, added = _unpaired(deleted, added, lambda check: check.kind)
    return deleted[len(added) :]


def _unpaired(
    deleted: list[_Check], added: list[_Check], key: Callable[[_Check], object]
) -> tuple[list[_Check], list[_Check]]:
    return _surplus(deleted, added, key), _surplus(added, deleted, key)


def _surplus(checks: list[_Check], others: list[_Check], key: Callable[[_Check], object]) -> list[_Check]:
    spare = Counter(map(key, others))
    left = []
    for check in checks:
        spare[key(check)] -= 1
        if spare[key(check)] < 0:
            left.append(check)
    return left


def _without_old_helpers(
    deleted: list[_Check], files: list[EditedFile], language: Language, task: TaskFacts
) -> list[_Check]:
    """The deleted checks that do not give way to a call of a function that has one alike."""
    if not deleted:
        return []
    calls = [new_calls(file) for file in files]
    # Too many classes have an `__init__` to tell which one is called.
    wanted = {call.name for check in deleted for call in calls[check.file][check.edit] if not call.name.endswith("__")}
    helpers = _helpers(wanted, files, language, task)
    return [
        check
        for check in deleted
        if not any(
            helper.serves(call, check.file)
            for call in calls[check.file][check.edit]
            for helper in helpers[call.name, check.kind]
        )
    ]


def _helpers(
    names: set[str], files: list[EditedFile], language: Language, task: TaskFacts
) -> dict[tuple[str, str], list[_Helper]]:
    """The functions of these names, by name and by each kind of check that they have."""
    helpers: dict[tuple[str, str], list[_Helper]] = defaultdict(list)
    for file, (change, *_) in enumerate(files):
        # A rule of the flag, not a shortcut: a file's helpers count only if one of them has a plain header.
        if not names or names.isdisjoint(name.decode(errors="replace") for name in _PLAIN_HEADER.findall(change.after)):
            continue
        lines = _lines_that_define(names, change.after)
        for _, units, around in with_lines(change, language, lines, whole_file=task.whole_file).stretches:
            is_member = around and change.before_lines[around[-1].line - 1].lstrip().startswith(b"class")
            for (name, start, end, line, _), owner in _with_owners(units, around[-1].name if is_member else None):
                if name in names:
                    helper = _Helper(
                        owner, module_name(change.path), file, range(line, max(units.lines[start:end]) + 1)
                    )
                    for kind in {_kind(units, at) for at in range(start, end) if units.labels[at] in _CHECKS}:
                        helpers[name, kind].append(helper)
    return helpers


def _lines_that_define(names: set[str], source: bytes) -> Iterator[int]:
    """The lines, from 1, that may hold the name of one of these definitions."""
    line, done = 1, 0
    for found in _ANY_HEADER.finditer(source):
        if unicodedata.normalize("NFKC", found[1].decode(errors="replace")) in names:
            line, done = line + source.count(b"\n", done, found.start()), found.start()
            yield line


def _checks(sides: list[EditedSide], others: list[EditedSide]) -> list[_Check]:
    shared = {definition.name for side in others for definition in side.definitions}
    checks = []
    for file, side in enumerate(sides):
        found = list(_edited_checks(side))
        holders: dict[int, set[str]] = defaultdict(set)
        for name, start, end, *_ in side.definitions:
            if name not in shared:
                for index, _ in found[bisect_left(found, (start,)) : bisect_left(found, (end,))]:
                    holders[index].add(name)
        checks += [
            _Check(_kind(side.units, index), file, line, side.edited[line], frozenset(holders[index]))
            for index, line in found
        ]
    return checks


def _edited_checks(side: EditedSide) -> Iterator[tuple[int, int]]:
    """The index and line of each `raise` and `assert` on an edited line."""
    labels, lines = side.units.labels, side.units.lines
    if side.edited and not _CHECKS.isdisjoint(labels):
        yield from ((at, lines[at]) for at, label in enumerate(labels) if label in _CHECKS and lines[at] in side.edited)


def _kind(units: Units, index: int) -> str:
    labels, lines = units.labels, units.lines
    if labels[index] == "Assert":
        return "assert"
    following = [labels[at] for at in range(index + 1, min(index + 3, len(labels))) if lines[at] == lines[index]]
    names = [unit.partition(VALUE_MARK)[2] for unit in following if unit.startswith(("Name", "Attribute"))]
    return " ".join(["raise", *names[:1]])
