"""Loads a grammar at its pinned version, and turns its tables into one role for each kind of node."""

import shlex
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from typing import TYPE_CHECKING, NamedTuple

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.languages.treesitter.grammar import Grammar, kinds

if TYPE_CHECKING:
    import tree_sitter

RUNTIME_VERSION = "0.26.0"
_ALWAYS_TRANSPARENT = kinds("expression_statement parenthesized_expression")


@dataclass(frozen=True, slots=True)
class Role:
    """What the tables say of one kind of node."""

    kind: str
    token: bool  # unnamed
    folded: bool
    dropped: bool
    unit: bool
    modifier: bool
    closer: bool
    atomic: bool
    quoted: bool
    branch: bool
    operation: bool
    is_list: bool
    token_tree: bool
    plain_string: tuple[str, frozenset[str]] | None


class Loaded(NamedTuple):
    language: "tree_sitter.Language"
    roles: list[Role]  # by kind id


def pins(grammar: Grammar) -> dict[str, str]:
    return {"tree-sitter": RUNTIME_VERSION, grammar.package: grammar.version}


@cache
def load(grammar: Grammar) -> Loaded:
    for package, pinned in pins(grammar).items():
        if (found := _installed_version(package)) != pinned:
            problem = f"version {found} is installed, which may give other units" if found else "it is not installed"
            raise _missing(grammar, f"{package} {pinned}, but {problem}")
    try:
        runtime, module = import_module("tree_sitter"), import_module(grammar.package.replace("-", "_"))
    except ImportError as error:
        raise _missing(grammar, f"{grammar.package}, which does not load ({error})") from error
    language = runtime.Language(getattr(module, grammar.entry_point)())
    ids = range(language.node_kind_count)
    return Loaded(language, [_role(grammar, language.node_kind_for_id(n), language.node_kind_is_named(n)) for n in ids])


def _installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _missing(grammar: Grammar, need: str) -> MissingPrerequisiteError:
    command = shlex.join(["pip", "install", *(f"{name}=={version}" for name, version in pins(grammar).items())])
    return MissingPrerequisiteError(
        f"Measuring {grammar.title} needs {need}. Install this package's `languages` extra, or run: {command}"
    )


def _role(grammar: Grammar, kind: str, named: bool) -> Role:
    name = kind if named else None  # a keyword may be spelled like a named kind
    return Role(
        kind=kind,
        token=not named,
        folded=not named and kind not in set(grammar.punctuation),
        dropped=name in grammar.dropped,
        unit=name not in _ALWAYS_TRANSPARENT | grammar.transparent | grammar.modifiers,
        modifier=name in grammar.modifiers,
        closer=name in grammar.closers,
        atomic=name in grammar.atomic | grammar.quoted,
        quoted=name in grammar.quoted,
        branch=name in grammar.branches,
        operation=name in grammar.operations,
        is_list=name in grammar.lists,
        token_tree=name in grammar.token_trees,
        plain_string=grammar.plain_strings.get(kind) if named else None,
    )
