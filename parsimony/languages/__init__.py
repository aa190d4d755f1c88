"""The languages that have unit rules. Each is imported when it is first needed."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from parsimony.core.errors import InputError
from parsimony.core.exclusion import path_exclusion
from parsimony.core.scope import Scope
from parsimony.languages.base import Language
from parsimony.languages.scope_rules import VENDORED

# A language's name, and the module of this package and the attribute that hold its `Language`.
_REGISTRY = {
    "python": "python:PYTHON",
    "javascript": "typescript:JAVASCRIPT",
    "typescript": "typescript:TYPESCRIPT",
    "go": "go:GO",
    "php": "php:PHP",
    "rust": "rust:RUST",
    "java": "java:JAVA",
    "c": "c:C",
    "c++": "cpp:CPP",
    "c#": "csharp:C_SHARP",
    "ruby": "ruby:RUBY",
}
_OTHER_NAMES = {
    "py": "python",
    "python3": "python",
    "js": "javascript",
    "ts": "typescript",
    "golang": "go",
    "rs": "rust",
    "cpp": "c++",
    "csharp": "c#",
}
LANGUAGES = tuple(_REGISTRY)


def language_name(text: str) -> str:
    """The one spelling of a language's name: `c++` for `CPP`."""
    return _OTHER_NAMES.get(text.lower(), text.lower())


@cache
def get_language(name: str) -> Language:
    if name not in _REGISTRY:
        raise InputError(f"There are no unit rules for the language {name!r}. Use one of: {', '.join(LANGUAGES)}.")
    module, _, attribute = _REGISTRY[name].partition(":")
    language: Language = getattr(import_module(f"{__name__}.{module}"), attribute)
    return language


def language_of_path(path: str, header: str = "c") -> str | None:
    """The language that owns the path's extension, whether or not the path is in scope. `header` owns `.h`."""
    if path.lower().endswith(".h"):
        return header
    return next((name for name in LANGUAGES if path.lower().endswith(get_language(name).rules.extensions)), None)


def header_language(paths: Iterable[str]) -> str:
    """The language of a repository's `.h` files: C++ if more of its own sources and tests are in that than in C."""
    sources = Counter(language_of_path(path, "") for path in paths if VENDORED.isdisjoint(path.lower().split("/")))
    return "c++" if sources["c++"] > sources["c"] else "c"


def in_scope_by_path(path: str, language: str, scope: Scope | None = None) -> bool:
    """Whether the path alone lets a file count. It may still be generated, or new in the root."""
    return language in _REGISTRY and path_exclusion(path, get_language(language).rules, scope or Scope()) is None


def parser_versions(language: str) -> dict[str, str]:
    return get_language(language).parser_versions() if language in _REGISTRY else {}


def require(language: str) -> None:
    """Raise `MissingPrerequisiteError` if the language's parser is missing. A language without rules needs none."""
    if language in _REGISTRY:
        get_language(language).require()
