"""What is particular to each language's units."""

import tomllib

import pytest

from parsimony.core.errors import MissingPrerequisiteError, SourceSyntaxError
from parsimony.languages import get_language, parser_versions
from parsimony.languages.treesitter import grammar as grammars
from tests.support import ROOT
from tests.support.languages import units

TREE_SITTER = ["go", "php", "rust", "java", "c", "c++", "c#", "ruby"]
END = "block end"


@pytest.mark.parametrize(
    ("language", "source", "labels"),
    [
        ("go", 'var a = f("x", `y`)', "var_declaration var|var_spec =|identifier\ta|expression_list|call_expression|"
         "identifier\tf|interpreted_string_literal\tx|raw_string_literal\ty"),
        ("php", '<p><?php echo "a$b", NULL; ?></p>', "echo_statement echo|sequence_expression|encapsed_string|"
         "string_content\ta|variable_name\t$b|null\tNULL"),
        ("php", "<?php class A { public static function f() {} }", "class_declaration class|name\tA|"
         f"method_declaration public static function|name\tf|compound_statement|{END}|{END}"),
        ("rust", "pub fn f(mut a: u8) { m!(a + 1) }", "function_item pub fn|identifier\tf|parameter mut :|"
         "identifier\ta|primitive_type\tu8|block|macro_invocation !|identifier\tm|(|identifier\ta|+|"
         f"integer_literal\t1|)|{END}"),
        ("java", 'class A { @B final int[] c = {"d"}; }', "class_declaration class|identifier\tA|"
         "field_declaration final|marker_annotation @|identifier\tB|array_type|integral_type int|dimensions [ ]|"
         f"variable_declarator =|identifier\tc|array_initializer|string_literal\td|{END}"),
        ("c", '#if A\nstatic int f(char *b) { return "c"; }\n#endif', "#if|identifier\tA|function_definition static|"
         "primitive_type\tint|function_declarator|identifier\tf|parameter_declaration|primitive_type\tchar|"
         f"pointer_declarator *|identifier\tb|compound_statement|return_statement return|string_literal\tc|{END}|"
         "#endif"),
        ("ruby", 'def f(a) = a.b("c#{d}", :e)', "method def =|identifier\tf|identifier\ta|call|identifier\ta|"
         "identifier\tb|string|string_content\tc|identifier\td|simple_symbol\t:e"),
        ("c#", "class A { public int B => C(d); }", "class_declaration class|identifier\tA|property_declaration public|"
         "predefined_type\tint|identifier\tB|arrow_expression_clause =>|invocation_expression|identifier\tC|"
         f"identifier\td|{END}"),
        ("javascript", "for (let a of b) -`x${this}`", "ForOfStatement|VariableDeclarationList let|"
         "VariableDeclaration|Identifier\ta|Identifier\tb|PrefixUnaryExpression -|TemplateExpression|TemplateHead\tx|"
         "ThisKeyword|TemplateTail\t"),
        ("typescript", "import type {A} from 'a'; export const b: any = c?.d", "ImportDeclaration type|ImportSpecifier|"
         "Identifier\tA|StringLiteral\ta|VariableStatement export const|VariableDeclaration|Identifier\tb|AnyKeyword|"
         "PropertyAccessExpression ?.|Identifier\tc|Identifier\td"),
    ],
)  # fmt: skip
def test_labels(language, source, labels):
    assert units(language, source).labels == labels.split("|")


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("go", "const (\na = 1\nb = 2\n)\nvar c = []int{\n1,\n}\n", "const (a = 1; b = 2;)\nvar c = []int{1}"),
        ("php", "<?php f('a', [1,]);;", '<?php # note\nf("a", [1]);'),
        ("rust", "fn f() {}\n#[cfg( test /* only */ )]\n// note\n#[allow(x)]\nmod t { fn g() {} }", "fn f() {}"),
        ("java", "class A { B b = (c) -> d; }", "class A { B b = c -> d; };"),
        ("ruby", "if a then b 'c', d end", 'if (a)\n  b("c", d)\nend'),
        ("ruby", "def a b\n  c\nend", "def a(b); c; end"),
        ("c", "#define A(b) (b + 1)", "# define A(b) \\\n  ((b)+1) /* why */"),
        ("javascript", "f('a', 0x10, (b) => c,);", 'f("\\x61", 16, b => c)'),
        ("javascript", "<a>\n  <b/>\n</a>", "<a><b/></a>"),
        ("typescript", "/** @param {x} */ let a: (B | C)", "let a: B | C;"),
    ],
)
def test_spellings_of_the_same_units(language, one, other):
    assert units(language, one).labels == units(language, other).labels


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("rust", "#[cfg(all(test, unix))] mod t {}", "// none"),
        ("rust", "#[cfg(test)] fn t() {}", "// none"),
        ("java", "class A { int[] a; }", "class A { int[][] a; }"),
        ("c#", "class A { void B(ref C d) {} }", "class A { void B(C d) {} }"),
        ("c#", "G(out a);", "G(ref a);"),
        ("c#", "G(a, b);", "G(a: b);"),
        ("c#", "[A(X, 1)] class B {}", "[A(X = 1)] class B {}"),
        ("c++", "struct A { void b() const; };", "struct A { void b(); };"),
        ("ruby", "a&.b", "a.b"),
        ("javascript", "<a> <b/></a>", "<a><b/></a>"),
        ("javascript", "a++", "a--"),
        ("typescript", "using a = b", "await using a = b"),
        ("typescript", "export = a", "export default a"),
        ("typescript", "class A extends B {}", "class A implements B {}"),
        ("typescript", "export {type A}", "export {A}"),
    ],
)
def test_spellings_of_other_units(language, one, other):
    assert units(language, one).labels != units(language, other).labels


