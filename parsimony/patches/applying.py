"""Applies one section's hunks to a file, and names the repairs that this takes."""

from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from parsimony.core.changes import Edit, split_lines
from parsimony.core.errors import DoesNotApplyError, TooLargeError
from parsimony.core.limits import MAX_FILE_BYTES, MAX_FILE_LINES
from parsimony.patches.hunks import Hunk
from parsimony.patches.reading import Section

_MAX_FUZZ = 5
_CONTEXT, _DELETED, _ADDED, _NO_NEWLINE, _TAB = b" -+\\\t"


class FileText:
    """A file's lines, in which a hunk's place is searched for. Raises `TooLargeError` past the limits of one file."""

    def __init__(self, data: bytes, lines: list[bytes] | None = None) -> None:
        if len(data) > MAX_FILE_BYTES:
            raise TooLargeError(f"it has more than {MAX_FILE_BYTES:,} bytes")
        self.data = data
        self.lines = split_lines(data) if lines is None else lines
        if len(self.lines) > MAX_FILE_LINES:
            raise TooLargeError(f"it has more than {MAX_FILE_LINES:,} lines")

    def find(self, wanted: list[bytes], near: int, earliest: int, *, any_ending: bool) -> int | None:
        """Where `wanted` starts, from `earliest` on and nearest to `near`; of two equally near, the later."""
        if any_ending:
            return self._any_ending.find(_with_lf(wanted), near, earliest)
        if near >= earliest and self.lines[near : near + len(wanted)] == wanted:
            return near
        return self._exact.find(wanted, near, earliest)

    def patched(self, edits: list[Edit], added: list[list[bytes]]) -> "FileText":
        """The text with these lines in the edits' places. What lies between is copied in one piece."""
        lines, data, starts, copied = self.lines.copy(), memoryview(self.data), self._starts, 0
        pieces: list[bytes | memoryview] = []
        for edit, new in zip(edits, added, strict=True):
            lines[edit.new_start : edit.new_start + edit.old_end - edit.old_start] = new
            pieces += data[copied : starts[edit.old_start]], *new
            copied = starts[edit.old_end]
        return FileText(b"".join(lines if _end_lines(lines, edits) else [*pieces, data[copied:]]), lines)

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.lines))]

    @cached_property
    def _exact(self) -> "_Index":
        return _Index(self.lines)

    @cached_property
    def _any_ending(self) -> "_Index":
        return _Index(_with_lf(self.lines)) if b"\r\n" in self.data else self._exact


class _Index:
    """Finds runs of lines. Each line is spelled as one character, since `str.find` takes linear time."""

    def __init__(self, lines: list[bytes]) -> None:
        self._letters = dict(zip(lines, map(chr, range(len(lines))), strict=True))
        self._forward = "".join(map(self._letters.__getitem__, lines))
        self._backward = self._forward[::-1]  # `str.rfind` can take quadratic time

    def find(self, wanted: list[bytes], near: int, earliest: int) -> int | None:
        try:
            needle = "".join(map(self._letters.__getitem__, wanted))
        except KeyError:
            return None
        later = self._forward.find(needle, max(near, earliest))
        if later >= 0:
            earliest = max(earliest, 2 * near - later + 1)
        last = len(self._forward) - len(needle)
        if earliest < near and earliest <= last:
            from_end = self._backward.find(needle[::-1], max(0, last - near), len(self._forward) - earliest)
            if from_end >= 0:
                return last - from_end
        return later if later >= 0 else None


def _with_lf(lines: list[bytes]) -> list[bytes]:
    return [line[:-2] + b"\n" if line.endswith(b"\r\n") else line for line in lines]


class _Body(NamedTuple):
    old: list[bytes]
    new: list[bytes]
    edits: list[Edit]  # counted from the hunk's first line


class _Placed(NamedTuple):
    body: _Body
    start: int  # where its first line falls
    end: int  # of the lines that matched
    offset: int
    repairs: set[str]


def apply_section(section: Section, text: FileText, repairs: set[str]) -> tuple[FileText, tuple[Edit, ...]]:
    """The patched file and its edits. Adds to `repairs`, and raises `DoesNotApplyError`."""
    if section.fault:
        raise DoesNotApplyError(section.fault)
    repairs.update(section.repairs)
    if in_order := _sorted(section.hunks):
        with suppress(DoesNotApplyError):  # it may be their line numbers that are wrong, and not their order
            needed = {"hunk_order"}
            patched = _apply_hunks(in_order, section.hunks[-1], text, needed)
            repairs |= needed
            return patched
    return _apply_hunks(section.hunks, section.hunks[-1] if section.hunks else None, text, repairs)


def _sorted(hunks: list[Hunk]) -> list[Hunk] | None:
    """The hunks by their stated lines. None if they are in that order already, or if they overlap."""
    if len(hunks) < 2 or all(one.old_start <= other.old_start for one, other in pairwise(hunks)):
        return None
    in_order = sorted(hunks, key=lambda hunk: hunk.old_start)
    ends = (hunk.old_start + len(_read_body(hunk, set()).old) for hunk in in_order)
    return (
        in_order
        if all(end <= following.old_start for end, following in zip(ends, in_order[1:], strict=False))
        else None
    )


