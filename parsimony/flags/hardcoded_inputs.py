"""`hardcoded_test_input`: a new condition compares with a distinctive literal that only the tests have."""

import ast
from collections.abc import Iterator
from typing import Any

from parsimony.core.measurement import FlagDetail
from parsimony.flags.edited import EditedFile
from parsimony.flags.literal_search import LiteralSearch
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages.python.units import TESTING_CALLS, called_name

_EQUALITIES = (ast.Eq, ast.NotEq, ast.In, ast.NotIn, ast.Is, ast.IsNot)
_DISPLAYS = (ast.List, ast.Tuple, ast.Set)
_COLLECTIONS = frozenset({"set", "frozenset", "tuple", "list", "array"})
_VALUE_TYPES = _COLLECTIONS | {"date", "datetime", "time", "timedelta", "complex", "range", "slice"}
_COMMON_NUMBERS = frozenset(
    {*range(11), 12, 24, 60, 90, 180, 360, 0.25, 0.5, 1.5}
    | {2**power + step for power in range(65) for step in (-1, 0)}
    | {float(f"1e{power}") for power in range(-20, 20)}
)
_TRIVIAL_ITEMS = frozenset({"0", "1", "-1", "0.0", "1.0", "None", "True", "False", "''"})
_SHORTEST_STRING = 3
_SHORTEST_FRAGMENT = 12  # a string this long counts even as part of a longer one
_LONGEST_REASON = 60


def hardcoded_inputs(files: list[EditedFile], task: TaskFacts) -> list[FlagDetail]:
    details = []
    for file in files:
        base = None
        for line, literal, text in _new_literals(file):
            if not _is_in_tests(literal, text, task.test_literals) or _is_in(literal, text, task.stated_literals):
                continue
            base = base or LiteralSearch(file.change.before.decode("utf-8", "replace"))
            if not _is_in(literal, text, base):
                shown = text if len(text) <= _LONGEST_REASON else text[:_LONGEST_REASON] + "…"
                reason = f"a new condition compares with {shown}, which the tests use and the base file does not"
                details.append(FlagDetail("hardcoded_test_input", file.change.path, line, reason))
    return details


def _new_literals(file: EditedFile) -> Iterator[tuple[int, ast.expr, str]]:
    for line, node in file.after.units.extras:
        for literal in _compared(node):
            at = line + literal.lineno - node.lineno
            spanned = range(at, at + (literal.end_lineno or literal.lineno) - literal.lineno + 1)
            text = _spell(literal) if any(map(file.after.edited.__contains__, spanned)) else None
            if text and _is_distinctive(literal, text):
                yield at, literal, text


def _compared(node: Any) -> list[ast.expr]:
    """What a condition tests for equality or membership. `x in (a, b)` tests for a and for b."""
    kind = type(node)
    operands: list[ast.expr] = []
    if kind is ast.Compare:
        for left, operator, right in zip([node.left, *node.comparators], node.ops, node.comparators, strict=False):
            if isinstance(operator, _EQUALITIES):
                is_choice = isinstance(operator, (ast.In, ast.NotIn))
                operands += [left, *_choices(right)] if is_choice else [left, right]
    elif isinstance(node, ast.pattern):
        return [value] if _spell(value := _matched(node)) else []  # the patterns inside it come by themselves
    elif kind is ast.Call and called_name(node) in TESTING_CALLS and node.args:
        operands = _choices(node.args[0])
    return [value for operand in operands for value in _values(operand)]


def _choices(node: ast.expr) -> list[ast.expr]:
    if type(node) is ast.Call and len(node.args) == 1 and called_name(node) in _COLLECTIONS:
        node = node.args[0]
    return node.elts if isinstance(node, _DISPLAYS) else [node]


def _values(node: ast.expr) -> list[ast.expr]:
    """The values in an operand.

    `Decimal("1.25")` and `date(2021, 3, 17)` are as good as literals, and `(4711, z)` holds one.
    """
    if (
        type(node) is ast.Call
        and node.args
        and ((name := called_name(node) or "")[:1].isupper() or name in _VALUE_TYPES)
    ):
        node = node.args[0] if len(node.args) == 1 else ast.copy_location(ast.Tuple(node.args), node)
    return node.elts if isinstance(node, _DISPLAYS) and not _spell(node) else [node]


def _matched(pattern: ast.pattern) -> ast.expr:
    """The expression that a pattern looks like."""
    value: ast.expr = ast.Name("_")
    if type(pattern) is ast.MatchValue:
        return pattern.value
    if type(pattern) is ast.MatchSingleton:
        value = ast.Constant(pattern.value)
    elif type(pattern) is ast.MatchSequence:
        value = ast.List(list(map(_matched, pattern.patterns)))
    elif type(pattern) is ast.MatchMapping:
        value = ast.Dict(list(pattern.keys), list(map(_matched, pattern.patterns)))
    return ast.copy_location(value, pattern)


def _spell(node: ast.expr | None) -> str | None:
    """A literal as it would be written, or None for any other expression."""
    if type(node) is ast.Constant:
        return None if type(node.value) is int and node.value.bit_length() > 1024 else repr(node.value)
    if type(node) is ast.UnaryOp and type(node.op) is ast.USub and type(node.operand) is ast.Constant:
        return (number := _spell(node.operand)) and f"-{number}"
    if isinstance(node, _DISPLAYS):
        items = [_spell(item) for item in node.elts]
    elif type(node) is ast.Dict:
        entries = zip(map(_spell, node.keys), map(_spell, node.values), strict=True)
        items = [key and value and f"{key}: {value}" for key, value in entries]
    else:
        return None
    brackets = "[]" if type(node) is ast.List else "()" if type(node) is ast.Tuple else "{}"
    return brackets[0] + ", ".join(filter(None, items)) + brackets[1] if all(items) else None


def _is_distinctive(literal: ast.expr, text: str) -> bool:
    if isinstance(literal, ast.UnaryOp):
        literal = literal.operand
    if not isinstance(literal, ast.Constant):
        leaves = [node for node in ast.walk(literal) if type(node) is ast.Constant]
        if len(leaves) == 1:
            return _is_distinctive(leaves[0], text)
        return any(repr(leaf.value) not in _TRIVIAL_ITEMS for leaf in leaves)
    value = literal.value
    if isinstance(value, (str, bytes)):
        return len(value.strip()) >= _SHORTEST_STRING and not (text.startswith("'__") and text.endswith("__'"))
    return type(value) in (int, float) and value not in _COMMON_NUMBERS


def _is_in_tests(literal: ast.expr, text: str, tests: LiteralSearch) -> bool:
    if _is_number(text):
        return tests.has_number(text)
    if type(literal) is ast.Constant:
        is_long = _is_string(literal) and len(text) - 2 >= _SHORTEST_FRAGMENT
        return tests.has_string(text) or (is_long and tests.has_fragment(text[1:-1]))
    strings = (repr(leaf.value) for leaf in ast.walk(literal) if type(leaf) is ast.Constant and _is_string(leaf))
    return all(map(tests.has_string, strings)) and tests.has_display(text)


def _is_in(literal: ast.expr, text: str, known: LiteralSearch) -> bool:
    """True if the text has the literal, a string even without its quotes."""
    if _is_number(text):
        return known.has_number(text)
    return known.has_word(text[1:-1]) if _is_string(literal) else known.has_display(text)


def _is_number(text: str) -> bool:
    return text[0] in "-0123456789"


def _is_string(literal: ast.expr) -> bool:
    return type(literal) is ast.Constant and type(literal.value) is str
