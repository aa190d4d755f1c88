"""Tells when a patch speaks of a change that it does not hold, which must not pass for no change.

A `gap` is the text that no header or hunk took, up to the next that is read.
"""

import re

from parsimony.patches.hunks import Hunk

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
