"""Finds the definitions that leave one place and arrive unchanged in another."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from parsimony.core import alignment
from parsimony.flags.edited import EditedFile, EditedSide
from parsimony.languages.base import Definition, Language, Units, outer_first
from parsimony.languages.comparing import ComparedFile


class _Place(NamedTuple):
    file: int
    parents: tuple[str, ...]
    definition: Definition

    @property
    def size(self) -> int:
        return self.definition.end - self.definition.start


class _Pair(NamedTuple):
    old: _Place
    new: _Place


def measure_moves(files: list[ComparedFile], edited: list[EditedFile], language: Language) -> tuple[int, int]:
    """Returns `moved_units` and `churn_without_moves`."""
    churn = sum(file.figures.churn for file in files)
    suspects = [files[index] for index in _suspects(edited)]
    if not any(file.figures.churn for file in suspects):
        return 0, churn
    befores, afters = zip(*(file.whole(language)[:2] for file in suspects), strict=True)
    old, new = _places(befores), _places(afters)
    moved, staying = _split_by_parent(_pairs(old, befores, new, afters), old, new)
    remaining = churn - sum(file.figures.churn for file in suspects)
    arrivals, departures = _by_file([pair.new for pair in moved]), _by_file([pair.old for pair in moved])
    moved_units = sum(pair.old.size for pair in moved)
    for index, (before, after) in enumerate(zip(befores, afters, strict=True)):
        shifted, rest = _within_file(before, after, staying[index], departures[index], arrivals[index])
        moved_units += shifted
        remaining += rest
    return moved_units, min(remaining, churn)


def _suspects(files: list[EditedFile]) -> list[int]:
    """The files to read whole, which few patches need: a definition's name line is deleted in one and added in one."""
    if not any(file.before.definitions for file in files):
        return []
    gone = _keyed([file.before for file in files])
    suspects: set[int] = set()
    for key, arrivals in _keyed([file.after for file in files]).items():
        departures = gone.get(key)
        # A holder that stays within one edit has only had its name line changed.
        if departures and (isinstance(key, tuple) or departures != arrivals):
            suspects.update(index for index, _ in departures | arrivals)
    return sorted(suspects)


def _keyed(sides: list[EditedSide]) -> dict[str | tuple[str, ...], set[tuple[int, int]]]:
    """Files and edits, by a definition's units, and by its name if it holds others.

    When a method moves to the next class, a diff may show the line `class …` as what moved.
    """
    places: dict[str | tuple[str, ...], set[tuple[int, int]]] = defaultdict(set)
    for index, side in enumerate(sides):
        starts = sorted(definition.start for definition in side.units.definitions) if side.definitions else []
        for definition in side.definitions:
            place = (index, side.edited[definition.line])
            places[tuple(side.body(definition))].add(place)
            if bisect_left(starts, definition.end) - bisect_left(starts, definition.start) > 1:
                places[definition.name].add(place)
    return places


def _places(files: Sequence[Units]) -> list[_Place]:
    places = []
    for index, units in enumerate(files):
        holders: list[Definition] = []
        for definition in outer_first(units.definitions):
            while holders and holders[-1].end <= definition.start:
                holders.pop()
            places.append(_Place(index, tuple(holder.name for holder in holders), definition))
            holders.append(definition)
    return places


def _pairs(old: list[_Place], befores: Sequence[Units], new: list[_Place], afters: Sequence[Units]) -> Iterator[_Pair]:
    """Definitions with the same units, largest first. Of several alike, those that have the same parents pair up."""
    alike: dict[tuple[str, ...], tuple[list[_Place], list[_Place]]] = defaultdict(lambda: ([], []))
    for side, (places, files) in enumerate(((old, befores), (new, afters))):
        for place in places:
            alike[tuple(files[place.file].labels[place.definition.start : place.definition.end])][side].append(place)
    free_old, free_new = ([bytearray(b"\1") * len(units.labels) for units in files] for files in (befores, afters))
    for body in sorted(alike, key=len, reverse=True):
        olds, news = alike[body]
        for key_length in (2, 1, 0):  # by file and parents, by file, then anywhere
            waiting: dict[tuple[object, ...], deque[_Place]] = defaultdict(deque)
            for place in news:
                if all(free_new[place.file][place.definition.start : place.definition.end]):
                    waiting[place[:key_length]].append(place)
            for place in olds:
                queue = waiting[place[:key_length]]
                if queue and all(free_old[place.file][place.definition.start : place.definition.end]):
                    pair = _Pair(place, queue.popleft())
                    _strike(free_old[place.file], place.definition)
                    _strike(free_new[pair.new.file], pair.new.definition)
                    yield pair


