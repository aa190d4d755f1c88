"""Parses little of a changed file: runs of items that no edit touches are blanked, and their units come from the base.

An item is a statement, member, case or element. The items on both sides of a blanked run stay, and must turn out to be
neighbours in a list of the same context as in the base. The parser then reaches the run as it did in the base, and
leaves it as it did in the base, so the run's units are the base's. If they do not, the caller parses the whole file.
"""

import sys
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from parsimony.changes import Edit
from parsimony.languages.base import Definition, Units

MIN_CUT_UNITS = 8  # fewer are parsed sooner than they are spliced
_start = attrgetter("start")


class Mark(NamedTuple):
    """An item that begins its line, and what the walk had counted when it got there."""

    line: int
    units: int
    nodes: int
    complexity: int


class ItemList(NamedTuple):
    context: str  # the list's kind and depth, and whatever else changes how its items parse
    marks: Sequence[Mark]
    last_line: int


class Outlined(NamedTuple):
    units: Units  # with definitions in the order of their starts
    lists: Sequence[ItemList]  # those with two marks or more, in the order of their first lines


class Cut(NamedTuple):
    """The base's items from `first` up to `following`. In the changed file they are `shift` lines further down."""

    first: Mark
    following: Mark
    preceding_line: int
    context: str
    shift: int


class _Stretch(NamedTuple):
    """Lines of the base that no edit touches, counted from 1."""

    start: int
    end: int
    shift: int


def plan_cuts(lists: Sequence[ItemList], edits: Sequence[Edit]) -> list[Cut]:
    """The runs to blank, in order and without overlap."""
    stretches = _stretches(edits)
    cuts: list[Cut] = []
    index = 0
    while index < len(lists):
        line = lists[index].marks[0].line
        earlier = bisect_right(cuts, line, key=lambda cut: cut.first.line)
        if earlier and line < (resume := cuts[earlier - 1].following.line):
            index = bisect_left(lists, resume, key=lambda items: items.marks[0].line)
            continue
        for cut in _cuts_in(lists[index], stretches):
            insort(cuts, cut)
        index += 1
    return cuts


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


def spliced(base: Units, rest: Outlined, cuts: Sequence[Cut]) -> Units | None:
    """The units of the whole changed file, or None if the edits changed what surrounds a cut."""
    places = _places(rest.lists, cuts)
    if places is None:
        return None
    own = rest.units
    labels: list[str] = []
    lines: list[int] = []
    definitions = _moved_apart(own.definitions, places, cuts)
    done = 0
    for place, cut in zip(places, cuts, strict=True):
        labels += own.labels[done:place]
        lines += own.lines[done:place]
        definitions += _definitions_in(base.definitions, cut, len(labels))
        labels += base.labels[cut.first.units : cut.following.units]
        kept_lines = base.lines[cut.first.units : cut.following.units]
        lines += map(cut.shift.__add__, kept_lines) if cut.shift else kept_lines
        done = place
    labels += own.labels[done:]
    lines += own.lines[done:]
    nodes = own.nodes + sum(cut.following.nodes - cut.first.nodes for cut in cuts)
    complexity = own.complexity + sum(cut.following.complexity - cut.first.complexity for cut in cuts)
    return Units(labels, lines, nodes, complexity, sorted(definitions, key=_start))


def outlined(units: Units, lists: Sequence[ItemList]) -> Outlined:
    """Puts what a walk found in the order that cutting needs."""
    definitions = sorted(units.definitions, key=_start)
    return Outlined(
        Units(units.labels, units.lines, units.nodes, units.complexity, definitions),
        sorted(lists, key=lambda items: (items.marks[0].line, -items.last_line)),
    )


def _stretches(edits: Sequence[Edit]) -> list[_Stretch]:
    stretches = []
    start, shift = 1, 0
    for edit in edits:
        stretches.append(_Stretch(start, edit.old_start + 1, shift))
        start, shift = edit.old_end + 1, edit.new_end - edit.old_end
    return [*stretches, _Stretch(start, sys.maxsize, shift)]


def _cuts_in(items: ItemList, stretches: Sequence[_Stretch]) -> Iterator[Cut]:
    marks = items.marks
    low = max(bisect_right(stretches, marks[0].line, key=_start) - 1, 0)
    for stretch in stretches[low : bisect_right(stretches, items.last_line, key=_start)]:
        preceding = bisect_left(marks, (stretch.start,))
        # The last item that is wholly in the stretch: each ends before the next begins.
        following = len(marks) - 1 if items.last_line < stretch.end else bisect_left(marks, (stretch.end,)) - 2
        if following > preceding + 1 and marks[following].units - marks[preceding + 1].units >= MIN_CUT_UNITS:
            yield Cut(marks[preceding + 1], marks[following], marks[preceding].line, items.context, stretch.shift)


def _places(lists: Sequence[ItemList], cuts: Sequence[Cut]) -> list[int] | None:
    """Where among the units each cut belongs."""
    neighbours = {
        (items.context, one.line, other.line): other.units
        for items in lists
        for one, other in zip(items.marks, items.marks[1:], strict=False)
    }
    try:
        return [neighbours[cut.context, cut.preceding_line + cut.shift, cut.following.line + cut.shift] for cut in cuts]
    except KeyError:
        return None


def _moved_apart(definitions: Sequence[Definition], places: Sequence[int], cuts: Sequence[Cut]) -> list[Definition]:
    added = [0, *accumulate(cut.following.units - cut.first.units for cut in cuts)]
    return [
        Definition(name, start + added[bisect_right(places, start)], end + added[bisect_left(places, end)], line)
        for name, start, end, line in definitions
    ]


def _definitions_in(definitions: Sequence[Definition], cut: Cut, place: int) -> list[Definition]:
    low = bisect_left(definitions, cut.first.units, key=_start)
    high = bisect_left(definitions, cut.following.units, key=_start)
    by = place - cut.first.units
    return [
        Definition(name, start + by, end + by, line + cut.shift) for name, start, end, line in definitions[low:high]
    ]
