"""Lines that a parser refuses cost nothing if the patch leaves them alone, and the rest is measured."""

import random
import sys

import pytest

from parsimony.languages.comparing import Figures
from tests.support.languages import DIALECTS, Dialect

PYTHON = Dialect("python", "shop/cart.py", "import shop\n%s", "def %s():\n%s\n")
EVERY = {"python": PYTHON, **DIALECTS}
STATEMENTS = ["send($a, 1);", "$a = $b + 2;", "if ($a) {\nstore($b);\n}", "close();", "log($a, $b, $c);"]
REFUSED = ["= = 1;", "send(1 2 ,,);", "?? what ?? ;;; = *", ")", "send(1, ]"]
STRAY = ["<<<<<<< HEAD", "send( [", '"open']
FIGURES = [*Figures._fields, "status", "moved_units", "flags"]
older_python = pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python reads the syntax")


def program(dialect, bodies):
    if dialect is PYTHON:
        bodies = {
            name: [line.replace(" {\n", ":\n        ").removesuffix("\n}") for line in body]
            for name, body in bodies.items()
        }
        bodies = {name: [f"    {line}" for line in body] for name, body in bodies.items()}
    return dialect.program(**{name: "\n".join(body) for name, body in bodies.items()})


@pytest.mark.parametrize("dialect", EVERY.values(), ids=EVERY)
def test_a_refused_line_in_an_untouched_part_changes_no_figure(dialect):
    rng = random.Random(dialect.language)
    for _ in range(25):
        before = {
            name: [f"{name}_first();", *rng.choices(STATEMENTS, k=3), f"{name}_last();"]
            for name in ("pay", "save", "ring")
        }
        edited, *untouched = rng.sample(sorted(before), 3)
        after = before | {edited: [before[edited][0], *rng.choices(STATEMENTS, k=rng.randrange(6)), "done();"]}
        clean = dialect.measure(program(dialect, before), program(dialect, after))
        for name in untouched[: rng.randint(1, 2)]:
            before[name].insert(rng.randrange(1, 5), rng.choice(REFUSED))
        found = dialect.measure(program(dialect, before), program(dialect, after))
        assert [getattr(found, name) for name in FIGURES] == [getattr(clean, name) for name in FIGURES], before
        assert (clean.repairs, found.repairs) == ((), ("unparsed_syntax",))


@pytest.mark.parametrize("line", STRAY)
@pytest.mark.parametrize("dialect", EVERY.values(), ids=EVERY)
def test_a_stray_bracket_or_quote_costs_only_its_line(dialect, line):
    before, after = (
        program(dialect, {"save": ["a();", line, *STATEMENTS], "pay": [last]}) for last in ("f();", "g();")
    )
    assert dialect.measure(before, after).churn == 2


@pytest.mark.parametrize("dialect", EVERY.values(), ids=EVERY)
def test_beside_a_refused_line(dialect):
    def text(*pay, save=("store();", REFUSED[0], "close();")):
        return program(dialect, {"save": save, "pay": pay})

    assert dialect.measure(text("send();"), text("send(1 +;")).detail.endswith("(after the patch)")
    changed = dialect.measure(text("send();"), text("send();", save=("store();", "= = 2;", "close();")))
    assert (changed.status, changed.net_units) == ("syntax_error", None)
    deleted, rest = (
        dialect.measure(each, None) for each in (text("send();"), text("send();", save=("store();", "close();")))
    )
    assert (deleted.net_units, deleted.ast_delta, deleted.repairs) == (
        rest.net_units,
        rest.ast_delta,
        ("unparsed_syntax",),
    )


