"""Parsers of single values. Each gives None (or `unknown`) for a blank, and raises ValueError for nonsense."""

import math
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

from pipeline.model.benchmark import Outcome

_BLANKS = frozenset(["", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "-", "\u2013", "\u2014"])
_WORDS: dict[Outcome, str] = {
    "resolved": "resolved true t yes y 1 1.0 1,0 pass passed solved success wahr vrai verdadero",
    "failed": "failed false f no n 0 0.0 0,0 fail unresolved not_resolved unsolved failure empty_patch "
    "falsch faux falso",
    "unknown": "unknown error errored timeout pending skipped incomplete no_logs no_generation no_submission",
}
_OUTCOMES: dict[str, Outcome] = {word: outcome for outcome, words in _WORDS.items() for word in words.split()}
_GROUP_MARKS = str.maketrans({"\u2212": "-"} | dict.fromkeys(" \u00a0\u202f\u2009'\u2019"))
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_POINT = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][+-]?\d+)?")
_WITH_COMMA = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?")


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in _BLANKS
    return value is None or (isinstance(value, float) and math.isnan(value))


def parse_outcome(value: object) -> Outcome:
    if value is True or value is False:
        return "resolved" if value else "failed"
    if outcome := _OUTCOMES.get(str(value).strip().lower().replace(" ", "_")):
        return outcome
    if is_blank(value):
        return "unknown"
    with suppress(ValueError):
        if (number := parse_number(value)) in (0, 1):
            return "resolved" if number else "failed"
    raise ValueError("is not an outcome; write true, false, or nothing where it is unknown")


def parse_integer(value: object, decimal_mark: str = ".") -> int | None:
    """`decimal_mark` is the one that the file suggests. It only decides what could be read both ways."""
    if type(value) is int:
        return value
    if isinstance(value, str) and value.isdecimal():
        return int(value)
    if isinstance(value, str) and _AMBIGUOUS.fullmatch(text := value.strip().translate(_GROUP_MARKS)):
        if text.endswith("000") and decimal_mark == text[-4] == ".":
            return int(text[:-4])
        if text.endswith("000") and decimal_mark != ".":
            raise ValueError(f"could be {text[:-4]} or {text[:-4]}000; write it with digits only")
        if text[-4] == "," or decimal_mark != ".":
            return int(text[:-4] + text[-3:])
    number = parse_number(value, decimal_mark)
    if number is not None and not number.is_integer():
        raise ValueError("is not a whole number")
    return None if number is None else int(number)


def parse_number(value: object, decimal_mark: str = ".") -> float | None:
    if is_blank(value):
        return None
    if isinstance(value, str):
        value = _parse_written_number(value, decimal_mark)
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or not -1e300 < value < 1e300:
        raise ValueError("is not a number")
    return float(value)


def _parse_written_number(written: str, decimal_mark: str) -> float | None:
    text = unicodedata.normalize("NFKC", written).strip().translate(_GROUP_MARKS).replace("$", "")
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative number
        text = "-" + text[1:-1]
    if _AMBIGUOUS.fullmatch(text) and not text[-4] == decimal_mark == ".":
        if text[-4] == decimal_mark:
            return float(text.replace(",", "."))
        if text[-4] == ",":
            raise ValueError(f"could be {text.replace(',', '.')} or {text.replace(',', '')}; write one of those")
    with suppress(ValueError):
        if _WITH_POINT.fullmatch(text):
            return float(text.replace(",", ""))
        if _WITH_COMMA.fullmatch(text):
            return float(text.replace(".", "").replace(",", "."))
    return None
