"""Definitions, roles and repeated code, in Python. `measure_edit` checks that both ways agree and that parts add up."""

import random
import textwrap

import pytest

from parsimony.explaining import repeats
from parsimony.measuring import prepare
from tests.support.patching import PATH, diff, measure_edit, measure_files

CART = """\
import math


class Cart:
    rate = 1

    def total(self):
        result = 0
        for item in self.items:
            result += item.price * self.rate
        return result

    @property
    def size(self):
        return len(self.items)


def pay(cart):
    charge(cart.total())
"""
# Two statements, of 11 and 9 units.
COPIED = "width = max(box.right - box.left, 0, floor)\nheight = abs(box.top) * ~scale\n"


def definitions(before, after):
    return [each[1:6] for each in measure_edit(before, after).definitions]


def roles(before, after):
    return {role: units for role, units in measure_edit(before, after).roles if units}


def function(name, body):
    return f"def {name}(box):\n{textwrap.indent(body, '    ')}\n\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("result = 0", "result = start", [("Cart.total", "edited", 7, 1, 1)]),
        ("rate = 1", "rate = 2 * x", [("Cart", "edited", 4, 3, 1)]),
        ("import math\n", "", [("(module)", "edited", 1, 0, 2)]),
        ("def pay(cart)", "def pay(cart, tip)", [("pay", "edited", 18, 1, 0)]),
        ("    @property\n", "", [("Cart.size", "edited", 13, 0, 1)]),
        ("def pay(cart):\n    charge(cart.total())\n", "", [("pay", "deleted", 18, 0, 8)]),
        ("def pay", "def settle", [("pay", "deleted", 18, 0, 1), ("settle", "new", 18, 1, 0)]),
        ("class Cart", "class Basket", [("Basket", "new", 4, 1, 0), ("Cart", "deleted", 4, 0, 1)]),
        (
            "        return result\n",
            "        def f(): pass\n        return result\n",
            [("Cart.total.f", "new", 11, 3, 0)],
        ),
        # It ends as its neighbour does, which the neighbour is not blamed for.
        (
            "    @property",
            "    def sum(self):\n        return result\n\n    @property",
            [("Cart.sum", "new", 13, 5, 0)],
        ),
        (
            "len(self.items)\n",
            "self.count\n\n    @size.setter\n    def size(self, n):\n        pass\n",
            [("Cart.size", "edited", 14, 1, 3), ("Cart.size", "new", 18, 7, 0)],
        ),
    ],
)
def test_a_unit_belongs_to_the_innermost_definition(old, new, expected):
    assert definitions(CART, CART.replace(old, new)) == expected


def test_each_definition_keeps_the_cost_of_its_own_order():
    before = function("f", "a(1)\nb = c\n") + function("g", "d\n")
    after = function("f", "b = c\na(1)\n") + function("g", "d(e)\n")
    assert definitions(before, after) == [("f", "edited", 1, 3, 3), ("g", "edited", 6, 2, 0)]


def test_a_definition_that_only_moves_has_no_row():
    small, large = function("f", "a\n"), function("g", COPIED)
    assert definitions(small + large, large + small) == [("(module)", "edited", 1, 4, 4)]


def test_new_and_deleted_files():
    found = measure_files({"shop/old.py": "x\n"}, {"shop/old.py": None, "shop/new.py": "y\n" + function("f", "a\n")})
    assert [each[:3] for each in found.definitions] == [
        ("shop/new.py", "(module)", "new"),
        ("shop/new.py", "f", "new"),
        ("shop/old.py", "(module)", "deleted"),
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("from a import b, c", {"imports": 3}),
        ("x: int", {"types": 3}),
        ("x: list[int] = y", {"types": 3, "logic": 3}),
        ("print(x)", {"logging": 3}),
        ("self.logger.info(x)", {"logging": 5}),
        ("logging.getLogger(x).debug(y)", {"logging": 7}),
        ("warnings.warn(x)", {"logging": 4}),
        ("np.log(x)", {"logic": 4}),
        ("self.clear_warnings()", {"logic": 3}),
        ("parser.error(x)", {"logic": 4}),
        ("x = log(y)", {"logic": 5}),
        ("assert x, y", {"checks": 3}),
        ("if x:\n    raise E", {"checks": 5}),
        ("if x:\n    return", {"checks": 4}),
        ("if x:\n    y\n    raise E", {"branching": 3, "logic": 1, "errors": 2}),
        ("if x:\n    return\nelse:\n    y", {"branching": 4, "logic": 2}),
        ("try:\n    x\nexcept E:\n    y = 1\nfinally:\n    z", {"errors": 9, "logic": 2}),
        ("try:\n    import a\nexcept E:\n    print(x)", {"imports": 2, "logging": 3, "errors": 5}),
        ("@d\ndef f(a: A = 1) -> B:\n    return a", {"definitions": 5, "types": 2, "logic": 2}),
        ("class K(Base):\n    pass", {"definitions": 3, "logic": 1}),
        ("for a in b:\n    c\nwhile d:\n    break", {"branching": 7, "logic": 2}),
        ("match a:\n    case 1 if b:\n        c", {"branching": 7, "logic": 1}),
        ("with a:\n    b if c else (lambda: d)", {"logic": 8}),
    ],
)
def test_roles(source, expected):
    assert roles(None, source + "\n") == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("if x:\n    return\n", "if x:\n    y\n    return\n", {"checks": -4, "branching": 3, "logic": 2}),
        ("if x:\n    y\n    return\n", "if x:\n    return\n", {"checks": 4, "branching": -3, "logic": -2}),
        ("try:\n    a\nexcept E:\n    b\n    c\n", "try:\n    a\nexcept E:\n    b\n    c(d)\n", {"errors": 2}),
    ],
)
def test_an_edit_takes_or_changes_the_role_around_it(before, after, expected):
    assert roles(before, after) == expected


