"""Reads more of a changed Python file than its regions, and no more than a question needs."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

from parsimony.core.caching import cache_up_to
from parsimony.core.changes import VALUE_MARK, Edit, line_after
from parsimony.core.errors import TooLargeError
from parsimony.languages.base import BLOCK_END, REPEAT, Definition, Stretch, Units
from parsimony.languages.python.outline import Block, Outline
from parsimony.languages.python.regions import Region, base_piece, parse_piece
from parsimony.languages.python.units import Piece

_MOST_SOUGHT = 3_000  # units; for more, parsing the file is sooner done than choosing from it
_DEFINING = frozenset({"FunctionDef", "AsyncFunctionDef", "ClassDef"})
_NAMING = _DEFINING | {"Name", "Attribute", "arg", "keyword"}
_SPACES = bytes(byte if re.match(rb"\w", bytes([byte])) else ord(" ") for byte in range(256))
_PLAIN_CLASS = re.compile(rb"class[ \t]+\w+[ \t]*[(:]")  # with no type parameters, which are walked after the body
_CLASS_END = Piece(Units([BLOCK_END]), {})


@dataclass(slots=True, eq=False)
class _Part:
    """A statement of the module or of a top-level class, or that class's header or end."""

    block: Block
    index: int | None  # None for a header or an end, whose `block` is the class's body
    line: int  # its first, from 0
    name: str | None = None  # what it defines
    piece: Piece | None = None  # once it is parsed


class _Slot(NamedTuple):
    """The base's parts `start:stop`: one with any regions inside it, or those that one region replaces."""

    start: int
    stop: int
    regions: Sequence[Region] = ()
    is_replaced: bool = False


class _Layout(NamedTuple):
    parts: list[_Part]
    lines: list[int]
    slots: list[_Slot]
    offsets: dict[int, list[int]]  # by a block's first line: where each statement's parts start, and the last's end


