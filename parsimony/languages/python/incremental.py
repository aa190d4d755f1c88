"""Compares a Python change by parsing only the statements that it touches.

A gap is the unchanged code between two edits.
A best alignment need not keep that code: if a long statement moves past a short one, it keeps the long one. So a gap
is left out, or cut short, only where that provably changes neither churn nor structural churn.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, count

from parsimony.core import alignment
from parsimony.core.changes import FileChange
from parsimony.languages.base import Comparison, joined
from parsimony.languages.python.excerpts import PythonParts
from parsimony.languages.python.outline import Outline, may_set_encoding, outline_of
from parsimony.languages.python.regions import Region, RegionFinder

_Labels = Sequence[str]
_GRAM = 10


def compare_statements(change: FileChange) -> Comparison | None:
    outline = outline_of(change.before, change.before_lines) if change.before and change.after else None
    if outline is None or _changes_how_it_is_read(change, outline):
        return None
    regions = RegionFinder(outline, change.after_lines).find(outline.module, change.edits)
    if regions is None:
        return None
    before, after = joined([region.before for region in regions]), joined([region.after for region in regions])
    parts = PythonParts(outline, regions, change.edits)
    if len(regions) < 2:
        return Comparison(before, after, parts=parts)
    aligned = aligned_labels(parts, regions)
    return Comparison(before, after, aligned, parts) if aligned else None


def _changes_how_it_is_read(change: FileChange, outline: Outline) -> bool:
    if change.edits and change.edits[0].old_start < 2 and may_set_encoding(change.after_lines):
        return True
    # Some versions check a future import while they parse, but only at the top of a file.
    return any(
        b"__future__" in b"".join(change.after_lines[edit.new_start : edit.new_end])
        or edit.old_start <= outline.last_future_import
        for edit in change.edits
    )


def aligned_labels(parts: PythonParts, regions: list[Region]) -> tuple[_Labels, _Labels] | None:
    """Two sequences that have the churn of the whole file. None if a gap cannot be parsed alone."""
    regions = [region for region in regions if region.before.labels != region.after.labels]
    pairs = [alignment.differing(region.before.labels, region.after.labels) for region in regions]
    bound = sum(alignment.churn(old, new) for old, new in pairs) if len(pairs) > 1 else 0
    if not bound or (bound == _surplus(pairs) and _is_least_in_shapes(pairs)):
        return [label for old, _ in pairs for label in old], [label for _, new in pairs for label in new]
    if not (found := parts.around(regions)):
        return None
    _, base, positions = found
    before: list[str] = []
    after: list[str] = []
    for region, position, following in zip(regions, positions, [*positions[1:], 0], strict=True):
        needed = enough_of(base.labels[position + len(region.before.labels) : following], bound)
        before += chain(region.before.labels, needed)
        after += chain(region.after.labels, needed)
    return before, after


def enough_of(gap: _Labels, bound: int) -> _Labels:
    """The start of a gap, if that is enough to pin every alignment that costs less than `bound` to it; else all of it.

    Such an alignment is never shifted by more than `bound` against the gap. While it is shifted, each run of shapes
    that does not recur within that distance costs it an edit. So past `bound` such runs it must have been unshifted
    somewhere, and from there it can keep the rest of the gap, however long, at no cost.
    """
    size = (2 * _GRAM + 2) * bound
    if len(gap) < 2 * size:
        return gap
    shapes = alignment.shapes_of(gap[:size])
    letters = dict(zip(set(shapes), map(chr, count()), strict=False))
    text = "".join(map(letters.__getitem__, shapes))
    lacking = bound
    for start in range(bound, size - bound - _GRAM + 1, _GRAM):
        run = text[start : start + _GRAM]
        if text.find(run, start - bound) == start and text.find(run, start + 1, start + _GRAM + bound) < 0:
            lacking -= 1
            if not lacking:
                return gap[: start + _GRAM + bound]
    return gap


def _surplus(pairs: Sequence[tuple[_Labels, _Labels]]) -> int:
    """How many labels one side has more of than the other, which no alignment can cost less than."""
    surplus = Counter(chain.from_iterable(old for old, _ in pairs))
    surplus.subtract(Counter(chain.from_iterable(new for _, new in pairs)))
    return sum(map(abs, surplus.values()))


def _is_least_in_shapes(pairs: list[tuple[_Labels, _Labels]]) -> bool:
    if not any(old for old, _ in pairs):
        return True
    shapes = [(alignment.shapes_of(old), alignment.shapes_of(new)) for old, new in pairs]
    return sum(alignment.churn(old, new) for old, new in shapes) == _surplus(shapes)