def _split_by_parent(
    pairs: Iterator[_Pair], old: list[_Place], new: list[_Place]
) -> tuple[list[_Pair], dict[int, list[_Pair]]]:
    """The pairs that change file or parent, and each file's others. A parent that is only renamed is no change."""
    had, has = ({(place.file, (*place.parents, place.definition.name)) for place in side} for side in (old, new))
    moved: list[_Pair] = []
    staying: dict[int, list[_Pair]] = defaultdict(list)
    for pair in pairs:
        source, target = pair.old[:2], pair.new[:2]
        is_renamed = pair.old.parents and pair.new.parents and source not in has and target not in had
        if source == target or (is_renamed and pair.old.file == pair.new.file):
            staying[pair.old.file].append(pair)
        else:
            moved.append(pair)
    return moved, staying


def _within_file(
    before: Units, after: Units, pairs: list[_Pair], departures: list[_Place], arrivals: list[_Place]
) -> tuple[int, int]:
    """The units of the pairs that move within their parent, and the file's churn once all that moves is left out."""
    in_order = _heaviest_in_order(pairs)
    moved = [pair for pair in pairs if pair not in in_order]

    def rest() -> tuple[list[int], list[str], list[str]]:
        old = _outside(before, departures + [pair.old for pair in moved])
        new = _outside(after, arrivals + [pair.new for pair in moved])
        return old, [before.labels[index] for index in old], [after.labels[index] for index in new]

    # Those still in order may have moved past other statements, which the alignment then keeps in their stead.
    indices, old, new = rest()
    kept = bytearray(len(before.labels))
    for run in alignment.kept_runs(old, new):
        for index in indices[run.before : run.before + run.size]:
            kept[index] = 1
    moved += [
        pair for pair in in_order if 2 * sum(kept[pair.old.definition.start : pair.old.definition.end]) < pair.old.size
    ]
    return sum(pair.old.size for pair in moved), alignment.churn(*rest()[1:])


def _heaviest_in_order(pairs: list[_Pair]) -> set[_Pair]:
    """The pairs with the most units that are in the same order on both sides."""
    previous: dict[_Pair, _Pair | None] = {}
    best: list[tuple[int, int, _Pair]] = []  # the chains worth extending: last start, weight and last pair, all rising
    for pair in sorted(pairs, key=lambda pair: pair.old.definition.start):
        index = end = bisect_left(best, pair.new.definition.start, key=lambda chain: chain[0])
        weight = pair.old.size + (best[index - 1][1] if index else 0)
        previous[pair] = best[index - 1][2] if index else None
        while end < len(best) and best[end][1] <= weight:
            end += 1
        best[index:end] = [(pair.new.definition.start, weight, pair)]
    chain: set[_Pair] = set()
    last = best[-1][2] if best else None
    while last:
        chain.add(last)
        last = previous[last]
    return chain


def _by_file(places: list[_Place]) -> dict[int, list[_Place]]:
    files: dict[int, list[_Place]] = defaultdict(list)
    for place in places:
        files[place.file].append(place)
    return files


def _outside(units: Units, places: list[_Place]) -> list[int]:
    free = bytearray(b"\1") * len(units.labels)
    for place in places:
        _strike(free, place.definition)
    return list(compress(range(len(free)), free))


def _strike(free: bytearray, definition: Definition) -> None:
    free[definition.start : definition.end] = bytes(definition.end - definition.start)
