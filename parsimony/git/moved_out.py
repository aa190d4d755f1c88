"""Finds code that a change cuts from a file that counts, and pastes into one that does not.

It compares runs of words, so layout, quotes and comments do not matter, and the code need not parse where it arrives.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain

from parsimony.git.deltas import Delta, ReadEntry, or_empty

_RUN = 6  # words
_FEWEST_LINES = 5  # fewer, such as a few imports, may be the same by chance
_COMMENT = re.compile(rb"(?<!\S)(?:#|//).*")
_WORD = re.compile(rb"\w+")

_Run = tuple[bytes, ...]


def lines_that_left(counted: Sequence[Delta], outside: Sequence[Delta], read: ReadEntry) -> dict[str, list[int]]:
    """The lines of each base file, from 0, whose words the `counted` files lose and those `outside` gain."""
    if not (outside and any(old for old, _ in counted)):
        return {}
    moved = _lost(counted, read)
    if moved:
        moved &= _lost((Delta(new, old) for old, new in outside), or_empty(read))
    return {old.path: lines for old, _ in counted if old and moved and (lines := _lines_holding(moved, read(old)))}


def _lost(deltas: Iterable[Delta], read: ReadEntry) -> set[_Run]:
    """The runs of which the files have fewer afterwards."""
    before: Counter[_Run] = Counter()
    after: Counter[_Run] = Counter()
    for delta in deltas:
        for runs, entry in zip((before, after), delta, strict=True):
            runs.update(_runs(_WORD.findall(_COMMENT.sub(b"", read(entry)))) if entry else ())
    return set(before - after)


def _runs(words: Sequence[bytes]) -> Iterator[_Run]:
    return zip(*(words[start:] for start in range(_RUN)), strict=False)


def _lines_holding(moved: Set[_Run], content: bytes) -> list[int]:
    """The lines that have at least half of their words in such runs. One with no word goes with the line above."""
    lines = [_WORD.findall(line) for line in _COMMENT.sub(b"", content).split(b"\n")]
    covered = {at + step for at, run in enumerate(_runs([*chain(*lines)])) if run in moved for step in range(_RUN)}
    found, start, has_left = [], 0, False
    for number, words in enumerate(lines):
        if words:
            has_left = 2 * len(covered.intersection(range(start, start := start + len(words)))) >= len(words)
        found += [number] * has_left
    return found if sum(bool(lines[number]) for number in found) >= _FEWEST_LINES else []
