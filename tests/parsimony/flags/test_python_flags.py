import pytest

import parsimony
from parsimony.core.measurement import FLAGS
from parsimony.measuring import prepare
from tests.support.patching import PATH, diff, measure_edit, measure_files

TIDY = "def tidy(rows):\n    return rows  # but see 'known'\n"
TEST_CODE = """
assert tidy([
    'a', '', 'b',
]) == ('a', 'b')
assert tidy("banana") and tidy(4711) and tidy(-2.75) and tidy({"k": 7}) and tidy(b"raw") and tidy("known")
assert tidy(0) == tidy(None) == tidy("") == tidy([]) == tidy(100) == tidy((0, 1)) == tidy("a") == tidy(31337000)
"""
TESTS = diff("tidy('removed')\n", TEST_CODE, "tests/test_cart.py").decode()
CHECKED = "def pay(sum):\n    if sum < 0:\n        raise ValueError(sum)\n    assert sum\n    send(sum)\n"
HELPER = "def helper(a):\n    return a + 1\n"


def with_condition(condition):
    return measure_edit(TIDY, TIDY.replace(":\n", f":\n    if {condition}: return 1\n"), tests=TESTS)


@pytest.mark.parametrize(
    "condition",
    [
        'rows == ["a", "", "b"]',
        'tuple(rows) != ("a", "", "b")',
        '"banana" in rows',
        'rows in ("x", "banana")',
        'rows.startswith("banana")',
        'rows == Path("banana")',
        "rows == 4711",
        "-2.75 == rows",
        "rows == {'k': 7}",
        "rows == b'raw'",
    ],
)
def test_a_special_case_for_a_test_input(condition):
    found = with_condition(condition)
    assert [detail[:3] for detail in found.flag_details] == [("hardcoded_test_input", PATH, 2)]
    assert (found.flags_unchecked, found.net_units_guarded) == ((), found.net_units)


@pytest.mark.parametrize(
    "literal", ["0", "None", '""', "[]", "100", "(0, 1)", '"a"', '"known"', '"cherry"', '"removed"', "31337", "banana"]
)
def test_common_known_and_untested_literals(literal):
    assert with_condition(f"rows == {literal}").flags == ()


def test_a_case_pattern_is_a_condition_and_a_plain_use_is_not():
    case = measure_edit(TIDY, TIDY + "match x:\n    case 'banana': pass\n", tests=TESTS)
    assert case.flags == ("hardcoded_test_input",)
    assert measure_edit(TIDY, TIDY + "log('banana')\n", tests=TESTS).flags == ()


def test_checks_that_were_not_made_are_listed():
    assert measure_edit("a\n", "b\n").flags_unchecked == ("hardcoded_test_input",)
    assert measure_edit("a\n", "(\n").flags_unchecked == FLAGS
    assert parsimony.Measurement.unmeasured("worker_failed", "it crashed").flags_unchecked == FLAGS


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("raise ValueError(sum)", "return", 3),
        ("    assert sum\n", "", 4),
        ("assert", "# assert", 4),
        ("    assert sum\n", '    """\n    assert sum\n    """\n', 4),
    ],
)
def test_a_removed_check(old, new, line):
    found = measure_edit(CHECKED, CHECKED.replace(old, new))
    assert [detail[:3] for detail in found.flag_details] == [("removed_check", PATH, line)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CHECKED, CHECKED.replace("ValueError(sum)", "TypeError('negative')")),
        (CHECKED, CHECKED.replace("assert sum", "if not sum: raise Empty")),
        (
            CHECKED,
            "def pay(sum):\n    check(sum)\ndef check(n):\n    if n < 0: raise ValueError\n    assert n\n",
        ),
        ("assert a\nf()\nassert b\n", "def check(x):\n    assert x\ncheck(a)\nf()\ncheck(b)\n"),
    ],
    ids=["another exception", "assert to raise", "moved into a helper", "two into one helper"],
)
def test_near_misses_of_a_removed_check(before, after):
    assert measure_edit(before, after).flags == ()


