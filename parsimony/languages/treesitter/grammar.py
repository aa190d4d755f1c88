"""The record of tables that describes a language to the walker. docs/adding-a-language.md explains each table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def name_field(definition: "Node") -> "Node | None":
    return definition.child_by_field_name("name")


@dataclass(frozen=True, eq=False, kw_only=True)
class Grammar:
    """Every named node is a unit, unless a table says otherwise."""

    title: str
    package: str
    version: str
    entry_point: str = "language"

    dropped: frozenset[str]
    transparent: frozenset[str]  # besides the root, expression_statement and parenthesized_expression
    modifiers: frozenset[str] = frozenset()  # transparent, and their tokens are folded into the parent
    closers: frozenset[str]
    atomic: frozenset[str] = frozenset()
    quoted: frozenset[str] = frozenset()  # atomic, and the value lacks the first and last character
    punctuation: str
    branches: frozenset[str]
    branch_operators: frozenset[str] = kinds("&& ||")
    operations: frozenset[str] = kinds("binary_expression")  # where `branch_operators` count

    lists: frozenset[str]  # besides the root: their named children are items, with only punctuation between them
    definitions: frozenset[str]  # items that are functions, methods or classes
    name_of: Callable[["Node"], "Node | None"] = name_field
    attributes: frozenset[str] = frozenset()  # items that belong to the next item
    is_dropped_item: Callable[[Sequence["Node"], "Node"], bool] | None = None  # given its attributes, then itself

    needs_final_newline: bool = False
    childless_modifiers_lend_text: bool = False
    token_trees: frozenset[str] = frozenset()  # their unnamed children are units
    # A kind counts as the quoted kind that is given first, where its children are all of the kinds given second.
    plain_strings: Mapping[str, tuple[str, frozenset[str]]] = field(default_factory=dict)
