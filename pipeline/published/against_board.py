"""Reads a published board, with one row for each submission, and compares a run's strict ranking with it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from parsimony.core.errors import InputError
from parsimony.languages import language_name
from pipeline.io.reading import InputFile, Record, read_records
from pipeline.io.reading.fields import SUBMISSION_NAMES
from pipeline.model.names import first_names
from pipeline.published.files import as_typed
from pipeline.published.findings import DIFFERENT_INPUT, IDENTICAL, MISMATCH, ONE_SIDE, Check, Row
from pipeline.query import Run, Variant
from pipeline.sources.upstream import stated, submission_name

_FIELDS = {
    "submission": SUBMISSION_NAMES,
    "solved_attempts": ["solved"],
    **{name: [] for name in ("language", "ratio", "ratio_low", "ratio_high", "shared_tasks", "solve_rate")},
    "board_tasks": [],
    "human_ratio": [],
}
_FEWEST_DECIMALS = 3  # boards print ratios to three, and drop the zeros at the end
_FRACTIONS = ("ratio", "ratio_low", "ratio_high", "solve_rate", "human_ratio")
_COMPARED = ("ratio", "shared_tasks", "solve_rate", "human_ratio")
_TASKS_TRIED = "SELECT language, submission, count(DISTINCT task_id) AS tasks_tried FROM attempts GROUP BY ALL"
_LACKS_TASKS = "The run lacks some of the board's tasks, so the ratios cannot agree"

Board = dict[str, Row]  # our ranking in one language, by submission, with each one's `tasks_tried`
Rankings = tuple[dict[str, Board], dict[str, Board]]  # the strict and the default boards, by language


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
        return _agrees(solved / attempts, rate)

    @property
    def stated_attempts(self) -> int | None:
        """How many attempts the solve rate is out of, if the row has a count of solved ones that fits it."""
        rate = self.figures.get("solve_rate")
        attempts = round(self.solved_attempts / rate) if rate and self.solved_attempts else 0
        return attempts if attempts > 0 and self.fits(attempts) else None


def _agrees(ours: float | None, published: float | None) -> bool:
    """True if our figure rounds to the published one."""
    if ours is None or published is None:
        return ours is published
    return abs(ours - published) <= _rounding_of(published)


def _rounding_of(published: float) -> float:
    """How far a figure may be from one that was printed like this."""
    decimals = max(-int(Decimal(repr(published)).as_tuple().exponent), _FEWEST_DECIMALS)
    return 0.5 / 10.0**decimals + 1e-9


def _read_board(file: InputFile) -> list[BoardRow]:
    rows: dict[tuple[str, str | None], BoardRow] = {}
    for record in read_records(file, _FIELDS, required=["submission", "ratio"]):
        row = _board_row(as_typed(record))
        if rows.setdefault((row.submission, row.language), row) is not row:
            raise InputError(f"{record.origin}: {row.submission!r} is on this board twice; remove one")
    return [row for row in rows.values() if row.language != "all"]


def _board_row(record: Record) -> BoardRow:
    figures = {name: _fraction(record, name) for name in _FRACTIONS}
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
    """A number or a percentage. These are never in the thousands, so a comma in one is its decimal mark."""
    value = record.values.get(field)
    if not isinstance(value, str):
        return record.number(field)
    text = value.strip()
    number = replace(record, values={field: text.removesuffix("%").replace(",", ".")}, decimal_mark=".").number(field)
    return float(Decimal(repr(number)) / 100) if number is not None and text.endswith("%") else number


def check_board(run: Run, rankings: Rankings, file: InputFile, language: str | None) -> list[Check]:
    """One check for each language of the board. `language` is that of rows which state none."""
    names = {entry.name for entry in run.manifest.submissions}
    by_language = defaultdict(list)
    has_references = any(row["human_ratio"] is not None for board in rankings[0].values() for row in board.values())
    for row in _read_board(file):
        if not has_references:
            row.figures.pop("human_ratio", None)
        name = row.submission if row.submission in names else submission_name(row.submission)
        by_language[row.language or language].append(replace(row, submission=name))
    return [_check(run, rankings, rows, given, file.name) for given, rows in (by_language or {language: []}).items()]


def rankings_of(run: Run, without: Collection[str] = ()) -> Rankings:
    """The strict and the default boards by language, with some submissions taken out of the peers."""
    run.connection.execute("BEGIN")
    try:
        run.connection.execute("UPDATE submissions SET ranked = false WHERE submission IN ?::TEXT[]", [list(without)])
        strict, default = (run.rankings(Variant(strict=strict))[0] for strict in (True, False))
    finally:
        run.connection.execute("ROLLBACK")
    boards = _by_language(strict)
    for row in run.rows(_TASKS_TRIED):
        boards.get(row["language"], {}).get(row["submission"], {}).update(row)
    return boards, _by_language(default)


def _by_language(ranking: list[Row]) -> dict[str, Board]:
    boards: dict[str, Board] = {}
    for row in ranking:
        boards.setdefault(row["language"], {})[row["submission"]] = row
    return boards


def _check(run: Run, rankings: Rankings, published: list[BoardRow], given: str | None, name: str) -> Check:
    boards = rankings[0]
    language = given or max(boards, key=lambda language: -_disagreements(boards[language], published), default="")
    strict, default = (ranking.get(language, {}) for ranking in rankings)
    check = Check("board", f"Strict ranking against a published board ({language or 'no language'})", name)
    lacks = _what_the_run_lacks(strict, published)
    if not given and len(boards) > 1:
        check.sentences.append(f"The board names no language; {language} fits it best. --language chooses another.")
    extra = {name for name, row in strict.items() if row["ranked"]} - {row.submission for row in published}
    if extra and not lacks and _disagreements(strict, published):
        fewer = [ranking[language] for ranking in rankings_of(run, without=extra)]
        if _disagreements(fewer[0], published) < _disagreements(strict, published):
            strict, default = fewer
            check.sentences.append(
                f"Left out of the peers, as the board lacks them: {len(extra)} ({first_names(extra)})."
            )
            extra = set()
    if extra:
        check.sentences.append(f"Peers here that are not on the board: {len(extra)} ({first_names(extra)}).")
    if published and not lacks and _disagreements(strict, published):
        lacks = _signs_of_other_attempts(strict, published)
    check.warnings, check.has_failed = lacks, bool(lacks)
    rows = [_compare(row, strict.get(row.submission), default.get(row.submission), bool(lacks)) for row in published]
    check.tables["board"] = rows
    _conclude(check, rows, published, default)
    return check


def _differing(ours: Row | None, published: BoardRow) -> list[str]:
    """The figures that disagree. An empty ratio says that there is none; any other empty cell says nothing."""
    names = [name for name in _COMPARED if name == "ratio" or published.figures.get(name) is not None]
    return [name for name in names if ours is None or not _agrees(ours[name], published.figures.get(name))]


def _disagreements(ours: Board, published: Sequence[BoardRow]) -> int:
    return sum(len(_differing(ours.get(row.submission), row)) for row in published)


def _compare(published: BoardRow, strict: Row | None, default: Row | None, has_other_input: bool) -> Row:
    columns = _differing(strict, published) if strict else []
    failure = DIFFERENT_INPUT if has_other_input else MISMATCH
    ours, theirs = strict or {}, published.figures
    ends = [(ours.get(name), theirs.get(name)) for name in ("ratio_low", "ratio_high")]
    return {
        "result": ONE_SIDE if strict is None else failure if columns else IDENTICAL,
        "submission": published.submission,
        "published_ratio": theirs.get("ratio"),
        "strict_ratio": ours.get("ratio"),
        "default_ratio": default["ratio"] if default else None,
        "published_shared_tasks": theirs.get("shared_tasks"),
        "shared_tasks": ours.get("shared_tasks"),
        "published_solve_rate": theirs.get("solve_rate"),
        "solve_rate": ours.get("solve_rate"),
        "published_human_ratio": theirs.get("human_ratio"),
        "human_ratio": ours.get("human_ratio") if "human_ratio" in theirs else None,
        "range_gap": max((abs(a - b) for a, b in ends if a is not None and b is not None), default=None),
        "columns": columns,
    }


def _conclude(check: Check, rows: list[Row], published: list[BoardRow], default: Board) -> None:
    counts = Counter(row["result"] for row in rows)
    compared = [name for name in _COMPARED if any(row.figures.get(name) is not None for row in published)]
    if counts[ONE_SIDE] == len(rows) or not compared:
        check.fail("There is nothing to compare: the run has no submission that the board has figures for.")
        return
    check.has_failed |= counts[IDENTICAL] < len(rows)
    check.sentences.append(f"{counts[IDENTICAL]} of {len(rows)} rows agree in {', '.join(compared)}.")
    if lacking := [name for name in _COMPARED if name not in compared]:
        check.sentences.append(f"Not checked, as one side lacks it: {', '.join(lacking)}.")
    if counts[MISMATCH] and not _disagreements(default, published):
        check.sentences.append("Every row agrees with our default ranking, so this board was not made under --strict.")
    if gaps := [row["range_gap"] for row in rows if row["range_gap"] is not None and row["result"] == IDENTICAL]:
        check.sentences.append(
            f"Their 95% ranges end within {max(gaps):.3f} of ours. Being random, they decide nothing."
        )


def _what_the_run_lacks(ours: Board, published: Sequence[BoardRow]) -> list[str]:
    """A sentence if the run lacks submissions of the board, and one if it lacks tasks, whatever the figures."""
    sentences = []
    if missing := [row.submission for row in published if row.submission not in ours]:
        sentences.append(
            f"The run lacks {len(missing)} of the board's {len(published)} submissions ({first_names(missing)}), "
            "so the ratios cannot agree: each is taken against all the others."
        )
    if not ours or not published:
        return sentences
    tasks = _tasks(ours)
    attempts = max(tasks, *(row["attempts"] for row in ours.values()))
    their_tasks = max(max(row.board_tasks or 0, row.figures.get("shared_tasks") or 0) for row in published)
    their_attempts = max(row.fewest_attempts for row in published)
    if their_attempts > attempts or their_tasks > tasks:
        theirs = f"{their_attempts:,} attempts for a submission, and the run {attempts:,}"
        theirs = theirs if their_attempts > attempts else f"{their_tasks:,} tasks, and the run {tasks:,}"
        sentences.append(f"{_LACKS_TASKS}: it has at least {theirs}.")
    return sentences


def _signs_of_other_attempts(ours: Board, published: Sequence[BoardRow]) -> list[str]:
    """A sentence if figures that differ seem to be of other attempts. The run must have every submission."""
    tasks, their_tasks = _tasks(ours), max(row.board_tasks or 0 for row in published)
    if 0 < their_tasks < tasks:
        return [f"The run has {tasks:,} tasks and the board only {their_tasks:,}, so the ratios cannot agree."]
    if names := [row.submission for row in published if _lacks_tasks(ours[row.submission], row)]:
        return [f"{_LACKS_TASKS}: {first_names(names)} solved more on the board, and did not try every task here."]
    if names := _rates_of_other_totals(ours, published):
        return [
            "The run and the board cover other tasks or attempts, so the ratios cannot agree: the board's solve "
            f"rates are out of another number of attempts for {len(names)} of its submissions ({first_names(names)})."
        ]
    return []


def _tasks(ours: Board) -> int:
    return int(max(row["board_tasks"] for row in ours.values()))


def _lacks_tasks(ours: Row, published: BoardRow) -> bool:
    figures = ((ours[name], published.figures.get(name)) for name in ("solve_rate", "shared_tasks"))
    has_less = any(theirs and (own or 0) < theirs and not _agrees(own, theirs) for own, theirs in figures)
    return has_less and ours["tasks_tried"] < ours["board_tasks"]


def _rates_of_other_totals(ours: Board, published: Sequence[BoardRow]) -> list[str]:
    """The submissions whose solve rate is out of another number of attempts than the run has.

    One rate that fits no count may just be wrong, so this takes a count beside it, or most of the board.
    """
    rated = [row for row in published if row.figures.get("solve_rate")]
    differing = [row for row in rated if not _agrees(ours[row.submission]["solve_rate"], row.figures["solve_rate"])]
    unfit = [row for row in differing if not row.fits(_rated_attempts(ours[row.submission]))]
    uncounted = [row for row in unfit if row.solved_attempts is None]
    if len(uncounted) > max(len(rated) / 2, 1):
        return [row.submission for row in uncounted]
    return [row.submission for row in unfit if row.stated_attempts]


def _rated_attempts(ours: Row) -> int:
    """How many attempts our solve rate is out of: each task that was not tried counts as one."""
    return int(ours["attempts"] + ours["board_tasks"] - ours["tasks_tried"])
