"""Writes a change between commits as one patch for each language.

git only lists the changed paths and hands over blobs, so that no attribute, setting or version of it can hide a file,
run a program or change a patch's hash.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.exclusion import content_exclusion, header_of
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.scope import Scope
from parsimony.flags.imports import import_keys, keys_named
from parsimony.flags.scratch_files import scratch_sign
from parsimony.git.deltas import Delta, ReadEntry, entry_reader, with_renames
from parsimony.git.repository import Repository, TreeEntry
from parsimony.languages import get_language, in_scope_by_path, language_of_path

_TEST_FILE = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.py$", re.IGNORECASE)
_ADDED_LINE = re.compile(rb"^\+(?!\+\+ ).*", re.MULTILINE)
_NEEDS_QUOTING = re.compile(rb'[^!-~]|["\\]')
# A hunk that cannot apply, so that a check which needs the file reports that it could not be made.
_UNREADABLE = b"@@ the content of this file is not at hand @@\n"


class LanguagePatch(NamedTuple):
    language: str
    patch: bytes | None
    unavailable: str | None = None  # why there is no patch


class LanguageChanges(NamedTuple):
    """The changed files of one language, counted or excluded by their paths alone."""

    language: str
    counted: list[Delta]
    excluded: list[Delta]

    @property
    def inspected(self) -> list[Delta]:
        """The excluded files that a flag may look into. No figure depends on them, and only Python has such flags."""
        if self.language != "python" or not self.counted:
            return []
        return [delta for delta in self.excluded if delta.new and delta.new.is_file]

    @property
    def blobs(self) -> set[str]:
        """The ids of the blobs that writing its patch may read."""
        return {version.blob for delta in self.counted + self.inspected for version in delta.versions}


def changes_by_language(
    deltas: Iterable[Delta], scope: Scope, languages: Collection[str] = ()
) -> list[LanguageChanges]:
    """Groups the deltas by language, keeping `languages` (if any are given) that are touched within `scope.only`."""
    by_language: dict[str, LanguageChanges] = {}
    selected = set()
    for delta in deltas:
        language = language_of_path(delta.path)
        if language is None or (languages and language not in languages):
            continue
        changes = by_language.setdefault(language, LanguageChanges(language, [], []))
        counts = delta.versions[0].is_file and in_scope_by_path(delta.path, language, scope)
        (changes.counted if counts else changes.excluded).append(delta)
        if not scope.only or in_scope_by_path(delta.path, language, Scope(include=("*",), only=scope.only)):
            selected.add(language)
    return [by_language[language] for language in sorted(selected)]


def write_patch(changes: LanguageChanges, repository: Repository, scope: Scope) -> LanguagePatch:
    """Returns the patch of one language's changes. Excluded files are named, with only the text that flags need."""
    read = entry_reader(repository)
    rules = get_language(changes.language).rules
    try:
        written, generated = _split_generated(
            changes.counted, lambda version: bool(content_exclusion(version.path, read(version), rules, scope))
        )
        changes = LanguageChanges(changes.language, with_renames(written, read), changes.excluded + generated)
        patch = b"".join(_section(delta, _hunks(delta, read)) for delta in changes.counted)
    except BaseUnavailableError as error:
        return LanguagePatch(changes.language, None, unavailable=str(error))
    # A new file's header is all that shows it to be generated, so the patch keeps that much.
    hunks = {
        delta: _hunks_between(b"", header_of(read(delta.new))) for delta in generated if delta.new and not delta.old
    }
    for delta, whole in _hunks_for_flags(changes, patch, read).items():
        hunks[delta] = hunks.get(delta, b"") + _UNREADABLE if whole is None else whole
    patch += b"".join(_section(delta, hunks.get(delta, b"")) for delta in changes.excluded)
    return LanguagePatch(changes.language, patch)


def _split_generated(deltas: list[Delta], is_generated: Callable[[TreeEntry], bool]) -> tuple[list[Delta], list[Delta]]:
    """The hand-written files and the generated ones. A file that gains or loses its header is one of each."""
    written: list[Delta] = []
    generated: list[Delta] = []
    for delta in deltas:
        is_split = len(set(map(is_generated, delta.versions))) > 1
        for part in (Delta(delta.old, None), Delta(None, delta.new)) if is_split else (delta,):
            (generated if is_generated(part.versions[0]) else written).append(part)
    return written, generated


def _hunks(delta: Delta, read: ReadEntry) -> bytes:
    old, new = delta
    return _hunks_between(read(old) if old else b"", read(new) if new else b"")


def _hunks_for_flags(changes: LanguageChanges, patch: bytes, read: ReadEntry) -> dict[Delta, bytes | None]:
    """The hunks of the excluded files that added code may import, and of the tests that may import a scratch file."""
    by_name: dict[str, list[Delta]] = defaultdict(list)
    for delta in changes.inspected:
        for key in import_keys(delta.path):
            by_name[key].append(delta)
    hunks: dict[Delta, bytes | None] = {}
    waiting = [patch]
    while waiting and by_name:
        for word in keys_named(_ADDED_LINE.findall(waiting.pop())):
            for delta in by_name.pop(word, ()):
                hunks[delta] = _hunks_if_held(delta, read)
                waiting.append(hunks[delta] or b"")
    tests = [delta for delta in changes.inspected if _TEST_FILE.search(delta.path) and delta not in hunks]
    if tests and any(scratch_sign(new.path, read(new)) for old, new in changes.counted if new and not old):
        hunks |= {delta: _hunks_if_held(delta, read) for delta in tests}
    size = len(patch) + sum(len(each) for each in hunks.values() if each)
    return hunks if size <= MAX_PATCH_BYTES // 2 else dict.fromkeys(hunks)  # they must never cost the figures


def _hunks_if_held(delta: Delta, read: ReadEntry) -> bytes | None:
    try:
        return _hunks(delta, read)
    except BaseUnavailableError:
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


def _hunks_between(before: bytes, after: bytes) -> bytes:
    patch = pygit2.Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT).data
    start = patch.find(b"\n@@ ")
    return patch[start + 1 :] if start >= 0 else b""


def _quoted(path: str) -> str:
    raw = path.encode("utf-8", "surrogateescape")
    escaped = _NEEDS_QUOTING.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return path if escaped == raw else f'"{escaped.decode()}"'
