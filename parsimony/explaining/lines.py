"""Lists the units that a patch adds and deletes, beside their source lines."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parsimony.core.alignment import unpaired
from parsimony.core.changes import VALUE_MARK, Edit, FileChange, line_after, line_before
from parsimony.core.measurement import printable
from parsimony.languages.base import Language, Stretch, Units
from parsimony.languages.comparing import ComparedFile

_CONTEXT = 2  # lines


class ExplainedUnit(NamedTuple):
    label: str
    line: int  # in the patched file if the unit is added, in the base if it is deleted
    source: str


class DiffLine(NamedTuple):
    sign: str  # "+", "-", or " " for a line that stays
    line: int  # in the base if it is deleted, else in the patched file
    text: str
    units_added: int
    units_deleted: int
    follows_gap: bool  # lines are left out between it and the one before


class FileExplanation(NamedTuple):
    path: str
    added: tuple[ExplainedUnit, ...]
    deleted: tuple[ExplainedUnit, ...]
    diff: tuple[DiffLine, ...]


def explain_file(file: ComparedFile, language: Language) -> FileExplanation:
    """Of the best alignments, this takes one that keeps the units on unchanged lines in their place, if one does."""
    change = file.change
    parts = [(each, unpaired(*_pinned(each, change.edits), most=math.inf)) for each in file.stretches]
    if sum(len(deleted) + len(added) for _, (deleted, added) in parts) != file.figures.churn:
        whole = file.whole(language)
        parts = [(whole, unpaired(whole.before.labels, whole.after.labels, most=math.inf))]
    deleted = tuple(unit for each, ats in parts for unit in _explained(each.before, ats[0], change.before_lines))
    added = tuple(unit for each, ats in parts for unit in _explained(each.after, ats[1], change.after_lines))
    diff = _diff(change, Counter(unit.line for unit in deleted), Counter(unit.line for unit in added))
    return FileExplanation(printable(change.path), added, deleted, tuple(diff))


def _pinned(stretch: Stretch, edits: Sequence[Edit]) -> tuple[list[str], list[str]]:
    """Both sides' labels, each with its line after the patch if that line is unchanged."""
    before, after = stretch.before, stretch.after
    old = {line: max(line_after(edits, line), 0) for line in set(before.anchors or before.lines)}
    new = {line: line * (line_before(edits, line) > 0) for line in set(after.anchors or after.lines)}
    return (
        [f"{old[line]} {label}" for label, line in zip(before.labels, before.anchors or before.lines, strict=True)],
        [f"{new[line]} {label}" for label, line in zip(after.labels, after.anchors or after.lines, strict=True)],
    )


def _explained(units: Units, indices: list[int], source: list[bytes]) -> Iterator[ExplainedUnit]:
    texts = {line: _text(source, line) for line in {units.lines[index] for index in indices}}
    for index in indices:
        line = units.lines[index]
        yield ExplainedUnit(printable(units.labels[index].replace(VALUE_MARK, " ", 1)), line, texts[line])


def _diff(change: FileChange, deleted: Counter[int], added: Counter[int]) -> Iterator[DiffLine]:
    """The edited lines and those whose units change, with a few around them."""
    sides = change.before_lines, change.after_lines
    rows: list[tuple[str, int, int]] = []  # a sign, and the line before and after; 0 where there is none
    done = 0
    for edit in (*change.edits, Edit(len(sides[0]), len(sides[0]), len(sides[1]), len(sides[1]))):
        rows += [(" ", at + 1, at + 1 + edit.new_start - edit.old_start) for at in range(done, edit.old_start)]
        rows += [("-", at + 1, 0) for at in range(edit.old_start, edit.old_end)]
        rows += [("+", 0, at + 1) for at in range(edit.new_start, edit.new_end)]
        done = edit.old_end
    changed = [at for at, (sign, old, new) in enumerate(rows) if sign != " " or old in deleted or new in added]
    shown = {near for at in changed for near in range(max(at - _CONTEXT, 0), min(at + _CONTEXT + 1, len(rows)))}
    for number, at in enumerate(sorted(shown)):
        sign, old, new = rows[at]
        text = _text(sides[bool(new)], new or old)
        yield DiffLine(sign, new or old, text, added[new], deleted[old], number > 0 and at - 1 not in shown)


def _text(source: list[bytes], line: int) -> str:
    return b"".join(source[line - 1 : line]).decode("utf-8-sig", "replace").rstrip("\r\n")
