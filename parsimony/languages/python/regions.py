"""Finds the smallest runs of statements that hold a patch's edits, and parses each apart from its file."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from parsimony.core.caching import cache_up_to
from parsimony.core.changes import Edit
from parsimony.core.errors import SourceSyntaxError
from parsimony.languages.base import Units
from parsimony.languages.python.outline import LATER_CLAUSE, Block, Outline, is_plain_text
from parsimony.languages.python.parsing import parse_module
from parsimony.languages.python.units import Piece, walk, without_docstring

# Deeper pieces are left to the whole-file way, as their place in the file could put them past a limit.
_MAX_DEPTH = 60
_UNIT_BYTES = 170
_LEAVES = re.compile(rb"[ \t]*(?:raise|return)")
_STRING_START = re.compile(rb"""[ \t]*(?:\(|[rRuU]?["'])""")
_NOTHING = Piece(Units(), {})


def parse_piece(lines: list[bytes], first: int, end: int, block: Block, *, opens_block: bool) -> Piece | None:
    """The units of `lines[first:end]`. None unless they are whole statements that fit anywhere in the block."""
    text = b"".join(lines[first:end])
    if not text:
        return _NOTHING
    if not text.endswith(b"\n"):
        text += b"\n"
    if text.endswith((b"\\\n", b"\\\r\n")) or not is_plain_text(text):
        return None
    # The statements around it fail a piece that continues the one before, or that the next one would continue.
    head = b"if 1:\n" + block.indent + b"pass\n" if block.place.level else b"pass\n\n"
    try:
        statements = parse_module(head + text + block.indent + b"pass\n").body
    except SourceSyntaxError:
        return None
    if block.place.level:
        wrapper = statements[0]
        if len(statements) > 1 or not isinstance(wrapper, ast.If) or wrapper.orelse:
            return None
        statements = wrapper.body
    statements = statements[1:-1]
    if opens_block and block.place.has_docstring_slot:
        statements = without_docstring(statements)
    return walk(statements, first - 2, _MAX_DEPTH, block.place.role)


def base_piece(outline: Outline, block: Block, start: int, stop: int) -> Piece | None:
    """The block's statements `start:stop`, parsed once for all the patches that touch them."""
    return _cached_piece(outline, block, block.firsts[start], block.ends[stop - 1]) if start < stop else _NOTHING


@cache_up_to(128 * 2**20, key=lambda outline, block, first, end: (outline.key, first, end))
def _cached_piece(outline: Outline, block: Block, first: int, end: int) -> tuple[Piece | None, int]:
    piece = parse_piece(outline.lines, first, end, block, opens_block=first == block.firsts[0])
    if piece is None:
        return None, 1500
    units = replace(piece.units, extras=())  # they hold syntax trees, and only the patched side's are looked at
    return Piece(units, piece.starts), 1500 + sum(map(len, units.labels)) + _UNIT_BYTES * len(units.labels)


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
    def __init__(self, outline: Outline, after_lines: list[bytes], edits: Sequence[Edit]) -> None:
        self._outline = outline
        self._after_lines = after_lines
        self._added_code = {edit: _first_and_last_code(after_lines[edit.new_start : edit.new_end]) for edit in edits}

    def find(self, block: Block, edits: Sequence[Edit]) -> list[Region] | None:
        """The regions that hold the edits. None if the edits reach beyond the block, or break it."""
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
            elif (wider := self._widened(block, group, groups)) and (region := self._region(block, wider)):
                regions.append(region)
            else:  # perhaps one edit opens what another closes
                start, stop = max(groups[0].start - 1, 0), min(groups[-1].stop + 1, len(block.statements))
                region = self._region(block, _Group(start, stop, list(edits)))
                return [region] if region else None
        return regions

    def _widened(self, block: Block, group: _Group, groups: list[_Group]) -> _Group | None:
        """The group with the next statement, if other groups exist and leave that alone."""
        later = [other.start for other in groups if other.edits[0] > group.edits[-1]]
        return _Group(group.start, group.stop + 1, group.edits) if later and later[0] > group.stop + 1 else None

    def _group(self, block: Block, edit: Edit) -> _Group:
        start, stop = bisect_right(block.ends, edit.old_start), bisect_left(block.firsts, edit.old_end)
        first, last = self._added_code[edit]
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
            if (clause := LATER_CLAUSE.match(self._added_code[edit][0])) and len(clause[1]) < len(inner.indent):
                return None
            by_block.setdefault(inner.first, (inner, []))[1].append(edit)
        regions: list[Region] = []
        for inner, edits in by_block.values():
            found = self.find(inner, edits)
            if found is None or (inner.place.may_be_check and self._may_only_leave(inner, found)):
                return None
            regions += found
        return regions

    def _may_only_leave(self, block: Block, regions: list[Region]) -> bool:
        """Whether the block may be a lone `raise` or `return`, before or after. That sets its header's role."""
        kept = set(range(len(block.firsts))).difference(*(range(*each[1:3]) for each in regions if each.block is block))
        return len(kept) < 2 and all(_LEAVES.match(self._outline.lines[block.firsts[index]]) for index in kept)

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
        if (
            block.place.level
            and not (before.units.labels and after.units.labels)
            and not self._has_others(block, group)
        ):
            return None  # the block may gain or lose its block end, or be left empty
        return Region(block, start, stop, before.units, after.units)

    def _may_be_docstring(self, block: Block, index: int) -> bool:
        if not block.place.has_docstring_slot or index == len(block.firsts):
            return False
        return _STRING_START.match(self._outline.lines[block.firsts[index]]) is not None

    def _has_others(self, block: Block, group: _Group) -> bool:
        return group.stop < len(block.statements) or group.start > int(self._may_be_docstring(block, 0))


def _first_and_last_code(lines: list[bytes]) -> tuple[bytes, bytes]:
    code = [line for line in lines if line.lstrip()[:1] not in b"#"] or [b""]
    return code[0], code[-1]


def _merged(groups: list[_Group], *, adjacent: bool) -> list[_Group]:
    """Join groups that share a statement, or with `adjacent`, neighbours that did not fit inside a statement."""
    if len(groups) < 2:
        return groups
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
