"""Walks Python statements into units."""

import ast
from collections.abc import Iterator
from typing import Any

from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages.base import Definition, Units
from parsimony.languages.python.nodes import DEFINITIONS, EXPANDERS, constant_label
from parsimony.languages.python.parsing import TOO_DEEP

# Calls that test a value, or import a module by name.
TESTING_CALLS = frozenset({"startswith", "endswith"})
IMPORTING_CALLS = frozenset({"import_module", "__import__"})
_EXTRA_CALLS = TESTING_CALLS | IMPORTING_CALLS
_EXTRAS = frozenset({ast.Compare, ast.MatchValue, ast.MatchSequence, ast.MatchMapping, ast.Import, ast.ImportFrom})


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
