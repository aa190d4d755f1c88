"""Walks a tree-sitter tree into units, as the language's `Grammar` says."""

from collections.abc import Iterator, Set
from typing import TYPE_CHECKING

from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import BLOCK_END, Definition, Units
from parsimony.languages.cuts import ItemList, ItemStart, ParsedFile
from parsimony.languages.roles import CHECKS, IMPORTS, LOGIC, TYPES, Claim, claimed_roles
from parsimony.languages.treesitter.grammar import Grammar, Kind, name_field
from parsimony.languages.treesitter.role_tables import RoleRule

if TYPE_CHECKING:
    from tree_sitter import Node


UNSEEN = "\U000e0100"  # a respelling may add it to a name, and labels leave it out
_COUNTED, _SEPARATOR = b"/*\x01", b"\x02"
_ESCAPE, _UNESCAPE = bytes.maketrans(b"/\n\0", b"\x03\x04\x05"), bytes.maketrans(b"\x03\x04\x05", b"/\n\0")
_IMPORTING = (b"#include", b"#import", b"identifier\timport" + _SEPARATOR)  # how such a counted comment starts
_Child = tuple["Node", Kind]
_WIDEST_INDENT = 400  # looking further back would be slow where a whole file is on one line


def counted_comment(labels: list[bytes]) -> bytes:
    """A comment of one line that counts as these units, for a respelling to put in place of what it hides."""
    return _COUNTED + _SEPARATOR.join(labels).translate(_ESCAPE) + b"*/" if labels else b" "


