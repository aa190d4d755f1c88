"""Reads more of a changed Python file than its regions, and no more than a question needs."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

from parsimony.core.caching import cache_up_to
from parsimony.core.changes import VALUE_MARK, Edit, line_after
from parsimony.languages.base import BLOCK_END, REPEAT, Definition, Stretch, Units, joined
from parsimony.languages.python.outline import Block, Outline, Statement
from parsimony.languages.python.regions import Region, base_piece, parse_piece
from parsimony.languages.python.units import Piece

_MOST_SOUGHT = 3_000  # units; for more, parsing the file is sooner done than choosing from it
_DEFINING = frozenset({"FunctionDef", "AsyncFunctionDef", "ClassDef"})
_NAMING = _DEFINING | {"Name", "Attribute", "arg", "keyword"}
_SPACES = bytes(byte if re.match(rb"\w", bytes([byte])) else ord(" ") for byte in range(256))
_PLAIN_CLASS = re.compile(rb"class[ \t]+\w+[ \t]*[(:]")  # with no type parameters, which are walked after the body
_CLASS_END = Piece(Units([BLOCK_END]), {})


@dataclass(slots=True)
class _Leaf:
    """The code from one function, class or method of a top-level class up to the next."""

    first: int  # its first line, from 0
    name: str | None
    parts: list[tuple[Block, int, int] | Statement | Piece] = field(default_factory=list)  # statements, or a header
    words: frozenset[bytes] = frozenset()


class PythonParts:
    """A `PartlyRead` file."""

    def __init__(self, outline: Outline, regions: list[Region], edits: Sequence[Edit]) -> None:
        self._outline, self._regions, self._edits = outline, regions, edits
        self.stretches = [Stretch(region.before, region.after, region.block.around) for region in regions]

    def span(self) -> Stretch | None:
        regions = [each for each in self._regions if each.before.labels != each.after.labels or each.before.definitions]
        if len(regions) == 1:
            return Stretch(regions[0].before, regions[0].after, regions[0].block.around)
        if not (found := self.around(regions)):
            return None
        block, base, positions = found
        labels = _spliced(base.labels, regions, positions)
        definitions = list(_moved_definitions(base.definitions, regions, positions, self._edits))
        return Stretch(base, Units(labels, definitions=definitions), block.around)

    def around(self, regions: list[Region]) -> tuple[Block, Units, list[int]] | None:
        """The innermost run of the base's statements that holds the regions, and where in it each starts."""
        top = min(_anchor(region).first for region in regions)
        bottom = max(region.block.firsts[max(region.stop - 1, 0)] for region in regions)
        bottom = max(bottom, *(_anchor(region).first for region in regions))
        block, outermost = self._outline.module, min(region.block.level for region in regions)
        while True:
            start, stop = bisect_right(block.firsts, top) - 1, bisect_right(block.firsts, bottom)
            inner = self._outline.inner_block(block, block.statements[start], top) if stop == start + 1 else None
            if inner is None or inner.level > outermost or bottom >= inner.end:
                break
            block = inner
        found = self._read([(block, index, index + 1) for index in range(start, stop)], regions)
        return found and (block, joined([piece.units for piece in found[0]]), found[1])

    def excerpts(self, runs: Sequence[Sequence[str]]) -> list[Stretch] | None:
        """No copy reaches into a definition whose name the runs lack, or lies where its names are not written."""
        if not self._outline.module.statements:
            return self.stretches
        if sum(map(len, runs)) > _MOST_SOUGHT:
            return None
        spelling = _words(chain.from_iterable(runs))
        words = frozenset(spelling.values())
        needs = {
            words.intersection(spelled[at : at + REPEAT])
            for run in runs
            for spelled in [list(map(spelling.get, run))]
            for at in range(len(run) - REPEAT + 1)
        }
        fewest = min(map(len, needs))
        excerpts = []
        for leaves, regions in self._between_walls(runs):
            has = {word for leaf in leaves for word in words & leaf.words}
            has.update(*(_words(region.after.labels).values() for region in regions))
            if len(has) >= fewest and any(map(has.issuperset, needs)):
                if not (found := self._read([part for leaf in leaves for part in leaf.parts], regions)):
                    return None
                labels = list(chain.from_iterable(piece.units.labels for piece in found[0]))
                excerpts.append(Stretch(Units(labels), Units(_spliced(labels, regions, found[1]))))
        return excerpts

    def _between_walls(self, runs: Sequence[Sequence[str]]) -> Iterator[tuple[list[_Leaf], list[Region]]]:
        """Neighbouring leaves that a copy may span, and the regions in them."""
        leaves = _leaves(self._outline)
        firsts = [leaf.first for leaf in leaves]
        labels = (label.partition(VALUE_MARK) for label in set().union(*runs))
        names = {name for shape, _, name in labels if shape in _DEFINING}
        crossed: set[int] = set()
        places = []
        for region in self._regions:
            block, start, stop = region[:3]
            if start < len(block.firsts):
                top, bottom = block.firsts[start], block.ends[stop - 1] - 1 if start < stop else block.firsts[start]
                crossed.update(range(bisect_right(firsts, top - 1), bisect_right(firsts, bottom)))
            places.append(bisect_right(firsts, _anchor(region).first if block.level else _module_line(region)) - 1)
        walls = [at for at, leaf in enumerate(leaves) if at and at not in crossed and leaf.name not in names]
        for start, stop in pairwise([0, *walls, len(leaves)]):
            yield leaves[start:stop], self._regions[bisect_right(places, start - 1) : bisect_right(places, stop - 1)]

    def _read(
        self, parts: Sequence[tuple[Block, int, int] | Statement | Piece], regions: list[Region]
    ) -> tuple[list[Piece], list[int]] | None:
        """The parts' units, and where among them each region starts. None if one cannot be parsed alone."""
        pieces, positions, size = [], list[int](), 0
        for part in parts:
            if isinstance(part, Statement):
                piece = _header(self._outline, part)
            else:
                piece = part if isinstance(part, Piece) else base_piece(self._outline, *part)
            if piece is None:
                return None
            for region in regions[len(positions) :]:
                block, line, count = region.block, _anchor(region).line, len(region.block.statements)
                if line not in piece.starts or (region.start == count and not block.level):
                    break
                last = base_piece(self._outline, block, count - 1, count) if region.start == count else None
                positions.append(size + piece.starts[line] + (len(last.units.labels) if last else 0))
            pieces.append(piece)
            size += len(piece.units.labels)
        return pieces, positions + [size] * (len(regions) - len(positions))  # what is left ends the file


