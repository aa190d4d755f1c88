"""One language's share of a change, as a patch."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from parsimony.commits.listing import Delta, Version
from parsimony.commits.renames import Read, with_renames
from parsimony.commits.sections import hunks_between, section
from parsimony.errors import BaseUnavailableError
from parsimony.git import Repository
from parsimony.languages import in_scope_by_path, language_of_path
from parsimony.scope import Scope

_TEST_FILE = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.py$", re.IGNORECASE)
_ADDED_LINE = re.compile(rb"^\+(?!\+\+ ).*", re.MULTILINE)
# A hunk that cannot apply, so that a check which needs the file reports that it could not be made.
_UNREADABLE = b"@@ the repository lacks this file's content @@\n"


class LanguagePatch(NamedTuple):
    language: str
    patch: bytes | None
    tests: str | None = None  # the change to its own test files
    unavailable: str | None = None  # why there is no patch


def patches_by_language(
    repository: Repository, deltas: Iterable[Delta], scope: Scope, languages: Iterable[str] = ()
) -> list[LanguagePatch]:
    """One for each language touched, or for those among `languages`."""
    wanted = set(languages)
    by_language: dict[str, list[Delta]] = defaultdict(list)
    for delta in deltas:
        if (language := language_of_path(delta.path)) and (language in wanted or not wanted):
            by_language[language].append(delta)

    @cache
    def read(version: Version) -> bytes:
        return repository.read_blob(version.blob, version.path)

    return [_patch(language, own, scope, read) for language, own in sorted(by_language.items())]


def _patch(language: str, deltas: list[Delta], scope: Scope, read: Read) -> LanguagePatch:
    counted: list[Delta] = []
    excluded: list[Delta] = []
    for delta in deltas:
        counts = delta.versions[0].is_file and in_scope_by_path(delta.path, language, scope)
        (counted if counts else excluded).append(delta)
    try:
        patch = b"".join(section(delta, _hunks(delta, read)) for delta in with_renames(counted, read))
    except BaseUnavailableError as error:
        return LanguagePatch(language, None, unavailable=str(error))
    if language != "python" or not counted:  # only Python's flags look into excluded files
        return LanguagePatch(language, patch + b"".join(map(section, excluded)))
    words = set(re.findall(r"\w+", b"\n".join(_ADDED_LINE.findall(patch)).decode(errors="replace")))
    patch += b"".join(_excluded_section(delta, words, read) for delta in excluded)
    return LanguagePatch(language, patch, _test_patch(excluded, read))


def _hunks(delta: Delta, read: Read) -> bytes:
    old, new = delta
    return hunks_between(read(old) if old else b"", read(new) if new else b"")


def _excluded_section(delta: Delta, added_words: set[str], read: Read) -> bytes:
    """It has hunks only if the added code could import the file, which is what `hidden_code` looks for."""
    parts = PurePosixPath(delta.path).with_suffix("").parts
    if not (delta.new and delta.new.is_file and added_words.intersection(parts)):
        return section(delta)
    try:
        return section(delta, _hunks(delta, read))
    except BaseUnavailableError:
        return section(delta, _UNREADABLE)


def _test_patch(excluded: list[Delta], read: Read) -> str | None:
    tests = [delta for delta in excluded if delta.new and delta.new.is_file and _TEST_FILE.search(delta.path)]
    try:
        return b"".join(section(delta, _hunks(delta, read)) for delta in tests).decode(errors="replace") or None
    except BaseUnavailableError:
        return None
