"""One row of a user's file, and its cells as text, a patch, an outcome or a number."""

import json
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from parsimony.core.errors import InputError
from parsimony.core.text import decode_text
from pipeline.model.benchmark import Outcome
from pipeline.model.names import composed

_BLANKS = frozenset(["", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "-", "\u2013", "\u2014"])
_WORDS: dict[Outcome, str] = {
    "resolved": "resolved true t yes y pass passed solved success wahr vrai verdadero",
    "failed": "failed false f no n fail unresolved not_resolved unsolved failure empty_patch falsch faux falso",
    "unknown": "unknown error errored timeout pending skipped incomplete no_logs no_generation no_submission",
}
_OUTCOMES: dict[str, Outcome] = {word: outcome for outcome, words in _WORDS.items() for word in words.split()}
_DECORATION = str.maketrans({"\u2212": "-"} | dict.fromkeys("$ '\u2019"))
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])(?P<more>\d{2,3}\1)*\d{3}(?P<fraction>(?!\1)[.,]\d*)?")

# A record has this field where its outcome is in a column `passed`, beside others that count tests.
TESTS_PASSED = "tests_passed"


class UnclearOutcomeError(InputError):
    """A number may or may not mean resolved, and only the user can say which."""


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in _BLANKS
    return value is None or (isinstance(value, float) and math.isnan(value))


@dataclass(slots=True)
class Record:
    """One row. `values` has the wanted fields that the row has, as the file gives them."""

    values: dict[str, Any]
    origin: str  # such as "preds.jsonl, line 3"
    decimal_mark: str = "."
    is_csv: bool = False

    def text(self, field: str) -> str:
        text = self.optional_text(field)
        if text is None:
            raise InputError(f"{self.origin}: `{field}` is missing or empty; fill it in, or remove the row")
        return text

    def optional_text(self, field: str) -> str | None:
        value = self.values.get(field)
        if isinstance(value, str):
            if value.isascii():
                return value.strip() or None
            if any("\ud800" <= character <= "\udfff" for character in value):
                raise self.error(field, "is not valid Unicode")
            return composed(value).replace("\ufeff", "").replace("\u200b", "").strip() or None
        if isinstance(value, bytes):
            return decode_text(value, self.origin).strip() or None
        if isinstance(value, dict | list):
            raise self.error(field, "should be text")
        return None if is_blank(value) else str(value)

    def patch(self, field: str) -> bytes | None:
        """A value that is not text is kept as JSON: it becomes one invalid patch, and does not stop the run."""
        value = self.values.get(field)
        if isinstance(value, bytes):
            return value
        if not isinstance(value, str):
            return None if is_blank(value) else json.dumps(value, default=str).encode()
        if self.is_csv and len(value) < 9 and is_blank(value):  # CSV has no null, and unknown is never zero
            return None
        try:
            return value.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            return value.encode(errors="surrogatepass")

    def outcome(self, field: str, threshold: float | None = None) -> Outcome:
        """With a `threshold`, a number is a reward, and resolves the task from that value up."""
        value = self.values.get(field)
        if isinstance(value, bool):
            return "resolved" if value else "failed"
        if outcome := _OUTCOMES.get(str(value).strip().lower().replace(" ", "_")):
            return outcome
        try:
            number = self.integer(field) if value in ("0", "1") else self.number(field)
        except InputError:
            raise self.error(field, "is not an outcome; write true, false, or nothing where it is unknown") from None
        if number is None:
            return "unknown"
        if field == "resolved" and TESTS_PASSED in self.values:
            raise UnclearOutcomeError(
                f"{self.origin}: `passed` {value!r} may count tests, as a column beside it does; add a `resolved` "
                'column, or if it is the verdict, rename it or set `columns = { resolved = "passed" }`'
            )
        if threshold is not None:
            return "resolved" if number >= threshold else "failed"
        if number in (0, 1):
            return "resolved" if number else "failed"
        raise UnclearOutcomeError(
            f"{self.origin}: the reward {value!r} is not an outcome; set the least reward that counts as resolved, "
            "as `threshold = 1.0` in its [[submissions]], or with --threshold"
        )

    def flag(self, field: str) -> bool | None:
        """True or false, written in any way that an outcome is; None where the cell is blank."""
        if is_blank(self.values.get(field)):
            return None
        with suppress(InputError):
            if (outcome := self.outcome(field)) != "unknown":
                return outcome == "resolved"
        raise self.error(field, "should be true or false")

    def integer(self, field: str) -> int | None:
        value = self.values.get(field)
        if value is None or type(value) is int:
            return value
        if isinstance(value, str) and len(value) < 16 and value.isdecimal():  # as most cells are, and much quicker
            return int(value)
        # Where a comma may be the decimal mark, 2.000 and 2,000 would both pass for the whole number 2.
        number = self._number(field, decimal_marks="." if self.decimal_mark == "." else "")
        if number is not None and not number.is_integer():
            raise self.error(field, "is not a whole number")
        return None if number is None else int(number)

    def number(self, field: str) -> float | None:
        return self._number(field, decimal_marks="." + self.decimal_mark) if field in self.values else None

    def _number(self, field: str, decimal_marks: str) -> float | None:
        """In any column, a lone mark as in 1,500 is a decimal mark. It is refused unless it is in `decimal_marks`."""
        value = self.values.get(field)
        if is_blank(value):
            return None
        if isinstance(value, str):
            text = unicodedata.normalize("NFKC", value).strip().translate(_DECORATION)
            if text.startswith("(") and text.endswith(")"):  # as accountants write a negative number
                text = "-" + text[1:-1]
            if grouped := _GROUPED.fullmatch(text):
                mark = grouped["mark"]
                if grouped["more"] or grouped["fraction"]:
                    text = text.replace(mark, "")
                elif mark not in decimal_marks:
                    readings = f"{float(text.replace(mark, '.')):g} or {text.replace(mark, '')}"
                    raise self.error(field, f"could be {readings}; write one of those")
            with suppress(ValueError):
                value = float(text.replace(",", ".").replace("_", "?"))  # Python would read 1_5 as 15
        if isinstance(value, bool) or not isinstance(value, int | float | Decimal) or not -1e300 < value < 1e300:
            raise self.error(field, "is not a number")
        return float(value)

    def error(self, field: str, problem: str) -> InputError:
        return InputError(f"{self.origin}: `{field}` {self.values.get(field)!r:.80} {problem}")
