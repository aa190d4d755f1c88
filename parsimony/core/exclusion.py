"""Applies a language's scope rules and the user's `Scope`. Each function gives the reason, or None if a file counts."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict

from parsimony.core.caching import cache_last
from parsimony.core.errors import InputError
from parsimony.core.scope import JudgedScope, Scope, ScopeRules, TeamScope

OTHER_EXTENSION = "extension"
GENERATED = "generated"
NEW_ROOT_FILE = "new_root_file"
VERDICTS = b"Verdicts: "  # starts the first line of a patch that has some, as a JSON object
_HEADER_CHARACTERS = 2000
_HEADER_LINES = 20


def path_exclusion(path: str, rules: ScopeRules, scope: Scope) -> str | None:
    """Why the path is out of scope, or None."""
    if isinstance(scope, JudgedScope) and path in scope.reasons:
        return scope.reasons[path]
    lowered = path.lower()
    if not lowered.endswith(rules.extensions) and (
        scope.own_extensions_only or not lowered.endswith(rules.borrowed_extensions)
    ):
        return OTHER_EXTENSION
    if matches(scope.exclude, path):
        return "scope.exclude"
    if scope.only and not matches(scope.only, path):
        return "scope.only"
    if matches(scope.include, path):
        return None
    return _exclusion_by_rules(path, rules)


def creation_exclusion(path: str, rules: ScopeRules, scope: Scope) -> str | None:
    """Why a file that the patch creates is out of scope, though `path_exclusion` lets it count, or None."""
    if "/" in path or not rules.excludes_new_root_files or scope.new_root_files or matches(scope.include, path):
        return None
    return NEW_ROOT_FILE


def content_exclusion(path: str, content: bytes, rules: ScopeRules, scope: Scope) -> str | None:
    """GENERATED if the file's header says that it is, or None."""
    if rules.generated is None or isinstance(scope, JudgedScope):
        return None
    generated = _has_header(content[: 4 * _HEADER_CHARACTERS + 3], rules.generated)
    return GENERATED if generated and not matches(scope.include, path) else None


@cache_last(64)
def _has_header(start: bytes, pattern: re.Pattern[str]) -> bool:
    header = start.decode("utf-8-sig", "replace")[:_HEADER_CHARACTERS]
    return any(map(pattern.match, header.split("\n", _HEADER_LINES)[:_HEADER_LINES]))


def with_verdicts(scope: Scope, patch: bytes) -> Scope:
    """The scope in which a patch is measured. Only a `TeamScope` lets a patch say which of its files count."""
    if not isinstance(scope, TeamScope):
        return scope
    verdicts = json.loads(patch[len(VERDICTS) : patch.index(b"\n")]) if patch.startswith(VERDICTS) else {}
    return JudgedScope(**asdict(scope), **verdicts)


def counted_base(read_base: Callable[[str], bytes | None], scope: Scope) -> Callable[[str], bytes | None]:
    """`read_base`, without the files that only start to count."""
    entering = scope.entering if isinstance(scope, JudgedScope) else ()
    return (lambda path: None if path in entering else read_base(path)) if entering else read_base


@cache_last(1024)
def _exclusion_by_rules(path: str, rules: ScopeRules) -> str | None:
    return _folder_exclusion(path.lower(), rules) or _name_exclusion(path.rpartition("/")[2], rules)


def _folder_exclusion(lowered: str, rules: ScopeRules) -> str | None:
    parts = lowered.split("/")
    excluding = rules.parts.intersection(parts)
    if excluding:
        excluding -= {part for part, pattern in rules.part_exceptions if pattern.match(lowered)}
    has_suffix = rules.part_suffixes and any(part.endswith(rules.part_suffixes) for part in parts[:-1])
    return "folder" if excluding or has_suffix or parts[0] in rules.first_parts else None


def _name_exclusion(name: str, rules: ScopeRules) -> str | None:
    lowered = name.lower()
    excluded = (
        lowered in rules.names
        or lowered.startswith(rules.name_prefixes)
        or lowered.endswith(rules.name_suffixes)
        or any(pattern.search(name) for pattern in rules.name_patterns)
    )
    return "name" if excluded else None


def matches(globs: tuple[str, ...], path: str) -> bool:
    return bool(globs) and _matcher(globs)(path.lower())


@cache_last(64)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # slow to load, and the published scope has no globs

    try:
        return GitIgnoreSpec.from_lines(glob.lower() for glob in globs).match_file
    except ValueError as error:
        raise InputError(f"A scope glob cannot be read ({error}). Write it as in a .gitignore file.") from error
