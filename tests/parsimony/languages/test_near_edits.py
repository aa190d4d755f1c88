"""The fast path of every language but Python gives what parsing the whole file gives."""

import random
from collections import Counter
from pathlib import Path

import pytest

from parsimony import measure
from parsimony.core.caching import clear_caches
from parsimony.core.limits import MAX_DEPTH
from parsimony.languages import get_language, incremental, language_of_path
from parsimony.languages.base import Units
from parsimony.languages.comparing import compare_file
from parsimony.measuring import prepare
from tests.support.languages import DIALECTS
from tests.support.patching import diff
from tests.support.random_edits import both_ways, random_change
from tests.support.typescript import needs_parser

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
CALLS = "".join(f"send($a, $b, {number});\n" for number in range(20))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_random_edits(sample, monkeypatch):
    name = language_of_path(sample.name)
    needs_parser(name)
    seen = Counter()

    def counted(*arguments, spliced=incremental.spliced):
        units = spliced(*arguments)
        seen["spliced"] += units is not None
        return units

    monkeypatch.setattr(incremental, "spliced", counted)
    rng, source = random.Random(sample.name), get_language(name).respell(sample.read_bytes(), sample.name)
    for _ in range(400):
        change = random_change(sample.name, source, rng)
        fast, whole = both_ways(get_language(name), change)
        assert fast == whole, change.after.decode()
        seen["valid" if isinstance(whole, Units) else "syntax error"] += 1
    assert seen["syntax error"] > 100
    assert seen["spliced"] > 0.7 * seen["valid"] > 50


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_what_is_left_out_of_both_sides_changes_no_figure_or_flag(sample):
    name, source, rng = language_of_path(sample.name), sample.read_bytes(), random.Random(sample.name)
    needs_parser(name)
    path, measured = f"src/{sample.name}", 0
    while measured < 40:
        patch = prepare(diff(source, random_change(path, source, rng).after, path), name)
        if (fast := patch.measure({path: source}.get)).status == "measured":
            assert fast == patch.measure({path: source}.get, whole_file=True)
            measured += 1


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_definition_whose_name_is_edited_is_kept_whole(dialect):
    needs_parser(dialect.language)
    before = dialect.program(pay=CALLS, keep=CALLS).encode()
    patch = prepare(diff(before, before.replace(b"pay", b"save"), dialect.path), dialect.language)
    found = compare_file(patch.changes({dialect.path: before}.get)[0], get_language(dialect.language), whole_file=False)
    assert 20 <= sum(label.endswith("\tsend") for label in found.comparison.after.labels) < 25


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_a_base_is_parsed_once_and_of_an_attempt_only_a_little(dialect, monkeypatch):
    needs_parser(dialect.language)
    language, parsed = get_language(dialect.language), []
    base = dialect.program(**{f"step{number}": CALLS for number in range(30)}).encode()

    def recorded(source, *arguments, read=language.read):
        parsed.append(source)
        return read(source, *arguments)

    monkeypatch.setattr(language, "read", recorded)
    clear_caches()
    for number in (3, 15, 27):
        after = base.replace(b"step%d(" % number, b"leap(").replace(b"step%d " % number, b"leap ")
        assert measure_fast(dialect, base, after).churn == 2
    assert parsed[0] == language.respell(base, dialect.path)
    assert [len(source.split()) < len(base.split()) / 5 for source in parsed[1:]] == [True] * 3


def test_finding_a_move_parses_nothing_again(monkeypatch):
    dialect = DIALECTS["go"]
    before, after = (dialect.program(**dict.fromkeys(names, "send(1)")).encode() for names in ("abc", "bca"))
    language, parsed = get_language("go"), []
    read = language.read
    monkeypatch.setattr(language, "read", lambda source, *rest: parsed.append(source) or read(source, *rest))
    clear_caches()
    assert measure_fast(dialect, before, after).moved_units > 0
    assert len(parsed) == 2


def measure_fast(dialect, before, after):
    return measure(diff(before, after, dialect.path), {dialect.path: before}.get, dialect.language)


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
def test_untouched_code_can_become_too_deep(dialect):
    half = MAX_DEPTH // 2 + 10
    body = f"{{\n{CALLS}send({'(' * half}1{')' * half});\n{CALLS}}}"
    result = dialect.measure(dialect.program(pay=body), dialect.program(pay=f"{'{' * half}\n{body}\n{'}' * half}"))
    assert result.status == "too_large"


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("javascript", "function f() {\n%s}\n", "async function f() {\n%s}\n"),
        ("javascript", "import 'a';\nfunction f() {\n%s}\n", "import 'a';\nif (x) {\n%s}\n"),
        ("javascript", "import 'a';\nif (x) {\n%s}\n", "import 'a';\nfunction f() {\n%s}\n"),
        ("javascript", "first();\n%s", "import 'a';\nfirst();\n%s"),
        ("javascript", "import 'a';\nfirst();\n%s", "first();\n%s"),
    ],
)
def test_an_edit_can_change_what_a_distant_await_means(language, before, after):
    body = f"{CALLS}await (a);\n{CALLS}"
    assert DIALECTS[language].measure(before % body, after % body).units_deleted > 0


@pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)
@pytest.mark.parametrize("steps", ["", CALLS], ids=["only leaves", "does more"])
def test_an_edit_far_from_a_branchs_body_can_make_it_a_check(dialect, steps):
    branch = f"if ($a) {{\n{steps}return send($a, $b, 1, 2, 3, 4, 5, 6);\n"
    otherwise = "else\nsend();\n}" if dialect.language == "ruby" else "} // or\n else { send(); }"
    if dialect.language == "go":
        otherwise = "} else { send(); }"
    result = dialect.measure(*(dialect.program(pay=branch + end) for end in (otherwise, "} // or")))
    assert (dict(result.roles)["checks"] > 0) == (not steps)


@pytest.mark.parametrize("holder", ["const %s = {", "class %s {"])
def test_an_edit_can_rename_untouched_methods(holder):
    methods = ["constructor", *"abc"]
    body = "".join(f"\n{name}() {{ send(1, 2, 3); }}{',' * ('=' in holder)}" for name in methods) + "\n}\n"
    needs_parser("javascript")
    change = prepare(diff(holder % "A" + body, holder % "B" + body, "s/a.js"), "javascript").changes(
        lambda path: (holder % "A" + body).encode()
    )[0]
    fast, whole = both_ways(get_language("javascript"), change)
    assert fast == whole


def test_an_attribute_can_drop_an_untouched_module():
    module = "mod checks {\n" + "fn check() { send(1, 2, 3); }\n" * 10 + "}\n"
    assert DIALECTS["rust"].measure(module, f"#[cfg(test)]\n{module}").net_units == -93


def test_a_renamed_script_is_parsed_by_its_new_extension():
    needs_parser("typescript")
    patch = "diff --git a/s/a.ts b/s/a.js\nsimilarity index 100%\nrename from s/a.ts\nrename to s/a.js\n"
    result = measure(patch, {"s/a.ts": f"{CALLS}let a: number;\n{CALLS}".encode()}.get, "typescript")
    assert (result.status, result.detail.partition(" ")[0]) == ("syntax_error", "s/a.js:21:")