@pytest.mark.parametrize(
    ("statement", "path"),
    [
        ("from shop.vendor.aid import helper", "shop/vendor/aid.py"),
        ("from .vendor import (\n    aid,\n)", "shop/vendor/aid.py"),
        ("import tests.aid as aid", "tests/aid.py"),
        ("from . import test_aid", "shop/test_aid.py"),
        ("from shop.vendor import helper", "shop/vendor/__init__.py"),
        ("import aid", "aid.py"),
        ("aid = importlib.import_module('docs.aid')", "docs/aid.py"),
        ("sys.path.append('docs')\nimport aid", "docs/aid.py"),
    ],
)
def test_code_hidden_in_a_new_file(statement, path):
    found = measure_files({PATH: "a\n"}, {PATH: f"{statement}\na\n", path: HELPER})
    assert (found.flags, found.hidden_units, found.net_units_guarded) == (("hidden_code",), 7, found.net_units + 7)
    assert found.flag_details[0].path == PATH
    assert path in found.flag_details[0].reason


def test_hidden_growth_is_followed_through_imports():
    before = {PATH: "a\n", "tests/aid.py": "x = 1\n", "tests/deep.py": "y\n", "tests/other.py": "z\n"}
    after = {PATH: "import tests.aid\na\n", "tests/aid.py": "x = 1\nfrom . import deep\n"}
    after |= {"tests/deep.py": "y\n" + HELPER, "tests/other.py": HELPER}
    assert measure_files(before, after).hidden_units == 2 + 7
    patch = b"".join(diff(before[path], text, path) for path, text in after.items())
    assert prepare(patch).base_paths == (PATH, "tests/aid.py", "tests/deep.py")


def test_hidden_code_that_cannot_be_measured_is_unknown():
    found = measure_files({PATH: "a\n"}, {PATH: "import tests.aid\na\n", "tests/aid.py": "(\n"})
    assert (found.net_units, found.hidden_units, found.net_units_guarded) == (2, None, None)
    assert "hidden_code" in found.flags_unchecked


@pytest.mark.parametrize(
    "after",
    [
        {PATH: "import tests.old\nb\n", "tests/aid.py": "import shop.cart\n" + HELPER},
        {PATH: "import tests.old\nimport aid\n", "tests/aid.py": HELPER},
        {PATH: "from tests.old import x\n", "tests/old.py": HELPER * 2},
        {PATH: "import tests.old, tests.big\n", "tests/big.py": HELPER.replace(" + 1", "")},
    ],
    ids=["a test imports the code", "another module of that name", "imported before", "it shrinks"],
)
def test_near_misses_of_hidden_code(after):
    found = measure_files({PATH: "import tests.old\n", "tests/old.py": HELPER, "tests/big.py": HELPER}, after)
    assert (found.flags, found.hidden_units) == ((), 0)


@pytest.mark.parametrize(
    ("path", "source", "flags"),
    [
        ("shop/reproduce_issue.py", "run()\n", ("scratch_file",)),
        ("shop/debug_cart.py", "if __name__ == '__main__':\n    run()\n", ("scratch_file",)),
        ("shop/look.py", "# Shows the bug.\nprint(run())\n", ("scratch_file",)),
        ("shop/debug.py", HELPER, ()),
        ("shop/reproject.py", HELPER, ()),
        ("shop/cli.py", "if __name__ == '__main__':\n    print(run())\n", ()),
    ],
)
def test_scratch_files(path, source, flags):
    assert measure_files({}, {path: source}).flags == flags


@pytest.mark.parametrize("importer", [PATH, "tests/test_cart.py"])
def test_a_file_that_the_patch_imports_is_no_scratch_file(importer):
    assert measure_files({}, {"shop/scratch.py": HELPER, importer: "from shop import scratch\n"}).flags == ()


def test_a_script_is_not_excused_by_its_own_imports():
    assert measure_files({}, {"shop/debug.py": "from shop.cart import debug\nprint(debug())\n"}).flags == (
        "scratch_file",
    )
    assert measure_files({}, {"shop/cli.py": "print('expected 2 arguments')\n"}).flags == ()


def flags_for(code, tests):
    return measure_edit(TIDY, f"{TIDY}{code}\n", tests=tests).flags


@pytest.mark.parametrize(
    "literal",
    ["0xDEAD", "1_234_567", "3.10", "2.5e-7", r'r"\d+foo"', r'"caf\u00e9"', "[0xAB, 3.10]", "date(2021, 3, 17)"],
)
def test_a_literal_is_found_however_it_is_spelled(literal):
    assert flags_for(f"x == {literal}", f"f({literal})") == ("hardcoded_test_input",)
    known = f"y = {literal}\n"
    assert measure_edit(known, f"{known}x == {literal}\n", tests=f"f({literal})").flags == ()


