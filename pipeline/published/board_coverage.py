"""Finds signs that a run and a published board cover other attempts, so that their ratios cannot agree."""

from collections.abc import Sequence

from pipeline.model.names import first_names
from pipeline.published.published_board import BoardRow, agrees
from pipeline.published.results import Row

Board = dict[str, Row]  # our ranking in one language, by submission, with each one's `tasks_tried`

_LACKS_TASKS = "The run lacks some of the board's tasks, so the ratios cannot agree"


def what_the_run_lacks(ours: Board, published: Sequence[BoardRow]) -> list[str]:
    """What holds even if the figures agree."""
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


def other_coverage(ours: Board, published: Sequence[BoardRow]) -> list[str]:
    """Why figures that differ may be of other attempts. The run must have every submission of the board."""
    tasks, their_tasks = _tasks(ours), max(row.board_tasks or 0 for row in published)
    if 0 < their_tasks < tasks:
        return [f"The run has {tasks:,} tasks and the board only {their_tasks:,}, so the ratios cannot agree."]
    if names := [row.submission for row in published if _lacks_tasks(ours[row.submission], row)]:
        return [f"{_LACKS_TASKS}: {first_names(names)} solved more on the board, and did not try every task here."]
    if names := _out_of_other_totals(ours, published):
        return [
            "The run and the board cover other tasks or attempts, so the ratios cannot agree: the board's solve "
            f"rates are out of another number of attempts for {len(names)} of its submissions ({first_names(names)})."
        ]
    return []


def _tasks(ours: Board) -> int:
    return int(max(row["board_tasks"] for row in ours.values()))


def _lacks_tasks(ours: Row, published: BoardRow) -> bool:
    figures = ((ours[name], published.figures.get(name)) for name in ("solve_rate", "shared_tasks"))
    has_less = any(theirs and (own or 0) < theirs and not agrees(own, theirs) for own, theirs in figures)
    return has_less and ours["tasks_tried"] < ours["board_tasks"]


def _out_of_other_totals(ours: Board, published: Sequence[BoardRow]) -> list[str]:
    """One rate that fits no count may be a wrong figure. It takes a count beside it, or most of the board."""
    rated = [row for row in published if row.figures.get("solve_rate")]
    differing = [row for row in rated if not agrees(ours[row.submission]["solve_rate"], row.figures["solve_rate"])]
    unfit = [row for row in differing if not row.fits(_rated_attempts(ours[row.submission]))]
    uncounted = [row for row in unfit if row.solved_attempts is None]
    if len(uncounted) > max(len(rated) / 2, 1):
        return [row.submission for row in uncounted]
    return [row.submission for row in unfit if row.stated_attempts]


def _rated_attempts(ours: Row) -> int:
    """A solve rate counts each task that was not tried as one attempt."""
    return int(ours["attempts"] + ours["board_tasks"] - ours["tasks_tried"])
