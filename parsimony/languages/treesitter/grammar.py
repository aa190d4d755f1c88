"""A language's tables, and the loading of its grammar."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module, metadata
from typing import TYPE_CHECKING, NamedTuple

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.languages.treesitter.role_tables import RoleRule, RoleTables, text_of

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

RUNTIME_VERSION = "0.26.0"
_ALWAYS_TRANSPARENT = frozenset({"expression_statement", "parenthesized_expression"})


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def name_field(definition: "Node") -> "Node | None":
    return definition.child_by_field_name("name")


def own_name(definition: "Node") -> str:
    return text_of(name_field(definition))


@dataclass(frozen=True, eq=False, kw_only=True)
class Grammar:
    """The tables that describe a language. Every named node is a unit, unless a table says otherwise."""

    title: str  # the language's name in messages
    package: str  # the grammar's own wheel
    version: str  # its pin
    entry_point: str = "language"  # its function that gives the grammar

    dropped: frozenset[str]  # skipped with all that they hold: comments
    # No unit, though their children are. So are the root, expression_statement and parenthesized_expression.
    transparent: frozenset[str]
    wrappers: frozenset[str] = frozenset()  # transparent, unless they hold a keyword or an operator, as `ref a` does
    modifiers: frozenset[str] = frozenset()  # transparent, and their tokens are folded into the parent
    closers: frozenset[str]  # they end in a block end: blocks, which are units too, and bodies, which are transparent
    atomic: frozenset[str] = frozenset()  # one unit, with their text as value
    quoted: frozenset[str] = frozenset()  # atomic, and the value lacks the first and last character
    punctuation: str  # the tokens that are not folded into their parent's label
    branches: frozenset[str]  # they add 1 to complexity
    branch_operators: frozenset[str] = kinds("&& ||")  # tokens that do
    operations: frozenset[str] = kinds("binary_expression")  # where `branch_operators` count

    # Besides the root: their named children are items, with only punctuation between them. Leaving a kind out costs
    # speed, and hides the definitions directly inside it.
    lists: frozenset[str]
    definitions: frozenset[str]  # items that can move or be deleted as a whole: functions, methods and classes
    name_of: Callable[["Node"], "Node | None"] = name_field  # the node that names a definition
    attributes: frozenset[str] = frozenset()  # items that belong to the next item
    is_dropped_item: Callable[[Sequence["Node"], "Node"], bool] | None = None  # given its attributes, then itself
    # What people call a node of these kinds, wherever it stands. It is empty if the node defines nothing.
    titles: Mapping[str, Callable[["Node"], str]] = field(default_factory=dict)
    roles: RoleTables

    stubs: tuple[str, ...] = ()  # the shortest heads of constructs, such as `class x`, to stand in for refused lines
    respell: Callable[[bytes, str], bytes] | None = None  # given a file and its path, rewrites what would be refused
    needs_final_newline: bool = False  # whether the grammar refuses a file without one
    childless_modifiers_lend_text: bool = False  # whether a modifier that is itself a keyword is folded in too
    token_trees: frozenset[str] = frozenset()  # their unnamed children are units
    # A kind counts as the quoted kind that is given first, where its children are all of the kinds given second.
    plain_strings: Mapping[str, tuple[str, frozenset[str]]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Kind:
    """What the tables say of one kind of node."""

    name: str
    token: bool  # unnamed
    folded: bool
    dropped: bool
    unit: bool
    wrapper: bool
    modifier: bool
    closer: bool
    atomic: bool
    quoted: bool
    branch: bool
    operation: bool
    is_list: bool
    token_tree: bool
    plain_string: tuple[str, frozenset[str]] | None
    body: bool
    rule: RoleRule | None
    title_of: Callable[["Node"], str] | None


class LoadedGrammar(NamedTuple):
    language: "tree_sitter.Language"
    kinds: list[Kind]  # by id


def pins(grammar: Grammar) -> dict[str, str]:
    return {"tree-sitter": RUNTIME_VERSION, grammar.package: grammar.version}


@cache
def load(grammar: Grammar) -> LoadedGrammar:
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
    return LoadedGrammar(
        language, [_kind(grammar, language.node_kind_for_id(n), language.node_kind_is_named(n)) for n in ids]
    )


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


def _kind(grammar: Grammar, kind: str, named: bool) -> Kind:
    name = kind if named else None  # a keyword may be spelled like a named kind
    return Kind(
        name=kind,
        token=not named,
        folded=not named and kind not in set(grammar.punctuation),
        dropped=name in grammar.dropped,
        unit=name not in _ALWAYS_TRANSPARENT | grammar.transparent | grammar.modifiers,
        wrapper=name in grammar.wrappers,
        modifier=name in grammar.modifiers,
        closer=name in grammar.closers,
        atomic=name in grammar.atomic | grammar.quoted,
        quoted=name in grammar.quoted,
        branch=name in grammar.branches,
        operation=name in grammar.operations,
        is_list=name in grammar.lists,
        token_tree=name in grammar.token_trees,
        plain_string=grammar.plain_strings.get(kind) if named else None,
        body=name in grammar.closers | grammar.roles.bodies,
        rule=grammar.roles.rule(kind) if named else None,
        title_of=grammar.titles.get(kind) if named else None,
    )
