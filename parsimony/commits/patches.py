"""One language's share of a change, as a patch."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from parsimony.commits.listing import Delta
from parsimony.commits.renames import Read, with_renames
from parsimony.commits.sections import hunks_between, section
from parsimony.errors import BaseUnavailableError
from parsimony.git import Repository
from parsimony.guards.imports import module_name, words_of
from parsimony.languages import in_scope_by_path, language_of_path
from parsimony.limits import MAX_PATCH_BYTES
from parsimony.scope import Scope

_TEST_FILE = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.py$", re.IGNORECASE)
_ADDED_LINE = re.compile(rb"^\+(?!\+\+ ).*", re.MULTILINE)
# A hunk that cannot apply, so that a check which needs the file reports that it could not be made.
_UNREADABLE = b"@@ the content of this file is not at hand @@\n"


class LanguagePatch(NamedTuple):
    language: str
    patch: bytes | None
    tests: str | None = None
    unavailable: str | None = None  # why there is no patch


class Share(NamedTuple):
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
    def tests(self) -> list[Delta]:
        return [delta for delta in self.inspected if _TEST_FILE.search(delta.path)]

    @property
    def blobs(self) -> set[str]:
        """All that writing its patch may read."""
        return {version.blob for delta in self.counted + self.inspected for version in delta.versions}


def shares_of(deltas: Iterable[Delta], scope: Scope, languages: Collection[str] = ()) -> list[Share]:
    """One for each language touched, among `languages` if there are any, and within `scope.only`."""
    shares: dict[str, Share] = {}
    selected = set()
    for delta in deltas:
        language = language_of_path(delta.path)
        if language is None or (languages and language not in languages):
            continue
        share = shares.setdefault(language, Share(language, [], []))
        counts = delta.versions[0].is_file and in_scope_by_path(delta.path, language, scope)
        (share.counted if counts else share.excluded).append(delta)
        if not scope.only or in_scope_by_path(delta.path, language, Scope(include=("*",), only=scope.only)):
            selected.add(language)
    return [shares[language] for language in sorted(selected)]


def patch_of(share: Share, repository: Repository) -> LanguagePatch:
    read = _reader(repository)
    try:
        patch = b"".join(section(delta, _hunks(delta, read)) for delta in with_renames(share.counted, read))
    except BaseUnavailableError as error:
        return LanguagePatch(share.language, None, unavailable=str(error))
    hunks = _for_flags(share, patch, read)
    patch += b"".join(section(delta, hunks.get(delta, b"")) for delta in share.excluded)
    return LanguagePatch(share.language, patch)


def own_tests(share: Share, repository: Repository) -> str | None:
    """The change to its test files, as a patch. None if there is none, or if the repository lacks one of them."""
    read = _reader(repository)
    try:
        return b"".join(section(delta, _hunks(delta, read)) for delta in share.tests).decode(errors="replace") or None
    except BaseUnavailableError:
        return None


def _reader(repository: Repository) -> Read:
    return cache(lambda version: repository.read_blob(version.blob, version.path))


def _hunks(delta: Delta, read: Read) -> bytes:
    old, new = delta
    return hunks_between(read(old) if old else b"", read(new) if new else b"")


def _for_flags(share: Share, patch: bytes, read: Read) -> dict[Delta, bytes]:
    """The hunks of the excluded files that added code may import, and of the tests that may import a new file."""
    by_name: dict[str, list[Delta]] = defaultdict(list)
    for delta in share.inspected:
        by_name[module_name(delta.path)].append(delta)
    hunks: dict[Delta, bytes] = {}
    waiting = [patch]
    while waiting and by_name:
        for word in words_of(_ADDED_LINE.findall(waiting.pop())):
            for delta in by_name.pop(word, ()):
                hunks[delta] = _hunks_if_held(delta, read)
                waiting.append(hunks[delta])
    if any(delta.old is None for delta in share.counted):
        hunks |= {delta: _hunks_if_held(delta, read) for delta in share.tests if delta not in hunks}
    fits = len(patch) + sum(map(len, hunks.values())) <= MAX_PATCH_BYTES // 2  # they must never cost the figures
    return hunks if fits else dict.fromkeys(hunks, _UNREADABLE)


def _hunks_if_held(delta: Delta, read: Read) -> bytes:
    try:
        return _hunks(delta, read)
    except BaseUnavailableError:
        return _UNREADABLE
