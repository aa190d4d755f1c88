"""One language's share of a change, as a patch."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from parsimony.commits.listing import Delta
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
    importable = _importable(share.inspected, patch)
    patch += b"".join(_in_full(delta, read) if delta in importable else section(delta) for delta in share.excluded)
    return LanguagePatch(share.language, patch)


def own_tests(share: Share, repository: Repository) -> str | None:
    """The change to its test files, as a patch. None if there is none, or if the repository lacks one of them."""
    tests, read = [delta for delta in share.inspected if _TEST_FILE.search(delta.path)], _reader(repository)
    try:
        return b"".join(section(delta, _hunks(delta, read)) for delta in tests).decode(errors="replace") or None
    except BaseUnavailableError:
        return None


def _reader(repository: Repository) -> Read:
    return cache(lambda version: repository.read_blob(version.blob, version.path))


def _hunks(delta: Delta, read: Read) -> bytes:
    old, new = delta
    return hunks_between(read(old) if old else b"", read(new) if new else b"")


def _importable(inspected: list[Delta], patch: bytes) -> set[Delta]:
    """The files that the added lines might import, which is what `hidden_code` looks for."""
    added = b"\n".join(_ADDED_LINE.findall(patch)).decode(errors="replace") if inspected else ""
    words = set(re.findall(r"\w+", added))
    return {delta for delta in inspected if _module_name(delta.path) in words}


def _module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def _in_full(delta: Delta, read: Read) -> bytes:
    try:
        return section(delta, _hunks(delta, read))
    except BaseUnavailableError:
        return section(delta, _UNREADABLE)
