"""One language's share of a change, as a patch."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import NamedTuple

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.exclusion import content_exclusion, header_of
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.scope import Scope
from parsimony.flags.imports import import_keys, keys_named
from parsimony.flags.scratch_files import scratch_sign
from parsimony.git.listing import Delta, Version
from parsimony.git.renames import Read, with_renames
from parsimony.git.repository import Repository
from parsimony.git.sections import hunks_between, section
from parsimony.languages import get_language, in_scope_by_path, language_of_path

_TEST_FILE = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.py$", re.IGNORECASE)
_ADDED_LINE = re.compile(rb"^\+(?!\+\+ ).*", re.MULTILINE)
# A hunk that cannot apply, so that a check which needs the file reports that it could not be made.
_UNREADABLE = b"@@ the content of this file is not at hand @@\n"


class LanguagePatch(NamedTuple):
    language: str
    patch: bytes | None
    unavailable: str | None = None  # why there is no patch


class LanguageChanges(NamedTuple):
    """The changed files of one language, sorted by their paths alone."""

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
        """All that writing its patch may read."""
        return {version.blob for delta in self.counted + self.inspected for version in delta.versions}


def shares_of(deltas: Iterable[Delta], scope: Scope, languages: Collection[str] = ()) -> list[LanguageChanges]:
    """One for each language touched, among `languages` if there are any, and within `scope.only`."""
    shares: dict[str, LanguageChanges] = {}
    selected = set()
    for delta in deltas:
        language = language_of_path(delta.path)
        if language is None or (languages and language not in languages):
            continue
        share = shares.setdefault(language, LanguageChanges(language, [], []))
        counts = delta.versions[0].is_file and in_scope_by_path(delta.path, language, scope)
        (share.counted if counts else share.excluded).append(delta)
        if not scope.only or in_scope_by_path(delta.path, language, Scope(include=("*",), only=scope.only)):
            selected.add(language)
    return [shares[language] for language in sorted(selected)]


def patch_of(share: LanguageChanges, repository: Repository, scope: Scope) -> LanguagePatch:
    read: Read = cache(lambda version: repository.read_blob(version.blob, version.path))
    rules = get_language(share.language).rules
    try:
        written, generated = _by_origin(
            share.counted, lambda version: bool(content_exclusion(version.path, read(version), rules, scope))
        )
        share = LanguageChanges(share.language, with_renames(written, read), share.excluded + generated)
        patch = b"".join(section(delta, _hunks(delta, read)) for delta in share.counted)
    except BaseUnavailableError as error:
        return LanguagePatch(share.language, None, unavailable=str(error))
    # A new file's header is all that shows it to be generated, so the patch keeps that much.
    hunks = {
        delta: hunks_between(b"", header_of(read(delta.new))) for delta in generated if delta.new and not delta.old
    }
    for delta, whole in _for_flags(share, patch, read).items():
        hunks[delta] = hunks.get(delta, b"") + _UNREADABLE if whole is None else whole
    patch += b"".join(section(delta, hunks.get(delta, b"")) for delta in share.excluded)
    return LanguagePatch(share.language, patch)


def _by_origin(deltas: list[Delta], is_generated: Callable[[Version], bool]) -> tuple[list[Delta], list[Delta]]:
    """The hand-written files and the generated ones. A file that gains or loses its header is one of each."""
    written: list[Delta] = []
    generated: list[Delta] = []
    for delta in deltas:
        is_split = len(set(map(is_generated, delta.versions))) > 1
        for part in (Delta(delta.old, None), Delta(None, delta.new)) if is_split else (delta,):
            (generated if is_generated(part.versions[0]) else written).append(part)
    return written, generated


def _hunks(delta: Delta, read: Read) -> bytes:
    old, new = delta
    return hunks_between(read(old) if old else b"", read(new) if new else b"")


def _for_flags(share: LanguageChanges, patch: bytes, read: Read) -> dict[Delta, bytes | None]:
    """The hunks of the excluded files that added code may import, and of the tests that may import a scratch file."""
    by_name: dict[str, list[Delta]] = defaultdict(list)
    for delta in share.inspected:
        for key in import_keys(delta.path):
            by_name[key].append(delta)
    hunks: dict[Delta, bytes | None] = {}
    waiting = [patch]
    while waiting and by_name:
        for word in keys_named(_ADDED_LINE.findall(waiting.pop())):
            for delta in by_name.pop(word, ()):
                hunks[delta] = _hunks_if_held(delta, read)
                waiting.append(hunks[delta] or b"")
    tests = [delta for delta in share.inspected if _TEST_FILE.search(delta.path) and delta not in hunks]
    if tests and any(scratch_sign(new.path, read(new)) for old, new in share.counted if new and not old):
        hunks |= {delta: _hunks_if_held(delta, read) for delta in tests}
    size = len(patch) + sum(len(each) for each in hunks.values() if each)
    return hunks if size <= MAX_PATCH_BYTES // 2 else dict.fromkeys(hunks)  # they must never cost the figures


def _hunks_if_held(delta: Delta, read: Read) -> bytes | None:
    try:
        return _hunks(delta, read)
    except BaseUnavailableError:
        return None
