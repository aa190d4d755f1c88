"""Finds the smallest runs of statements that hold a patch's edits and parse alone, before and after."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from parsimony.core.changes import Edit
from parsimony.languages.base import Units
from parsimony.languages.python.outline import LATER_CLAUSE, Block, Outline
from parsimony.languages.python.pieces import base_piece, parse_piece


class Region(NamedTuple):
    """The statements `start:stop` of a block, and what the patch puts in their place."""

    block: Block
    start: int
    stop: int
    before: Units
    after: Units


@dataclass(slots=True)
class _Group:
    """Edits that touch a block's statements `start:stop`, or fall just before `start` if that is empty."""

    start: int
    stop: int
    edits: list[Edit]
    inner: list[Region] | None = None  # set if they all fit inside one statement's blocks


class RegionFinder:
    def __init__(self, outline: Outline, after_lines: list[bytes]) -> None:
        self._outline = outline
        self._after_lines = after_lines

    def find(self, block: Block, edits: Sequence[Edit]) -> list[Region] | None:
        """None if the edits reach beyond the block, or break it."""
        groups = _merged([self._group(block, edit) for edit in edits], adjacent=False)
        for group in groups:
            if group.stop == group.start + 1:
                group.inner = self._find_inside(block, group)
        regions: list[Region] = []
        for group in _merged(groups, adjacent=True):
            if group.inner:
                regions += group.inner
            elif region := self._region(block, group):
                regions.append(region)
            else:  # perhaps one edit opens what another closes, or it needs its neighbours
                start, stop = max(groups[0].start - 1, 0), min(groups[-1].stop + 1, len(block.statements))
                region = self._region(block, _Group(start, stop, list(edits)))
                return [region] if region else None
        return regions

    def _group(self, block: Block, edit: Edit) -> _Group:
        start, stop = bisect_right(block.ends, edit.old_start), bisect_left(block.firsts, edit.old_end)
        added = self._after_lines[edit.new_start : edit.new_end]
        first, last = _first_code(added), _first_code(added[::-1])
        width = len(block.indent)
        starts_between = start == len(block.firsts) or edit.old_start <= block.firsts[start]
        if start and starts_between and (first[width : width + 1].isspace() or LATER_CLAUSE.match(first)):
            start -= 1  # it goes on with the statement before
        if (
            last.startswith(b"@", width)
            and stop < len(block.ends)
            and (not stop or edit.old_end >= block.ends[stop - 1])
        ):
            stop += 1  # it decorates the next one
        return _Group(start, stop, [edit])

    def _find_inside(self, block: Block, group: _Group) -> list[Region] | None:
        statement = block.statements[group.start]
        by_block: dict[int, tuple[Block, list[Edit]]] = {}
        for edit in group.edits:
            inner = self._outline.inner_block(block, statement, edit.old_start)
            if inner is None or edit.old_start < inner.first or edit.old_end > inner.end:
                return None
            by_block.setdefault(inner.first, (inner, []))[1].append(edit)
        regions: list[Region] = []
        for inner, edits in by_block.values():
            found = self.find(inner, edits)
            if found is None:
                return None
            regions += found
        return regions

    def _region(self, block: Block, group: _Group) -> Region | None:
        start, stop, first, last = group.start, group.stop, group.edits[0], group.edits[-1]
        before = base_piece(self._outline, block, start, stop)
        above = max(first.old_start - block.firsts[start], 0) if start < stop else 0
        below = max(block.ends[stop - 1] - last.old_end, 0) if start < stop else 0
        after = parse_piece(
            self._after_lines, first.new_start - above, last.new_end + below, block, opens_block=start == 0
        )
        if before is None or after is None:
            return None
        if start == 0 and bool(before.starts) != bool(after.starts) and self._may_be_docstring(block, stop):
            return None  # the statement after it becomes the first, or stops being it
        if block.level and not (before.units.labels and after.units.labels) and not self._has_others(block, group):
            return None  # the block may gain or lose its block end, or be left empty
        return Region(block, start, stop, before.units, after.units)

    def _may_be_docstring(self, block: Block, index: int) -> bool:
        statements = block.statements
        return block.has_docstring_slot and index < len(statements) and self._outline.may_be_string(statements[index])

    def _has_others(self, block: Block, group: _Group) -> bool:
        return group.stop < len(block.statements) or group.start > int(self._may_be_docstring(block, 0))


def _first_code(lines: list[bytes]) -> bytes:
    return next((line for line in lines if line.lstrip()[:1] not in (b"", b"#")), b"")


def _merged(groups: list[_Group], *, adjacent: bool) -> list[_Group]:
    """Join groups that share a statement, or with `adjacent`, neighbours that did not fit inside a statement."""
    merged: list[_Group] = []
    for group in groups:
        while merged and _belong_together(merged[-1], group, adjacent):
            earlier = merged.pop()
            earlier.edits += group.edits
            group = _Group(min(earlier.start, group.start), max(earlier.stop, group.stop), earlier.edits)
        merged.append(group)
    return merged


def _belong_together(earlier: _Group, later: _Group, adjacent: bool) -> bool:
    if later.start < earlier.stop:
        return True
    return adjacent and later.start == earlier.stop and not (earlier.inner or later.inner)