ORIGINAL = function("first", "start()\n" + COPIED + "return width\n")
OTHER = function("other", "go()\nstop()\n")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (ORIGINAL + OTHER, ORIGINAL + OTHER.replace("    stop", textwrap.indent(COPIED, "    ") + "    stop"), 20),
        (ORIGINAL, ORIGINAL + COPIED.replace("~", "") + "more(a, b)\n", 0),  # 19 are the same
        (OTHER, OTHER + COPIED + "x\n" + COPIED, 20),  # of two new copies, one counts
        (OTHER, COPIED + OTHER + COPIED + "x\n" + COPIED, 40),
        (ORIGINAL + OTHER * 3, OTHER * 3 + ORIGINAL, 0),  # moved
        (COPIED + OTHER * 3 + COPIED + "x\n", OTHER * 3 + COPIED + "x\n" + COPIED, 0),  # moved, and was repeated before
        (ORIGINAL + OTHER, ORIGINAL + OTHER + ORIGINAL.replace("first", "second"), 26),  # all but its name
        ("x\n", "x\ny = [" + "0, " * 39 + "]\n", 0),  # a run is no copy of itself
        ("ｗidth" + COPIED[5:] + OTHER, "ｗidth" + COPIED[5:] + OTHER + COPIED, 20),  # noqa: RUF001
    ],
)
def test_repeated_code(before, after, expected):
    assert measure_edit(before, after).duplicated_units == expected


def test_a_copy_is_looked_for_in_every_changed_file_and_no_other():
    base = {"shop/a.py": ORIGINAL, "shop/b.py": OTHER}
    assert measure_files(base, {"shop/b.py": OTHER + COPIED}).duplicated_units == 0
    assert measure_files(base, {"shop/b.py": OTHER + COPIED, "shop/a.py": ORIGINAL + "x\n"}).duplicated_units == 20


def test_what_is_past_a_limit_or_unmeasured_is_unknown(monkeypatch):
    monkeypatch.setattr(repeats, "MAX_SOUGHT_UNITS", 30)
    found = measure_edit(OTHER, OTHER + COPIED * 2)
    assert (found.net_units, found.duplicated_units) == (40, None)
    broken = measure_edit("x\n", "x = \n")
    assert (broken.definitions, broken.roles, broken.duplicated_units) == (None, None, None)


SHAPES = "".join(
    [
        COPIED,
        "@registered\nclass Plain(Base):\n" + textwrap.indent(ORIGINAL + OTHER, "    "),
        "class Shape(Base, metaclass=Meta):\n    'About it.'\n",
        textwrap.indent(COPIED + OTHER + "@cached\n" + ORIGINAL + "class Inner:\n    size = 1\n", "    "),
        CART,
        function("last", "try:\n    if box:\n        return\nexcept E:\n" + textwrap.indent(COPIED, "    ")),
    ]
)


def shuffled(lines, rng):
    """Copies, moves, deletes or renames a statement, to a place with the same indentation."""
    lines, at = list(lines), rng.randrange(len(lines))
    indent = len(lines[at]) - len(lines[at].lstrip(" "))
    end = at
    for _ in range(rng.randint(1, 3)):
        later = (n for n in range(end + 1, len(lines)) if lines[n][: indent + 1].strip())
        end = next(later, len(lines))
    chosen, action = lines[at:end], rng.randrange(5)
    if action == 4:
        lines[at] = lines[at].replace("(", "2(", 1)
    elif action > 1:
        del lines[at:end]
    if action < 3:
        places = [n for n, line in enumerate(lines) if line.startswith(" " * indent) and line[indent:][:1].strip()]
        to = rng.choice([*places, len(lines)])
        lines[to:to] = chosen
    return lines


def random_shuffle(source, rng):
    lines = source.splitlines(keepends=True)
    for _ in range(rng.randint(1, 5)):
        candidate = shuffled(lines, rng)
        if candidate and prepare(diff(None, "".join(candidate))).measure({}.get, flags=False).status == "measured":
            lines = candidate
    return "".join(lines)


def test_random_copies_and_moves_measure_the_same_both_ways():
    rng = random.Random(7)
    found = [measure_edit(SHAPES, random_shuffle(SHAPES, rng)) for _ in range(150)]
    assert sum(each.duplicated_units > 0 for each in found) > 20
    for row in (row for each in found for row in each.definitions):
        assert row.units_added >= 0 and row.units_deleted >= 0
        assert not (row.change == "new" and row.units_deleted) and not (row.change == "deleted" and row.units_added)


def test_units_stand_beside_the_lines_that_bring_them():
    before = "a = 1\n" + "# note\n" * 6 + "b = 2\n"
    (file,) = prepare(diff(before, "a = 3\n" + before + "c\n")).explain({PATH: before.encode()}.get)
    assert [tuple(line) for line in file.diff] == [
        ("+", 1, "a = 3", 3, 0, False),
        (" ", 2, "a = 1", 0, 0, False),
        (" ", 3, "# note", 0, 0, False),
        (" ", 8, "# note", 0, 0, True),
        (" ", 9, "b = 2", 0, 0, False),
        ("+", 10, "c", 1, 0, False),
    ]
