"""Compares a Python change by parsing only the statements that it touches.

A gap is the unchanged code between two edits.
A best alignment need not keep that code: if a long statement moves past a short one, it keeps the long one. So a gap
is left out, or cut short, only where that provably changes neither churn nor structural churn.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from parsimony.core import alignment
from parsimony.core.changes import FileChange
from parsimony.languages.base import Comparison, joined
from parsimony.languages.python.excerpts import PythonParts
from parsimony.languages.python.outline import Outline, may_set_encoding
from parsimony.languages.python.regions import Region, RegionFinder

_Labels = Sequence[str]
_UNITS_PER_LOSS = 4  # a first guess
_LONGEST_PROOF = 10_000  # units; its work grows with their square


def compare_statements(change: FileChange, outline: Outline) -> Comparison | None:
    if _changes_how_it_is_read(change, outline):
        return None
    regions = RegionFinder(outline, change.after_lines, change.edits).find(outline.module, list(change.edits))
    if regions is None:
        return None
    before, after = joined([region.before for region in regions]), joined([region.after for region in regions])
    parts = PythonParts(outline, regions, change.edits)
    return Comparison(before, after, _churns(parts, regions), parts)


def _changes_how_it_is_read(change: FileChange, outline: Outline) -> bool:
    if change.edits and change.edits[0].old_start < 2 and may_set_encoding(change.after_lines):
        return True
    # Some versions check a future import while they parse, but only at the top of a file.
    return any(
        b"__future__" in b"".join(change.after_lines[edit.new_start : edit.new_end])
        or edit.old_start <= outline.last_future_import
        for edit in change.edits
    )


def _churns(parts: PythonParts, regions: list[Region]) -> tuple[int, int]:
    bound, churns = alignment.churns_apart((region.before.labels, region.after.labels) for region in regions)
    if churns:
        return churns
    regions = [region for region in regions if region.before.labels != region.after.labels]
    net = sum(len(region.after.labels) - len(region.before.labels) for region in regions)
    before, after = list(regions[0].before.labels), list(regions[0].after.labels)
    deleted, added = (bound - net) // 2, (bound + net) // 2
    for region, following in pairwise(regions):
        needed = enough_of(parts.gap(region, following), deleted, added, len(after) - len(before))
        before += chain(needed, following.before.labels)
        after += chain(needed, following.after.labels)
    return alignment.churns(before, after)


def enough_of(gap: Iterable[_Labels], deleted: int, added: int, offset: int) -> _Labels:
    """The start of a gap, if that pins to it every alignment that deletes and adds fewer units; else all of it.

    The gap starts `offset` units later after the patch. Such an alignment can be shifted against it only so far, and
    loses units while it is. So after enough of the gap it must have been unshifted somewhere, and from there it can
    keep the rest, however long, at no cost.
    """
    back, ahead = (deleted + offset, added - offset) if deleted <= added else (added - offset, deleted + offset)
    spare = min(deleted, added)
    labels: list[str] = []
    size = max(back, ahead) + _UNITS_PER_LOSS * spare
    for more in gap:
        labels += more
        if size <= len(labels) and size <= _LONGEST_PROOF:
            shapes = alignment.shapes_of(labels[: 2 * size])
            if _lost_if_shifted(shapes, ahead) >= spare and _lost_if_shifted(shapes[::-1], back) >= spare:
                return labels[: 2 * size]
            size = len(shapes) * 5 // 4 + 1
    return labels


def _lost_if_shifted(shapes: _Labels, reach: int) -> int:
    """The fewest units without a partner, if each may only pair with one of the next `reach`. The last are not counted.

    It is the usual bit-parallel search for a longest common subsequence, with only those pairs allowed.
    """
    places: dict[str, int] = defaultdict(int)
    for at, shape in enumerate(shapes):
        places[shape] |= 1 << at
    counted, every = shapes[: max(len(shapes) - reach, 0)], (1 << len(shapes)) - 1
    row, window = every, (1 << reach) - 1
    for shape in counted:
        window <<= 1
        pairs = row & places[shape] & window
        row = (row + pairs) | (row - pairs)
    return len(counted) - (~row & every).bit_count()
