"""Compares a change by parsing only the statements that it touches."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from parsimony import alignment
from parsimony.changes import FileChange
from parsimony.languages.base import Comparison, Definition, Units
from parsimony.languages.python.logical_lines import may_set_encoding
from parsimony.languages.python.outline import Block, Outline, outline_of
from parsimony.languages.python.pieces import Piece, base_piece
from parsimony.languages.python.regions import Region, RegionFinder

_Labels = Sequence[str]


def compare(change: FileChange) -> Comparison | None:
    outline = outline_of(change.before, change.before_lines) if change.before and change.after else None
    if outline is None or _changes_how_it_is_read(change, outline):
        return None
    regions = RegionFinder(outline, change.after_lines).find(outline.module, change.edits)
    if regions is None:
        return None
    before, after = _joined([region.before for region in regions]), _joined([region.after for region in regions])
    if len(regions) < 2:
        return Comparison(before, after)
    aligned = _aligned(outline, [region for region in regions if region.before.labels != region.after.labels])
    return Comparison(before, after, aligned) if aligned else None


def _changes_how_it_is_read(change: FileChange, outline: Outline) -> bool:
    if change.edits and change.edits[0].old_start < 2 and may_set_encoding(change.after_lines):
        return True
    # Some versions check a future import while they parse, but only at the top of a file.
    return any(
        b"__future__" in b"".join(change.after_lines[edit.new_start : edit.new_end])
        or edit.old_start <= outline.last_future_import
        for edit in change.edits
    )


def _joined(parts: list[Units]) -> Units:
    if len(parts) == 1:
        return parts[0]
    labels: list[str] = []
    definitions: list[Definition] = []
    for part in parts:
        shift = len(labels)
        definitions += [
            Definition(name, start + shift, end + shift, line) for name, start, end, line in part.definitions
        ]
        labels += part.labels
    return Units(
        labels,
        list(chain.from_iterable(part.lines for part in parts)),
        sum(part.nodes for part in parts),
        sum(part.complexity for part in parts),
        definitions,
        [extra for part in parts for extra in part.extras],
    )


def _aligned(outline: Outline, regions: list[Region]) -> tuple[_Labels, _Labels] | None:
    """Both sides from the first region to the last: a best alignment need not keep what lies between them."""
    pairs = [alignment.differing(region.before.labels, region.after.labels) for region in regions]
    if len(pairs) < 2 or (_cannot_be_bettered(pairs, list) and _cannot_be_bettered(pairs, alignment.shapes_of)):
        return [label for old, _ in pairs for label in old], [label for _, new in pairs for label in new]
    return _with_gaps(outline, regions)


def _cannot_be_bettered(pairs: list[tuple[_Labels, _Labels]], view: Callable[[_Labels], _Labels]) -> bool:
    """Whether aligning each region alone costs no more than the labels that one side has more of than the other."""
    if not any(old for old, _ in pairs):
        return True
    views = [(view(old), view(new)) for old, new in pairs]
    surplus = Counter(chain.from_iterable(old for old, _ in views))
    surplus.subtract(Counter(chain.from_iterable(new for _, new in views)))
    return sum(alignment.churn(old, new) for old, new in views) == sum(map(abs, surplus.values()))


def _with_gaps(outline: Outline, regions: list[Region]) -> tuple[_Labels, _Labels] | None:
    block, start, stop = _enclosing(outline, regions)
    before: list[str] = []
    placed: list[tuple[int, Region]] = []
    waiting = regions[::-1]
    for index in range(start, stop):
        piece = base_piece(outline, block, index, index + 1)
        if piece is None:
            return None
        while waiting and _anchor(waiting[-1]) < block.ends[index]:
            position = _position(outline, waiting[-1], piece)
            if position is None:
                return None
            placed.append((len(before) + position, waiting.pop()))
        before += piece.units.labels
    after: list[str] = []
    copied = 0
    for position, region in placed:
        after += before[copied:position]
        after += region.after.labels
        copied = position + len(region.before.labels)
    return before, after + before[copied:]


def _anchor(region: Region) -> int:
    """The first line of the region's first statement, or of the last statement if it follows them all."""
    return region.block.firsts[min(region.start, len(region.block.firsts) - 1)]


def _position(outline: Outline, region: Region, piece: Piece) -> int | None:
    """Where the region's units start among those of `piece`, which holds its anchor."""
    block, count = region.block, len(region.block.statements)
    if region.start < count:
        return piece.starts[block.statements[region.start].line]
    last = base_piece(outline, block, count - 1, count)
    return piece.starts[block.statements[-1].line] + len(last.units.labels) if last else None


def _enclosing(outline: Outline, regions: list[Region]) -> tuple[Block, int, int]:
    """The innermost run of statements that holds all the regions."""
    top = min(map(_anchor, regions))
    bottom = max(region.block.firsts[max(region.stop - 1, 0)] for region in regions)
    bottom = max(bottom, *map(_anchor, regions))
    block, outermost = outline.module, min(region.block.level for region in regions)
    while True:
        start, stop = bisect_right(block.firsts, top) - 1, bisect_right(block.firsts, bottom)
        inner = outline.inner_block(block, block.statements[start], top) if stop == start + 1 else None
        if inner is None or inner.level > outermost or bottom >= inner.end:
            return block, start, stop
        block = inner
