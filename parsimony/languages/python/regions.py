"""Finds the smallest runs of statements that hold a patch's edits, and parses each apart from its file."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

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
_CODE = re.compile(rb"\s*+[^#]")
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
    # Two lines, so that no comment sets a coding. The last fails a piece that the next statement would continue.
    head = b"class a:\n\n" if block.place.level else b"\n\n"
    try:
        statements: list[Any] = parse_module(b"%b%b%bpass\n" % (head, text, block.indent)).body
    except SourceSyntaxError:
        return None
    if block.place.level and len(statements) > 1:
        return None
    *statements, last = statements[0].body if block.place.level else statements
    if type(last) is not ast.Pass:
        return None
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
    piece.units.extras = ()  # they hold syntax trees, and only the patched side's are looked at
    return piece, 1500 + sum(map(len, piece.units.labels)) + _UNIT_BYTES * len(piece.units.labels)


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


class _Ends(NamedTuple):
    """How the code that an edit adds starts and ends. Each is a width of indent, or -1."""

    indent: int  # of its first line
    clause: int  # of that, if it is a later clause such as `else`
    decorator: int  # of its last line, if that is one


class RegionFinder:
    def __init__(self, outline: Outline, after_lines: list[bytes], edits: Sequence[Edit]) -> None:
        self._outline = outline
        self._after_lines = after_lines
        self._ends = {edit: _ends_of(after_lines[edit.new_start : edit.new_end]) for edit in edits}

    def find(self, block: Block, edits: list[Edit]) -> list[Region] | None:
        """The regions that hold the edits. None if the edits reach beyond the block, or break it."""
        groups = self._groups(block, edits)
        for group in groups:
            if group.stop == group.start + 1:
                group.inner = self._find_inside(block, group)
        if len(groups) == 1 and group.inner:
            return group.inner
        regions: list[Region] = []
        joined = _with_neighbours_joined(groups)
        for group, following in zip_longest(joined, joined[1:]):
            if group.inner:
                regions += group.inner
                continue
            region = self._region(block, group)
            if not region and following and following.start > group.stop + 1:  # it may need the next statement
                region = self._region(block, _Group(group.start, group.stop + 1, group.edits))
            if not region:  # perhaps one edit opens what another closes, or it needs its neighbours
                start, stop = max(groups[0].start - 1, 0), min(groups[-1].stop + 1, len(block.statements))
                region = self._region(block, _Group(start, stop, edits))
                return [region] if region else None
            regions.append(region)
        return regions

    def _groups(self, block: Block, edits: list[Edit]) -> list[_Group]:
        """Edits that touch the same statement share a group."""
        groups: list[_Group] = []
        firsts, ends, width = block.firsts, block.ends, len(block.indent)
        for edit in edits:
            start, stop = bisect_right(ends, edit.old_start), bisect_left(firsts, edit.old_end)
            indent, clause, decorator = self._ends[edit]
            if (indent > width or clause >= 0) and start and (start == len(firsts) or edit.old_start <= firsts[start]):
                start -= 1  # it goes on with the statement before
            if decorator == width and stop < len(ends) and (not stop or edit.old_end >= ends[stop - 1]):
                stop += 1  # it decorates the next one
            group = _Group(start, stop, [edit])
            while groups and group.start < groups[-1].stop:
                group = _joined(groups.pop(), group)
            groups.append(group)
        return groups

    def _find_inside(self, block: Block, group: _Group) -> list[Region] | None:
        statement = block.statements[group.start]
        by_block: list[tuple[Block, list[Edit]]] = []
        for edit in group.edits:
            inner = self._outline.inner_block(block, statement, edit.old_start)
            if inner is None or edit.old_start < inner.first or edit.old_end > inner.end:
                return None
            if 0 <= self._ends[edit].clause < len(inner.indent):
                return None
            if by_block and by_block[-1][0] is inner:
                by_block[-1][1].append(edit)
            else:
                by_block.append((inner, [edit]))
        regions: list[Region] = []
        for inner, edits in by_block:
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
        above = max(first.old_start - block.firsts[start], 0) if start < stop else 0
        below = max(block.ends[stop - 1] - last.old_end, 0) if start < stop else 0
        after = parse_piece(
            self._after_lines, first.new_start - above, last.new_end + below, block, opens_block=start == 0
        )
        if after is None or (before := base_piece(self._outline, block, start, stop)) is None:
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


def _ends_of(lines: list[bytes]) -> _Ends:
    first, last = next(filter(_CODE.match, lines), b""), next(filter(_CODE.match, reversed(lines)), b"")
    indent, last_indent = len(first) - len(first.lstrip()), len(last) - len(last.lstrip())
    clause = indent if LATER_CLAUSE.match(first) else -1
    return _Ends(indent, clause, last_indent if last.startswith(b"@", last_indent) else -1)


def _joined(earlier: _Group, later: _Group) -> _Group:
    earlier.edits += later.edits
    return _Group(min(earlier.start, later.start), max(earlier.stop, later.stop), earlier.edits)


def _with_neighbours_joined(groups: list[_Group]) -> list[_Group]:
    """Those that did not fit inside a statement are parsed together, where nothing lies between them."""
    joined: list[_Group] = []
    for group in groups:
        touches = joined and group.start == joined[-1].stop and not (joined[-1].inner or group.inner)
        joined.append(_joined(joined.pop(), group) if touches else group)
    return joined
