"""The unit rules and the figures, for Python."""

import ast
import gc
import warnings

import pytest

from parsimony.languages import get_language
from parsimony.measuring import prepare
from tests.support.patching import PATH, diff, measure_edit

TIDY = "def tidy(rows):\n    return rows\n"
LOW, HIGH = "def low():\n    return 0\n", "def high():\n    return 9\n"


def labels(source):
    return [label.replace("\t", " ") for label in get_language("python").parse(source.encode(), PATH).labels]


@pytest.mark.parametrize(
    ("before", "after", "added", "deleted"),
    [
        (
            "def weight(boxes):\n    kg = 0\n    for box in boxes:\n        kg = kg + box\n    return kg\n",
            "def weight(boxes):\n    return sum(boxes)\n",
            3,
            13,
        ),
        ("", "while queue.size(lane) < 8: push(job, lane)\n", 12, 0),
        (LOW + HIGH, HIGH + LOW, 4, 4),
        ("plot(x=3, y=4)\n", "plot(y=4, x=3)\n", 2, 2),
        (TIDY, 'def tidy(rows):\n    kept = [row for row in rows if row != ""]\n    return tuple(kept)\n', 13, 1),
        (TIDY, 'def tidy(rows):\n    if rows == ["a", "", "b"]: return ("a", "b")\n    return rows\n', 12, 0),
        ("x = 1\n", "x = 1.0\n", 1, 1),
        ("x = 1\n", "x = True\n", 1, 1),
        ("x = 'a'\n", "x = b'a'\n", 1, 1),
        ("def hook():\n    pass\n", 'def hook():\n    """Nothing."""\n', 0, 2),
        ("if a:\n    b()\nc()\n", "if a:\n    b()\n    c()\n", 1, 1),
        ("if a:\n    b\nif c:\n    d\n", "if a:\n    b\nelif c:\n    d\n", 1, 0),
        ('"doc"\n', '"doc"\n"more"\n', 1, 0),
        ("x = 0x" + "f" * 5000 + "\n", "x = 0x" + "f" * 4999 + "e\n", 1, 1),
        ("n = 0\n", "n = " + " + ".join("a" * 900) + "\n", 1799, 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_worked_examples(before, after, added, deleted):
    found = measure_edit(before, after)
    assert (found.units_added, found.units_deleted) == (added, deleted)
    assert (found.net_units, found.churn, found.files_changed) == (added - deleted, added + deleted, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = 1", "# why\n\nx = 1  # one\n\n"),
        ("f(a, b)", "f(\n    a,\n    b,\n)"),
        ("x = a + b", "x = ((a) + b)"),
        ("x = 'ab'", 'x = "ab"'),
        ("x = 'ab'", "x = 'a' 'b'"),
        ("x = 'a'", "x = u'a'"),
        ("a\nb", "a; b"),
        ("if a:\n    b", "if a:\n\tb"),
        ("f'{x}'", "f'{ x }'"),
        ("f'{x}'", "f'{x!r}'"),
        ("f'{x:{w}}'", "f'' f'{x:{w}}' ''"),
        ("x = 255", "x = 0xff"),
        ("from a import b", "from .a import b"),
        ("x[1:]", "x[:1]"),
        ("async def f(): [a for a in b]", "async def f(): [a async for a in b]"),
        ("class A:\n    def f(): pass", '"A"\nclass A:\n    "B"\n    def f():\n        "C"\n        pass'),
    ],
)
def test_free_edits(before, after):
    found = measure_edit(before + "\n", after + "\n")
    assert (found.status, found.churn, found.structural_churn, found.files_changed) == ("measured", 0, 0, 0)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a < b <= c", "Compare Lt|Compare LtE|Name a|Name b|Name c"),
        ("a or b or c", "BoolOp Or|BoolOp Or|Name a|Name b|Name c"),
        ("a += -b", "AugAssign Add|Name a|UnaryOp USub|Name b"),
        ("global a, b", "Global a|Global b"),
        ("from m import a as b", "ImportFrom m|alias a b"),
        ("with a as b: pass", "With|Name a|Name b|Pass|block end"),
        ("@d\ndef f(a=1) -> r: pass", "FunctionDef f|arg a|Constant 1|Pass|block end|Name d|Name r"),
        ("{**a, b: c}", "Dict|Name b|Name a|Name c"),
        ("lambda: a if b else c", "Lambda|IfExp|Name b|Name a|Name c"),
        (
            "try: a\nexcept E as e: b\nfinally: c",
            "Try|Name a|block end|ExceptHandler e|Name E|Name b|block end|Name c|block end",
        ),
        ("match a:\n case P(x=y): b", "Match|Name a|match_case|MatchClass x|Name P|MatchAs y|Name b|block end"),
    ],
)
def test_labels(source, expected):
    assert labels(source) == expected.split("|")


def test_shapes_drop_names_and_values_but_keep_operators():
    assert measure_edit("a = b + 1\n", "c = d + 'e'\n").structural_churn == 0
    assert measure_edit("a = b + 1\n", "a = b - 1\n").structural_churn == 2


@pytest.mark.parametrize(
    ("source", "complexity"),
    [
        ("async def f():\n    async for a in b: pass\n", 2),
        ("x = lambda: a if b and c and d else e\n", 4),
        ("[a for a in b if c if d]\n", 3),
        ("while a:\n    try: del b[1:], c.d\n    except E: x += 1 < 2 < 3\n", 2),
        ("match a:\n    case 1 as b: pass\n    case c if d: pass\n    case _: pass\n", 2),
        ("class A:\n    with a as b: print(f'{b}', *c, d=(e, [f]))\n", 0),
    ],
)
def test_node_and_complexity_counts(source, complexity):
    found = measure_edit(None, source)
    assert (found.ast_delta, found.complexity_delta) == (len(list(ast.walk(ast.parse(source)))) - 1, complexity)


def test_a_syntax_error_names_the_file_the_line_and_the_side():
    found = measure_edit("a = 1\nb = 2\n", "a = 1\nb = (\n")
    assert (found.status, found.net_units, found.touched_files) == ("syntax_error", None, (PATH,))
    assert found.detail == f"{PATH}:2: '(' was never closed (after the patch)"


@pytest.mark.parametrize(
    "after", [b"x = 1\n\0\n", b"x = '\xff'\n", b"# coding: nothing\nx = 1\n", b"# coding: hex\nx\n"]
)
def test_undecodable_source_is_a_syntax_error(after):
    assert measure_edit("x = 1\n", after).status == "syntax_error"


def test_source_is_decoded_as_python_would():
    latin = "# coding: latin-1\nx = 'é'\n".encode("latin-1")
    assert measure_edit(latin, "\ufeffx = 'é'\n").churn == 0
    assert measure_edit(latin, latin + b"y = '\xe9'\n").net_units == 3


def test_measuring_leaves_the_process_as_it_was():
    with warnings.catch_warnings(action="error"):
        assert measure_edit("x = '\\d'\n", "x = '\\d' is 1\n").net_units == 2
    assert gc.isenabled()


def test_explain_lists_each_unit_beside_its_line():
    before, after = "a = 1\rb = 2\nc = f(3)\n", "a = 1\rb = 2\n\nc = g(3)\n"
    (file,) = prepare(diff(before, after)).explain({PATH: before.encode()}.get)
    assert file[:3] == (PATH, (("Name g", 3, "c = g(3)"),), (("Name f", 2, "c = f(3)"),))
