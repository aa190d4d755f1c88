"""The scope rules that every language but Python starts from."""

import re
from collections.abc import Iterable

from parsimony.core.scope import ScopeRules

_PARTS = """
    test tests __tests__ __mocks__ testdata test_data fixtures coverage benchmarks examples doc docs documentation
    vendor vendored _vendor _vendored third_party third-party external node_modules generated build dist migrations
    .github .venv venv __pycache__
"""
_MARKED_NAME = re.compile(r"[._-](?:test|spec|bench|benchmark|generated)\.", re.IGNORECASE)
_NOTICES = ("code generated .*do not edit", r"(?:@generated|auto[- ]?generated|generated (?:by|file)|do not edit)\b")
# The folders in which C and C++ projects keep other people's code.
VENDORED = frozenset(
    {"vendor", "third_party", "third-party", "thirdparty", "3rdparty", "external", "deps", "subprojects"}
)
COMMENT_OPENER = r"//|\*|/\*+"


def scope_rules(
    extensions: tuple[str, ...],
    *,
    borrowed_extensions: tuple[str, ...] = (),
    parts: Iterable[str] = (),
    part_suffixes: tuple[str, ...] = (),
    first_parts: Iterable[str] = (),
    names: Iterable[str] = (),
    name_suffixes: tuple[str, ...] = (),
    name_patterns: Iterable[str] = (),  # they mind the case
    excludes_new_root_files: bool = False,
    comment_opener: str = COMMENT_OPENER,  # a pattern for how a comment's line starts
    notices: Iterable[str] = (),  # patterns for other comments with which a generated file starts
    package_root: str | None = None,  # the folders below this path name packages, so they exclude nothing
) -> ScopeRules:
    """The shared rules, with a language's own exclusions added. `ScopeRules` describes the other arguments."""
    notice = "|".join([*_NOTICES, *notices])
    parts = frozenset([*_PARTS.split(), *parts])
    return ScopeRules(
        extensions=extensions,
        borrowed_extensions=borrowed_extensions,
        parts=parts,
        part_exceptions=tuple((part, _reaching(package_root, part)) for part in parts) if package_root else (),
        part_suffixes=part_suffixes,
        first_parts=frozenset(first_parts),
        names=frozenset(names),
        name_prefixes=("test_", "test.", "conftest.", "_vendor"),
        name_suffixes=(".d.ts", ".d.mts", ".d.cts", ".pb.go", ".min.js", *name_suffixes),
        name_patterns=(_MARKED_NAME, *map(re.compile, name_patterns)),
        excludes_new_root_files=excludes_new_root_files,
        generated=re.compile(rf"\s*(?:{comment_opener})\s*(?:this file (?:is|was) )?(?:{notice})", re.IGNORECASE),
    )


def _reaching(root: str, avoided: str) -> re.Pattern[str]:
    """Matches a path that gets to `root` without passing through a folder named `avoided`."""
    return re.compile(rf"(?:(?!{re.escape(avoided)}/)[^/]+/)*{re.escape(root)}/")
