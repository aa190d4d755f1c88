"""Walks Python statements into units: what each kind of node gives as labels, counts and roles."""

import ast
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import BLOCK_END, Definition, Units
from parsimony.languages.python.parsing import TOO_DEEP
from parsimony.languages.python.roles import ROLE_OF
from parsimony.languages.roles import CHECKS, LOGIC, TYPES, Claim, claimed_roles

STAND_IN = "__unparsed__"  # as a statement, it keeps the place of a refused line and counts as nothing
# Calls that test a value, or import a module by name.
TESTING_CALLS = frozenset({"startswith", "endswith"})
IMPORTING_CALLS = frozenset({"import_module", "__import__"})
_EXTRA_CALLEES = {f"{kind}\t{name}" for kind in ("Name", "Attribute") for name in TESTING_CALLS | IMPORTING_CALLS}
_EXTRAS = frozenset({ast.Compare, ast.MatchValue, ast.MatchSequence, ast.MatchMapping, ast.Import, ast.ImportFrom})

DEFINITIONS = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef})
_TRANSPARENT = (ast.arguments, ast.withitem, ast.FormattedValue, ast.Expr)
_BRANCHES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp),
    *(ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler),
)
_NO_CHILDREN = frozenset({"ctx", "op", "ops", "type_comment"})
_BLOCKS = frozenset({"body", "orelse", "finalbody", "cases"})
_ANNOTATIONS = frozenset({"annotation", "returns"})
_RAISING_THE_LIMIT = threading.Lock()


class Piece(NamedTuple):
    units: Units
    starts: dict[int, int]  # by a statement's line, where its units start


def called_name(call: ast.Call) -> str | None:
    function = call.func
    return function.attr if type(function) is ast.Attribute else function.id if type(function) is ast.Name else None


def walk(statements: list[Any], shift: int = 0, max_depth: int = MAX_DEPTH, role: int = LOGIC) -> Piece:
    """The units of statements that stand where `role` is the highest. `shift` is added to lines."""
    try:
        return _Walk(shift).run(statements, max_depth, role)
    except RecursionError:  # valid code nests deeper than Python usually recurses. These calls use no C stack.
        with _RAISING_THE_LIMIT:
            limit = sys.getrecursionlimit()
            sys.setrecursionlimit(limit + 4 * max_depth)
            try:
                return _Walk(shift).run(statements, max_depth, role)
            finally:
                sys.setrecursionlimit(limit)


class _Walk:
    __slots__ = ("claims", "complexity", "definitions", "ends", "extras", "labels", "lines", "nodes", "shift", "starts")

    def __init__(self, shift: int) -> None:
        self.shift = shift
        self.labels: list[str] = []
        self.lines: list[int] = []
        self.definitions: list[Definition] = []
        self.extras: list[tuple[int, ast.AST]] = []
        self.starts: dict[int, int] = {}
        self.claims: list[Claim] = []
        self.ends: list[tuple[int, int]] = []  # of blocks: the place, and the line of the statement
        self.nodes = 0  # beyond one for each unit
        self.complexity = 0

    def run(self, statements: list[Any], max_depth: int, role: int) -> Piece:
        self.block(statements, max_depth)
        labels, anchors = self.labels, self.lines.copy()
        for at, line in self.ends:
            anchors[at] = line
        nodes, roles = self.nodes + len(labels) - len(self.ends), claimed_roles(self.claims, len(labels), role)
        units = Units(labels, self.lines, nodes, self.complexity, self.definitions, self.extras, roles, anchors)
        return Piece(units, self.starts)

    def block(self, statements: list[Any], room: int) -> None:
        for statement in statements:
            kind = type(statement)
            line = statement if kind is int else _line(statement) if kind is ast.match_case else statement.lineno
            self.starts.setdefault(line + self.shift, len(self.labels))
            if kind is not int and (kind is not ast.Expr or getattr(statement.value, "id", None) != STAND_IN):
                self.visit(statement, room)

    def visit(self, node: Any, room: int) -> None:
        """Adds a node's units. This is the hot path, so the commonest kinds are spelled out."""
        if not room:
            raise TooLargeError(TOO_DEEP)
        kind = type(node)
        if kind is ast.Name:
            self.labels.append("Name\t" + node.id)
            self.lines.append(node.lineno + self.shift)
            self.nodes += 1
        elif kind is ast.Attribute:
            self.labels.append("Attribute\t" + node.attr)
            self.lines.append(node.lineno + self.shift)
            self.nodes += 1
            self.visit(node.value, room - 1)
        elif kind is ast.Call:
            self.labels.append("Call")
            self.lines.append(node.lineno + self.shift)
            at = len(self.labels)
            self.visit(node.func, room - 1)
            if self.labels[at] in _EXTRA_CALLEES:
                self.extras.append((self.lines[at - 1], node))
            for child in node.args + node.keywords:
                self.visit(child, room - 1)
        elif kind is ast.Constant:
            self.labels.append(constant_label(node.value))
            self.lines.append(node.lineno + self.shift)
        elif kind in _PLAIN:
            label, markers, children = _PLAIN[kind](node)
            self.labels.append(label)
            self.lines.append(node.lineno + self.shift)
            self.nodes += markers
            for child in children:
                self.visit(child, room - 1)
        elif kind is ast.arg and not node.annotation:
            self.labels.append("arg\t" + node.arg)
            self.lines.append(node.lineno + self.shift)
        else:
            self.by_fields(node, kind, room - 1)

    def by_fields(self, node: Any, kind: type[ast.AST], room: int) -> None:
        """The general rule, which also covers the kinds that a later Python adds."""
        labels = self.labels
        start = header = len(labels)
        own, markers, branches, fields, vary = _KINDS[kind]
        if vary:
            own, markers, branches = vary(node)
        if own:
            line = _line(node) + self.shift
            labels += own
            self.lines += [line] * len(own)
            if kind in _EXTRAS:
                self.extras.append((line, node))
        self.nodes += 1 + markers - len(own)
        self.complexity += branches
        role = ROLE_OF[kind](node) if kind in ROLE_OF else LOGIC
        for field in fields:
            if not (value := getattr(node, field)):
                continue
            if type(value) is not list:
                if type(value) is str:
                    labels[start] += (" " if "\t" in labels[start] else "\t") + value
                elif isinstance(value, ast.AST):
                    first = len(labels)
                    self.visit(value, room)
                    if field in _ANNOTATIONS:
                        self.claims.append((TYPES, first, len(labels)))
            elif field in _BLOCKS:
                first, statements = len(labels), without_docstring(value) if kind in DEFINITIONS else value
                self.block(statements, room)
                if role not in (CHECKS, LOGIC) and kind is not ast.ExceptHandler:  # their role is their blocks' too
                    self.claims.append((role, header, first))
                    header = len(labels)
                if type(statements[-1]) is not int and field != "cases":
                    self.ends.append((len(labels), line))
                    labels.append(BLOCK_END)
                    self.lines.append(self.lines[-1])
            elif type(value[0]) is str:
                labels[start] += "\t" + " ".join(value)
            else:
                for child in value:
                    # `**rest` in a dict has no key, and some versions put empty texts in an f-string.
                    if child and not (kind is ast.JoinedStr and getattr(child, "value", None) == ""):
                        self.visit(child, room)
        if role != LOGIC:
            self.claims.append((role, header, len(labels)))
            if kind in DEFINITIONS:
                self.definitions.append(Definition(node.name, start, len(labels), line))


