"""What holds in every language but Python."""

import pytest

from parsimony.core.limits import MAX_DEPTH
from tests.support.languages import DIALECTS

pytestmark = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)

BODY = "if ($ready) {\nsend($price + $tax, 1);\n}"
OTHER = "store($basket, $owner, 2);\nclose($basket);"


def edit(dialect, before, after):
    return dialect.measure(dialect.program(pay=before), dialect.program(pay=after))


@pytest.mark.parametrize(
    "after",
    [
        "// why\nif ($ready) { /* and\nhow */\nsend($price /* net */ + $tax, 1); // done\n}",
        "\n\n\tif ( $ready )   {\n\n        send(\n$price+\n$tax,\n1) ;\r\n}",
        "if ($ready) { send($price + $tax, 1); }",
        "if (($ready)) {\nsend((($price) + ($tax)), (1));\n}",
    ],
    ids=["comments", "spacing", "one line", "brackets"],
)
def test_comments_formatting_and_redundant_brackets_cost_nothing(dialect, after):
    result = edit(dialect, BODY, after)
    assert (result.status, result.churn, result.complexity_delta, result.files_changed) == ("measured", 0, 0, 0)


def test_brackets_that_regroup_cost(dialect):
    assert edit(dialect, "send($a + $b * $c);", "send(($a + $b) * $c);").churn > 0


def test_deeper_nesting_costs(dialect):
    result = edit(dialect, BODY, f"{{\n{BODY}\n}}")
    assert (result.units_added, result.units_deleted) == (2, 0)


def test_moving_a_statement_into_a_block_costs(dialect):
    result = edit(dialect, "if ($a) {\nopen();\n}\nclose();", "if ($a) {\nopen();\nclose();\n}")
    assert (result.net_units, result.churn) == (0, 2)


def test_a_renamed_name_is_one_unit_deleted_and_one_added(dialect):
    result = edit(dialect, BODY, BODY.replace("tax", "duty"))
    assert (result.units_deleted, result.units_added, result.structural_churn) == (1, 1, 0)


def test_another_operator_is_structural(dialect):
    result = edit(dialect, BODY, BODY.replace("+", "-"))
    assert (result.churn, result.structural_churn) == (2, 2)


def test_branches_and_logical_operators_add_complexity(dialect):
    assert edit(dialect, "send();", "if ($a && $b || $c) {\nsend();\n}").complexity_delta == 3


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_syntax_error_gives_its_file_and_line(dialect, side):
    good, bad = (dialect.program(pay=f"{BODY}\nsend(1, {argument});\n{OTHER}") for argument in ("2", "2 ] %%"))
    result = dialect.measure(*((bad, good) if side == "before" else (good, bad)))
    line = bad[: bad.index("%%")].count("\n") + 1
    assert (result.status, result.net_units) == ("syntax_error", None)
    assert result.detail.startswith(f"{dialect.path}:{line}: ")
    assert result.detail.endswith(f"({side} the patch)")


def test_a_new_file_adds_what_a_deleted_one_removes(dialect):
    program = dialect.program(pay=BODY)
    created, deleted = dialect.measure(None, program), dialect.measure(program, None)
    assert created.net_units == created.churn == -deleted.net_units > 10
    assert created.ast_delta == -deleted.ast_delta


def test_a_byte_order_mark_line_ends_and_odd_bytes_in_comments_cost_nothing(dialect):
    program = dialect.program(pay=BODY).encode()
    commented = program.replace(b"{\n", b"{ // caf\xe9\n").replace(b"then\n", b"then # caf\xe9\n")
    after = b"\xef\xbb\xbf" + commented.replace(b"\n", b"\r\n").rstrip()
    assert dialect.measure(program, after).churn == 0


@pytest.mark.parametrize(
    ("depth", "status"), [(MAX_DEPTH - 20, "measured"), (MAX_DEPTH, "too_large"), (100 * MAX_DEPTH, "too_large")]
)
def test_nesting_has_one_limit(dialect, depth, status):
    assert edit(dialect, "send(1);", f"send({'(' * depth}1{')' * depth});").status == status


def test_swapping_two_functions_is_a_move(dialect):
    result = dialect.measure(dialect.program(pay=BODY, save=OTHER), dialect.program(save=OTHER, pay=BODY))
    assert result.churn > 0
    assert result.moved_units > 0
    assert (result.churn_without_moves, result.flags) == (0, ())


def test_a_function_may_move_to_another_file(dialect):
    other = dialect.path.replace("shop/", "till/")
    result = dialect.measure_files(
        {dialect.path: dialect.program(pay=BODY, save=OTHER), other: dialect.program(ring="bell();")},
        {dialect.path: dialect.program(pay=BODY), other: dialect.program(ring="bell();", save=OTHER)},
    )
    assert (result.churn, result.churn_without_moves, result.flags) == (2 * result.moved_units, 0, ())
    assert result.moved_units > 0


def test_deleting_an_unrelated_function_is_flagged(dialect):
    result = dialect.measure(dialect.program(pay=BODY, save=OTHER), dialect.program(pay=BODY))
    assert result.flags == ("unrelated_deletion",)
    assert result.unrelated_deleted_units == -result.net_units > 0


def test_deleting_a_function_with_its_call_is_not(dialect):
    result = dialect.measure(dialect.program(pay=f"{BODY}\n  save();", save=OTHER), dialect.program(pay=BODY))
    assert (result.flags, result.unrelated_deleted_units) == ((), 0)


def test_renaming_a_function_is_not(dialect):
    assert dialect.measure(dialect.program(pay=BODY, save=OTHER), dialect.program(pay=BODY, keep=OTHER)).flags == ()
