"""The role that a Python statement gives to its units."""

import ast
from collections.abc import Callable
from typing import Any

from parsimony.languages import roles


def _branch(node: ast.If) -> int:
    only_leaves = not node.orelse and len(node.body) == 1 and type(node.body[0]) in (ast.Raise, ast.Return)
    return roles.CHECKS if only_leaves else roles.BRANCHING


def _expression(node: ast.Expr) -> int:
    part: Any = node.value.value if type(node.value) is ast.Await else node.value
    callee, kind = "", type(part)
    if kind is not ast.Call:
        return roles.LOGIC
    while (kind := type(part)) is ast.Call or kind is ast.Attribute:
        callee, part = (callee, part.func) if kind is ast.Call else (f".{part.attr}{callee}", part.value)
    return roles.LOGGING if roles.is_logging(getattr(part, "id", "") + callee) else roles.LOGIC


def _always(role: int, names: str) -> dict[type[ast.AST], Callable[[Any], int]]:
    return {getattr(ast, name): lambda node: role for name in names.split() if hasattr(ast, name)}


ROLE_OF: dict[type[ast.AST], Callable[[Any], int]] = {
    **_always(roles.IMPORTS, "Import ImportFrom"),
    **_always(roles.TYPES, "TypeAlias TypeVar ParamSpec TypeVarTuple"),
    **_always(roles.CHECKS, "Assert"),
    **_always(roles.ERRORS, "Raise Try TryStar ExceptHandler"),
    **_always(roles.DEFINITIONS, "FunctionDef AsyncFunctionDef ClassDef"),
    **_always(roles.BRANCHING, "For AsyncFor While Match match_case"),
    ast.AnnAssign: lambda node: roles.LOGIC if node.value else roles.TYPES,
    ast.If: _branch,
    ast.Expr: _expression,
}