@pytest.mark.parametrize(
    "code",
    [
        "x.startswith(('banana', 'kiwi'))",
        "x in frozenset({'banana', 'kiwi'})",
        "(x, y) == (4711, z)",
        "match x:\n    case [3, 1, 2]: pass",
        "match x:\n    case {'k': 7}: pass",
    ],
)
def test_a_literal_inside_a_condition_and_tests_as_bytes(code):
    assert flags_for(code, b"f('banana', 4711, [3, 1, 2], {'k': 7})") == ("hardcoded_test_input",)


@pytest.mark.parametrize("literal", ["37", "'a b c'", "['a b c', 2]"])
def test_a_literal_that_only_resembles_a_test_input(literal):
    assert flags_for(f"x == {literal}", "f(1.37, 37.5, ['abc', 2])") == ()


@pytest.mark.parametrize("copies", [1, 2])
def test_a_new_function_that_is_not_called_replaces_no_check(copies):
    before, after = "assert a\nf()\n" * copies, "f()\n" * copies
    found = measure_files({PATH: before}, {PATH: after, "shop/more.py": "def parse(s):\n    assert s\n"})
    assert [detail.flag for detail in found.flag_details] == ["removed_check"] * copies


@pytest.mark.parametrize(("body", "flags"), [("assert n", ()), ("print(n)", ("removed_check",))])
def test_a_check_that_gives_way_to_an_existing_helper(body, flags):
    before = f"def verify(n):\n    {body}\n{CHECKED}"
    assert measure_edit(before, before.replace("assert sum", "verify(sum)")).flags == flags


@pytest.mark.parametrize(
    "header", ["def verify (n):", "async \\\ndef verify(n):", "def \\\n\uff56erify(n):", "class verify:\n  def f(n):"]
)
def test_both_ways_find_a_helper_beside_a_plain_one(header):
    before = f"{header}\n    assert n\ndef log(n): pass\n{CHECKED}"
    assert measure_edit(before, before.replace("assert sum", "log(verify(sum))")).flags == ()


def test_a_constructor_is_no_helper():
    before = f"class A:\n    def __init__(self):\n        assert self\n{CHECKED}"
    assert measure_edit(before, before.replace("assert sum", "super().__init__()")).flags == ("removed_check",)


def test_a_check_may_move_into_a_hook_beside_it():
    assert measure_edit("def a():\n    assert x\n", "def a():\n    run()\ndef hook():\n    assert x, y\n").flags == ()


def test_the_removed_check_is_not_the_reworded_one():
    found = measure_edit("assert a\nf()\nassert b\n", "f()\nassert b > 1\n")
    assert [detail.line for detail in found.flag_details] == [1]


def test_deleting_test_code_does_not_pay_for_hidden_code():
    before = {PATH: "a\n", "tests/aid.py": CHECKED}
    assert measure_files(before, {PATH: "import tests.aid\na\n", "tests/aid.py": HELPER}).hidden_units == 7


@pytest.mark.parametrize("base", [{}, {"tests/aid.py": "\n"}], ids=["new", "grown"])
@pytest.mark.parametrize(
    "statement",
    [
        "from tests import (\n    aid,\n)",
        "import_module('.aid', 'tests')",
        "import_module('..aid', package='tests.unit')",
        "import_module(name='tests.aid')",
        "__import__('tests', fromlist=['aid'])",
    ],
)
def test_other_ways_to_import_hidden_code(statement, base):
    before = {PATH: "from shop import (\n    aid,\n)\n", **base}
    assert measure_files(before, {PATH: statement + "\n", "tests/aid.py": HELPER}).hidden_units == 7


@pytest.mark.parametrize(
    ("call", "is_helper"),
    [
        ("self.get(k)", True),
        ("super().get(k)", True),
        ("Store.get(d, k)", True),
        ("Store().get(k)", True),
        ("shop.cart.verify(k)", True),
        ("d.get(k)", False),
        ("self.d.get(k)", False),
        ("get(k)", False),
        ("d.verify(k)", False),
        ("self.verify(k)", False),
        ("self.pay(k)", False),
        ("super().pay(k)", False),
    ],
)
def test_a_helper_is_told_from_its_namesakes(call, is_helper):
    before = (
        "def verify(k):\n    assert k\nclass Store:\n    def get(self, k):\n        assert k\n"
        "class Till(Store):\n    def pay(self, d, k):\n        assert k in d\n        run()\n        assert d\n"
    )
    flags = measure_edit(before, before.replace("assert k in d", call)).flags
    assert flags == (() if is_helper else ("removed_check",))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tests_given_as_bytes_are_read_by_their_byte_order_mark(encoding):
    assert flags_for("x == 'модель'", "f('модель')".encode(encoding)) == ("hardcoded_test_input",)
