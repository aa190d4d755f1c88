"""The flags with a reference patch and a problem statement, and deletions of data, files and hooks."""

import pytest

import parsimony
from parsimony.core.errors import BaseUnavailableError
from parsimony.measuring import prepare
from tests.support.languages import DIALECTS
from tests.support.patching import PATH, diff

MAIN = "def main(x):\n    return x\n\n\n"
UNUSED = "def unused(a, b):\n    total = a + b\n    return total * 2\n\n\n"
CHECKED = (
    "def pay(sum):\n    if sum < 0:\n        raise ValueError(sum)\n    send(sum)\n    assert sum\n    return sum\n"
)
ITEMS = "_items = {\n'a': ([0, 1], [2, 3]),\n'b': ([4], [5]),\n}\n"
TABLE = f"import os\n{ITEMS}_action = {{}}\nfor _k, _v in _items.items():\n    _action[_k] = _v\ndel _items\n"
FIX = '''def total(cart, rate):
    """Add up every line of the cart, and then apply the rate of tax to that sum."""
    # Free lines are skipped here, because they have no price to look up at all.
    prices = [line.price * line.count for line in cart.lines if line.kind != "free"]  # not gifts either
    discount = cart.coupon.amount if cart.coupon else 0
    return round((sum(prices) - discount) * rate, cart.currency.digits)
'''
BARE_FIX = "".join(line.partition("  # not")[0].rstrip() + "\n" for line in FIX.splitlines() if line[4] not in '"#')


def patch_of(base, files):
    return b"".join(diff(base.get(path), text, path) for path, text in files.items())


def measure(base, after, reference=None, language="python", **facts):
    """Each of the three is a dict of files, or the text of one. Both ways of measuring must agree."""
    base, after, reference = (side if isinstance(side, dict) else {PATH: side} for side in (base, after, reference))
    patch, fix = patch_of(base, after), patch_of(base, reference) if reference != {PATH: None} else None
    prepared = prepare(patch, language, reference=fix)
    read_base = {path: base[path].encode() if path in base else None for path in prepared.base_paths}.__getitem__
    found = parsimony.measure(patch, read_base, language, reference=fix, **facts)
    assert found == prepared.measure(read_base, whole_file=True, **facts)
    return found


@pytest.mark.parametrize(
    ("reference", "problem", "flags"),
    [
        (None, None, ("hardcoded_test_input",)),
        (MAIN + "SAFE = ['GET', 'HEAD']\n", None, ()),
        (None, "A HEAD request has no body.", ()),
        (MAIN + "HEADER = 1\n", "Look AHEAD.", ("hardcoded_test_input",)),
        ({"tests/test_cart.py": "main('HEAD')\n"}, None, ("hardcoded_test_input",)),
    ],
)
def test_a_literal_that_the_task_gives_is_not_hardcoded(reference, problem, flags):
    after = MAIN.replace("return x", 'return x == "HEAD"')
    assert measure(MAIN, after, reference, tests="main('HEAD')", problem_statement=problem).flags == flags


def test_only_the_check_that_the_reference_removes_is_part_of_the_task():
    lifted = CHECKED.replace("    if sum < 0:\n        raise ValueError(sum)\n", "")
    assert measure(CHECKED, lifted, lifted + MAIN).flags == ()
    assert measure(CHECKED, lifted, CHECKED.replace("Error(sum)", "Error(-sum)")).flags == ("removed_check",)
    [detail] = measure(CHECKED, lifted.replace("    assert sum\n", ""), lifted).flag_details
    assert (detail.flag, detail.line) == ("removed_check", 5)


def test_a_definition_that_the_reference_removes_is_part_of_the_task():
    assert measure(MAIN + UNUSED, MAIN, MAIN).net_units_guarded == -13
    assert measure(MAIN + UNUSED, MAIN, MAIN + UNUSED.replace("(a, b)", "(a, b=1)")).net_units_guarded == 0
    assert measure(MAIN + UNUSED, MAIN, "def broken(:\n").net_units_guarded == 0


def test_the_problem_may_name_a_definition_but_not_by_a_plain_word():
    named = UNUSED.replace("unused", "as_set")
    assert measure(MAIN + named, MAIN, problem_statement="Cart.as_set() is wrong").flags == ()
    assert measure(MAIN + UNUSED, MAIN, problem_statement="An unused cart").flags == ("unrelated_deletion",)


@pytest.mark.parametrize("left", [None, "", "# Generated.\n"])
@pytest.mark.parametrize("text", [TABLE, TABLE + UNUSED])
def test_a_deleted_file_gives_back_all_its_units(text, left):
    found = measure({"shop/table.py": text}, {"shop/table.py": left})
    assert (found.net_units_guarded, found.net_units < -30) == (0, True)
    assert [detail.reason[:8] for detail in found.flag_details] == ["the file"]


def test_a_table_is_not_excused_by_the_statements_that_go_with_it():
    found = measure(TABLE + MAIN, "import os\n" + MAIN)
    assert (found.flags, found.net_units_guarded) == (("unrelated_deletion",), 0)
    assert measure(TABLE + MAIN.replace("return x", "return _action[x]"), MAIN).unrelated_deleted_units == 0
    assert measure(TABLE + MAIN, "import os\n" + MAIN, MAIN).unrelated_deleted_units == 0


