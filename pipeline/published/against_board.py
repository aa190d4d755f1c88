"""Compares a run's strict ranking with a published board."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from pipeline.io.reading import InputFile
from pipeline.model.names import first_names, short_name
from pipeline.published.board_coverage import Board, other_coverage, what_the_run_lacks
from pipeline.published.published_board import BoardRow, agrees, read_board
from pipeline.published.results import DIFFERENT_INPUT, IDENTICAL, MISMATCH, ONE_SIDE, Check, Row
from pipeline.query import Run, Variant

_COMPARED = ("ratio", "shared_tasks", "solve_rate")
_TASKS_TRIED = "SELECT language, submission, count(DISTINCT task_id) AS tasks_tried FROM attempts GROUP BY ALL"

Rankings = tuple[dict[str, Board], dict[str, Board]]


def check_board(run: Run, rankings: Rankings, file: InputFile, language: str | None) -> list[Check]:
    """One check for each language of the board. `language` is that of rows which state none."""
    names = {entry.name for entry in run.manifest.submissions}
    by_language = defaultdict(list)
    for row in read_board(file):
        name = row.submission if row.submission in names else short_name(row.submission)
        by_language[row.language or language].append(replace(row, submission=name))
    return [_check(run, rankings, rows, stated, file.name) for stated, rows in (by_language or {language: []}).items()]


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


def _check(run: Run, rankings: Rankings, published: list[BoardRow], stated: str | None, name: str) -> Check:
    boards = rankings[0]
    language = stated or max(boards, key=lambda language: -_disagreements(boards[language], published), default="")
    strict, default = (ranking.get(language, {}) for ranking in rankings)
    check = Check("board", f"Strict ranking against a published board ({language or 'no language'})", name)
    lacks = what_the_run_lacks(strict, published)
    if not stated and len(boards) > 1:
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
        lacks = other_coverage(strict, published)
    check.warnings, check.passed = lacks, not lacks
    rows = [_compare(row, strict.get(row.submission), default.get(row.submission), bool(lacks)) for row in published]
    check.tables["board"] = rows
    _conclude(check, rows, published, default)
    return check


def _differing(ours: Row | None, published: BoardRow) -> list[str]:
    """An empty ratio says that there is none. Any other empty cell says nothing."""
    stated = {name: published.figures.get(name) for name in _COMPARED}
    stated = {name: value for name, value in stated.items() if value is not None or name == "ratio"}
    return [name for name, value in stated.items() if ours is None or not agrees(ours[name], value)]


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
        "range_gap": max((abs(a - b) for a, b in ends if a is not None and b is not None), default=None),
        "columns": columns,
    }


def _conclude(check: Check, rows: list[Row], published: list[BoardRow], default: Board) -> None:
    counts = Counter(row["result"] for row in rows)
    compared = [name for name in _COMPARED if any(row.figures.get(name) is not None for row in published)]
    if counts[ONE_SIDE] == len(rows) or not compared:
        check.fail("There is nothing to compare: the run has no submission that the board has figures for.")
        return
    check.passed &= counts[IDENTICAL] == len(rows)
    check.sentences.append(f"{counts[IDENTICAL]} of {len(rows)} rows agree in {', '.join(compared)}.")
    if lacking := [name for name in _COMPARED if name not in compared]:
        check.sentences.append(f"Not checked, as the board lacks it: {', '.join(lacking)}.")
    if counts[MISMATCH] and not _disagreements(default, published):
        check.sentences.append("Every row agrees with our default ranking, so this board was not made under --strict.")
    if gaps := [row["range_gap"] for row in rows if row["range_gap"] is not None and row["result"] == IDENTICAL]:
        check.sentences.append(
            f"Their 95% ranges end within {max(gaps):.3f} of ours. Being random, they decide nothing."
        )