class Walk:
    """Turns one tree into units, with a stack of iterators: valid code nests deeper than Python recurses."""

    def __init__(self, grammar: Grammar, kinds: list[Kind], source: bytes, marked: Set[int] | None) -> None:
        self._grammar, self._kinds, self._source, self._marked = grammar, kinds, source, marked
        self._labels: list[str] = []
        self._lines: list[int] = []
        self._definitions: list[Definition] = []
        self._lists: list[ItemList] = []
        self._claims: list[Claim] = []
        self._highest = LOGIC  # the role that the nodes around the next one give it
        self._nodes = self._complexity = 0
        self._has_counted_comments, self._has_unseen = _COUNTED in source, UNSEEN.encode() in source

    def run(self, root: "Node") -> ParsedFile:
        stack = [self._items(root, self._split(root, self._kinds[root.kind_id])[1], LOGIC)]
        depth = 1
        while stack:
            for node, kind in stack[-1]:
                if (children := self._enter(node, kind)) is not None:
                    stack.append(children)
                    if len(stack) > depth and (depth := len(stack)) > MAX_DEPTH:
                        raise TooLargeError(f"it is nested more than {MAX_DEPTH:,} levels deep")
                    break
            else:
                stack.pop()
        roles = claimed_roles(self._claims, len(self._labels))
        units = Units(self._labels, self._lines, self._nodes, self._complexity, self._definitions, roles=roles)
        return ParsedFile(units, self._lists, depth)

    def _enter(self, node: "Node", kind: Kind) -> Iterator[_Child] | None:
        """Add the node's own unit, and give the children that are to be visited."""
        if kind.token:
            self._add(kind.name, node)
            return None
        if kind.dropped:  # a counted comment
            labels = self._source[node.start_byte + len(_COUNTED) : node.end_byte - 2].translate(_UNESCAPE)
            if labels.startswith(_IMPORTING):
                self._claims.append((IMPORTS, len(self._labels), len(self._labels) + labels.count(_SEPARATOR) + 1))
            for each in labels.split(_SEPARATOR):
                self._add(each.decode("utf-8", "surrogateescape"), node)
                self._nodes += 1
            return None
        self._nodes += 1
        if not node.child_count and not kind.quoted:
            if kind.unit:
                self._add(f"{kind.name}\t{self._text(node)}", node)
            return None
        if (kind.atomic or kind.plain_string) and (label := self._atom(node, kind)):
            self._add(label, node)
            self._nodes += self._count_inside(node)
            return None
        start, (tokens, children) = len(self._labels), self._split(node, kind)
        if kind.unit and (tokens or not kind.wrapper):
            self._add(" ".join([kind.name, *tokens]) if tokens else kind.name, node)
        if kind.branch or (kind.operation and not self._grammar.branch_operators.isdisjoint(tokens)):
            self._complexity += 1
        visit = self._items(node, children, self._highest) if kind.is_list else iter(children)
        if kind.closer:
            visit = self._closing(node, visit)
        if kind.rule and ((role := kind.rule.role_of(node)) != LOGIC or kind.rule.is_typed):
            visit = self._claiming(node, kind.rule, role, start, visit)
        if kind.title_of and (title := kind.title_of(node)):
            visit = self._titled(node, title, start, visit)
        return visit

    def _add(self, label: str, node: "Node") -> None:
        self._labels.append(label)
        self._lines.append(node.start_point[0] + 1)

    def _text(self, node: "Node") -> str:
        text = self._source[node.start_byte : node.end_byte].decode("utf-8", "surrogateescape")
        return text.replace(UNSEEN, "") if self._has_unseen else text

    def _atom(self, node: "Node", kind: Kind) -> str | None:
        if kind.plain_string:
            name, plain = kind.plain_string
            return f"{name}\t{self._text(node)[1:-1]}" if all(part.type in plain for part in node.children) else None
        return f"{kind.name}\t{self._text(node)[1:-1] if kind.quoted else self._text(node)}"

    def _count_inside(self, atom: "Node") -> int:
        inside = [atom]
        for node in inside:
            if node.named_child_count:
                inside += [child for child in node.named_children if not self._kinds[child.kind_id].dropped]
        return len(inside) - 1

    def _split(self, node: "Node", kind: Kind) -> tuple[list[str], list[_Child]]:
        """The tokens that are folded into the node, and the children to visit."""
        kinds = self._kinds
        tokens: list[str] = []
        children: list[_Child] = []
        for child in node.children:
            its = kinds[child.kind_id]
            if its.token:
                if its.folded:
                    tokens.append(its.name)
                if kind.token_tree:
                    children.append((child, its))
            elif not its.dropped or (
                self._has_counted_comments and self._source.startswith(_COUNTED, child.start_byte)
            ):
                children.append((child, its))
                if its.modifier:
                    tokens += self._lent_by(child)
        return tokens, children

    def _lent_by(self, modifier: "Node") -> list[str]:
        if not modifier.child_count and self._grammar.childless_modifiers_lend_text:
            return [self._text(modifier)]
        return [kind.name for child in modifier.children if (kind := self._kinds[child.kind_id]).folded]

    def _closing(self, node: "Node", children: Iterator[_Child]) -> Iterator[_Child]:
        yield from children
        self._labels.append(BLOCK_END)
        self._lines.append(node.end_point[0] + 1)

    def _claiming(
        self, node: "Node", rule: RoleRule, role: int, start: int, visit: Iterator[_Child]
    ) -> Iterator[_Child]:
        """Gives the role to the node's units from `start` on, but for the statements of its bodies."""
        labels, outer, is_header = self._labels, self._highest, rule.is_header and role != CHECKS
        bodies, bodies_start, types = rule.parts(node, role)
        for child, kind in visit:
            first = len(labels)
            is_body = is_header and (kind.body or child.start_byte >= bodies_start or child in bodies)
            is_type = child in types and not kind.rule  # a class may be defined where a type stands
            self._highest = outer if is_body else min(outer, role, TYPES if is_type else LOGIC)
            yield child, kind
            if is_body:
                is_block = kind.closer and child.child_count > 0
                self._claims.append((role, start, first + (is_block and kind.unit)))
                start = len(labels) - is_block
            elif is_type:
                self._claims.append((TYPES, first, len(labels)))
        self._claims.append((role, start, len(labels)))
        self._highest = outer

    def _titled(self, node: "Node", title: str, start: int, visit: Iterator[_Child]) -> Iterator[_Child]:
        yield from visit
        line = (name_field(node) or node).start_point[0] + 1
        self._definitions.append(Definition("", start, len(self._labels), line, title))

    def _items(self, node: "Node", children: list[_Child], highest: int) -> Iterator[_Child]:
        """Visits a list's items, and notes where each begins and which are definitions."""
        grammar = self._grammar
        starts: list[ItemStart] = []
        for item in self._with_attributes(children):
            first, (last, kind) = item[0][0], item[-1]
            if grammar.is_dropped_item and grammar.is_dropped_item([part for part, _ in item[:-1]], last):
                continue
            start = len(self._labels)
            if not kind.dropped and (line := self._line_to_mark(first)):
                starts.append(ItemStart(line, start, self._nodes, self._complexity, len(self._definitions)))
            if len(item) > 1 and kind.rule and kind.name not in grammar.roles.calls:
                yield from item[:-1]
                self._claims.append((kind.rule.role_of(last), start, len(self._labels)))
                item = item[-1:]
            yield from item
            if kind.name in grammar.definitions and (name := grammar.name_of(last)):
                self._define(name, start)
        if len(starts) > 1:
            self._lists.append(ItemList(f"{node.type} {highest}", starts))

    def _define(self, name: "Node", start: int) -> None:
        """Notes the item that has just ended. It takes the place of a titled node that ends with it."""
        found, end = self._definitions, len(self._labels)
        title = found.pop().title if found and not found[-1].name and found[-1].end == end else ""
        found.append(Definition(self._text(name), start, end, name.start_point[0] + 1, title))

    def _with_attributes(self, children: list[_Child]) -> Iterator[list[_Child]]:
        start = 0
        for end, (node, kind) in enumerate(children, 1):
            # A hidden macro belongs to the next item too, and a directive does not.
            is_macro = kind.dropped and self._source.startswith(_COUNTED + b"identifier", node.start_byte)
            if not (kind.name in self._grammar.attributes or is_macro) or end == len(children):
                yield children[start:end]
                start = end

    def _line_to_mark(self, node: "Node") -> int | None:
        row, column = node.start_point
        if self._marked is not None and row + 1 not in self._marked:
            return None
        if column > _WIDEST_INDENT or self._source[node.start_byte - column : node.start_byte].strip(b" \t"):
            return None
        return row + 1
