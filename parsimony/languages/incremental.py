"""Parses only what is near an edit, in every language but Python.

Runs of items that no edit touches are blanked, and their units come from the base, which is parsed once.
An item is a statement, member, case or element. The items on both sides of a blanked run stay, and must turn out to be
neighbours in a list of the same context as in the base. The parser then reaches the run as it did in the base, and
leaves it as it did in the base, so the run's units are the base's. If they do not, the caller parses the whole file.

The parsers' own incremental modes do not serve. TypeScript's consumes the base's tree, so it cannot take a second
attempt, and tree-sitter's would keep every base's tree in memory and still leave a tree to walk.
"""

import sys
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cache
from itertools import accumulate, compress, pairwise
from typing import NamedTuple, TypeVar

from parsimony.core.caching import cache_up_to
from parsimony.core.changes import Edit, FileChange, line_after
from parsimony.core.errors import SourceSyntaxError, TooLargeError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import BaseSyntaxError, Comparison, Definition, Language, Units
from parsimony.languages.unparsed import FirstError, Refused, search_refused_lines

MIN_CUT_UNITS = 8  # fewer are parsed sooner than they are spliced

_Item = TypeVar("_Item")
_STUBS = ("x", "x()", "if (x)")
_BYTES_PER_UNIT = 150  # its label, its line, and its share of the outline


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
    large = [items for items in lists if items.starts[-1].units - items.starts[1].units >= MIN_CUT_UNITS]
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


def spliced(base: ParsedFile, rest: ParsedFile, cuts: Sequence[Cut], edits: Sequence[Edit]) -> Comparison | None:
    """Both sides of the change. None if the edits changed what surrounds a cut, or it may be too deep.

    A cut is left out of both, unless it passes to another definition, or one around it has its name edited.
    """
    places = _places(rest.lists, cuts)
    if places is None or base.depth + rest.depth > MAX_DEPTH:
        return None
    old, new = base.units, rest.units
    # With no unit just above it, the edits on both sides of a cut would seem to touch.
    needed = [not at.units or new.lines[at.units - 1] < cut.neighbours[0] for at, cut in zip(places, cuts, strict=True)]
    for *_, first, end in _holders(old, [cut.first for cut in cuts], edits) ^ _holders(new, places, ()):
        needed[first:end] = [True] * (end - first)
    before = _without(old, [cut for cut, is_needed in zip(cuts, needed, strict=True) if not is_needed])
    after = _with_cuts(old, new, list(compress(places, needed)), list(compress(cuts, needed)))
    labels = _joined(new.labels, places, [old.labels[cut.span] for cut in cuts])
    whole = cache(lambda: _comparison(old, _with_cuts(old, new, places, cuts)))
    return _comparison(before, after)._replace(aligned=(old.labels, labels), whole=whole)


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
        if following > preceding + 1 and starts[following].units - starts[preceding + 1].units >= MIN_CUT_UNITS:
            yield Cut(starts[preceding + 1], starts[following], starts[preceding].line, context, shift)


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


class IncrementalLanguage(Language):
    stubs: tuple[str, ...] = ()  # the heads of its constructs that may stand in for a refused line, besides `_STUBS`

    @abstractmethod
    def read(self, source: bytes, dialect: str, marked: Set[int] | None) -> ParsedFile:
        """Parses a file, and notes the items that start on the `marked` lines. None stands for every line."""

    def dialect(self, path: str) -> str:
        """What in a file's path changes how it parses."""
        return ""

    def parse(self, source: bytes, path: str) -> Units:
        return _with_unlisted_apart(self.read(source, self.dialect(path), frozenset()).units)

    def refused_lines(self, source: bytes, path: str) -> list[Refused]:
        return search_refused_lines(source, self.error_finder(path), [stub.encode() for stub in (*_STUBS, *self.stubs)])

    def error_finder(self, path: str) -> FirstError:
        """A function that gives a text's first syntax error. It is called with many texts that differ little."""

        def first_error(source: bytes) -> SourceSyntaxError | None:
            try:
                self.parse(source, path)
            except SourceSyntaxError as error:
                return error.with_traceback(None)
            return None

        return first_error

    def compare(self, change: FileChange) -> Comparison | None:
        dialect = self.dialect(change.path)
        if not change.before or dialect != self.dialect(change.old_path or change.path):
            return None
        base = self._base(change.before, dialect)
        if isinstance(base, SourceSyntaxError):
            raise BaseSyntaxError(base.line, base.cause)
        if not change.after:
            return _comparison(base.units, Units())
        near = self._near_edits(base, change, dialect)
        return near or _comparison(base.units, self.read(change.after, dialect, frozenset()).units)

    @cache_up_to(128 * 2**20)
    def _base(self, source: bytes, dialect: str) -> tuple[ParsedFile | SourceSyntaxError, int]:
        try:
            units, lists, depth = self.read(source, dialect, None)
        except SourceSyntaxError as error:
            return SourceSyntaxError(error.line, error.cause), len(source) + 1000
        size = len(source) + _BYTES_PER_UNIT * (len(units.labels) + 10)
        return ParsedFile(_with_shared_labels(units), worth_cutting(lists), depth), size

    def _near_edits(self, base: ParsedFile, change: FileChange, dialect: str) -> Comparison | None:
        cuts = plan_cuts(base.lists, change.edits)
        if not cuts:
            return None
        try:
            rest = self.read(
                blanked(change.after_lines, cuts), dialect, {line for cut in cuts for line in cut.neighbours}
            )
        except (SourceSyntaxError, TooLargeError):
            return None  # blanking may be to blame
        return spliced(base, rest, cuts, change.edits)


def _comparison(before: Units, after: Units) -> Comparison:
    return Comparison(_with_unlisted_apart(before), _with_unlisted_apart(after))


def _with_unlisted_apart(units: Units) -> Units:
    if not (unlisted := [each for each in units.definitions if not each.name]):
        return units
    return replace(units, definitions=[each for each in units.definitions if each.name], unlisted=unlisted)


def _with_shared_labels(units: Units) -> Units:
    """Equal labels become one object, which every attempt then copies, compares and looks up sooner."""
    first: dict[str, str] = {}
    return replace(units, labels=list(map(first.setdefault, units.labels, units.labels)))
