"""The part of a compared file that lies on the lines that the patch deletes or adds.

Checks look at nothing else of a comparison, as that is all that the fast and the whole-file way are sure to share.
"""

from collections.abc import Sequence
from typing import NamedTuple

from parsimony.changes import FileChange
from parsimony.comparing import ComparedFile
from parsimony.languages.base import Definition, Units


class Side(NamedTuple):
    units: Units
    edited: dict[int, int]  # each edited line, from 1, and the number of its edit
    definitions: list[Definition]  # those that start on an edited line, in order, outer before inner

    def body(self, definition: Definition) -> Sequence[str]:
        return self.units.labels[definition.start : definition.end]


class EditedFile(NamedTuple):
    change: FileChange
    before: Side
    after: Side


def edited_file(file: ComparedFile) -> EditedFile:
    deleted: dict[int, int] = {}
    added: dict[int, int] = {}
    for number, (old_start, old_end, new_start, new_end) in enumerate(file.change.edits):
        deleted |= dict.fromkeys(range(old_start + 1, old_end + 1), number)
        added |= dict.fromkeys(range(new_start + 1, new_end + 1), number)
    return EditedFile(file.change, _side(file.comparison.before, deleted), _side(file.comparison.after, added))


def outer_first(definitions: Sequence[Definition]) -> list[Definition]:
    return sorted(definitions, key=lambda definition: (definition.start, -definition.end))


def _side(units: Units, edited: dict[int, int]) -> Side:
    definitions = [definition for definition in units.definitions if definition.line in edited]
    return Side(units, edited, outer_first(definitions) if len(definitions) > 1 else definitions)