def _line(node: Any) -> int:
    kind = type(node)
    line: int = (node.target if kind is ast.comprehension else node.pattern if kind is ast.match_case else node).lineno
    return line


def without_docstring(statements: list[Any]) -> list[Any]:
    """The statements, with a docstring replaced by its line number."""
    first = statements[0] if statements else None
    if type(first) is ast.Expr and type(first.value) is ast.Constant and type(first.value.value) is str:
        return [first.lineno, *statements[1:]]
    return statements


def constant_label(value: object) -> str:
    if type(value) is int and value.bit_length() > 64:
        return f"Constant\t{value:#x}"  # repr refuses huge integers
    return f"Constant\t{value!r}"


_Own = tuple[list[str], int, int]  # a node's own labels; the marker and operator nodes that it holds; its complexity


def _operation(node: Any) -> _Own:
    return [f"{type(node).__name__} {type(node.op).__name__}"], 1, 0


def _boolean(node: ast.BoolOp) -> _Own:
    operators = len(node.values) - 1
    return [f"BoolOp {type(node.op).__name__}"] * operators, 1, operators


def _declaration(node: ast.Global | ast.Nonlocal) -> _Own:
    return [f"{type(node).__name__}\t{name}" for name in node.names], 0, 0


def _case(node: ast.match_case) -> _Own:
    catches_all = node.guard is None and type(node.pattern) is ast.MatchAs and node.pattern.pattern is None
    return ["match_case"], 0, int(not catches_all)


# A label, marker nodes and children. The general rule gives the same, more slowly.
_PLAIN: dict[type[ast.AST], Callable[[Any], tuple[str, int, Sequence[ast.AST]]]] = {
    ast.Assign: lambda node: ("Assign", 0, (*node.targets, node.value)),
    ast.BinOp: lambda node: (f"BinOp {type(node.op).__name__}", 1, (node.left, node.right)),
    ast.keyword: lambda node: (f"keyword\t{node.arg}" if node.arg else "keyword", 0, (node.value,)),
    ast.List: lambda node: ("List", 1, node.elts),
    ast.Return: lambda node: ("Return", 0, (node.value,) if node.value else ()),
    ast.Subscript: lambda node: ("Subscript", 1, (node.value, node.slice)),
    ast.Tuple: lambda node: ("Tuple", 1, node.elts),
    ast.UnaryOp: lambda node: (f"UnaryOp {type(node.op).__name__}", 1, (node.operand,)),
}
_VARYING: dict[type[ast.AST], Callable[[Any], _Own]] = {
    ast.Compare: lambda node: ([f"Compare {type(op).__name__}" for op in node.ops], len(node.ops), 0),
    ast.comprehension: lambda node: (["comprehension"], 0, 1 + len(node.ifs)),
    ast.BoolOp: _boolean,
    ast.Global: _declaration,
    ast.Nonlocal: _declaration,
    ast.match_case: _case,
}
_KINDS = {
    kind: (
        [] if kind in _TRANSPARENT else [kind.__name__],
        int("ctx" in kind._fields),
        int(kind in _BRANCHES),
        [field for field in kind._fields if field not in _NO_CHILDREN and _VARYING.get(kind) is not _declaration],
        _VARYING.get(kind, _operation if "op" in kind._fields else None),
    )
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
