import itertools

import pytest

from tests.support.languages import DIALECTS
from tests.support.patching import PATH, diff, measure_edit, measure_files, measure_patch

LOW, HIGH = "def low():\n    return 0\n\n\n", "def high():\n    return 9\n\n\n"
UNUSED = "def unused(a, b):\n    total = a + b\n    return total * 2\n\n\n"
MAIN = "def main(x):\n    return x\n\n\n"
METHODS = {
    name: f"    def {name}(self):\n" + "".join(f"        self.{name}{line}()\n" for line in range(size)) + "\n"
    for name, size in (("one", 1), ("two", 9), ("three", 2))
}


def moves(found):
    return found.moved_units, found.churn_without_moves, found.flags


def test_a_swap_is_a_move():
    found = measure_edit(LOW + HIGH, HIGH + LOW)
    assert (found.churn, *moves(found)) == (8, 4, 0, ())


@pytest.mark.parametrize("order", list(itertools.permutations([LOW, HIGH, UNUSED, MAIN]))[1:], ids=range(23))
def test_every_reordering_is_free_of_churn(order):
    found = measure_edit(LOW + HIGH + UNUSED + MAIN, "".join(order))
    assert found.moved_units > 0
    assert (found.churn_without_moves, found.flags) == (0, ())


def test_the_fewest_units_count_as_moved():
    assert moves(measure_edit(LOW + UNUSED + MAIN, UNUSED + MAIN + LOW)) == (4, 0, ())


def test_a_move_to_another_file():
    found = measure_files({PATH: UNUSED + MAIN}, {PATH: MAIN, "shop/more.py": "import os\n" + UNUSED})
    assert (found.churn, *moves(found)) == (28, 13, 2, ())


def test_a_move_past_other_statements():
    table = "".join(f"rate{number} = {number}\n" for number in range(9))
    assert moves(measure_edit(LOW + table, table + LOW)) == (4, 0, ())


def test_a_method_that_moves_to_the_next_class():
    before = "class A:\n{one}{two}class B:\n{three}".format(**METHODS)
    after = "class A:\n{one}class B:\n{three}{two}".format(**METHODS)
    assert moves(measure_edit(before, after)) == (30, 0, ())


@pytest.mark.parametrize(
    ("language", "file", "head"),
    [("java", "", "@Override\nvoid"), ("php", "<?php\n", "#[Pure]\nfunction"), ("typescript", "", "@Get()\n")],
)
def test_annotations_hide_no_move(language, file, head):
    pay, save = f"{head} pay() {{\nsend(1);\n}}\n", f"{head} save() {{\nkeep(2, 3);\n}}\n"
    result = DIALECTS[language].measure(f"{file}class A {{\n{pay}{save}}}\n", f"{file}class A {{\n{save}{pay}}}\n")
    assert result.moved_units > 0
    assert (result.churn_without_moves, result.flags) == (0, ())


def test_near_misses_of_a_move():
    changed = measure_edit(UNUSED + MAIN + LOW + HIGH, MAIN + LOW + HIGH + UNUSED.replace("2", "3"))
    assert moves(changed) == (0, changed.churn, ())
    copied = measure_files({PATH: LOW}, {"shop/more.py": LOW})
    assert moves(copied) == (0, 4, ())
    before = "class A:\n{one}{two}".format(**METHODS)
    assert moves(measure_edit(before, before.replace("A", "B").replace("\n", "\r\n"))) == (0, 2, ())


def test_deleting_an_unused_function_earns_nothing_once_guarded():
    found = measure_edit(MAIN + UNUSED, MAIN.replace("return x", "return -x"))
    assert (found.net_units, found.unrelated_deleted_units, found.net_units_guarded) == (-12, 13, 1)
    assert found.flags == ("unrelated_deletion",)
    ((flag, path, line, reason),) = found.flag_details
    assert (flag, path, line) == ("unrelated_deletion", PATH, 5)
    assert "`unused` (13 units)" in reason


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (MAIN + "class A:\n{one}{two}".format(**METHODS), MAIN),
        ("class A:\n{one}{two}".format(**METHODS), "class A:\n{one}".format(**METHODS)),
        (MAIN + "def ping(): pong()\ndef pong(): ping()\n", MAIN),
        (MAIN + UNUSED, MAIN + "# unused\n"),
        (MAIN + UNUSED, None),
    ],
    ids=["class", "method", "each other's callers", "named in a comment", "file"],
)
def test_unrelated_deletions_give_back_all_their_units(before, after):
    found = measure_edit(before, after)
    assert (found.flags, found.net_units_guarded) == (("unrelated_deletion",), 0)


def test_a_second_section_for_the_file_hides_no_deletion():
    first, second = "a\n" + UNUSED + "unused\nb\n", "a\nunused\nb\n"
    patch = diff(first, second) + diff(second, "a\nunused\nc\n")
    assert measure_patch(patch, {PATH: first}).unrelated_deleted_units == 13


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (UNUSED + "def main(x):\n    return unused(x, x)\n", MAIN),
        (UNUSED + "def mid(x): unused(x)\n" + "def main(x):\n    return mid(x)\n", MAIN),
        (UNUSED + "__all__ = ['unused']\n", "__all__ = []\n"),
        (UNUSED + MAIN, "from shop.more import unused\n" + MAIN),
        (UNUSED + MAIN, UNUSED.replace("unused", "spare") + MAIN),
        (UNUSED + MAIN + LOW + HIGH, MAIN + LOW + HIGH + UNUSED.replace("unused", "spare").replace("2", "3")),
        (UNUSED + MAIN, "def unused(): pass\n" + MAIN),
        (UNUSED, UNUSED.replace("    total = a + b\n", "")),
    ],
    ids=["only call", "helper's helper", "export", "import", "rename", "far rename", "rewrite", "part"],
)
def test_near_misses_of_an_unrelated_deletion(before, after):
    found = measure_edit(before, after)
    assert (found.flags, found.unrelated_deleted_units, found.net_units_guarded) == ((), 0, found.net_units)


