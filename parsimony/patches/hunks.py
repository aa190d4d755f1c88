"""Finds where a hunk ends, and tells when a patch speaks of a change that it does not hold.

A `gap` is the text that no header or hunk took, up to the next that is read.
"""

import re
from typing import NamedTuple

from parsimony.core.changes import split_lines
from parsimony.patches.paths import NULL, read_path, without_prefixes

FILE_HEADER = re.compile(rb"--- (.*)\n\+\+\+ (.*)\n(?=@@)")
_HEADER = re.compile(rb"@@ -(\d{1,18})(?:,(\d{1,18}))? \+\d{1,18}(?:,(\d{1,18}))? @@.*\n")
# The LF before a line that is no part of a body, or that may be a file header or a mail signature.
_STOP = re.compile(rb"\n(?![ +\\\n]|\r\n|-(?!-- |- \r?\n))")
_SIGNATURE = re.compile(rb"-- \r?\n(?![ +\-\\\n]|\r\n|@@|diff |\Z)")

_TAB_CONTEXT = re.compile(rb"(?>(?:[ \t].*\n)*)(?P<before_edit>(?!--- |-- \r?\n)(?=[+-]))?")

_STRAY = re.compile(rb"^(?:(?P<signature>-- \r?$)|[+-])", re.MULTILINE)
_STRAY_IN_PARAGRAPH = re.compile(rb"(?:(?!```|~~~)[^\r\n+-].*\n)++(?!-- \r?\n)(?=[+-])")
_EDIT = re.compile(rb"^[+-]", re.MULTILINE)
_BODY = re.compile(rb"[\r\n]*+(?!-- \r?\n)(?:[ \t+-]++\S|\*\*\* )")
_END_OF_DIFF = re.compile(rb"\s*+(?:\Z|```|~~~|-- \r?\n)")
# The ids of the empty file, by SHA-1 and by SHA-256.
_EMPTY_BLOBS = (
    b"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    b"473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


class Hunk(NamedTuple):
    line: int  # of its header, in the patch
    old_start: int
    body: bytes
    old_owed: int  # how many lines the header counts beyond those of the body
    new_owed: int
    fault: str | None = None  # why it cannot apply

    def without_trailing_text(self) -> "Hunk | None":
        """The hunk as far as its counts go, if an empty line and more follow there: that may be a list in prose."""
        if self.old_owed >= 0 or self.new_owed >= 0:
            return None
        old_owed, new_owed, end = self.old_owed, self.new_owed, len(self.body)
        for line in reversed(split_lines(self.body)):
            old_owed += not line.startswith((b"+", b"\\"))
            new_owed += not line.startswith((b"-", b"\\"))
            end -= len(line)
            if old_owed == new_owed == 0 and line in (b"\n", b"\r\n"):
                counted = Hunk(self.line, self.old_start, self.body[:end], 0, 0)
                return counted if has_edits(counted) else None
        return None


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
        scan = _resumes_at(patch, end, old_owed, new_owed)
        if scan == end:
            break
    last = end
    while (old_owed < 0 or new_owed < 0) and last > start and patch.endswith((b"\n\n", b"\n\r\n"), 0, last):
        last = patch.rindex(b"\n", 0, last - 1) + 1
        old_owed += 1
        new_owed += 1
    return Hunk(line, int(header[1]), patch[start:last], old_owed, new_owed), end


def _resumes_at(patch: bytes, position: int, old_owed: int, new_owed: int) -> int:
    """Where the search for the body's end goes on after it stopped at `position`, or `position` if the body ends."""
    if patch.startswith(b"\t", position) and (run := _TAB_CONTEXT.match(patch, position)):
        # This is context that lost its space, as far as an edit after it or the counts need it.
        needed = None if run["before_edit"] is not None else max(min(old_owed, new_owed), 0)
        return position + sum(map(len, split_lines(run[0])[:needed]))
    if patch.startswith(b"-", position) and _is_deleted_line(patch, position, old_owed, new_owed):
        return patch.index(b"\n", position) + 1
    return position


def _is_deleted_line(patch: bytes, position: int, old_owed: int, new_owed: int) -> bool:
    """Whether what looks like a file header or a signature is a deleted line after all."""
    if header := FILE_HEADER.match(patch, position):
        old, new = without_prefixes(read_path(header[1]), read_path(header[2]))
        return old_owed == new_owed == 1 and old != new and NULL not in (old, new)
    return old_owed == 1 or not _SIGNATURE.match(patch, position)


def has_edits(hunk: Hunk) -> bool:
    return _EDIT.search(hunk.body) is not None


def lost_its_edits(hunk: Hunk) -> bool:
    return (hunk.old_owed > 0 or hunk.old_owed != hunk.new_owed) and not has_edits(hunk)


def stray_line(hunk: Hunk, gap: bytes, *, after_blank_line: bool) -> int | None:
    """Where in the gap after a hunk there is a `+` or `-` line that belongs to it."""
    if hunk.old_owed > 0 or hunk.new_owed > 0:
        stray = _STRAY.search(gap)
        return stray.start() if stray and not stray["signature"] else None
    # Counts that are too small do not tell where the hunk ends. A list in a later paragraph is prose.
    if (hunk.old_owed or hunk.new_owed) and not after_blank_line and (stray := _STRAY_IN_PARAGRAPH.match(gap)):
        return stray.end()
    return None


def starts_like_a_body(gap: bytes) -> bool:
    return _BODY.match(gap) is not None


def ends_the_diff(gap: bytes) -> bool:
    return _END_OF_DIFF.match(gap) is not None


def needs_hunks(action: str, headers: dict[bytes, bytes], gap: bytes) -> bool:
    """Whether a git header that has no hunk, or the text after it, shows that the file's content changes."""
    if action == "delete":
        return False
    # After a blank line, a list is prose: then the header alone decides.
    states_content = b"index" in headers or (action != "create" and b"---" not in headers)
    is_prose = states_content and gap.startswith((b"\n", b"\r\n"))
    if not is_prose and (starts_like_a_body(gap) or (b"---" in headers and not ends_the_diff(gap))):
        return True
    if action == "change" and (b"new mode" not in headers or b"---" in headers):
        return True
    old, _, new = headers.get(b"index", b"").partition(b" ")[0].partition(b"..")
    if action == "create":
        return bool(new.strip(b"0")) and not any(blob.startswith(new) for blob in _EMPTY_BLOBS)
    return old != new or headers.get(b"similarity index", b"100%").strip() != b"100%"
