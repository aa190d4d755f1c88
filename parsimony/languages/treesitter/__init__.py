"""Languages that tree-sitter parses: each is one `Grammar` over one walker."""

from collections.abc import Set
from typing import TYPE_CHECKING

from parsimony.core.errors import SourceSyntaxError
from parsimony.core.scope import ScopeRules
from parsimony.languages.incremental import IncrementalLanguage
from parsimony.languages.outline import Outlined
from parsimony.languages.treesitter.grammar import Grammar, kinds, name_field
from parsimony.languages.treesitter.loading import load, pins
from parsimony.languages.treesitter.walk import Walk

if TYPE_CHECKING:
    from tree_sitter import Node

__all__ = ["Grammar", "TreeSitterLanguage", "kinds", "name_field"]


class TreeSitterLanguage(IncrementalLanguage):
    def __init__(self, rules: ScopeRules, grammar: Grammar) -> None:
        self.rules = rules
        self.grammar = grammar

    def read(self, source: bytes, dialect: str, marked: Set[int] | None) -> Outlined:
        language, roles = load(self.grammar)
        from tree_sitter import Parser

        if self.grammar.needs_final_newline and not source.endswith(b"\n"):
            source += b"\n"
        root = Parser(language).parse(source).root_node
        if root.has_error:
            raise _first_error(root, source)
        return Walk(self.grammar, roles, source, marked).run(root)

    def require(self) -> None:
        load(self.grammar)

    def parser_versions(self) -> dict[str, str]:
        return pins(self.grammar)


def _first_error(node: "Node", source: bytes) -> SourceSyntaxError:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    last_line = source.count(b"\n", 0, -1) + 1
    cause = f"expected {node.type}" if node.is_missing else "invalid syntax"
    return SourceSyntaxError(min(node.start_point[0] + 1, last_line), cause)
