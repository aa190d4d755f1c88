"""The incremental way always agrees with the whole-file way, and is really taken."""

import ast
import symtable
import warnings
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from parsimony.languages import get_language
from parsimony.languages.python.logical_lines import split_logical_lines
from parsimony.languages.python.validity import surely_parses
from parsimony.measuring import clear_caches, prepare
from tests.support.patching import PATH, diff, measure_edit, measure_patch

SOURCE = '''\
"""A cart."""
"second"
import math

RATE = {
    "low": (1,
2),  # a comment with ) and "
}
TEXT = """
def inside_a_string():
    return 1
# not a comment """


@register
# between decorators
@cached(size=3)
class Cart(Base):
    """Holds items."""

    size = 0; weight = 1

    def hook(self):
        """Only a docstring."""

    @property
    async def total(self, rate: int = 1) -> int:
        ("a docstring"
         "in brackets")
        "now first"
        result = 0
        for item in self.items:
            if item.free: continue
            elif item.price > 9 and rate:
                result += item.price * \\
                    rate
# a comment at the margin
            else:
                result += 1
        else:
            log(f"{result!r:>{rate}} {self.names['a']}")
        return result

    class Line:
        count = 1


def pay(cart):
    try:
        charge(cart)
        charge(cart)
    except Declined:
        raise Unpaid(cart)
    finally:
        close(cart)
    match cart:
        case [first, *_] if first:
            ship(first)
        case _:
            assert cart
    while cart:
\t       cart.pop()
if RATE:
  pay(Cart())
'''
LINES = SOURCE.splitlines(keepends=True)
FRAGMENTS = [
    *("x = 1", "charge(cart)", "pass", "return x", "raise Unpaid(x)", "import os", "result += 1", "x = 1; y = 2"),
    *('"""doc"""', '"text"', "('doc')", 'f"{x}"', 'b"x"', '"a" + x', "# note", "", "\f", "\fx = 1"),
    *("@decorate", "else:", "else: pass", "elif x: y()", "except E: pass", "finally: pass", "case 1: pass"),
    *("if x:", "try:", "def f():", "class K:", "def f(): pass", "if x:\n{}    y()", "else:\n{}    y()"),
    *("def g():\n{}    'doc'", "@d\n{}def h(): pass", "with a as b:", "match x:"),
    *("x = (", ")", "[", "]", '"""', "'''", 'x = "', "x = 1 + \\", "\\", "x = 1; \\", "# ends with \\"),
    *("x = 1\ry = 2", "x = 1\r", "from __future__ import annotations", "# coding: latin-1", "é = 'é'", "\0"),
]
INDENTS = ["", "  ", "    ", " " * 8, " " * 12, " " * 16, "\t", "\t       "]


def edited(lines, pick):
    """One random edit. `pick(n)` gives a number below n."""
    lines = list(lines)
    at, size = pick(len(lines) + 1), 1 + pick(4)
    neighbour = "".join(lines[max(at - pick(2), 0) :][:1])
    indent = neighbour[: len(neighbour) - len(neighbour.lstrip(" \t"))] if pick(4) else INDENTS[pick(len(INDENTS))]
    fragment = (indent + FRAGMENTS[pick(len(FRAGMENTS))].replace("{}", indent) + "\n").split("\n")[:-1]
    fragment = [line + "\n" for line in fragment]
    chosen = lines[at : at + size]
    match pick(8):
        case 0 | 1:
            lines[at:at] = fragment
        case 2:
            lines[at : at + 1] = fragment
        case 3:
            del lines[at : at + size]
        case 4:
            lines[at : at + size] = ["    " + line if size % 2 else line.removeprefix("    ") for line in chosen]
        case 5:
            lines[at : at + size] = [indent + "if x:\n", *("    " + line for line in chosen)]
        case 6:
            del lines[at : at + size]
            to = pick(len(lines) + 1)
            lines[to:to] = chosen
        case 7:
            lines[at : at + size] = [line.replace("cart", "rate").replace("1", "x") for line in chosen]
    return lines


def parses(lines):
    return prepare(diff(None, "".join(lines))).measure({}.get).status == "measured"


def random_change(lines, pick):
    """Most edits break the file, so all but a few of those are dropped: valid ones must combine too."""
    sides = []
    for edits in (pick(3), 1 + pick(8)):
        for _ in range(edits):
            candidate = edited(lines, pick)
            if pick(24) == 23 or parses(candidate):
                lines = candidate
        sides.append("".join(lines))
    if pick(10) == 9:
        sides = [side.replace("\n", "\r\n") for side in sides]
    return [side.removesuffix("\n") if pick(10) == 9 else side for side in sides]


@seed(20240102)
@settings(max_examples=400, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False), st.sampled_from([0, 3]))
def test_random_edits_measure_the_same_both_ways(random, context):
    before, after = random_change(LINES, random.randrange)
    assert measure_patch(diff(before, after, context=context), {PATH: before}).status in ("measured", "syntax_error")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("        result = 0\n", "        result = start(1)\n"),
        ("import math\n", "import math\nimport os\n"),
        ("    def hook", "    @staticmethod\n    def hook"),
        ("        count = 1\n", "        count = 1\n\n    def more(self):\n        pass\n"),
        ("  pay(Cart())\n", "  pay(Cart())\nelse:\n  stop()\n"),
        ('"""Holds items."""', '"""Holds things."""'),
        ("cart", "basket"),
    ],
)
def test_ordinary_edits_never_parse_the_whole_file(old, new, monkeypatch):
    after = SOURCE.replace(old, new)
    expected = measure_edit(SOURCE, after)
    clear_caches()
    monkeypatch.setattr(type(get_language("python")), "parse", None)
    assert prepare(diff(SOURCE, after)).measure({PATH: SOURCE.encode()}.get) == expected