@pytest.mark.parametrize("dialect", EVERY.values(), ids=EVERY)
def test_deleting_a_file_that_is_no_code_is_no_error(dialect):
    text = dialect.program(pay="{{{ (\n<<<<<<< ours\n'\n=======\n]] \x00\n>>>>>>> theirs")
    assert dialect.measure(text, None).status == "measured"


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "def first[T](\n    items: list[T],\n    limit=%s,\n) -> T:\n    return items[0]\n"),
        ("python", "class Box[\n    T,\n    U = int,\n]:\n    size = %s\n"),
        ("python", 'show(\n    f"{a["b"]:{width}}",\n    %s,\n    t"{c}",\n)\n'),
        ("python", 'if f"{\n    a  # why\n}":\n    b = %s\n'),
        ("python", "show(\n    0777,\n    %s,\n)\n"),
        ("python", 'if a:\n    print "b"\nelif a <> b: print "c"\nelse:\n    b = %s\n'),
        ("python", "try:\n    a()\nexcept A, B:\n    b = %s\nfinally:\n    exec 'c'\n"),
        ("python", "@mark\n$ ?\ndef f():\n    a = 1\nnot python at all\n    b = %s\n"),
        ("python", "a = 1\r\nprint 'b'\r\nc = 2\rd = 3\nprint 'e'\nf = %s"),
        (
            "javascript",
            "class A<T> extends B<{| c: T |}> {\n  +size: ?number;\n  grow(by: ?T): void {\n    f(%s);\n  }\n}\n",
        ),
        ("javascript", "function f(\n  a: ?string,\n  b = %s,\n): ?T {\n  return `\n${a}`;\n}\n"),
        ("php", "<?php\nuse A\\{B, C,};\n$a = <<<T\ntext\nT;\n(void) f();\nf(%s);\n$b = <<<T\nmore\nT;\n"),
        ("ruby", "a = <<T\ntext\nT\n= = 1\nf(%s)\nb = <<T\nmore\nT\n"),
        ("java", "class A {\n  void f(Object @Nullable ... o) {\n    g(%s);\n  }\n}\n"),
        ("c", "int f(a, @ b) {\n  return %s;\n}\n"),
    ],
)
def test_the_lines_around_a_refused_one_are_measured(language, source):
    if language == "python" and sys.version_info >= (3, 12):
        pytest.skip("this Python reads some of the syntax")
    found = EVERY[language].measure(source % "1", source % "1 + 2")
    assert (found.units_added, found.units_deleted, found.repairs) == (2, 0, ("unparsed_syntax",)), found.detail


@older_python
def test_nothing_can_be_added_inside_a_refused_statement():
    assert PYTHON.measure('print "a" % (\n    b,\n)\n', 'print "a" % (\n    b,\nc,\n)\n').status == "syntax_error"


@older_python
@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("type Row = list[str]", "3.12"),
        ("def first[T](items): pass", "3.12"),
        ('a = f"{b["c"]}"', "3.12"),
        ("a = f\"{'\\n'.join(b)}\"", "3.12"),
        ("class Box[T = int]: pass", "3.13"),
        ("type Row[T = int] = list[T]", "3.13"),
        ('a = t"{b}"', "3.14"),
        ("try: a()\nexcept A, B: pass", "3.14"),
        ('type Row = int\na = t"{b}"', "3.14"),
        ('a = f"{b c}"', None),
        ('a = f"{b"', None),
        ("type Row = (", None),
        ("print 'a'", None),
    ],
)
def test_a_changed_line_names_the_python_that_it_needs(line, version):
    for sides in (("a = 1\n", f"{line}\n"), (f"{line}\n", "a = 1\n")):
        found = PYTHON.measure(*sides)
        assert found.status == "syntax_error"
        assert ("uv tool install" in found.detail) == bool(version)
        assert not version or (
            f"needs Python {version} or later" in found.detail and f"--python {version}" in found.detail
        )


def test_deleting_a_file_that_lacks_its_last_brace_counts_its_code():
    source = "int f() {\n" + "g(1);\n" * 50
    assert DIALECTS["c"].measure(source, None).net_units == DIALECTS["c"].measure(source + "}\n", None).net_units


def test_a_search_that_is_spent_gives_no_figure(monkeypatch):
    monkeypatch.setattr("parsimony.languages.unparsed._SEARCH_BYTES", 100_000)
    assert PYTHON.measure("print 'spent'\n" * 9, None).status == "too_large"


def test_a_patch_that_mends_a_file_is_not_blamed():
    assert PYTHON.measure("x = [\n 1,\ny = 3\n", "x = [\n 1,\n]\ny = 3\n").detail.endswith("(before the patch)")


def test_rust_may_borrow_a_variable_named_raw():
    raw, other = (
        DIALECTS["rust"].program(pay=f'f(&{name}, &{name}.a, &raw const b, "&raw");') for name in ("raw", "b")
    )
    found = DIALECTS["rust"].measure(other, raw)
    assert (found.churn, found.structural_churn, found.repairs) == (4, 0, ())
    assert DIALECTS["rust"].measure("fn f() { g(raw); }\n", "fn f() { g(&raw); }\n").churn == 1
