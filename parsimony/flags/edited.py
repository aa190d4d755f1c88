"""The part of a compared file that lies on the lines that the patch deletes or adds.

Checks look at nothing else of a comparison, as that is all that the fast and the whole-file way are sure to share.
"""

from collections.abc import Sequence
from typing import NamedTuple

from parsimony.core.changes import Edit, FileChange
from parsimony.languages.base import Comparison, Definition, Language, Units
from parsimony.languages.comparing import ComparedFile


class Side(NamedTuple):
    units: Units
    edited: dict[int, int]  # each edited line, from 1, and the number of its edit
    definitions: list[Definition]  # those named on an edited line, in order, outer before inner

    def body(self, definition: Definition) -> Sequence[str]:
        return self.units.labels[definition.start : definition.end]


class EditedFile(NamedTuple):
    change: FileChange
    before: Side
    after: Side


def edited_file(file: ComparedFile, language: Language) -> EditedFile:
    deleted: dict[int, int] = {}
    added: dict[int, int] = {}
    for number, (old_start, old_end, new_start, new_end) in enumerate(file.change.edits):
        deleted |= dict.fromkeys(range(old_start + 1, old_end + 1), number)
        added |= dict.fromkeys(range(new_start + 1, new_end + 1), number)
    comparison = file.comparison
    if file.figures.units_deleted and any(_leaves_text_open(file.change, edit) for edit in file.change.edits):
        comparison = file.whole(language)
        deleted |= _silenced_lines(file.change, comparison)
    return EditedFile(file.change, _side(comparison.before, deleted), _side(comparison.after, added))


def _leaves_text_open(change: FileChange, edit: Edit) -> bool:
    """Whether it may put the lines after it inside a string or a comment."""
    new = b"".join(change.after_lines[edit.new_start : edit.new_end])
    for mark in (b'"""', b"'''", b"/*"):
        if mark in new:
            both = new + b"".join(change.before_lines[edit.old_start : edit.old_end])
            if (both.count(mark) + (both.count(b"*/") if mark == b"/*" else 0)) % 2:
                return True
    return False


def _silenced_lines(change: FileChange, whole: Comparison) -> dict[int, int]:
    """The base's lines that the patch keeps, but that are no longer code. Each goes with the edit before it."""
    had, has = set(whole.before.lines), set(whole.after.lines)
    ends = [*(edit.old_start for edit in change.edits[1:]), len(change.before_lines)]
    return {
        line: number
        for number, (edit, end) in enumerate(zip(change.edits, ends, strict=True))
        for line in range(edit.old_end + 1, end + 1)
        if line in had and line + edit.new_end - edit.old_end not in has
    }


def outer_first(definitions: Sequence[Definition]) -> list[Definition]:
    return sorted(definitions, key=lambda definition: (definition.start, -definition.end))


def _side(units: Units, edited: dict[int, int]) -> Side:
    definitions = [definition for definition in units.definitions if definition.line in edited]
    return Side(units, edited, outer_first(definitions) if len(definitions) > 1 else definitions)
