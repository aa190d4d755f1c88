"""Exact alignment of two unit sequences."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, compress, count
from operator import ne
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import Editops, Indel

from parsimony.core.changes import VALUE_MARK, Edit
from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_ALIGNMENT, MAX_PAIRING

_FIRST_BAND = 512
_STRIDE = 128
_Item = TypeVar("_Item", bound=Hashable)


class KeptRun(NamedTuple):
    """A run of units that both sides share."""

    before: int
    after: int
    size: int


def shapes_of(labels: Sequence[str]) -> list[str]:
    return [label.partition(VALUE_MARK)[0] for label in labels]


def common_ends(before: Sequence[object], after: Sequence[object]) -> tuple[int, int]:
    """The lengths of the shared head, and of the shared tail of what follows it."""
    shorter = min(len(before), len(after))
    head = _shared(before, after, shorter)
    return head, _shared(before[::-1], after[::-1], shorter - head)


def _shared(before: Sequence[object], after: Sequence[object], most: int) -> int:
    """How many items are the same before the first that differs. Slices compare much faster than their items."""
    for start in range(0, most, _STRIDE):
        old, new = before[start : start + _STRIDE], after[start : start + _STRIDE]
        if old != new and (index := next(compress(count(start), map(ne, old, new)), None)) is not None:
            return min(index, most)
    return most


def differing(before: Sequence[_Item], after: Sequence[_Item]) -> tuple[Sequence[_Item], Sequence[_Item]]:
    """Both sides without their shared head and tail, which some best alignment always keeps."""
    head, tail = common_ends(before, after) if before and after else (0, 0)
    return before[head : len(before) - tail], after[head : len(after) - tail]


def churn(before: Sequence[str], after: Sequence[str]) -> int:
    """The fewest units to delete and add that turn one side into the other."""
    before, after = differing(before, after)
    if not before or not after:
        return len(before) + len(after)
    old, new, _ = _numbered(before, after)
    return _distance(old, new)


def churns(before: Sequence[str], after: Sequence[str]) -> tuple[int, int]:
    """The churn of the labels, and the churn of their shapes."""
    before, after = differing(before, after)
    if not before or not after:
        return len(before) + len(after), len(before) + len(after)
    old, new, labels = _numbered(before, after)
    distance = _distance(old, new)
    if distance == abs(len(new) - len(old)):  # it is as low as it can be
        return distance, distance
    shapes, _, _ = _numbered(shapes_of(labels), ())
    return distance, _distance(*differing([shapes[each] for each in old], [shapes[each] for each in new]))


def churns_apart(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> tuple[int, tuple[int, int] | None]:
    """For the only parts in which two sequences differ: the sum of their churns, and `churns` of the whole sequences.

    That is None unless it shows without what lies between the parts, which a best alignment need not keep.
    """
    parts = [differing(old, new) for old, new in pairs if old != new]
    if len(parts) < 2:
        found = churns(*parts[0]) if parts else (0, 0)
        return found[0], found
    bound = sum(churn(old, new) for old, new in parts)
    if bound == abs(sum(len(new) - len(old) for old, new in parts)):
        return bound, (bound, bound)
    if bound == _surplus(parts):
        shapes = [(shapes_of(old), shapes_of(new)) for old, new in parts]
        if (structural := sum(churn(old, new) for old, new in shapes)) == _surplus(shapes):
            return bound, (bound, structural)
    return bound, None


def _surplus(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> int:
    """How many labels one side has more of than the other, which no alignment can cost less than."""
    surplus = Counter(chain.from_iterable(new for _, new in pairs))
    surplus.subtract(chain.from_iterable(old for old, _ in pairs))
    return sum(map(abs, surplus.values()))


def _distance(old: Sequence[int], new: Sequence[int]) -> int:
    size = len(old) + len(new)
    # The work is the size times the band that is searched, so widen the band only as far as the answer needs.
    widest = size if len(old) * len(new) <= MAX_ALIGNMENT // 4 else MAX_ALIGNMENT // size
    band = _FIRST_BAND
    while (distance := Indel.distance(old, new, score_cutoff=band)) > band:
        if band >= widest:
            raise TooLargeError(f"more than {widest:,} of the {size:,} units between its first and last change differ")
        band = min(4 * band, widest)
    return distance


def kept_runs(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[KeptRun]:
    """The runs that one best alignment keeps."""
    head, tail, steps = _steps(before, after, math.inf)
    middle = [KeptRun(head + run.a, head + run.b, run.size) for run in steps.as_matching_blocks()]
    runs = [KeptRun(0, 0, head), *middle, KeptRun(len(before) - tail, len(after) - tail, tail)]
    return [run for run in runs if run.size]


def unpaired(before: Sequence[str], after: Sequence[str], most: float = MAX_PAIRING) -> tuple[list[int], list[int]]:
    """The positions that one best alignment deletes, and those that it adds."""
    head, _, steps = _steps(before, after, most)
    deleted = [head + step.src_pos for step in steps if step.tag == "delete"]
    return deleted, [head + step.dest_pos for step in steps if step.tag == "insert"]


def _steps(before: Sequence[Hashable], after: Sequence[Hashable], most: float) -> tuple[int, int, Editops]:
    """The lengths of the shared head and tail, and one best alignment of what lies between."""
    head, tail = common_ends(before, after)
    old, new, _ = _numbered(before[head : len(before) - tail], after[head : len(after) - tail])
    if len(old) * len(new) > most:
        raise TooLargeError(f"{len(old):,} units are replaced by {len(new):,}")
    return head, tail, Indel.editops(old, new)


def edits_between(before: Sequence[bytes], after: Sequence[bytes]) -> tuple[Edit, ...]:
    """The fewest changed lines that turn one side into the other."""
    edits = []
    old = new = 0
    for run in [*kept_runs(before, after), KeptRun(len(before), len(after), 0)]:
        if (old, new) != (run.before, run.after):
            edits.append(Edit(old, run.before, new, run.after))
        old, new = run.before + run.size, run.after + run.size
    return tuple(edits)


def _numbered(before: Sequence[_Item], after: Sequence[_Item]) -> tuple[list[int], list[int], list[_Item]]:
    """Both sides as numbers, and what each number stands for.

    rapidfuzz compares anything but small integers by hash, which could match different labels.
    """
    numbers: dict[_Item, int] = defaultdict(count().__next__)
    return list(map(numbers.__getitem__, before)), list(map(numbers.__getitem__, after)), list(numbers)
