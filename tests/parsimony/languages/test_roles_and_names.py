"""The roles of units, and the names of definitions, in every language but Python."""

import re
from itertools import groupby

import pytest

from parsimony.core.measurement import ROLES
from parsimony.languages.base import BLOCK_END
from tests.support.languages import DIALECTS, units

# A name's first letter is its role: imports, types, output, checks, errors, definitions, branching, or x for logic.
LETTERS = dict(zip("itocedbx", ROLES, strict=True))
SCRIPT = """
    import i1 from 'a'; const {i1} = require('a').i1; export {i1} from 'a'; export {x1}; require(i1);
    @d1 class d1 extends d1 { x1 = x1; d1(d1 = d1) { x1; } d1 = (d1) => x1; static { x1; } }
    export const d1 = async (d1) => { console.log(o1); this.#logger.child(o1).debug(o1); x1 = Math.log(x1); };
    d1.d1 = function (d1) { assert.equal(c1); if (c1) return c1; if (c1) { throw c1; } throw e1; };
    if (b1(() => { b1; })) { return x1; } else if (b1) { x1; return x1; } else x1(x1 ? x1 : (x1) => x1);
    try { x1; } catch (e1) { e1; console.error(o1); } finally { x1; }
    for (const b1 of b1) x1; do { x1; } while (b1); switch (b1) { case b1: x1; default: x1; }
"""
C = """
    #include "a" i1
    #define x1 x1
    typedef struct t1 { t1 t1; } t1; enum t1 { t1 }; t1 *t1(t1 t1); t1 x1 = (t1 *) x1;
    t1 *d1(t1 d1) { printf(o1); assert(c1); if (c1) return c1; if (b1) { return x1; } else if (b1) x1; else { x1; }
        for (t1 b1 = b1; b1; b1++) x1(x1 ? x1 : x1); switch (b1) { case b1: x1; default: x1; } }
"""
JAVA_OR_C_SHARP = """
    t1<t1> x1 = x1; d1(t1 d1) { x1(); } t1 d1<>(t1 d1) { if (c1) return c1; if (c1) { throw c1; }
        if (b1) { return x1; } else if (b1) x1(); else { throw e1; } logger.info(o1); t1 x1 = new x1(x1 ? x1 : x1);
        try { x1(); } catch (e1 e1) { e1(); } finally { x1(); } while (b1) x1(); switch (b1) { case b1: x1(); }
""".replace("<>", "")
PROGRAMS = {
    "javascript": SCRIPT,
    "typescript": SCRIPT + """
        interface t1 { t1(t1: t1): t1 } type t1 = t1; enum t1 { t1 } function t1(t1): t1; import type {i1} from 'a';
        function d1<t1>(d1: t1[]): t1 { const x1: t1 = x1<t1>(x1 as t1); }
    """,
    "go": """
        package x1; import i1 "a"; type t1 struct { t1 t1 }; var x1 t1 = x1{x1}
        func (d1 *t1) d1(d1 ...t1) (t1, t1) { fmt.Println(o1); log.Info().Str(o1).Msg(o1); panic(e1)
            if c1 := c1(); c1 != nil { return c1 }; if c1 { panic(c1) }; if b1 { return x1 } else if b1 { x1() }
            for b1 := range b1 { x1(func(x1 t1) { x1() }) }; switch b1 { case b1: x1(); default: x1() } }
    """,
    "php": """<?php
        use i1\\i1; require_once i1; interface t1 { function t1(); }
        #[d1] class d1 extends d1 { public t1 $x1 = x1; abstract function t1(); function d1(?t1 $d1 = d1): t1 {
            echo o1; $this->logger->debug(o1); \\Log::info(o1); assert(c1); if (c1) { throw c1; } if (c1) return c1;
            if (b1) return x1; elseif (b1) return x1; elseif (c1) { return c1; } if (b1) x1; else { throw e1; }
            try { x1; } catch (t1 $e1) { e1; } finally { x1; } foreach (b1 as $b1) x1(fn ($x1) => x1);
            switch (b1) { case b1: x1; } $x1 = match (b1) { b1 => x1, default => x1 }; } }
    """,
    "rust": """
        #[i1] use i1::i1; #[t1] struct t1 { t1: t1 } trait t1 { fn t1(t1: t1); fn d1() { x1; } }
        impl<t1> d1 for d1 { #[d1] fn d1(d1: &t1) -> t1 { println!("", o1); tracing::debug!(o1); assert_eq!(c1);
            let c1 = c1 else { return c1 }; let b1 = b1 else { x1(); return x1 }; if c1 { bail!(c1); }
            if b1 { return x1; } else if b1 { x1 } else { panic!(e1) } let x1: t1 = x1::<t1>(|x1| x1)?;
            for b1 in b1 { x1; } match b1 { b1 if b1 => x1, b1 => { x1 } } } }
    """,
    "java": "import i1.i1; interface t1 { t1 t1(); } @d1 class d1<t1> extends d1 {" + JAVA_OR_C_SHARP
    + "assert c1; System.out.println(o1); for (t1 b1 : b1) x1(x1 -> x1); switch (b1) { case b1 -> x1(); } } }",
    "c#": "using i1.i1; interface t1 { t1 t1(); } [d1] class d1<t1> : d1 { t1 d1 { get => x1; } = x1; t1 d1 => x1;"
    + JAVA_OR_C_SHARP
    + "Debug.Assert(c1); Console.WriteLine(o1); _logger?.LogError(o1); x1 = b1 switch { b1 => x1 }; } }",
    "c": C,
    "c++": C + """
        using i1::i1; template <class t1> class d1 : d1 { t1 t1; t1 x1 = x1; d1() : x1(x1) { x1; }
            class d1 { t1 t1(); }; };
        auto d1::d1() -> t1 { std::cout << o1 << o1; x1 << x1; t1 x1(x1<t1>(1)); static_assert(c1); if (c1) throw c1;
            try { x1; } catch (t1 e1) { e1; } for (t1 b1 : b1) x1([](t1 x1) { x1; }); }
    """,
    "ruby": """
        require i1; module D1; class D1 < D1; def self.d1(d1 = d1); puts o1; @logger.debug { o1 }; x1 = Math.log(x1)
            return c1 unless c1; raise if c1; if c1 then raise c1 end; x1 if b1; x1 or raise e1
            if b1 then return x1 elsif b1 then x1 else x1 end; case b1 when b1 then x1 else x1 end
            begin; x1; rescue E1 => e1; e1; ensure x1; end; x1 rescue e1; while b1 do x1 end; x1.x1 { |x1| x1 }
        rescue; e1; end; end; end
    """,
}  # fmt: skip


