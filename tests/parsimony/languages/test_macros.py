"""Directives and macros in C, C++ and C#: the code around them parses, and they count by their tokens."""

import pytest

from parsimony.languages import header_language, language_of_path
from tests.support.languages import DIALECTS, units


@pytest.mark.parametrize(
    ("language", "source", "hidden", "count"),
    [
        ("c", "%s int f(void);", "SHOP_API", 1),
        ("c", "%s const Size *f(void);", "SHOP_API NON_NULL(1)", 3),
        ("c", "Size %s f(void);", "WINAPI", 1),
        ("c", "void f(int a) %s;", "NO_THROW", 1),
        ("c", "int a %s = 1;", "UNUSED", 1),
        ("c", "void (*f)(int) %s;", "SHOP_ATTR", 1),
        ("c", "void f() { %s { g(); } }", "each_item(list, item)", 3),
        ("c", "void f() { %s a = g(); }", "each_item(list, item)", 3),
        ("c", "int a;\n%s\n", "OP(LOAD, 1)\nOP(STORE, 2)", 6),
        ("c", "int a = va_arg(%s);", "list, char *", 3),
        ("c", "%s\nint a;", '#define TWICE(a) /* why */ \\\n    ((a) * 2) // "', 6),
        ("c", "%s\nint a;", "#  include <sys/types.h>", 2),
        ("c", "void f() { %s { g(); } }", "each_item  \n(list, item)", 3),
        ("c++", "void f() { %s { g(); } }", "each_item  \n(list, item)", 3),
        ("c++", 'void f() { g("a" %s "b", c); }', "PRIu64", 1),
        ("c++", "%s\nnamespace a {}", "SHOP_BEGIN_NAMESPACE", 1),
        ("c++", "class %s Cart : B {};", "SHOP_API", 1),
        ("c++", "struct A { %s A() : b(1) {} };", "SHOP_CONSTEXPR", 1),
        ("c++", "template <class T%s> void f();", ", ENABLE_IF(!T::value)", 5),
        ("c++", "void f(Options o %s);", "= {}", 3),
        ("c++", "auto f() -> decltype(g()%s);", ", void()", 1),
        ("c#", "interface A { void F()\n#if A\n=> G();\n%s\n#endif\n}", "#else\n;", 1),
        ("c#", "class A {\n%s\n}", "#region Don't count\n#endregion", 0),
    ],
)
def test_what_is_hidden_costs_its_tokens_and_changes_nothing_else(language, source, hidden, count):
    found = DIALECTS[language].measure(source % "" + "\n", source % hidden + "\n")
    assert (found.units_added, found.units_deleted, found.repairs) == (count, 0, ()), found.detail


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize(
    "source",
    [
        "SIZE f(SIZE a, SIZE const *b) { return a * LIMIT; }",
        "void f() { if (a) STOP; else CHECK(a < b, c); b = (int) LIMIT; }",
        "struct POINT a; enum { LOW, HIGH }; const int LIMIT = MAX(1, 2);",
    ],
)
def test_a_macro_that_stands_for_a_name_is_parsed_as_one(language, source):
    assert [label.lower() for label in units(language, source).labels] == [
        label.lower() for label in units(language, source.lower()).labels
    ]


def test_both_branches_of_a_conditional_are_measured():
    source = "#if A\nint f() { return 1; }\n#else\nint f() { return %s; }\n#endif\n"
    assert DIALECTS["c"].measure(source % "a", source % "a ? b : c").complexity_delta == 1


@pytest.mark.parametrize(("language", "line", "count"), [("c", "if (ok)", 2), ("c++", "SHOP_BEGIN_BLOCK", 1)])
def test_a_line_above_a_conditional_costs_only_itself(language, line, count):
    source = "void f() {\n%s\n#if A\nint a;\n#else\n" + "send(a, b, 1);\n" * 20 + "#endif\n}\n"
    source = source.replace("int a;", "open();") if language == "c" else source
    assert DIALECTS[language].measure(source % "", source % line).churn == count


def test_branches_that_cannot_follow_one_another_are_refused_lines():
    source = "void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\ng(%s);\n}\n}\n"
    found = DIALECTS["c"].measure(source % "", source % "c")
    assert (found.churn, found.repairs) == (1, ("unparsed_syntax",))


def test_unchanged_lines_are_never_counted_in_another_way():
    source = "void f() {\nCHECK(a(1),\nb(2),\n%s);\n}\n"
    assert DIALECTS["c"].measure(source % "c", source % "char *").status == "syntax_error"
    includes = "#include <a.h>\n#include <b.h>\n"
    assert DIALECTS["c"].measure(includes, f"/*\n{includes}*/\n").net_units == -4


@pytest.mark.parametrize("language", ["c", "c++", "c#"])
@pytest.mark.parametrize("broken", ["g(a, 1)\na = 1;", "#endif", "#if A\ng();", "#if A\n#else\ng(a, = ;\n#endif"])
def test_broken_code_is_not_taken_for_a_macro(language, broken):
    dialect = DIALECTS[language]
    assert dialect.measure(dialect.program(pay="f();"), dialect.program(pay=broken)).status == "syntax_error"


def test_a_grammar_counts_and_the_parser_made_from_it_does_not():
    before = {"src/parser.y": "%%\nsum: a;\n", "src/parser.c": "/* A Bison parser, made by GNU Bison 3.8.  */\n"}
    after = {"src/parser.y": "%%\nsum: a '+' b;\n", "src/parser.c": before["src/parser.c"] + "int table;\n"}
    found = DIALECTS["c"].measure_files(before, after)
    assert (found.net_units, found.excluded_files) == (2, ("src/parser.c",))


@pytest.mark.parametrize(
    ("paths", "language"),
    [("a.h", "c"), ("a.h test/a.cc", "c++"), ("a.c b.c tool.cpp", "c"), ("a.c deps/x/a.cc deps/x/b.cc", "c")],
)
def test_a_header_follows_the_sources(paths, language):
    assert language_of_path("include/a.h", header_language(paths.split())) == language
