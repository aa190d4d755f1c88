"""Walks Python statements into units: what each kind of node gives as labels, children and counts."""

import ast
from collections.abc import Callable, Iterator
from typing import Any

from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import BLOCK_END, Definition, Units
from parsimony.languages.python.parsing import TOO_DEEP

STAND_IN = "__unparsed__"  # as a statement, it keeps the place of a refused line and counts as nothing
# Calls that test a value, or import a module by name.
TESTING_CALLS = frozenset({"startswith", "endswith"})
IMPORTING_CALLS = frozenset({"import_module", "__import__"})
_EXTRA_CALLS = TESTING_CALLS | IMPORTING_CALLS
_EXTRAS = frozenset({ast.Compare, ast.MatchValue, ast.MatchSequence, ast.MatchMapping, ast.Import, ast.ImportFrom})

# Own labels; children, with a label for each block end; marker and operator nodes held; complexity.
Expansion = tuple[list[str], list[Any], int, int]

DEFINITIONS = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef})
_TRANSPARENT = (ast.arguments, ast.withitem, ast.FormattedValue)
_BRANCHES = (
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.If, ast.IfExp),
    *(ast.For, ast.AsyncFor, ast.While, ast.ExceptHandler),
)
_BLOCK_FIELDS = ("body", "orelse", "finalbody")


def called_name(call: ast.Call) -> str | None:
    function = call.func
    return function.attr if type(function) is ast.Attribute else function.id if type(function) is ast.Name else None


def walk(statements: list[Any], shift: int = 0, max_depth: int = MAX_DEPTH) -> tuple[Units, dict[int, int]]:
    """The units, and for each line on which a statement starts, where its units start. `shift` is added to lines.

    This is the hot loop, so the commonest nodes are handled in place. It keeps a stack of iterators because valid code
    nests deeper than Python recurses.
    """
    labels: list[str] = []
    lines: list[int] = []
    definitions: list[Definition] = []
    extras: list[tuple[int, ast.AST]] = []
    starts: dict[int, int] = {}
    nodes = complexity = line = 0
    name, attribute, call, constant, statement = ast.Name, ast.Attribute, ast.Call, ast.Constant, ast.stmt
    stack: list[Iterator[Any]] = [iter(statements)]
    while stack:
        for node in stack[-1]:
            kind = type(node)
            children: list[Any] | None = None
            if kind is name:
                label = "Name\t" + node.id
                nodes += 2
            elif kind is attribute:
                label, children = "Attribute\t" + node.attr, [node.value]
                nodes += 2
            elif kind is constant:
                label = constant_label(node.value)
                nodes += 1
            elif kind is call:
                label, children = "Call", [node.func, *node.args, *node.keywords]
                nodes += 1
                if called_name(node) in _EXTRA_CALLS:
                    extras.append((node.lineno + shift, node))
            elif kind is str:  # a block end
                labels.append(node)
                lines.append(line)
                continue
            elif kind is int:  # a dropped docstring
                starts.setdefault(node + shift, len(labels))
                continue
            elif kind is Definition:  # follows the definition's children
                definitions.append(Definition(node.name, node.start, len(labels), node.line))
                continue
            else:
                own, children, markers, branches = EXPANDERS[kind](node)
                nodes += 1 + markers
                complexity += branches
                line = (getattr(node, "lineno", None) or _inner_line(node) or line - shift) + shift
                if isinstance(node, statement):
                    starts.setdefault(line, len(labels))
                if kind in DEFINITIONS:
                    children.append(Definition(node.name, len(labels), 0, line))
                elif kind in _EXTRAS:
                    extras.append((line, node))
                labels += own
                lines += [line] * len(own)
                if not children:
                    continue
                stack.append(iter(children))
                break
            line = node.lineno + shift
            labels.append(label)
            lines.append(line)
            if children:
                stack.append(iter(children))
                break
        else:
            if len(stack) > max_depth:
                raise TooLargeError(TOO_DEEP)
            stack.pop()
    return Units(labels, lines, nodes, complexity, definitions, extras), starts


def _inner_line(node: ast.AST) -> int | None:
    if type(node) is ast.comprehension:
        return node.target.lineno
    return node.pattern.lineno if type(node) is ast.match_case else None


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


def _by_fields(kind: type[ast.AST]) -> Callable[[Any], Expansion]:
    """Expands a kind of node by its fields. This general rule also covers the kinds that a later Python adds."""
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


def _expression(node: ast.Expr) -> Expansion:
    return ([], [], -1, 0) if type(node.value) is ast.Name and node.value.id == STAND_IN else ([], [node.value], 0, 0)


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
    ast.Expr: _expression,
    # The general rule gives the same for these, more slowly.
    ast.Assign: lambda node: (["Assign"], [*node.targets, node.value], 0, 0),
    ast.BinOp: lambda node: ([f"BinOp {type(node.op).__name__}"], [node.left, node.right], 1, 0),
    ast.Subscript: lambda node: (["Subscript"], [node.value, node.slice], 1, 0),
    ast.Tuple: lambda node: (["Tuple"], node.elts, 1, 0),
}
