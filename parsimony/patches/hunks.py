"""Finds where a hunk ends, and what its counts say about it."""

import re
from typing import NamedTuple

from parsimony.patches.paths import NULL, read_path, without_prefixes

FILE_HEADER = re.compile(rb"--- (.*)\n\+\+\+ (.*)\n(?=@@)")
_HEADER = re.compile(rb"@@ -(\d{1,18})(?:,(\d{1,18}))? \+\d{1,18}(?:,(\d{1,18}))? @@.*\n")
# The LF before a line that is no part of a body, or that may be a file header or a mail signature.
_STOP = re.compile(rb"\n(?![ +\\\n]|\r\n|-(?!-- |- \r?\n))")
_SIGNATURE = re.compile(rb"-- \r?\n(?![ +\-\\\n]|\r\n|@@|diff |\Z)")


class Hunk(NamedTuple):
    line: int  # of its header, in the patch
    old_start: int
    body: bytes
    old_owed: int  # how many lines the header counts beyond those of the body
    new_owed: int


def read_hunk(patch: bytes, position: int, line: int) -> tuple[Hunk, int] | None:
    """The hunk whose `@@` line is at `position`, and where it ends. None if that line is unreadable."""
    header = _HEADER.match(patch, position)
    if header is None:
        return None
    start = end = scan = header.end()
    old_owed, new_owed = int(header[2] or 1), int(header[3] or 1)
    while True:
        stop = _STOP.search(patch, scan - 1)
        assert stop is not None  # the patch ends with LF
        counted, end = end, stop.end()
        both = patch.count(b"\n", counted, end) - patch.count(b"\n\\", counted - 1, end)
        old_owed -= both - patch.count(b"\n+", counted - 1, end)
        new_owed -= both - patch.count(b"\n-", counted - 1, end)
        if not _continues(patch, end, old_owed, new_owed):
            break
        scan = patch.index(b"\n", end) + 1
    last = end
    while (old_owed < 0 or new_owed < 0) and last > start and patch.endswith((b"\n\n", b"\n\r\n"), 0, last):
        last = patch.rindex(b"\n", 0, last - 1) + 1
        old_owed += 1
        new_owed += 1
    return Hunk(line, int(header[1]), patch[start:last], old_owed, new_owed), end


def _continues(patch: bytes, position: int, old_owed: int, new_owed: int) -> bool:
    """Whether the line at `position`, where the search for the body's end stopped, is a deleted line after all."""
    if not patch.startswith(b"-", position):
        return False
    if header := FILE_HEADER.match(patch, position):
        old, new = without_prefixes(read_path(header[1]), read_path(header[2]))
        return old_owed == new_owed == 1 and old != new and NULL not in (old, new)
    return old_owed == 1 or not _SIGNATURE.match(patch, position)