@pytest.mark.parametrize(
    ("language", "source", "complexity"),
    [
        ("go", "func f() { g(func() {}); switch a { case 1: case 2: default: } }", 3),
        ("php", "<?php $a ??= $b ?? ($c and $d) ? fn() => 1 : match($e) { 1 => 2, default => 3 };", 7),
        ("rust", "fn f() { m!(a && b); g(|| h()?); match a { 1 => 2, _ => 3 } }", 5),
        ("java", "class A { A() { try { b(c -> d ? 1 : 2); } catch (E e) {} } }", 4),
        ("c", "int f() { while (a && b) switch (c) { case 1: default: ; } }", 5),
        ("c++", "void f() { for (auto a : b) try { g([] {}); } catch (...) {} }", 4),
        ("c#", "class A { int B() => c ?? d switch { 1 => 2, _ => 3 }; }", 4),
        ("ruby", "def a; b ||= c unless d; case e when 1 then 2 end; rescue F; end", 5),
        ("javascript", "a ?? b; a ? () => 1 : 2; switch (a) { case 1: default: }", 3),
    ],
)
def test_complexity(language, source, complexity):
    assert units(language, source).complexity == complexity


@pytest.mark.parametrize(
    ("language", "source", "nodes"),
    [("go", 'func f() { g(("a")) } // note', 12), ("javascript", "{ g(('a')) }", 4)],
)
def test_nodes(language, source, nodes):
    assert units(language, source).nodes == nodes


@pytest.mark.parametrize(
    ("language", "source", "names"),
    [
        ("go", "type T struct{}\nfunc (t T) m() {}\nfunc f() {}\nvar v = 1", "T m f"),
        ("php", "<?php class C { function m() {} } trait T {} function f() {}", "C m T f"),
        ("rust", "struct S; impl<T> X for a::B<T> { fn m() {} } const V: u8 = 1;", "S B m"),
        ("java", "class C { C() {} void m() {} int v; enum E {} }", "C C m E"),
        ("c", "struct S { int a; }; struct D; typedef int *T; int *f(void) {} int v;", "S T f"),
        ("c++", "class C { void m() {} }; int& C::n() {} template <class T> T f() {}", "C m n f"),
        ("c#", "class C { C() {} int P { get; } void M() {} int v; }", "C C P M"),
        ("ruby", "module M; class C; def m; end; def self.n; end; end; end", "M C m n"),
        ("javascript", "class C { m() {} p = () => 1 }; const f = () => 1, v = 2; a.g = function () {}", "C m p g"),
        ("typescript", "interface I {} type T = 1; const f = () => ({ m() {} }); let v = 1", "I T f m"),
    ],
)
def test_definitions(language, source, names):
    found = sorted(units(language, source).definitions, key=lambda definition: definition.start)
    assert [definition.name for definition in found] == names.split()


@pytest.mark.parametrize(
    ("source", "valid", "invalid"),
    [("let a: number", "a.ts", "a.js"), ("<a/>", "a.TSX", "a.ts"), ("<T>a", "a.mts", "a.tsx")],
)
def test_the_extension_decides_how_a_script_parses(source, valid, invalid):
    assert units("javascript", source, valid).labels
    with pytest.raises(SourceSyntaxError):
        units("typescript", source, invalid)


def test_a_scripts_lines_end_at_line_feeds_only():
    assert units("javascript", "'\U0001f600\u2028';\ra\nb").lines == [1, 1, 2]


@pytest.mark.parametrize("language", TREE_SITTER)
def test_tables_name_only_kinds_that_the_grammar_has(language):
    grammar = get_language(language).grammar
    tables = [table for table in vars(grammar).values() if isinstance(table, frozenset)]
    tables += [table for name, table in vars(grammar.roles).items() if name not in ("raising", "importing")]
    assert set().union(grammar.titles, *tables) <= {kind.name for kind in grammars.load(grammar).kinds}


def test_the_pins_are_those_of_the_package():
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["languages"]
    pins = {f"{name}=={version}" for language in TREE_SITTER for name, version in parser_versions(language).items()}
    assert pins == set(extra)


@pytest.mark.parametrize(("installed", "problem"), [(None, "not installed"), ("0.23.4", "version 0.23.4 is installed")])
def test_a_missing_or_other_grammar_is_refused(monkeypatch, installed, problem):
    monkeypatch.setattr(grammars, "_installed_version", {"tree-sitter": "0.26.0", "tree-sitter-go": installed}.get)
    grammars.load.cache_clear()
    with pytest.raises(MissingPrerequisiteError, match=f"{problem}.*pip install .*tree-sitter-go==0.25.0"):
        get_language("go").require()
    assert parser_versions("go") == {"tree-sitter": "0.26.0", "tree-sitter-go": "0.25.0"}