def _anchor(region: Region) -> Statement:
    """The region's first statement, or the block's last if it follows them all."""
    return region.block.statements[min(region.start, len(region.block.statements) - 1)]


def _module_line(region: Region) -> int:
    return region.block.firsts[region.start] if region.start < len(region.block.firsts) else region.block.end


def _spliced(base: Sequence[str], regions: list[Region], positions: list[int]) -> list[str]:
    labels: list[str] = []
    done = 0
    for region, position in zip(regions, positions, strict=True):
        labels += base[done:position]
        labels += region.after.labels
        done = position + len(region.before.labels)
    labels += base[done:]
    return labels


def _moved_definitions(
    base: Sequence[Definition], regions: list[Region], positions: list[int], edits: Sequence[Edit]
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


def _words(labels: Iterable[str]) -> dict[str, bytes]:
    """For each label that names something in ASCII, the word that its source must hold."""
    split = ((label, *label.partition(VALUE_MARK)) for label in set(labels))
    return {label: name.encode() for label, shape, _, name in split if shape in _NAMING and name and name.isascii()}


@cache_up_to(32 * 2**20, key=lambda outline: outline.key)
def _leaves(outline: Outline) -> tuple[list[_Leaf], int]:
    leaves = [_Leaf(-1, None)]

    def add(block: Block) -> None:
        for index, statement in enumerate(block.statements):
            parts = leaves[-1].parts
            if name := outline.defined_name(statement):
                leaves.append(_Leaf(statement.first, name, parts := []))
            is_class = _PLAIN_CLASS.match(outline.lines[statement.first])
            if is_class and (body := outline.inner_block(block, statement, statement.end)) and len(body.firsts) > 1:
                parts.append(statement)
                add(body)
                leaves[-1].parts.append(_CLASS_END)
            else:
                parts.append((block, index, index + 1))

    add(outline.module)
    for leaf, end in zip(leaves, [*(leaf.first for leaf in leaves[1:]), None], strict=True):
        text = b"".join(outline.lines[max(leaf.first, 0) : end])
        if not text.isascii():  # Python reads names in this form
            text = unicodedata.normalize("NFKC", text.decode()).encode()
        leaf.words = frozenset(text.translate(_SPACES).split())
    return leaves, sum(1000 + 100 * len(leaf.words) for leaf in leaves)


def _header(outline: Outline, statement: Statement) -> Piece | None:
    body = outline.inner_block(outline.module, statement, statement.end)
    assert body
    lines = [*outline.lines[statement.first : body.first], b" pass\n"]
    piece = parse_piece(lines, 0, len(lines), outline.module, opens_block=False)
    return piece and Piece(Units(piece.units.labels[:-2]), {statement.line: 0})
