"""Writes one file's section of a git patch."""

import re

import pygit2
from pygit2.enums import DiffOption

from parsimony.git.listing import Delta

_NEEDS_QUOTING = re.compile(rb'[^!-~]|["\\]')


def section(delta: Delta, hunks: bytes = b"") -> bytes:
    """Without hunks it only names the file, which is enough for one that is out of scope."""
    old, new = delta
    first, last = delta.versions[0].path, delta.path
    lines = [f"diff --git {_quoted(f'a/{first}')} {_quoted(f'b/{last}')}"]
    if old and new:
        if old.mode != new.mode:
            lines += [f"old mode {old.mode}", f"new mode {new.mode}"]
        if first != last:
            lines += [f"rename from {_quoted(first)}", f"rename to {_quoted(last)}"]
        lines.append(f"index {old.blob}..{new.blob}" + (f" {new.mode}" if old.mode == new.mode else ""))
    else:
        lines.append(f"{'new' if new else 'deleted'} file mode {delta.versions[0].mode}")
    if hunks:
        lines.append(f"--- {_quoted(f'a/{first}') if old else '/dev/null'}")
        lines.append(f"+++ {_quoted(f'b/{last}') if new else '/dev/null'}")
    return "".join(f"{line}\n" for line in lines).encode() + hunks


def hunks_between(before: bytes, after: bytes) -> bytes:
    patch = pygit2.Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT).data
    start = patch.find(b"\n@@ ")
    return patch[start + 1 :] if start >= 0 else b""


def _quoted(path: str) -> str:
    raw = path.encode("utf-8", "surrogateescape")
    escaped = _NEEDS_QUOTING.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return path if escaped == raw else f'"{escaped.decode()}"'