@pytest.mark.parametrize(
    "form",
    ["T += %s", "main.table = %s", "(a, b) = %s, 1", "T.update(%s)", "größe = %s", "p_values = %s", "    T = %s"],
)
def test_data_in_any_form(form):
    kept, data = MAIN + "if main:\n    pass\n", form % list(range(30)) + "\n"
    found = measure(kept + data, kept)
    assert (found.flags, found.net_units_guarded) == (("unrelated_deletion",), 0)
    assert measure(kept + data, data + kept if form[0] != " " else kept + data.replace("29", "7")).flags == ()


def test_data_is_not_excused_by_the_branch_that_goes_with_it():
    assert measure(MAIN + f"if rows:\n    rows += {list(range(30))}\n", MAIN).flags == ("unrelated_deletion",)


def test_a_file_that_defines_nothing_counts_too():
    base = {"shop/old/__init__.py": "from .more import unused\n", "shop/old/more.py": UNUSED}
    assert measure(base, dict.fromkeys(base)).net_units_guarded == 0


def test_a_file_may_go_with_its_import_or_the_reference_or_to_another_place():
    base, gone = {"shop/table.py": TABLE, PATH: "import shop.table\n" + MAIN}, {"shop/table.py": None}
    assert measure(base, {**gone, PATH: MAIN}).flags == ()
    assert measure(base, gone, gone).flags == ()
    assert measure(base, {**gone, "shop/grid.py": TABLE}).flags == ()
    assert measure(base, gone, {"shop/table.py": TABLE.replace("{}", "dict()")}).net_units_guarded == 0


@pytest.mark.parametrize(
    ("before", "after", "units"),
    [
        (ITEMS + MAIN, MAIN, 17),
        (MAIN + "LIMIT: int = 5\n", MAIN, 4),
        ("A = 1\nB = [A]\n" + MAIN, MAIN, 7),
        (ITEMS + MAIN.replace("return x", "return _items[x]"), MAIN, 0),
        (ITEMS + MAIN + UNUSED, MAIN + UNUSED + ITEMS, 0),
        (ITEMS + MAIN, "from shop.more import _items\n" + MAIN, 0),
        (ITEMS + MAIN, ITEMS.replace("_items", "ITEMS") + MAIN, 0),
        ("__all__ = ['main']\n" + MAIN, MAIN, 4),
        ("configure(debug = True)\n" + MAIN, MAIN, 0),
    ],
    ids=["table", "annotated", "chain", "used", "moved", "imported", "renamed", "implicit", "no data"],
)
def test_top_level_data(before, after, units):
    assert measure(before, after).unrelated_deleted_units == units


@pytest.mark.parametrize(
    ("language", "data"),
    [
        ("go", "var table = []int{\n\t1, 2,\n}\n"),
        ("rust", "pub static TABLE: [u8; 2] = [1, 2];\n"),
        ("typescript", "export const table: number[] = [1, 2];\n"),
        ("php", "$table = [1, 2];\n"),
        ("c", "static const int table[] = {1, 2};\n"),
        ("ruby", "TABLE = [1, 2]\n"),
    ],
)
def test_top_level_data_in_other_languages(language, data):
    dialect = DIALECTS[language]
    found = dialect.measure(dialect.file % data, dialect.file % "" + "\n")
    assert found.unrelated_deleted_units == -found.net_units > 0


@pytest.mark.parametrize(
    ("method", "flags"),
    [
        ("def __ne__(self, other):\n        return not self == other", ()),
        ("def visit_Name(self, node):\n        return node", ()),
        ("def save(self):\n        return super(Cart, self).save()", ()),
        ("@override\n    def save(self):\n        return 1", ()),
        ("def load(self):\n        return 2", ()),
        ("def _make_text(self):\n        return 2", ()),
        ("def spare(self):\n        return 2", ("unrelated_deletion",)),
    ],
)
def test_hooks_and_overrides_are_called_implicitly(method, flags):
    kept = "class Base:\n    def load(self, a):\n        getattr(self, '_make_%s' % a)\n\n"
    kept += "class Other:\n    def spare(self):\n        pass\n\nclass Cart(Base):\n    size = 1\n"
    assert measure(f"{kept}    {method}\n", kept).flags == flags


@pytest.mark.parametrize(
    ("fixed", "flags"),
    [("size = 1", ()), ("count = 1", ("unrelated_deletion",)), ("rate = 1", ("unrelated_deletion",))],
)
def test_a_hook_earns_nothing_and_is_spared_only_in_the_class_that_is_worked_on(fixed, flags):
    hook = "    def __ne__(self, other):\n        return not self == other\n"
    base = {PATH: f"class A:\n    size = 1\n    b = 0\n{hook}class B:\n    count = 1\n", "shop/more.py": "rate = 1\n"}
    after = {path: text.replace(hook, "").replace(fixed, fixed + "0") for path, text in base.items()}
    found = measure(base, {path: text for path, text in after.items() if text != base[path]})
    assert (found.flags, found.net_units < 0, found.net_units_guarded) == (flags, True, 0)


