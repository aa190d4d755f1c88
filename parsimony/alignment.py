"""Exact alignment of two unit sequences."""

from collections.abc import Hashable, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from rapidfuzz.distance import Indel

from parsimony.languages.base import VALUE_MARK
from parsimony.limits import MAX_ALIGNMENT
from parsimony.refusals import TooLargeError

_FIRST_BAND = 512


class Kept(NamedTuple):
    """A run of units that both sides share."""

    before: int
    after: int
    size: int


def shapes_of(labels: Sequence[str]) -> list[str]:
    return [label.partition(VALUE_MARK)[0] for label in labels]


def common_ends(before: Sequence[object], after: Sequence[object]) -> tuple[int, int]:
    """The lengths of the shared head, and of the shared tail of what follows it."""
    shorter = min(len(before), len(after))
    head = next(compress(count(), map(ne, before, after)), shorter)
    tail = next(compress(count(), map(ne, reversed(before), reversed(after))), shorter)
    return head, min(tail, shorter - head)


def differing(before: Sequence[str], after: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """Both sides without their shared head and tail, which some best alignment always keeps."""
    head, tail = common_ends(before, after)
    return before[head : len(before) - tail], after[head : len(after) - tail]


def churn(before: Sequence[str], after: Sequence[str]) -> int:
    """The fewest units to delete and add that turn one side into the other."""
    before, after = differing(before, after)
    size = len(before) + len(after)
    if not before or not after:
        return size
    old, new = _numbered(before, after)
    # The work is the size times the band that is searched, so widen the band only as far as the answer needs.
    widest = size if len(old) * len(new) <= MAX_ALIGNMENT // 4 else MAX_ALIGNMENT // size
    band = _FIRST_BAND
    while (distance := Indel.distance(old, new, score_cutoff=band)) > band:
        if band >= widest:
            raise TooLargeError(f"more than {widest:,} of the {size:,} units between its first and last change differ")
        band = min(4 * band, widest)
    return distance


def kept_runs(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[Kept]:
    """One best alignment."""
    head, tail = common_ends(before, after)
    old, new = _numbered(before[head : len(before) - tail], after[head : len(after) - tail])
    middle = [Kept(head + run.a, head + run.b, run.size) for run in Indel.editops(old, new).as_matching_blocks()]
    runs = [Kept(0, 0, head), *middle, Kept(len(before) - tail, len(after) - tail, tail)]
    return [run for run in runs if run.size]


def _numbered(before: Sequence[Hashable], after: Sequence[Hashable]) -> tuple[list[int], list[int]]:
    """rapidfuzz compares anything but small integers by hash, which could match different labels."""
    numbers = dict(zip(dict.fromkeys([*before, *after]), count()))
    return list(map(numbers.__getitem__, before)), list(map(numbers.__getitem__, after))
