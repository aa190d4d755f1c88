"""Reads the paths in a diff's headers."""

import re

from parsimony.core.errors import InvalidPatchError
from parsimony.core.limits import MAX_PATH_LENGTH

NULL = "/dev/null"
RELATIVE_NULL = "dev/null"  # what is left of `a/dev/null`
_QUOTED = re.compile(rb'"((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ESCAPED = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_PREFIX = re.compile(r"[A-Za-z]/.", re.DOTALL)
# A timestamp whose tab became spaces, in ISO's form or C's.
_TIMESTAMP = re.compile(rb" (?:\d{4}-\d\d-\d\d|\w{3} \w{3} [ \d]?\d) \d\d:\d\d:\d\d[\d. +:-]{0,24}\Z")
_SECOND_PATH = re.compile(rb' (?=[A-Za-z]/|")')


def read_path(field: bytes) -> str:
    """The path in what follows `--- `, `+++ `, `rename from ` and the like."""
    if quoted := _QUOTED.match(field):
        path = _ESCAPE.sub(_unescape, quoted[1])
    else:
        path = _TIMESTAMP.sub(b"", field.partition(b"\t")[0].rstrip(b"\r ")).rstrip(b" ")
    return path.decode("utf-8", "surrogateescape")


def read_git_paths(field: bytes) -> tuple[str, str]:
    """The two paths that follow `diff --git `. Spaces are not quoted there, but the paths are mostly the same."""
    middle = len(field) // 2
    if quoted := _QUOTED.match(field):
        cut = quoted.end()
    elif field[middle : middle + 1] == b" " and field[2:middle] == field[middle + 3 :]:
        cut = middle
    elif second := _SECOND_PATH.search(field):
        cut = second.start()
    else:
        cut = field.find(b" ") if b" " in field else len(field)
    return read_path(field[:cut]), read_path(field[cut + 1 :] or field)


def has_prefix(path: str) -> bool:
    return _PREFIX.match(path) is not None


def without_prefixes(old: str, new: str) -> tuple[str, str]:
    return (old[2:], new[2:]) if has_prefix(old) and has_prefix(new) else (old, new)


def long_prefixes(old: str, new: str) -> tuple[str, str] | None:
    """The first folders of two paths that differ in nothing else."""
    (old_first, _, old_rest), (new_first, _, new_rest) = old.partition("/"), new.partition("/")
    return (old_first, new_first) if old_first != new_first and old_rest and old_rest == new_rest else None


def safe_path(path: str, line: int) -> str:
    """The path as git would store it. It is refused if it could name a file outside the repository."""
    parts = path.split("/")
    if "" in parts or "." in parts:
        parts = [part for part in parts if part not in ("", ".")]
    if not parts or path.startswith("/") or ".." in parts or "\0" in path or len(path) > MAX_PATH_LENGTH:
        raise InvalidPatchError(f"line {line} of the patch: {path[:200]!r} is not a path inside the repository")
    return "/".join(parts)


def _unescape(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return bytes([int(code, 8) if len(code) == 3 else _ESCAPED.get(code[0], code[0])])