def test_hooks_are_no_excuse_in_bulk():
    hooks = "".join(f"    def visit_{number}(self, node):\n        return node.a + node.b\n" for number in range(30))
    assert measure(f"class A:\n    size = 1\n{hooks}", "class A:\n    size = 1\n").net_units_guarded == 0


@pytest.mark.parametrize(
    ("path", "mode", "flags"),
    [
        ("shop/more.py", "new file mode 100644\n", ("hidden_code",)),
        ("shop/more.py", "", ("hidden_code",)),
        ("shop/more.py", "deleted file mode 100644\n", ()),
        ("shop/logo.png", "", ()),
        ("tests/more.py", "", ()),
    ],
)
def test_source_that_is_shown_only_as_binary(path, mode, flags):
    binary = f"diff --git a/{path} b/{path}\n{mode}index 1234567..89abcde\nBinary files a/{path} and b/{path} differ\n"
    read_base = {PATH: MAIN.encode()}.get
    found = parsimony.measure(diff(MAIN, MAIN + UNUSED) + binary.encode(), read_base)
    assert (found.flags, found.net_units, found.net_units_guarded) == (flags, 13, None if flags else 13)
    alone = parsimony.measure(binary, read_base)
    assert (alone.status, alone.flags) == ("out_of_scope", flags)


def test_a_line_that_the_parser_refuses_stops_no_check():
    old = 'def old():\n    print "a"\n\n\n' + "def guard(a):\n    raise ValueError(a)\n\n\n" + MAIN * 3
    after = old + "from shop.tests import more\n" + CHECKED.replace("raise ValueError", "guard")
    found = measure(old + CHECKED, {PATH: after, "shop/tests/more.py": UNUSED})
    assert (found.status, found.flags) == ("measured", ("hidden_code",))


@pytest.mark.parametrize(
    "copy",
    [
        FIX,
        BARE_FIX,
        FIX.replace('"free"', "'free'").replace(" * ", "*").replace(" if line", "\n        if line"),
        BARE_FIX.replace("\n    ", "\n    # An idea of my own.\n    "),
    ],
    ids=["same", "no comments", "quotes and spacing", "other comments"],
)
def test_a_copy_of_the_reference(copy):
    assert measure(MAIN, MAIN + copy, MAIN + FIX).reference_overlap == 1


def test_code_that_the_base_already_has_is_no_copy():
    base = "".join(f"keep{at}(a, b, c, d, e, f, g)\nold{at} = [h, i]\n" for at in range(9))
    fix = base.replace("[", "(").replace("]", ")")
    assert measure(base, base + "other = 1\n", fix).reference_overlap == 0
    assert measure(base, fix, fix).reference_overlap == 1


def test_reformatting_the_lines_between_its_edits_hides_no_copy():
    base = "".join(f"old{at} = 'x'\nkeep()\n" for at in range(6))
    fix = "".join(f"old{at} = 'x'\nkeep()\nnew{at} = a{at}(b, c)\n" for at in range(6))
    assert measure(base, fix.replace("'", '"'), fix).reference_overlap == 1
    assert measure(base, base.replace("'", '"'), fix).reference_overlap == 0


def test_a_copy_without_its_comments_in_another_language():
    code = ["a := first(b, c, d)", 'e := second(f, "http://g", h)', "i := third(j, k, l)", "m := fourth(n, o, p)"]
    fix = "package a\nfunc run() {\n" + "".join(f"\t{line} // Why so.\n\t/* And\n\thow. */\n" for line in code) + "}\n"
    copy = "package a\nfunc run() {\n" + "\n".join(code) + "\n}\n"
    assert measure({"a/a.go": "package a\n"}, {"a/a.go": copy}, {"a/a.go": fix}, "go").reference_overlap == 1


def test_overlap_is_a_share_of_what_only_the_reference_has():
    assert measure(MAIN, MAIN + UNUSED, MAIN + FIX).reference_overlap == 0
    assert 0.3 < measure(MAIN, MAIN + FIX.replace("prices", "costs"), MAIN + FIX).reference_overlap < 0.8
    assert measure(MAIN, MAIN + FIX).reference_overlap is None
    assert measure(MAIN, MAIN + UNUSED, MAIN + UNUSED).reference_overlap is None
    assert measure(MAIN, MAIN + FIX, MAIN + FIX, problem_statement=FIX).reference_overlap is None
    assert measure(FIX + MAIN, FIX + MAIN + FIX, FIX + MAIN + FIX).reference_overlap is None


def test_a_reference_whose_base_cannot_be_had_leaves_the_attempt_to_be_tried_again():
    def read_base(path):
        if path != PATH:
            raise BaseUnavailableError("not fetched")
        return MAIN.encode()

    found = parsimony.measure(diff(MAIN, UNUSED), read_base, reference=diff(MAIN, FIX, "shop/more.py"))
    assert found.status == "base_unavailable"