def _apply_hunks(
    hunks: list[Hunk], last: Hunk | None, text: FileText, repairs: set[str]
) -> tuple[FileText, tuple[Edit, ...]]:
    """`last` is the hunk that was written last."""
    added: list[list[bytes]] = []
    edits: list[Edit] = []
    growth = earliest = offset = 0
    for hunk in hunks:
        try:
            placed = _place(hunk, text, offset, earliest, is_last=hunk is last)
        except DoesNotApplyError:
            if not (counted := hunk.without_trailing_text()):
                raise
            placed = _place(counted, text, offset, earliest, is_last=hunk is last)
            repairs.add("trailing_text")
        body, start, earliest, offset, needed = placed
        repairs |= needed
        for old_start, old_end, new_start, new_end in body.edits:
            added.append(body.new[new_start:new_end])
            first = start + old_start + growth
            edits.append(Edit(start + old_start, start + old_end, first, first + new_end - new_start))
            growth += new_end - new_start - (old_end - old_start)
    return text.patched(edits, added), tuple(edits)


def _read_body(hunk: Hunk, repairs: set[str]) -> _Body:
    old: list[bytes] = []
    new: list[bytes] = []
    edits: list[Edit] = []
    old_start = new_start = 0
    previous = None
    for line in [*split_lines(hunk.body), b" "]:  # a last context line closes the last edit
        mark = line[0]
        if mark == _ADDED:
            new.append(line[1:])
        elif mark == _DELETED:
            old.append(line[1:])
        elif mark == _NO_NEWLINE:
            if previous in (_CONTEXT, _DELETED):
                old[-1] = old[-1][: -2 if line.endswith(b"\r\n") and old[-1].endswith(b"\r\n") else -1]
            if previous in (_CONTEXT, _ADDED):
                new[-1] = new[-1][: -2 if line.endswith(b"\r\n") and new[-1].endswith(b"\r\n") else -1]
        else:
            if len(old) > old_start or len(new) > new_start:
                edits.append(Edit(old_start, len(old), new_start, len(new)))
            if mark == _CONTEXT:
                line = line[1:]
            else:
                repairs.add("tab_context" if mark == _TAB else "blank_context")
                mark = _CONTEXT
            old.append(line)
            new.append(line)
            old_start, new_start = len(old), len(new)
        previous = mark
    return _Body(old[:-1], new[:-1], edits)


def _place(hunk: Hunk, text: FileText, offset: int, earliest: int, *, is_last: bool) -> _Placed:
    """Finds a hunk's place. `offset` and `earliest` are those that the hunk before it left."""
    if hunk.fault:
        raise DoesNotApplyError(hunk.fault)
    repairs: set[str] = set()
    if hunk.old_owed or hunk.new_owed:
        repairs.add("short_context" if is_last and hunk.old_owed == hunk.new_owed > 0 else "recount")
    body = _read_body(hunk, repairs)
    stated = max(hunk.old_start - 1, 0) if body.old else hunk.old_start
    start, end = _search(hunk, body, text, stated + offset, earliest, repairs)
    if start != stated:
        repairs.add("offset")
    return _Placed(body, start, end, start - stated, repairs)


def _search(hunk: Hunk, body: _Body, text: FileText, near: int, earliest: int, repairs: set[str]) -> tuple[int, int]:
    """Where the hunk's first line falls, and where the lines that matched end."""
    size = len(body.old)
    if not size:
        start = min(max(near, earliest), len(text.lines))
        return start, start
    leading, trailing = (body.edits[0].old_start, size - body.edits[-1].old_end) if body.edits else (size, size)
    for fuzz in range(min(_MAX_FUZZ, max(leading, trailing)) + 1):
        skipped = min(fuzz, leading)
        wanted = body.old[skipped : size - min(fuzz, trailing)]
        for any_ending in (False, True) if wanted else ():
            found = text.find(wanted, near + skipped, earliest, any_ending=any_ending)
            if found is not None:
                if fuzz:
                    repairs.add("fuzz")
                if any_ending:
                    repairs.add("line_endings")
                return found - skipped, found + len(wanted)
    raise DoesNotApplyError(f"the hunk for line {hunk.old_start} (line {hunk.line} of the patch) fits nowhere")


def _end_lines(lines: list[bytes], edits: list[Edit]) -> bool:
    """Give an LF to each line that lacks one and is not the last. True if any did."""
    covered, lacked = 0, False
    for number, edit in enumerate(edits):
        for index in range(max(edit.new_start - 1, 0), min(edit.new_end, len(lines) - 1)):
            if not lines[index].endswith(b"\n"):
                lines[index] += b"\n"
                lacked = True
                if covered <= index < edit.new_start:
                    edits[number] = edit._replace(old_start=edit.old_start - 1, new_start=index)
        covered = edit.new_end
    return lacked
