"""Puts the base's units back where a changed file was parsed with cuts.

The items on both sides of a cut stay, and must turn out to be neighbours in a list of the same context as in the base.
The parser then reaches the cut as it did in the base, and leaves it as it did in the base, so its units are the base's.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, compress, pairwise
from typing import TypeVar

from parsimony.core import alignment
from parsimony.core.changes import Edit, line_after
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import Comparison, Definition, Stretch, Units
from parsimony.languages.cuts import Cut, ItemList, ItemStart, ParsedFile

_Item = TypeVar("_Item")


def spliced(base: ParsedFile, rest: ParsedFile, cuts: Sequence[Cut], edits: Sequence[Edit]) -> Comparison | None:
    """Both sides of the change. None if the edits changed what surrounds a cut, or it may be too deep."""
    places = _places(rest.lists, cuts)
    if places is None or base.depth + rest.depth > MAX_DEPTH:
        return None
    parts = _SplicedParts(base.units, rest.units, places, cuts, edits)
    return Comparison(*parts.stretches[0][:2], parts.churns(), parts)


def with_unlisted_apart(units: Units) -> Units:
    if not (unlisted := [each for each in units.definitions if not each.name]):
        return units
    return replace(units, definitions=[each for each in units.definitions if each.name], unlisted=unlisted)


class _SplicedParts:
    """A `PartlyRead` file. A cut is left out, unless it passes to another definition or one around it is renamed."""

    def __init__(
        self, old: Units, new: Units, places: Sequence[ItemStart], cuts: Sequence[Cut], edits: Sequence[Edit]
    ) -> None:
        self._old, self._new, self._places, self._cuts = old, new, places, cuts
        # With no unit just above it, the edits on both sides of a cut would seem to touch.
        needed = [
            not at.units or new.lines[at.units - 1] < cut.neighbours[0] for at, cut in zip(places, cuts, strict=True)
        ]
        for *_, first, end in _holders(old, [cut.first for cut in cuts], edits) ^ _holders(new, places, ()):
            needed[first:end] = [True] * (end - first)
        before = _without(old, [cut for cut, is_needed in zip(cuts, needed, strict=True) if not is_needed])
        after = _with_cuts(old, new, list(compress(places, needed)), list(compress(cuts, needed)))
        self.stretches = [Stretch(with_unlisted_apart(before), with_unlisted_apart(after))]

    def churns(self) -> tuple[int, int]:
        old, new = self._old.labels, self._new.labels
        starts, ends = (
            [0, *(cut.following.units for cut in self._cuts)],
            [*(cut.first.units for cut in self._cuts), None],
        )
        between = pairwise([0, *(place.units for place in self._places), None])
        pairs = [(old[start:end], new[low:high]) for start, end, (low, high) in zip(starts, ends, between, strict=True)]
        return alignment.churns_apart(pairs)[1] or alignment.churns(old, self._labels)

    def whole(self) -> Stretch:
        return self._whole

    def definitions(self) -> list[Stretch]:
        return [self._whole]

    def excerpts(self, runs: Sequence[Sequence[str]]) -> list[Stretch]:
        return [Stretch(self._old, Units(self._labels))]

    @cached_property
    def _labels(self) -> list[str]:
        return _joined(self._new.labels, self._places, [self._old.labels[cut.span] for cut in self._cuts])

    @cached_property
    def _whole(self) -> Stretch:
        after = _with_cuts(self._old, self._new, self._places, self._cuts)
        return Stretch(with_unlisted_apart(self._old), with_unlisted_apart(after))


def _holders(units: Units, marks: Sequence[ItemStart], edits: Sequence[Edit]) -> set[tuple[str, str, int, int, int]]:
    """The definitions around any mark: their names, their line after the edits, and the range of the marks."""
    positions, ended = [mark.units for mark in marks], [mark.definitions for mark in marks]
    return {
        (name, title, line_after(edits, line), first, end)
        for number, (name, start, _, line, title) in enumerate(units.definitions)
        if (first := bisect_right(positions, start)) < (end := bisect_right(ended, number))
    }


def _without(old: Units, cuts: Sequence[Cut]) -> Units:
    end = ItemStart(0, len(old.labels), old.nodes, old.complexity, len(old.definitions))
    kept = list(
        zip(
            [ItemStart(0, 0, 0, 0, 0), *(cut.following for cut in cuts)],
            [*(cut.first for cut in cuts), end],
            strict=True,
        )
    )
    positions = [cut.following.units for cut in cuts]
    labels: list[str] = []
    lines: list[int] = []
    definitions: list[Definition] = []
    roles, removed, nodes, complexity = bytearray(), [], 0, 0
    for low, high in kept:
        removed.append(low.units - len(labels))
        labels += old.labels[low.units : high.units]
        lines += old.lines[low.units : high.units]
        roles += old.roles[low.units : high.units]
        nodes += high.nodes - low.nodes
        complexity += high.complexity - low.complexity
        for name, start, stop, line, title in old.definitions[low.definitions : high.definitions]:
            definitions.append(
                Definition(name, start - removed[bisect_right(positions, start)], stop - removed[-1], line, title)
            )
    return Units(labels, lines, nodes, complexity, definitions, roles=bytes(roles))


def _with_cuts(old: Units, new: Units, places: Sequence[ItemStart], cuts: Sequence[Cut]) -> Units:
    if not cuts:
        return new
    return Units(
        _joined(new.labels, places, [old.labels[cut.span] for cut in cuts]),
        _joined(new.lines, places, [[line + cut.shift for line in old.lines[cut.span]] for cut in cuts]),
        new.nodes + sum(cut.following.nodes - cut.first.nodes for cut in cuts),
        new.complexity + sum(cut.following.complexity - cut.first.complexity for cut in cuts),
        _definitions(old.definitions, new.definitions, places, cuts),
        roles=bytes(_joined(new.roles, places, [old.roles[cut.span] for cut in cuts])),
    )


def _joined(rest: Sequence[_Item], places: Sequence[ItemStart], pieces: Sequence[Sequence[_Item]]) -> list[_Item]:
    items: list[_Item] = []
    done = 0
    for place, piece in zip(places, pieces, strict=True):
        items += rest[done : place.units]
        items += piece
        done = place.units
    items += rest[done:]
    return items


def _places(lists: Sequence[ItemList], cuts: Sequence[Cut]) -> list[ItemStart] | None:
    """The item before which each cut belongs."""
    neighbours = {
        (items.context, (one.line, other.line)): other for items in lists for one, other in pairwise(items.starts)
    }
    try:
        return [neighbours[cut.context, cut.neighbours] for cut in cuts]
    except KeyError:
        return None


def _definitions(
    old: Sequence[Definition], new: Sequence[Definition], places: Sequence[ItemStart], cuts: Sequence[Cut]
) -> list[Definition]:
    positions = [place.units for place in places]
    added = [0, *accumulate(cut.following.units - cut.first.units for cut in cuts)]
    bounds = [0, *(place.definitions for place in places), len(new)]
    definitions: list[Definition] = []
    for number, (low, high) in enumerate(pairwise(bounds)):
        for name, start, end, line, title in new[low:high]:
            start += added[bisect_right(positions, start)]
            definitions.append(Definition(name, start, end + added[number], line, title))
        if number < len(cuts):
            cut = cuts[number]
            by = positions[number] + added[number] - cut.first.units
            inside = old[cut.first.definitions : cut.following.definitions]
            definitions += [each.shifted(by, cut.shift) for each in inside]
    return definitions
