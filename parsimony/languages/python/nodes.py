"""What each kind of Python node contributes: its labels, its children and its counts."""

import ast
from collections.abc import Callable
from typing import Any

from parsimony.languages.base import BLOCK_END

# Own labels; children, with a label for each block end; marker and operator nodes held; complexity.
Expansion = tuple[list[str], list[Any], int, int]

DEFINITIONS = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef})
_TRANSPARENT = (ast.arguments, ast.withitem, ast.FormattedValue)
_BRANCHES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp),
    *(ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler),
)
_BLOCK_FIELDS = ("body", "orelse", "finalbody")


def without_docstring(statements: list[Any]) -> list[Any]:
    """A docstring's line number takes its place."""
    first = statements[0] if statements else None
    if type(first) is ast.Expr and type(first.value) is ast.Constant and type(first.value.value) is str:
        return [first.lineno, *statements[1:]]
    return statements


def constant_label(value: object) -> str:
    if type(value) is int and value.bit_length() > 64:
        return f"Constant\t{value:#x}"  # repr refuses huge integers
    return f"Constant\t{value!r}"


def _by_fields(kind: type[ast.AST]) -> Callable[[Any], Expansion]:
    """The general rule, which also covers the kinds that a later Python adds."""
    fields = [field for field in kind._fields if field not in ("ctx", "op", "type_comment")]
    markers = len({"ctx", "op"}.intersection(kind._fields))
    has_operator, is_definition = "op" in kind._fields, kind in DEFINITIONS
    is_transparent, complexity, name = kind in _TRANSPARENT, int(kind in _BRANCHES), kind.__name__

    def expand(node: Any) -> Expansion:
        label = f"{name} {type(node.op).__name__}" if has_operator else name
        identifiers: list[str] = []
        children: list[Any] = []
        for field in fields:
            value = getattr(node, field)
            if not value:
                continue
            if type(value) is not list:
                if isinstance(value, ast.AST):
                    children.append(value)
                elif type(value) is str:
                    identifiers.append(value)
            elif field in _BLOCK_FIELDS:
                children += without_docstring(value) if is_definition else value
                if type(children[-1]) is not int:
                    children.append(BLOCK_END)
            elif type(value[0]) is str:
                identifiers += value
            else:
                children += filter(None, value)  # `**rest` in a dict has no key
        if identifiers:
            label += "\t" + " ".join(identifiers)
        return [] if is_transparent else [label], children, markers, complexity

    return expand


def _compare(node: ast.Compare) -> Expansion:
    return [f"Compare {type(op).__name__}" for op in node.ops], [node.left, *node.comparators], len(node.ops), 0


def _boolean(node: ast.BoolOp) -> Expansion:
    operators = len(node.values) - 1
    return [f"BoolOp {type(node.op).__name__}"] * operators, node.values, 1, operators


def _declaration(node: ast.Global | ast.Nonlocal) -> Expansion:
    return [f"{type(node).__name__}\t{name}" for name in node.names], [], 0, 0


def _joined(node: ast.JoinedStr) -> Expansion:
    return ["JoinedStr"], [part for part in node.values if type(part) is not ast.Constant or part.value != ""], 0, 0


def _comprehension(node: ast.comprehension) -> Expansion:
    return ["comprehension"], [node.target, node.iter, *node.ifs], 0, 1 + len(node.ifs)


def _case(node: ast.match_case) -> Expansion:
    catches_all = node.guard is None and type(node.pattern) is ast.MatchAs and node.pattern.pattern is None
    return ["match_case"], [node.pattern, *filter(None, [node.guard]), *node.body, BLOCK_END], 0, int(not catches_all)


EXPANDERS: dict[type[ast.AST], Callable[[Any], Expansion]] = {
    **{kind: _by_fields(kind) for kind in vars(ast).values() if isinstance(kind, type) and issubclass(kind, ast.AST)},
    ast.Compare: _compare,
    ast.BoolOp: _boolean,
    ast.Global: _declaration,
    ast.Nonlocal: _declaration,
    ast.JoinedStr: _joined,
    ast.comprehension: _comprehension,
    ast.match_case: _case,
    ast.Expr: lambda node: ([], [node.value], 0, 0),
    # The general rule gives the same for these, more slowly.
    ast.Assign: lambda node: (["Assign"], [*node.targets, node.value], 0, 0),
    ast.BinOp: lambda node: ([f"BinOp {type(node.op).__name__}"], [node.left, node.right], 1, 0),
    ast.Subscript: lambda node: (["Subscript"], [node.value, node.slice], 1, 0),
    ast.Tuple: lambda node: (["Tuple"], node.elts, 1, 0),
}