@pytest.mark.parametrize("language", PROGRAMS)
def test_roles(language):
    found = units(language, PROGRAMS[language])
    names = [re.search(r"\t\$?([a-zA-Z])1$", label) for label in found.labels]
    roles = [
        (line, name[1].lower(), ROLES[role])
        for line, name, role in zip(found.lines, names, found.roles, strict=True)
        if name
    ]
    assert len(roles) == len(re.findall(r"\b[a-zA-Z]1\b", PROGRAMS[language]))
    assert [each for each in roles if LETTERS[each[1]] != each[2]] == []


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_block_and_its_end_have_the_role_of_their_statement(dialect):
    found = units(dialect.language, dialect.program(pay="if ($a) {\nsend();\n}"))
    inner = found.labels.index(BLOCK_END)
    runs = [ROLES[role] for role, _ in groupby(found.roles[: inner + 2])]
    assert runs[-5:] == ["definitions", "branching", "logic", "branching", "definitions"]


@pytest.mark.parametrize(
    ("language", "source", "names"),
    [
        ("go", "func (c *Cart[T]) total() {}; func pay() {}; type (A int; B = int); type C int",
         "A B C Cart.total pay"),
        ("php", "<?php class Cart { function __construct() { $a = function () {}; } }", "Cart Cart.__construct"),
        ("rust", "impl<T> Show for a::Cart<T> { type Id = u8; fn total() { fn part() {} } }",
         "Cart Cart.Id Cart.total Cart.total.part"),
        ("java", "class Cart { Cart() {} enum Size { A { int total() {} } } }",
         "Cart Cart.Cart Cart.Size Cart.Size.A Cart.Size.A.total"),
        ("c", "typedef struct cart { struct item { int a; } b; } Cart; int *total(struct cart c) {}",
         "Cart Cart.item total"),
        ("c++", "template <class T> int& Cart<T>::total() {} Cart::~Cart() {} namespace a { class B { struct C { "
         "operator bool() {} }; bool operator()() {} }; }",
         "B B.C B.C.operator_bool B.operator() Cart.total Cart.~Cart"),
        ("c#", "namespace A; class Cart { ~Cart() {} int Size { get; } int this[int a] => 1; "
         "static int operator +(Cart a) => 1; }",
         "Cart Cart.Size Cart.operator_+ Cart.this[] Cart.~Cart"),
        ("ruby", "module Shop; class A::Cart; def self.of; end; private def total; end; end; end; def Shop.open; end",
         "Shop Shop.A.Cart Shop.A.Cart.of Shop.A.Cart.total Shop.open"),
        ("javascript", "Cart.prototype.total = function () {}; module.exports = { pay() {} }; exports.a = () => 1; "
         "module.exports = function run() {}; "
         "var till = { keys: { ring: () => 1 } }, b = () => run(function c() {}, () => 1)",
         "Cart.total a b b.c pay run till.keys.ring"),
        ("typescript", "export default class { constructor() {} get size() {} [Symbol.iterator]() {} }; "
         "export const pay = (() => { type Id = 1 }) as Pay",
         "default default.Symbol.iterator default.constructor default.size pay pay.Id"),
    ],
)  # fmt: skip
def test_names(language, source, names):
    found = DIALECTS[language].measure(None, source + "\n").definitions
    assert sorted(each.name.replace(" ", "_") for each in found if each.name != "(module)") == names.split()
