"""Reads a published board: one row for each submission."""

from dataclasses import dataclass, replace
from decimal import Decimal

from parsimony.core.errors import InputError
from pipeline.io.reading import InputFile, Record, read_records
from pipeline.model.names import language_name
from pipeline.published.files import SUBMISSION_NAMES
from pipeline.published.table import stated

_FIELDS = {
    "submission": SUBMISSION_NAMES,
    "solved_attempts": ["solved"],
    **{name: [] for name in ("language", "ratio", "ratio_low", "ratio_high", "shared_tasks", "solve_rate")},
    "board_tasks": [],
}
_FEWEST_DECIMALS = 3  # boards print ratios to three, and drop the zeros at the end


@dataclass(frozen=True)
class BoardRow:
    submission: str
    language: str | None
    figures: dict[str, float | None]  # those that the board has a column for
    solved_attempts: int | None
    board_tasks: int | None

    @property
    def fewest_attempts(self) -> int:
        """How many attempts the solve rate is out of, at the least. Boards do not list their tasks."""
        rate = self.figures.get("solve_rate")
        return round(self.solved_attempts / (rate + _rounding_of(rate))) if rate and self.solved_attempts else 0

    def fits(self, attempts: int) -> bool:
        """Whether the solve rate can be out of so many attempts."""
        rate = self.figures.get("solve_rate")
        if not rate:
            return True
        solved = round(rate * attempts) if self.solved_attempts is None else self.solved_attempts
        return agrees(solved / attempts, rate)

    @property
    def stated_attempts(self) -> int | None:
        """How many attempts the solve rate is out of, if the row has a count of solved ones that fits it."""
        rate = self.figures.get("solve_rate")
        attempts = round(self.solved_attempts / rate) if rate and self.solved_attempts else 0
        return attempts if attempts > 0 and self.fits(attempts) else None


def agrees(ours: float | None, published: float | None) -> bool:
    if ours is None or published is None:
        return ours is published
    return abs(ours - published) <= _rounding_of(published)


def _rounding_of(published: float) -> float:
    """How far a figure may be from one that was printed like this."""
    decimals = max(-int(Decimal(repr(published)).as_tuple().exponent), _FEWEST_DECIMALS)
    return 0.5 / 10.0**decimals + 1e-9


def read_board(file: InputFile) -> list[BoardRow]:
    rows: dict[tuple[str, str | None], BoardRow] = {}
    for record in read_records(file, _FIELDS, required=["submission", "ratio"]):
        row = _board_row(record)
        if rows.setdefault((row.submission, row.language), row) is not row:
            raise InputError(f"{record.origin}: {row.submission!r} is on this board twice; remove one")
    return [row for row in rows.values() if row.language != "all"]


def _board_row(record: Record) -> BoardRow:
    figures = {name: _fraction(record, name) for name in ("ratio", "ratio_low", "ratio_high", "solve_rate")}
    figures["shared_tasks"] = record.integer("shared_tasks")
    if not 0 <= (figures["solve_rate"] or 0) <= 1:
        raise record.error("solve_rate", "is not a share; write it as 0.743 or 74.3%")
    language = stated(record, "language")
    return BoardRow(
        record.text("submission"),
        language and language_name(language),
        {name: value for name, value in figures.items() if name in record.values},
        record.integer("solved_attempts"),
        record.integer("board_tasks"),
    )


def _fraction(record: Record, field: str) -> float | None:
    """These figures are never in the thousands, so a comma in one is its decimal mark."""
    value = record.values.get(field)
    if not isinstance(value, str):
        return record.number(field)
    text = value.strip()
    number = replace(record, values={field: text.removesuffix("%").replace(",", ".")}, decimal_mark=".").number(field)
    return float(Decimal(repr(number)) / 100) if number is not None and text.endswith("%") else number