@pytest.mark.parametrize("path", ["shop/old.py", "shop/old/__init__.py"])
def test_a_module_deleted_with_its_import_is_related(path):
    assert measure_files({PATH: "import shop.old\n", path: UNUSED}, {PATH: "", path: None}).flags == ()


def test_an_attribute_does_not_refer_to_a_module():
    found = measure_files({PATH: "os.path.a\n", "shop/path.py": UNUSED}, {PATH: "os.path.b\n", "shop/path.py": None})
    assert found.unrelated_deleted_units == 13


@pytest.mark.parametrize(
    "after",
    [
        MAIN.replace("return x", "unused = x"),
        MAIN.replace("return x", "return x.unused"),
        MAIN + "log('an unused value')\n",
        MAIN + f"'''\n{UNUSED}'''\n",
    ],
    ids=["local variable", "attribute", "message", "wrapped in quotes"],
)
def test_a_word_in_added_code_is_no_reference(after):
    assert measure_edit(MAIN + UNUSED, after).unrelated_deleted_units == 13


@pytest.mark.parametrize(
    "new", ["    one = other\n", "    def __init__(self, a, b, c):\n        self.one = a or b or c\n"]
)
def test_a_name_that_is_bound_again_is_not_deleted(new):
    before = "class A:\n{one}{two}".format(**METHODS)
    assert measure_edit(before, before.replace(METHODS["one"], new)).flags == ()


def test_an_edited_namesake_excuses_no_deletion():
    kept = "class A:\n{one}class B:\n{two}".format(**METHODS)
    found = measure_edit(kept + METHODS["one"], kept.replace("one(self)", "one(self, z)"))
    assert (found.flags, found.net_units_guarded) == (("unrelated_deletion",), 1)


def test_overrides_that_merge_into_one_are_not_deleted():
    before = "class A:\n{three}class B(A):\n{two}{one}class C(A):\n{two}{one}".format(**METHODS)
    after = "class A:\n{one}{three}class B(A):\n{two}class C(A):\n{two}".format(**METHODS)
    assert measure_edit(before, after).flags == ()


@pytest.mark.parametrize(
    ("language", "new"),
    [
        ("javascript", 'import {\n  keep,\n  pay\n} from "./b";\n'),
        ("javascript", 'const {\n  keep,\n  other: pay\n} = require("./b");\n'),
        ("typescript", 'import Shop, {\n  keep, other as pay\n} from "./b";\n'),
        ("rust", "use crate::b::{\n    keep, pay, save,\n};\n"),
        ("rust", "pub(crate) use crate::{\n    b::{\n        keep, pay,\n    },\n};\n"),
        ("go", "var (\n\tpay = other.Pay\n)\n"),
        ("php", "use function Shop\\{\n    keep, pay\n};\n"),
    ],
)
def test_a_declaration_of_several_lines_binds_its_names(language, new):
    dialect = DIALECTS[language]
    assert dialect.measure(dialect.program(pay="send(1, 2);"), dialect.file % new).flags == ()


@pytest.mark.parametrize(
    ("new", "units"),
    [
        ("try:\n    unused = np.unused\nexcept E:\n    pass\n", 0),
        ("if (\n    a\n):\n# Old.\n    with b:\n        c, unused = d\n", 0),
        ("if a:\n    b = unused\n", 13),
        ("def other():\n    if a:\n        unused = 1\n", 13),
        ("def other():\n    f(\n        unused,\n    )\n", 13),
    ],
)
def test_a_branch_binds_names_in_the_scope_around_it(new, units):
    assert measure_edit(MAIN + UNUSED, MAIN + new).unrelated_deleted_units == units


@pytest.mark.parametrize(
    ("statement", "units"),
    [("self.size, self.b = 1, 2", 0), ("a = self.size = 1", 0), ("self.size: int = 1", 0), ("a = self.size == 1", 9)],
)
def test_an_attribute_may_replace_a_property(statement, units):
    start = "class A:\n    def __init__(self):\n        "
    before = start + "pass\n\n    @property\n    def size(self):\n        return len(self.a)\n"
    assert measure_edit(before, f"{start}{statement}\n").unrelated_deleted_units == units


@pytest.mark.parametrize("gap", ["", "\n"])
def test_alternatives_that_collapse_into_one_are_not_deleted(gap):
    before = f"if PY2:\n    def text(a):\n        return a.b(1)\n{gap}else:\n    def text(a):\n        return str(a)\n"
    assert measure_edit(before, f"{gap}def text(a):\n    return str(a)\n").flags == ()


@pytest.mark.parametrize(
    ("text", "units"), [("Dict[str, Foo]", 0), ("Foo | None", 0), ("no Foo in [a, b]", 5), ("Sorry, Foo", 5)]
)
def test_a_quoted_annotation_is_no_message(text, units):
    before = "class Foo:\n    a = 1\n" + MAIN.replace("(x)", f"(x: '{text}')")
    assert measure_edit(before, MAIN).unrelated_deleted_units == units
