"""Parses a file with tree-sitter, and finds its first syntax error."""

from collections.abc import Set
from typing import TYPE_CHECKING

from parsimony.core.alignment import common_ends
from parsimony.core.errors import SourceSyntaxError
from parsimony.core.scope import ScopeRules
from parsimony.languages.cuts import ParsedFile
from parsimony.languages.incremental import IncrementalLanguage
from parsimony.languages.treesitter.grammar import Grammar, load, pins
from parsimony.languages.treesitter.walk import Walk
from parsimony.languages.unparsed import FirstError

if TYPE_CHECKING:
    from tree_sitter import Tree


_PAST_AN_ERROR = 1_000  # bytes after which the end of a text is not its cause
_OPENERS = {")": "(", "]": "["}


class TreeSitterLanguage(IncrementalLanguage):
    def __init__(self, rules: ScopeRules, grammar: Grammar) -> None:
        self.rules = rules
        self.grammar = grammar
        self.stubs = grammar.stubs
        self.respells = grammar.respell is not None

    def respell(self, source: bytes, path: str) -> bytes:
        return self.grammar.respell(source, path) if self.grammar.respell and source else source

    def read(self, source: bytes, dialect: str, marked: Set[int] | None) -> ParsedFile:
        tree = self._tree(source)
        if tree.root_node.has_error:
            raise _first_error(tree, source)
        return Walk(self.grammar, load(self.grammar).kinds, source, marked).run(tree.root_node)

    def error_finder(self, path: str) -> FirstError:
        """Parses ever longer starts of a text, since recovering from all its later errors is slow."""
        last: tuple[bytes, Tree] | None = None

        def first_error(source: bytes) -> SourceSyntaxError | None:
            nonlocal last
            known, more = common_ends(last[0], source)[0] if last else len(source), _PAST_AN_ERROR
            while True:
                more *= 2
                text = source[: _end_of_line(source, known + more)]
                last = text, self._tree(text, _edited(*last, text) if last else None)
                error = _first_error(last[1], text) if last[1].root_node.has_error else None
                if text == source or (error and (error.line or 0) <= text.count(b"\n", 0, -_PAST_AN_ERROR)):
                    return error

        return first_error

    def _tree(self, source: bytes, similar: "Tree | None" = None) -> "Tree":
        language = load(self.grammar).language
        from tree_sitter import Parser

        if self.grammar.needs_final_newline and not source.endswith(b"\n"):
            source += b"\n"
        return Parser(language).parse(source, similar) if similar else Parser(language).parse(source)

    def require(self) -> None:
        load(self.grammar)

    def parser_versions(self) -> dict[str, str]:
        return pins(self.grammar)


def _end_of_line(source: bytes, position: int) -> int:
    """The first end of a line from `position` on that is in no block comment."""
    end = source.find(b"\n", position) + 1 or len(source)
    if source.rfind(b"/*", 0, end) > source.rfind(b"*/", 0, end):
        return source.find(b"\n", max(source.find(b"*/", end), end)) + 1 or len(source)
    return end


def _edited(old: bytes, tree: "Tree", new: bytes) -> "Tree":
    """The tree of `old`, told what differs in `new`, so that the parser can keep the rest of it."""
    head, tail = common_ends(old, new)
    places = (old, head), (old, len(old) - tail), (new, len(new) - tail)
    points = [(text.count(b"\n", 0, at), at - text.rfind(b"\n", 0, at) - 1) for text, at in places]
    tree.edit(head, len(old) - tail, len(new) - tail, points[0], points[1], points[2])
    return tree


def _first_error(tree: "Tree", source: bytes) -> SourceSyntaxError:
    """The error at which the parser first stopped. An ERROR node also holds the valid code that it then gave up on."""
    node, row = tree.root_node, 0
    while True:
        passed: set[str] = set()
        for child in node.children:
            passed.add(child.type)
            if child.has_error:
                node = child
                break
            if node.is_error and not child.child_count and child.parse_state < tree.language.parse_state_count:
                if not child.parse_state and child.start_byte > node.start_byte:  # read while skipping the one before
                    return SourceSyntaxError(row + 1, "invalid syntax")
                expected = tree.language.lookahead_iterator(child.parse_state)
                is_stray = _OPENERS.get(child.type, child.type) not in passed
                if is_stray or (expected and child.grammar_id not in expected.symbols()):
                    return SourceSyntaxError(child.start_point[0] + 1, "invalid syntax")
            row = row if child.is_extra else child.end_point[0]
        else:
            break
    cause = f"expected {node.type}" if node.is_missing else "invalid syntax"
    return SourceSyntaxError(min(node.end_point[0], source.count(b"\n", 0, -1)) + 1, cause)
