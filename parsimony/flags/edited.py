"""The units on a patch's edited lines, and the names that they refer to, which are matched by spelling alone."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from parsimony.core.changes import VALUE_MARK, Edit, FileChange, line_after
from parsimony.flags.imports import module_name
from parsimony.languages.base import Comparison, Definition, Language, Units, outer_first
from parsimony.languages.comparing import ComparedFile

_WORD = re.compile(r"\w+")
_SEVERAL_NAMES = frozenset({"alias", "MatchClass"})
_NEVER_A_FILE = frozenset({"Name", "Attribute", "arg", "keyword"})  # a module needs an import to be any of these
_AS_FILE = "/"
_TYPE_MARK = re.compile(r"\w\[| \| ")  # as in the quoted annotations "Dict[str, Foo]" and "Foo | None"
_PROSE = re.compile(r"[\w:] +\w")


class EditedSide(NamedTuple):
    units: Units
    edited: dict[int, int]  # each edited line, from 1, and the number of its edit
    definitions: list[Definition]  # those named on an edited line, in order, outer before inner

    def body(self, definition: Definition) -> Sequence[str]:
        return self.units.labels[definition.start : definition.end]


class EditedFile(NamedTuple):
    change: FileChange
    before: EditedSide
    after: EditedSide
    is_gone: bool  # no unit is left


def edited_file(file: ComparedFile, language: Language) -> EditedFile:
    deleted, added = file.change.edited_lines()
    comparison = file.comparison
    if file.figures.units_deleted and any(_leaves_text_open(file.change, edit) for edit in file.change.edits):
        deleted |= _silenced_lines(file.change, comparison)
    has_code_left = comparison.after.labels or any(stretch.around for stretch in file.stretches)
    is_gone = bool(comparison.before.labels) and not (has_code_left or file.whole(language).after.labels)
    return EditedFile(file.change, _side(comparison.before, deleted), _side(comparison.after, added), is_gone)


def _leaves_text_open(change: FileChange, edit: Edit) -> bool:
    """Whether the edit may put the lines after it inside a string or a comment."""
    new = b"".join(change.after_lines[edit.new_start : edit.new_end])
    for mark in (b'"""', b"'''", b"/*"):
        if mark in new:
            both = new + b"".join(change.before_lines[edit.old_start : edit.old_end])
            if (both.count(mark) + (both.count(b"*/") if mark == b"/*" else 0)) % 2:
                return True
    return False


def _silenced_lines(change: FileChange, comparison: Comparison) -> dict[int, int]:
    """The base's lines that the patch keeps, but that are no longer code. Each goes with the edit before it."""
    edits, has = change.edits, set(comparison.after.lines)
    return {
        line: above - 1
        for line in set(comparison.before.lines)
        if (above := bisect_left(edits, (line,))) and 0 < line_after(edits, line) not in has
    }


def added_text(change: FileChange) -> bytes:
    return b"".join(line for edit in change.edits for line in change.after_lines[edit.new_start : edit.new_end])


def indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _side(units: Units, edited: dict[int, int]) -> EditedSide:
    definitions = [definition for definition in units.definitions if definition.line in edited]
    return EditedSide(units, edited, outer_first(definitions) if len(definitions) > 1 else definitions)


def last_word(name: str) -> str:
    return "".join(_WORD.findall(name)[-1:])


def file_reference(path: str) -> str:
    """What `references` gives for code that imports the file."""
    return _AS_FILE + (module_name(path) if path.endswith(".py") else PurePosixPath(path).stem)


def references(labels: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for label in set(labels):
        shape, words = split_label(label)
        found.update(words, () if shape in _NEVER_A_FILE else (_AS_FILE + word for word in words))
    return found


def edited_units(side: EditedSide, skipped: Iterable[Definition] = ()) -> Iterator[tuple[str, int]]:
    """The label and line of each edited unit, but for those that give a definition its name."""
    labels, lines = side.units.labels, side.units.lines
    left_out = {index for definition in skipped for index in range(definition.start, definition.end)}
    for name, start, end, line, _ in side.definitions:
        naming = (at for at in range(start, end) if lines[at] == line and labels[at].endswith(VALUE_MARK + name))
        left_out.add(next(naming, -1))
    for index, (label, line) in enumerate(zip(labels, lines, strict=True)):
        if line in side.edited and index not in left_out:
            yield label, line


def split_label(label: str) -> tuple[str, list[str]]:
    """A label's shape, and the names in its value. A message has none."""
    shape, _, value = label.partition(VALUE_MARK)
    is_code = " " not in value or shape in _SEVERAL_NAMES or (_TYPE_MARK.search(value) and not _PROSE.search(value))
    return shape, _WORD.findall(value) if is_code else []
