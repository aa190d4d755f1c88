import pytest

from parsimony.core.errors import InputError
from pipeline.io.reading import Record


def read(kind, cell, mark="."):
    return getattr(Record({"x": cell}, "f, line 2", mark), kind)("x")


@pytest.mark.parametrize(
    ("outcome", "cells"),
    [
        ("resolved", [True, 1, 1.0, "TRUE", " yes ", "1", "1.00", "Pass", "resolved"]),
        ("failed", [False, 0, "FALSE", "no", "0", "fail", "not resolved", "unresolved"]),
        ("unknown", [None, "", float("nan"), "N/A", "error", "no_logs"]),
    ],
)
def test_outcomes(outcome, cells):
    assert [read("outcome", cell) for cell in cells] == [outcome] * len(cells)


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
    assert read("number", cell, mark) == number


@pytest.mark.parametrize(
    ("cell", "mark", "number"),
    [
        ("12", ".", 12),
        ("-12.0", ".", -12),
        (2.0, ".", 2),
        ("1,234,567", ".", 1234567),
        ("1.234,0", ",", 1234),
        ("-", ".", None),
    ],
)
def test_integers(cell, mark, number):
    assert read("integer", cell, mark) == number


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("outcome", [0.5], "not an outcome"),
        ("number", ["1,234"], "could be 1.234 or 1234"),
        ("number", ["about 3"], "not a number"),
        ("number", [float("inf")], "not a number"),
        ("integer", ["1.5"], "not a whole number"),
        ("integer", ["1,500"], "could be 1.5 or 1500"),
        ("integer", ["1,500", ","], "could be 1.5 or 1500"),
        ("integer", ["1.200", ","], "could be 1.2 or 1200"),
        ("number", ["1_5"], "not a number"),
        ("number", ["1,2,3"], "not a number"),
        ("integer", [True], "not a number"),
        ("integer", ["2.000", ","], "could be 2 or 2000"),
    ],
)
def test_nothing_is_guessed(kind, arguments, message):
    with pytest.raises(InputError, match=message):
        read(kind, *arguments)