def test_a_best_alignment_may_drop_the_code_between_two_edits():
    moved = "first(a, b, c)\n"
    measurement = measure_edit(moved + "x\ny\n", "x\ny\n" + moved)
    assert (measurement.units_added, measurement.units_deleted) == (2, 2)


def test_a_patch_that_breaks_a_valid_base_parses_only_its_own_side(monkeypatch):
    python, parsed = type(get_language("python")), []
    after = SOURCE.replace("result = 0", "result = (")
    expected = measure_edit(SOURCE, after)
    monkeypatch.setattr(python, "parse", lambda *each, parse=python.parse: parsed.append(each[1]) or parse(*each))
    monkeypatch.setattr(python, "refused_lines", None)
    clear_caches()
    assert prepare(diff(SOURCE, after)).measure({PATH: SOURCE.encode()}.get) == expected
    assert parsed == [after.encode()]


def test_a_codec_that_warns_is_no_error():
    before = "# coding: unicode_escape\nx = '\\d'\ny = 1\n"
    with warnings.catch_warnings(action="error"):
        assert measure_edit(before, before.replace("y = 1", "y = 2")).churn == 2


def test_an_unknown_future_feature_is_left_to_cpython():
    source = b"from __future__ import nothing\n"
    assert not surely_parses(source, split_logical_lines(source))


def test_an_error_far_from_the_edit_is_found():
    before = "x = = 1\n" + "y = 1\n" * 20
    assert measure_edit(before, before + "z = 1\n").repairs == ("unparsed_syntax",)


# Ruff's parser takes, refuses or crashes on these where some Python does not, or is not shown their faults.
JUDGED_DIFFERENTLY = [
    *("type X = int", "def f[T](): pass", "class A[T]: pass", "lazy import a", 'x = t"a"', "def f():\n    f'{t\"a\"}'"),
    *("[*a for a in b]", "f(  # note\n    * g(a, ')') for a in b)", 'f"{a!r }"', 'f"{*a}"', 'f"{a:{b:{c}}}"'),
    *("yield, a", "yield a, @b", "match a:\n    case [0 b]: pass", "[1async for a in b]", "raise 1from a"),
    *("x = " + "9" * 5000, "a\u30fb = 1", "\U00011f04 = 1", '"\\N{KAWI LETTER A}"'),
    *("try: a\nelse: b\nfinally: c", "(a).c: int = 1", "if (a) := b: pass"),
    *("x = 1  # type: " + "a|" * 30_000 + "a", "x: '" + "a|" * 30_000 + "a'"),
    *("def f():\n    try: a\n    except A, B: b", "x = 1; (a).c: int = 1", "def f():\n    yield (a,\n  b), @c"),
    *('x = b"é"', 'x = "\\xz"', 'x = ur"a"', 'x = "a', "x = 1 \\# a", "x = (1]", "f((a)=1)"),
    "def f():\n    x = 1; yield x\ntry: a\nexcept (A, g()): b\ntry: a\nelse: b\nfinally: c",
    *("x = 1  # type: (", "f(a=1, a=2)"),
]


@pytest.mark.parametrize("code", JUDGED_DIFFERENTLY, ids=lambda code: code[:30])
def test_cpython_decides_whether_a_base_parses(code):
    before = code + "\nz = 1\n"
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError):
        ast.parse(before)
        assert measure_edit(before, before + "z = 2\n").repairs == ()
        return
    assert measure_edit(before, before + "z = 2\n").repairs == ("unparsed_syntax",)


def test_an_ordinary_base_is_checked_without_cpython(monkeypatch):
    monkeypatch.setattr(symtable, "symtable", None)
    source = b"def f(*a, **k):\n    yield f'{a!r}', g(*[b for b in a])\n"
    assert surely_parses(source, split_logical_lines(source))


@pytest.mark.parametrize(
    "line",
    [
        'x = f"{y["#"]}" + """\nz = 1\n"""\n',
        'x = f"{y # }"\n}"\n',
        "x = f\"{''' ' } ' \" ' '''}\"\n",
        "nonlocal x\n",
        "x = 1 \\\n\n",
        "if x:\n\\\n  y = 1\n",
        "if x:\n  \f y = 1\n",
        'x = \'a\\\nb\' """\\\\"""\n',
        "x = " + "[" * 20 + "]" * 20 + "\n",
        "from __future__ import barry_as_FLUFL\n",
        "from __future__ import nothing\n",
    ],
)
def test_delicate_bases_agree_on_every_version_of_python(line):
    before = line + "z = 1\nz = 1 != 2\n"
    assert measure_edit(before, before.replace("z = 1", "z = 3")).status in ("measured", "syntax_error")
