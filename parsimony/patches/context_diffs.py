"""Reads the hunks of `diff -c` as unified ones."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby

from parsimony.patches.hunks import Hunk

CONTEXT_HEADER = re.compile(rb"\*\*\* (.*)\n--- (.*)\n(?=\*{15})")
_START = re.compile(rb"[\r\n]*+(\*{15}.*\n)")
_RANGE = rb"(\d{1,18})(?:,(\d{1,18}))?"
_HALF = rb"((?>(?:[%b][ \t].*\n|[ !+-]?\r?\n|\\.*\n)*))"
_HALVES = re.compile(rb"\*\*\* %b \*{4}.*\n%b--- %b -{4}.*\n%b" % (_RANGE, _HALF % b" !-", _RANGE, _HALF % b" !+"))
_LINE = re.compile(rb"([ !+-]?)[ \t]?(.*\n(?:\\.*\n)?)")  # with its "\ No newline", if it has one
_Line = tuple[bytes, bytes]  # its mark and its text


def read_context_hunks(patch: bytes, position: int, line_at: Callable[[int], int]) -> Iterator[tuple[Hunk, int]]:
    """Each hunk that follows a file header, and where it ends. One that is damaged has a `fault`."""
    while start := _START.match(patch, position):
        line, halves = line_at(start.start(1)), _HALVES.match(patch, start.end())
        position = halves.end() if halves else start.end()
        body = _unified(halves) if halves else None
        if halves and body:
            yield Hunk(line, int(halves[1]), body, 0, 0), position
        else:
            yield Hunk(line, 0, b"", 0, 0, f"the hunk at line {line} of the patch does not match its ranges"), position


def _unified(halves: re.Match[bytes]) -> bytes | None:
    """One body from the old half and the new. A half that changes nothing is left out by diff."""
    old, new = _lines(*halves.group(1, 2, 3)), _lines(*halves.group(4, 5, 6))
    if old is None or new is None:
        return None
    context = [line for line in old or new if line[0] == b" "]
    sides = (old or context, halves.group(1, 2)), (new or context, halves.group(4, 5))
    if any(last and len(lines) != int(last) - int(first) + 1 for lines, (first, last) in sides):
        return None
    if context != [line for line in new or old if line[0] == b" "]:
        return None
    if any(mark == b"!" for mark, _ in old) != any(mark == b"!" for mark, _ in new):
        return None
    deleted, added = _changes(old, b"-"), _changes(new, b"+")
    kept = [b" " + text for _, text in context] + [b""]
    return b"".join(deleted[index] + added[index] + text for index, text in enumerate(kept))


def _lines(first: bytes, last: bytes | None, text: bytes) -> list[_Line] | None:
    """A half's lines. None if it has more than its range, but for empty ones at its end."""
    lines = [(mark or b" ", rest) for mark, rest in _LINE.findall(text)] if text.strip() else []
    size = max(int(last or first) - int(first) + 1, 0)
    return None if any((mark + rest).strip() for mark, rest in lines[size:]) else lines[:size]


def _changes(lines: list[_Line], sign: bytes) -> dict[int, bytes]:
    """The changed lines, by the number of context lines above them."""
    changes: dict[int, bytes] = defaultdict(bytes)
    above = 0
    for is_context, run in groupby(lines, lambda line: line[0] == b" "):
        if is_context:
            above += len(list(run))
        else:
            changes[above] = b"".join(sign + text for _, text in run)
    return changes
