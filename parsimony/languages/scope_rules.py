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
_GENERATED_NOTICE = (
    r"\s*(?:this file (?:is|was) )?"
    r"(?:code generated .*do not edit|(?:@generated|auto[- ]?generated|generated (?:by|file)|do not edit)\b)"
)
COMMENT_OPENER = r"//|\*|/\*+"


def scope_rules(
    extensions: tuple[str, ...],
    *,
    borrowed_extensions: tuple[str, ...] = (),
    parts: Iterable[str] = (),
    names: Iterable[str] = (),
    name_suffixes: tuple[str, ...] = (),
    name_patterns: Iterable[str] = (),
    excludes_new_root_files: bool = False,
    comment_opener: str = COMMENT_OPENER,
    package_root: str | None = None,
) -> ScopeRules:
    """The shared rules, with a language's own exclusions added. `name_patterns` mind the case.

    The folders below `package_root` name packages, so they exclude nothing.
    """
    parts = frozenset([*_PARTS.split(), *parts])
    return ScopeRules(
        extensions=extensions,
        borrowed_extensions=borrowed_extensions,
        parts=parts,
        part_exceptions=tuple((part, _reaching(package_root, part)) for part in parts) if package_root else (),
        names=frozenset(names),
        name_prefixes=("test_", "test.", "conftest.", "_vendor"),
        name_suffixes=(".d.ts", ".d.mts", ".d.cts", ".pb.go", ".min.js", *name_suffixes),
        name_patterns=(_MARKED_NAME, *map(re.compile, name_patterns)),
        excludes_new_root_files=excludes_new_root_files,
        generated=re.compile(rf"\s*(?:{comment_opener}){_GENERATED_NOTICE}", re.IGNORECASE),
    )


def _reaching(root: str, avoided: str) -> re.Pattern[str]:
    """Matches a path that gets to `root` without passing through a folder named `avoided`."""
    return re.compile(rf"(?:(?!{re.escape(avoided)}/)[^/]+/)*{re.escape(root)}/")
