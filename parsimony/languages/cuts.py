"""Chooses the runs of items that no edit touches, and blanks them. An item is a statement, member, case or element."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parsimony.core.changes import Edit
from parsimony.languages.base import Units

_MIN_CUT_UNITS = 8  # fewer are parsed sooner than they are spliced


class ItemStart(NamedTuple):
    """An item that begins its line, and what the walk had counted when it got there.

    A list's brackets may count as items too, if removing the first or last items never changes how the others parse.
    """

    line: int
    units: int
    nodes: int
    complexity: int
    definitions: int  # that had ended


class ItemList(NamedTuple):
    context: str  # the list's kind, and whatever else changes how its items parse, their roles or their names
    starts: Sequence[ItemStart]


class ParsedFile(NamedTuple):
    units: Units  # with all definitions, unlisted ones too, in the order in which they end
    lists: Sequence[ItemList]  # those with two starts or more
    depth: int


class Cut(NamedTuple):
    """The base's items from `first` up to `following`. In the changed file they are `shift` lines further down."""

    first: ItemStart
    following: ItemStart
    preceding_line: int
    context: str
    shift: int

    @property
    def span(self) -> slice:
        return slice(self.first.units, self.following.units)

    @property
    def neighbours(self) -> tuple[int, int]:
        """The lines of the changed file on which the items before and after the cut begin."""
        return self.preceding_line + self.shift, self.following.line + self.shift


class _Stretch(NamedTuple):
    """Lines of the base that no edit touches, counted from 1."""

    start: int
    end: int
    shift: int


def worth_cutting(lists: Sequence[ItemList]) -> list[ItemList]:
    """The lists that are large enough to cut, in line order: each comes after any list that can cut it out."""
    large = [items for items in lists if items.starts[-1].units - items.starts[1].units >= _MIN_CUT_UNITS]
    return sorted(large, key=lambda items: items.starts[0].line)


def plan_cuts(lists: Sequence[ItemList], edits: Sequence[Edit]) -> list[Cut]:
    """The runs to blank, in order and without overlap. `lists` come from `worth_cutting`."""
    stretches = _stretches(edits)
    cuts: list[Cut] = []
    first_lines = [items.starts[0].line for items in lists]
    cut_out = bytearray(len(lists))
    tops = [stretch.start for stretch in stretches]
    index = 0
    while (index := cut_out.find(0, index)) >= 0:
        for cut in _cuts_in(lists[index], stretches, tops):
            cuts.append(cut)
            low, high = bisect_left(first_lines, cut.first.line), bisect_left(first_lines, cut.following.line)
            cut_out[low:high] = b"\1" * (high - low)
        index += 1
    return sorted(cuts)


def blanked(lines: Sequence[bytes], cuts: Sequence[Cut]) -> bytes:
    """The changed file with empty lines in place of the cuts, so that all else keeps its line number."""
    pieces: list[bytes] = []
    done = 0
    for cut in cuts:
        start, end = cut.first.line + cut.shift - 1, cut.following.line + cut.shift - 1
        pieces += lines[done:start]
        pieces.append(b"\n" * (end - start))
        done = end
    pieces += lines[done:]
    return b"".join(pieces)


def _stretches(edits: Sequence[Edit]) -> list[_Stretch]:
    stretches = []
    start, shift = 1, 0
    for edit in edits:
        stretches.append(_Stretch(start, edit.old_start + 1, shift))
        start, shift = edit.old_end + 1, edit.new_end - edit.old_end
    return [*stretches, _Stretch(start, sys.maxsize, shift)]


def _cuts_in(items: ItemList, stretches: Sequence[_Stretch], tops: Sequence[int]) -> Iterator[Cut]:
    context, starts = items
    low = max(bisect_right(tops, starts[0].line) - 1, 0)
    for start, end, shift in stretches[low : bisect_right(tops, starts[-1].line)]:
        preceding = bisect_left(starts, (start,))
        following = bisect_left(starts, (end,)) - 1  # only its first token can change how the cut ends
        if following > preceding + 1 and starts[following].units - starts[preceding + 1].units >= _MIN_CUT_UNITS:
            yield Cut(starts[preceding + 1], starts[following], starts[preceding].line, context, shift)