class PythonParts:
    """A `PartlyRead` file."""

    def __init__(self, outline: Outline, regions: list[Region], edits: Sequence[Edit]) -> None:
        self._outline, self._regions, self._edits = outline, regions, edits
        self.stretches = [Stretch(region.before, region.after, region.block.place.around) for region in regions]

    @cached_property
    def _layout(self) -> _Layout:
        return _layout_of(self._outline)

    @cached_property
    def _edited(self) -> list[_Slot]:
        slots: list[_Slot] = []
        for region in self._regions:
            if offsets := self._layout.offsets.get(region.block.first):
                slots.append(_Slot(offsets[region.start], offsets[region.stop], [region], is_replaced=True))
                continue
            at = bisect_right(self._layout.lines, region.block.firsts[0]) - 1
            earlier = slots.pop().regions if slots and slots[-1][:2] == (at, at + 1) else ()
            slots.append(_Slot(at, at + 1, [*earlier, region]))
        return slots

    @cached_property
    def _slots(self) -> list[_Slot]:
        """The whole file, in order."""
        slots = self._layout.slots.copy()
        for slot in reversed(self._edited):
            slots[slot.start : slot.stop] = [slot]
        return slots

    @cached_property
    def _places(self) -> dict[int, tuple[int, int]]:
        """By a region's `id`: the number of its slot, and its own in that slot."""
        return {id(region): (at, own) for at, slot in enumerate(self._slots) for own, region in enumerate(slot.regions)}

    def gap(self, region: Region, following: Region) -> Iterator[Sequence[str]]:
        """The base's labels between two regions, a little at a time."""
        (first, its), (last, others) = self._places[id(region)], self._places[id(following)]
        done = self._position(self._slots[first], its) + len(region.before.labels)
        for at in range(first, last):
            yield self._before(self._slots[at]).labels[done:]
            done = 0
        yield self._before(self._slots[last]).labels[done : self._position(self._slots[last], others)]

    def whole(self) -> Stretch:
        raise TooLargeError("one parse is faster than one for each statement")

    def definitions(self) -> list[Stretch]:
        parts, blocks = self._layout.parts, set[int]()
        for slot in self._edited:
            if slot.is_replaced or not parts[slot.start].name:
                blocks.add((slot.regions[0] if slot.is_replaced else parts[slot.start]).block.first)
        return [
            self._stretch(slot)
            for slot in (self._slots if blocks else self._edited)
            if slot.regions or ((part := parts[slot.start]).block.first in blocks and _is_own(part))
        ]

    def excerpts(self, runs: Sequence[Sequence[str]]) -> list[Stretch]:
        """No copy reaches into a definition whose name the runs lack, or lies where its names are not written."""
        if sum(map(len, runs)) > _MOST_SOUGHT:
            raise TooLargeError("too much is sought")
        spelling = _words(chain.from_iterable(runs), _words_in(b" ".join(self._outline.logical.strings)))
        words = frozenset(spelling.values())
        needs = {
            words.intersection(spelled[at : at + REPEAT])
            for run in runs
            for spelled in [list(map(spelling.get, run))]
            for at in range(len(run) - REPEAT + 1)
        }
        fewest, code = min(map(len, needs)), self._outline.logical.code
        held = set(map(spelling.get, chain.from_iterable(region.after.labels for region in self._regions)))
        held.update([word for word in words - held if word in code] if code.isascii() else words)
        if not any(map(held.issuperset, needs)):
            return []
        inner = (label.partition(VALUE_MARK) for label in set().union(*(run[1:] for run in runs)))
        names = {None, *(name for shape, _, name in inner if shape in _DEFINING)}
        slots, parts, written = self._slots, self._layout.parts, _written_words(self._outline, self._layout)
        walls = [at for at, slot in enumerate(slots) if not slot.is_replaced and parts[slot.start].name not in names]
        excerpts = []
        for start, stop in pairwise([0, *walls, len(slots)]):
            if stop == start + 1 and not slots[start].regions:  # as most are
                has = words & written[slots[start].start]
            else:
                after = (region.after.labels for slot in slots[start:stop] for region in slot.regions)
                known = (words & each for slot in slots[start:stop] for each in written[slot.start : slot.stop])
                has = words.intersection(map(spelling.get, chain.from_iterable(after))).union(*known)
            if len(has) >= fewest and any(map(has.issuperset, needs)):
                before = [label for slot in slots[start:stop] for label in self._before(slot).labels]
                later = [label for slot in slots[start:stop] for label in self._after(slot)]
                excerpts.append(Stretch(Units(before), Units(later)))
        return excerpts

    def _before(self, slot: _Slot) -> Units:
        return slot.regions[0].before if slot.is_replaced else self._piece(self._layout.parts[slot.start]).units

    def _after(self, slot: _Slot) -> list[str]:
        base, labels, done = self._before(slot).labels, list[str](), 0
        for region, position in zip(slot.regions, self._positions(slot), strict=True):
            labels += base[done:position]
            labels += region.after.labels
            done = position + len(region.before.labels)
        labels += base[done:]
        return labels

    def _stretch(self, slot: _Slot) -> Stretch:
        if slot.is_replaced:
            return Stretch(slot.regions[0].before, slot.regions[0].after, slot.regions[0].block.place.around)
        before = self._before(slot)
        definitions = _moved_definitions(before.definitions, slot.regions, self._positions(slot), self._edits)
        after = Units(self._after(slot), definitions=list(definitions))
        return Stretch(before, after, self._layout.parts[slot.start].block.place.around)

    def _positions(self, slot: _Slot) -> list[int]:
        return [self._position(slot, number) for number in range(len(slot.regions))]

    def _position(self, slot: _Slot, number: int) -> int:
        """Where one of its regions starts among its units in the base."""
        if slot.is_replaced:
            return 0
        block, start, *_ = slot.regions[number]
        starts = self._piece(self._layout.parts[slot.start]).starts
        if start < len(block.statements):
            return starts[block.statements[start].line]
        last = _parsed(base_piece(self._outline, block, start - 1, start))
        return starts[block.statements[-1].line] + len(last.units.labels)

    def _piece(self, part: _Part) -> Piece:
        if part.index is not None:
            return _parsed(base_piece(self._outline, part.block, part.index, part.index + 1))
        if not part.piece:
            lines = [*self._outline.lines[part.line : part.block.first], b" pass\n"]
            header = _parsed(parse_piece(lines, 0, len(lines), self._outline.module, opens_block=False))
            part.piece = Piece(Units(header.units.labels[:-2]), {})
        return part.piece


