"""One file before and after a patch."""

import io
from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

# A label is a shape, then VALUE_MARK and a value if the unit has one: "Name\tx", "BinOp Add". No shape holds the mark.
# Structural churn compares shapes, and the words in values are the names that the code refers to.
VALUE_MARK = "\t"


def split_lines(source: bytes) -> list[bytes]:
    """Split after each LF, and nowhere else."""
    return io.BytesIO(source).readlines()


class Edit(NamedTuple):
    """One run of changed lines.

    Lines `old_start:old_end` became lines `new_start:new_end`. They count from 0 and end at LF only.
    """

    old_start: int
    old_end: int
    new_start: int
    new_end: int


_OLD_START, _NEW_START = attrgetter("old_start"), attrgetter("new_start")


def line_after(edits: Sequence[Edit], line: int) -> int:
    """The number, from 1, that a line has after the edits. If they delete it, its old number, negated."""
    if not (passed := bisect_left(edits, line, key=_OLD_START)):
        return line
    _, old_end, _, new_end = edits[passed - 1]
    return line + new_end - old_end if line > old_end else -line


def line_before(edits: Sequence[Edit], line: int) -> int:
    """The number that a line had before the edits. If they add it, its new number, negated."""
    if not (passed := bisect_left(edits, line, key=_NEW_START)):
        return line
    _, old_end, _, new_end = edits[passed - 1]
    return line + old_end - new_end if line > new_end else -line


class FileChange(NamedTuple):
    """One file before and after a patch. A new file's `before` and a deleted file's `after` are empty."""

    path: str  # the new path, or the old one of a deleted file
    old_path: str | None  # None for a new file
    before: bytes
    after: bytes
    before_lines: list[bytes]  # shared with other changes: never alter it
    after_lines: list[bytes]
    edits: tuple[Edit, ...]  # in order, without overlap; all other lines are the same on both sides
    is_deleted: bool = False  # and not only emptied
    repairs: frozenset[str] = frozenset()
    without_trailing_text: "FileChange | None" = None  # the change if what follows some hunk's counts is prose

    def edited_lines(self) -> tuple[dict[int, int], dict[int, int]]:
        """Each deleted line, and each added one, from 1, with the number of its edit."""
        deleted: dict[int, int] = {}
        added: dict[int, int] = {}
        for number, (old_start, old_end, new_start, new_end) in enumerate(self.edits):
            deleted |= dict.fromkeys(range(old_start + 1, old_end + 1), number)
            added |= dict.fromkeys(range(new_start + 1, new_end + 1), number)
        return deleted, added
