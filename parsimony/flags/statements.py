"""Finds a file's top-level data and other statements, which no language lists among its definitions."""

import re
from collections.abc import Iterator, Sequence

from parsimony.core.changes import VALUE_MARK
from parsimony.flags.edited import EditedFile, EditedSide, outer_first
from parsimony.languages.base import Definition

NAMELESS = ""

# Told by the text at the margin, which works in every language: `a = `, `pub static A: T = `, `static int *a[] = `.
_DATA = re.compile(rb"(?:[\w()]++[ *&]++){0,8}?\$?(\w++)(?:\s*+[:\[,][^=]*+|\s*+)=(?![=>])")
_STATEMENT = re.compile(rb"[A-Za-z_$@]")


def with_statements(file: EditedFile) -> EditedFile:
    """The file with its edited top-level data as definitions. If it is gone, so is all the rest, as `NAMELESS`."""
    change = file.change
    before = _with_statements(file.before, change.before_lines, False)
    # A file of imports that loses its last one is not gone.
    if change.is_deleted or (before.definitions and not change.after.strip()):
        before = _with_statements(file.before, change.before_lines, True)
    return EditedFile(change, before, _with_statements(file.after, change.after_lines, False))


def _with_statements(side: EditedSide, lines: Sequence[bytes], nameless_too: bool) -> EditedSide:
    names = {line: match[1].decode() for line in side.edited if (match := _DATA.match(lines[line - 1]))}
    if not (names or nameless_too):
        return side
    found = []
    for start, end in _statements(side, lines):
        line = side.units.lines[start]
        name = names.get(line, NAMELESS)
        values = {label.partition(VALUE_MARK)[2].lstrip("$") for label in side.units.labels[start:end]}
        if name and name in values:
            found.append(Definition(name, start, end, line))
        elif nameless_too:
            found.append(Definition(NAMELESS, start, end, line))
    return side._replace(definitions=outer_first([*side.definitions, *found]))


def _statements(side: EditedSide, lines: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """The spans of the edited units outside edited definitions, cut at each edit and each line at the margin."""
    edits = list(map(side.edited.get, side.units.lines))
    for definition in side.definitions:
        edits[definition.start : definition.end] = [None] * (definition.end - definition.start)
    start = latest = 0
    for at, line in enumerate(side.units.lines):
        if edits[at] != edits[start] or (line > latest and edits[at] is not None and _STATEMENT.match(lines[line - 1])):
            if at and edits[start] is not None:
                yield start, at
            start = at
        latest = max(latest, line)
    if edits and edits[start] is not None:
        yield start, len(edits)