def _is_own(part: _Part) -> bool:
    """Whether some of its units may be those of the module or class whose `block` it has."""
    return part.index is None or not part.name


def _parsed(piece: Piece | None) -> Piece:
    if piece is None:
        raise TooLargeError("a statement cannot be parsed apart from its file")
    return piece


def _moved_definitions(
    base: Sequence[Definition], regions: Sequence[Region], positions: list[int], edits: Sequence[Edit]
) -> Iterator[Definition]:
    """The definitions after the patch: the regions' own, and those of the base that no region replaces."""
    ends, shifts = [], [0]
    for region, position in zip(regions, positions, strict=True):
        yield from (each.shifted(position + shifts[-1]) for each in region.after.definitions)
        ends.append(position + len(region.before.labels))
        shifts.append(shifts[-1] + len(region.after.labels) - len(region.before.labels))
    for name, start, end, line, _ in base:
        passed = bisect_right(ends, start)
        if passed == len(ends) or start < positions[passed]:
            end += shifts[bisect_right(ends, end - 1)]
            yield Definition(name, start + shifts[passed], end, line_after(edits, line))


def _words(labels: Iterable[str], in_strings: frozenset[bytes]) -> dict[str, bytes]:
    """For each label that names something in ASCII, and not in an f-string, the word that its code must hold."""
    split = ((label, *label.partition(VALUE_MARK)) for label in set(labels))
    named = {label: name.encode() for label, shape, _, name in split if shape in _NAMING and name and name.isascii()}
    return {label: word for label, word in named.items() if word not in in_strings}


@cache_up_to(16 * 2**20, key=lambda outline: outline.key)
def _layout_of(outline: Outline) -> tuple[_Layout, int]:
    parts: list[_Part] = []
    offsets: dict[int, list[int]] = {}

    def add(block: Block) -> None:
        starts = offsets[block.first] = []
        for index, statement in enumerate(block.statements):
            starts.append(len(parts))
            name = outline.defined_name(statement)
            if name and (body := _body_to_split(outline, block, index)):
                parts.append(_Part(body, None, block.firsts[index], name))
                add(body)
                parts.append(_Part(body, None, block.ends[index], piece=_CLASS_END))
            else:
                parts.append(_Part(block, index, block.firsts[index], name))
        starts.append(len(parts))

    add(outline.module)
    slots = list(map(_Slot, range(len(parts)), range(1, len(parts) + 1)))
    return _Layout(parts, [part.line for part in parts], slots, offsets), 1000 + 600 * len(parts)


def _body_to_split(outline: Outline, block: Block, index: int) -> Block | None:
    if not _PLAIN_CLASS.match(outline.lines[block.firsts[index]]):
        return None
    body = outline.inner_block(block, block.statements[index], block.ends[index])
    return body if body and len(body.statements) > 1 else None


@cache_up_to(32 * 2**20, key=lambda outline, layout: outline.key)
def _written_words(outline: Outline, layout: _Layout) -> tuple[list[frozenset[bytes]], int]:
    """For the first part and each that defines something: the words from there to the next such."""
    words, heads = [frozenset[bytes]()] * len(layout.parts), outline.logical.heads
    starts = [at for at, part in enumerate(layout.parts) if part.name or not at]
    for at, end in zip(starts, [*(layout.lines[at] for at in starts[1:]), None], strict=False):
        lines = range(layout.lines[at], end or len(heads))
        words[at] = _words_in(b" ".join(map(outline.logical.joined.get, lines, heads[lines.start : lines.stop])))
    return words, 100 * (len(words) + sum(map(len, words)))


def _words_in(text: bytes) -> frozenset[bytes]:
    if not text.isascii():  # Python reads names in this form
        text = unicodedata.normalize("NFKC", text.decode()).encode()
    return frozenset(text.translate(_SPACES).split())
