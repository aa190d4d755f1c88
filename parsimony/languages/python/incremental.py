"""Compares a Python change by parsing only the statements that it touches.

A gap is the unchanged code between two edits.
A best alignment need not keep that code: if a long statement moves past a short one, it keeps the long one. So a gap
is left out, or cut short, only where that provably changes neither churn nor structural churn.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, pairwise

from parsimony.core import alignment
from parsimony.core.changes import FileChange
from parsimony.languages.base import Comparison, joined
from parsimony.languages.python.excerpts import PythonParts
from parsimony.languages.python.outline import Outline, may_set_encoding, outline_of
from parsimony.languages.python.regions import Region, RegionFinder

_Labels = Sequence[str]
_UNITS_PER_PIN = 25  # a first guess


def compare_statements(change: FileChange) -> Comparison | None:
    outline = outline_of(change.before, change.before_lines) if change.before and change.after else None
    if outline is None or _changes_how_it_is_read(change, outline):
        return None
    regions = RegionFinder(outline, change.after_lines, change.edits).find(outline.module, change.edits)
    if regions is None:
        return None
    before, after = joined([region.before for region in regions]), joined([region.after for region in regions])
    parts = PythonParts(outline, regions, change.edits)
    if len(regions) < 2:
        return Comparison(before, after, parts=parts)
    return Comparison(before, after, aligned_labels(parts, regions), parts)


def _changes_how_it_is_read(change: FileChange, outline: Outline) -> bool:
    if change.edits and change.edits[0].old_start < 2 and may_set_encoding(change.after_lines):
        return True
    # Some versions check a future import while they parse, but only at the top of a file.
    return any(
        b"__future__" in b"".join(change.after_lines[edit.new_start : edit.new_end])
        or edit.old_start <= outline.last_future_import
        for edit in change.edits
    )


def aligned_labels(parts: PythonParts, regions: list[Region]) -> tuple[_Labels, _Labels]:
    """Two sequences that have the churn of the whole file."""
    regions = [region for region in regions if region.before.labels != region.after.labels]
    pairs = [alignment.differing(region.before.labels, region.after.labels) for region in regions]
    bound = sum(alignment.churn(old, new) for old, new in pairs) if len(pairs) > 1 else 0
    net = sum(len(new) - len(old) for old, new in pairs)
    if bound <= abs(net) or (bound == _surplus(pairs) and _is_least_in_shapes(pairs)):
        return [label for old, _ in pairs for label in old], [label for _, new in pairs for label in new]
    before, after = list(regions[0].before.labels), list(regions[0].after.labels)
    deleted, added = (bound - net) // 2, (bound + net) // 2
    for region, following in pairwise(regions):
        needed = enough_of(parts.gap(region, following), deleted, added, len(after) - len(before))
        before += chain(needed, following.before.labels)
        after += chain(needed, following.after.labels)
    return before, after


def enough_of(gap: Iterable[_Labels], deleted: int, added: int, offset: int) -> _Labels:
    """The start of a gap, if that pins to it every alignment that deletes and adds fewer units; else all of it.

    The gap starts `offset` units later after the patch. Such an alignment can be shifted against it only so far. While
    it is, each unit whose shape does not recur within that reach is both deleted and added. So past enough such units
    it must have been unshifted somewhere, and from there it can keep the rest of the gap, however long, at no cost.
    """
    back, ahead = (deleted + offset, added - offset) if deleted <= added else (added - offset, deleted + offset)
    labels: list[str] = []
    size = back + ahead + _UNITS_PER_PIN * min(deleted, added)
    for more in gap:
        labels += more
        while len(labels) > size:
            letters: dict[str, str] = defaultdict(map(chr, count()).__next__)
            text = "".join(map(letters.__getitem__, alignment.shapes_of(labels[:size])))
            between = chain.from_iterable(pairwise(map(len, text.split(letter))) for letter in letters.values())
            if sum(one >= back and other >= ahead for one, other in between) >= min(deleted, added):
                return labels[:size]
            size *= 2
    return labels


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
