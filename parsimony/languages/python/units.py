"""Turns Python statements into units."""

import ast
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parsimony.languages.base import BLOCK_END, Definition, Units
from parsimony.languages.python.parsing import TOO_DEEP
from parsimony.limits import MAX_DEPTH
from parsimony.refusals import TooLargeError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TRANSPARENT = (ast.Expr, ast.arguments, ast.withitem, ast.FormattedValue)
_BRANCHES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp),
    *(ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler, ast.comprehension),
)
_BLOCK_FIELDS = ("body", "orelse", "finalbody")


class _OpenDefinition(NamedTuple):
    """Follows a definition's children in the walk, to mark where its units end."""

    name: str
    start: int
    line: int


def is_docstring(statement: ast.stmt) -> bool:
    return type(statement) is ast.Expr and type(statement.value) is ast.Constant and type(statement.value.value) is str


def units_of(statements: Sequence[ast.stmt], *, drop_docstring: bool, max_depth: int = MAX_DEPTH) -> Units:
    """Walk in preorder, with a stack of iterators: valid code nests deeper than Python recurses."""
    if drop_docstring and statements and is_docstring(statements[0]):
        statements = statements[1:]
    labels: list[str] = []
    lines: list[int] = []
    definitions: list[Definition] = []
    nodes = complexity = line = 0
    stack: list[Iterator[Any]] = [iter(statements)]
    while stack:
        for node in stack[-1]:
            kind = type(node)
            if kind is str:
                labels.append(node)
                lines.append(line)
                continue
            if kind is _OpenDefinition:
                definitions.append(Definition(node.name, node.start, len(labels), node.line))
                continue
            line = getattr(node, "lineno", line)
            own, children, markers = _expand(node)
            nodes += 1 + markers
            complexity += _complexity(node)
            if kind in _DEFINITIONS:
                children.append(_OpenDefinition(node.name, len(labels), line))
            labels += own
            lines += [line] * len(own)
            if children:
                stack.append(iter(children))
                if len(stack) > max_depth:
                    raise TooLargeError(TOO_DEEP)
                break
        else:
            stack.pop()
    return Units(labels, lines, nodes, complexity, definitions)


def constant_label(value: object) -> str:
    if type(value) is int and value.bit_length() > 64:
        return f"Constant\t{value:#x}"  # repr refuses huge integers
    return f"Constant\t{value!r}"


def _expand(node: Any) -> tuple[list[str], list[Any], int]:
    """A node's own labels, its children with their block ends, and how many marker and operator nodes it holds."""
    kind = type(node)
    name = kind.__name__
    if kind is ast.Constant:
        return [constant_label(node.value)], [], 0
    if kind is ast.Compare:
        return [f"Compare {type(op).__name__}" for op in node.ops], [node.left, *node.comparators], len(node.ops)
    if kind is ast.BoolOp:
        return [f"BoolOp {type(node.op).__name__}"] * (len(node.values) - 1), list(node.values), 1
    if kind in (ast.Global, ast.Nonlocal):
        return [f"{name}\t{identifier}" for identifier in node.names], [], 0
    if kind is ast.JoinedStr:
        return [name], [part for part in node.values if type(part) is not ast.Constant or part.value != ""], 0
    strings: list[str] = []
    listed: list[str] = []
    children: list[Any] = []
    markers = 0
    for field in kind._fields:
        value = getattr(node, field, None)
        if field == "ctx":
            markers += 1
        elif field == "op":
            markers += 1
            name += f" {type(value).__name__}"
        elif type(value) is str:
            strings.append(value)
        elif isinstance(value, ast.AST):
            children.append(value)
        elif type(value) is list and value:
            if field == "body" and kind in _DEFINITIONS and is_docstring(value[0]):
                value = value[1:]
            listed += [item for item in value if type(item) is str]
            children += [item for item in value if isinstance(item, ast.AST)]
            if value and field in _BLOCK_FIELDS:
                children.append(BLOCK_END)
    identifiers = " ".join(strings + listed)
    return [] if kind in _TRANSPARENT else [f"{name}\t{identifiers}" if identifiers else name], children, markers


def _complexity(node: Any) -> int:
    kind = type(node)
    if kind is ast.BoolOp:
        return len(node.values) - 1
    if kind is ast.comprehension:
        return 1 + len(node.ifs)
    if kind is ast.match_case:
        return int(node.guard is not None or type(node.pattern) is not ast.MatchAs or node.pattern.pattern is not None)
    return int(kind in _BRANCHES)
