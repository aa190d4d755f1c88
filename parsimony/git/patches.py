"""Writes a change between commits as one patch for each language.

git only lists the changed paths and hands over blobs, so that no attribute, setting or version of it can hide a file,
run a program or change a patch's hash.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption

from parsimony.core.errors import BaseUnavailableError, RefusalError
from parsimony.core.exclusion import VERDICTS
from parsimony.core.limits import MAX_HUNK_BYTES
from parsimony.flags.imports import import_keys, keys_named
from parsimony.flags.scratch_files import scratch_sign
from parsimony.git.changes import LanguageChanges
from parsimony.git.deltas import Delta, ReadEntry
from parsimony.git.moved_out import lines_that_left

_TEST_FILE = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.py$", re.IGNORECASE)
_ADDED_LINE = re.compile(rb"^\+(?!\+\+ ).*", re.MULTILINE)
_NEEDS_QUOTING = re.compile(rb'[^!-~]|["\\]')
# A hunk that cannot apply, so that a check which needs the file reports that it could not be made.
_UNREADABLE = b"@@ the content of this file is not at hand @@\n"


class LanguagePatch(NamedTuple):
    language: str
    patch: bytes | None
    fault: BaseUnavailableError | RefusalError | None = None  # why there is no patch


def write_patch(changes: LanguageChanges, read: ReadEntry) -> LanguagePatch:
    """Returns the patch of one language's changes. Excluded files are named, with only the text that flags need."""
    if changes.fault:
        return LanguagePatch(changes.language, None, changes.fault)
    patch = plain_patch(changes.counted, read)
    hunks = _hunks_for_flags(changes, patch, read)
    counted = {version.path for delta in changes.counted for version in delta.versions}
    named = {delta: hunks.get(delta, b"") for delta in changes.excluded if delta.path not in counted}
    patch += b"".join(_section(delta, _UNREADABLE if text is None else text) for delta, text in named.items())
    reasons = {delta.path: why for delta, why in changes.excluded.items() if delta.versions[0].is_file}
    verdicts = {
        "reasons": reasons | dict.fromkeys(sorted(counted)),
        "entering": changes.entering,
        "left": lines_that_left(changes.counted, changes.outside, read),
    }
    return LanguagePatch(changes.language, VERDICTS + json.dumps(verdicts).encode() + b"\n" + patch)


def plain_patch(deltas: Iterable[Delta], read: ReadEntry) -> bytes:
    """Returns the patch of all the deltas, with no verdict."""
    return b"".join(_section(delta, _hunks(delta, read)) for delta in deltas)


def changed_lines(delta: Delta, read: ReadEntry) -> tuple[int, int] | None:
    """Returns how many lines a delta adds and deletes, or None if the file is binary or not at hand."""
    hunks = _hunks_if_held(delta, read)
    return None if hunks is None or b"\0" in hunks else (hunks.count(b"\n+"), hunks.count(b"\n-"))


def _hunks(delta: Delta, read: ReadEntry) -> bytes:
    before, after = (read(version) if version else b"" for version in delta)
    patch = pygit2.Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT).data
    start = patch.find(b"\n@@ ")
    return patch[start + 1 :] if start >= 0 else b""


def _hunks_for_flags(changes: LanguageChanges, patch: bytes, read: ReadEntry) -> dict[Delta, bytes | None]:
    """The hunks of the excluded files that added code may import, and of the tests that may import a scratch file."""
    if changes.language != "python" or not changes.counted:  # only Python has such flags
        return {}
    inspected = [delta for delta in changes.excluded if delta.new and delta.new.is_file]
    by_name: dict[str, list[Delta]] = defaultdict(list)
    for delta in inspected:
        for key in import_keys(delta.path):
            by_name[key].append(delta)
    hunks: dict[Delta, bytes | None] = {}
    waiting = [patch]
    while waiting and by_name:
        for word in keys_named(_ADDED_LINE.findall(waiting.pop())):
            for delta in by_name.pop(word, ()):
                hunks[delta] = _hunks_if_held(delta, read)
                waiting.append(hunks[delta] or b"")
    tests = [delta for delta in inspected if _TEST_FILE.search(delta.path) and delta not in hunks]
    if tests and any(scratch_sign(new.path, read(new)) for old, new in changes.counted if new and not old):
        hunks |= {delta: _hunks_if_held(delta, read) for delta in tests}
    size = len(patch) + sum(len(each) for each in hunks.values() if each)
    return hunks if size <= MAX_HUNK_BYTES // 2 else dict.fromkeys(hunks)  # they must never cost the figures


def _hunks_if_held(delta: Delta, read: ReadEntry) -> bytes | None:
    try:
        return _hunks(delta, read)
    except (BaseUnavailableError, RefusalError):
        return None


def _section(delta: Delta, hunks: bytes = b"") -> bytes:
    """Returns one file's part of a patch. Without hunks it only names the file, as for one that is out of scope."""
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


def _quoted(path: str) -> str:
    raw = path.encode("utf-8", "surrogateescape")
    escaped = _NEEDS_QUOTING.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return path if escaped == raw else f'"{escaped.decode()}"'
