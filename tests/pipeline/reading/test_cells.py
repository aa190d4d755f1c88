import pytest

from pipeline.io.reading import parse_integer, parse_number, parse_outcome


@pytest.mark.parametrize(
    ("outcome", "cells"),
    [
        ("resolved", [True, 1, 1.0, "TRUE", " yes ", "1", "1.00", "Pass", "resolved"]),
        ("failed", [False, 0, "FALSE", "no", "0", "fail", "not resolved", "unresolved"]),
        ("unknown", [None, "", float("nan"), "N/A", "error", "no_logs"]),
    ],
)
def test_outcomes(outcome, cells):
    assert [parse_outcome(cell) for cell in cells] == [outcome] * len(cells)


@pytest.mark.parametrize(
    ("cell", "mark", "number"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5", ".", 1234.5),
        ("1.125", ".", 1.125),
        ("1,125", ",", 1.125),
        ("0,125", ".", 0.125),
        ("$0.25", ".", 0.25),
        ("\u22123", ".", -3),
        ("(3)", ".", -3),
        ("1e-3", ".", 0.001),
        ("", ".", None),
    ],
)
def test_numbers(cell, mark, number):
    assert parse_number(cell, mark) == number


@pytest.mark.parametrize(
    ("cell", "mark", "number"),
    [("12", ".", 12), ("-12.0", ".", -12), (2.0, ".", 2), ("1,234", ".", 1234), ("1.234", ",", 1234), ("-", ".", None)],
)
def test_integers(cell, mark, number):
    assert parse_integer(cell, mark) == number


@pytest.mark.parametrize(
    ("parse", "arguments", "message"),
    [
        (parse_outcome, [0.5], "not an outcome"),
        (parse_number, ["1,234"], "could be 1.234 or 1234"),
        (parse_number, ["about 3"], "not a number"),
        (parse_number, [float("inf")], "not a number"),
        (parse_integer, ["1.5"], "not a whole number"),
        (parse_integer, [True], "not a number"),
        (parse_integer, ["2.000", ","], "could be 2 or 2000"),
    ],
)
def test_nothing_is_guessed(parse, arguments, message):
    with pytest.raises(ValueError, match=message):
        parse(*arguments)
