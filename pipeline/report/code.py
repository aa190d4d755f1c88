"""Adds the attempts' changed lines to a page's contents, as far as they fit."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from parsimony.explaining.lines import FileExplanation
from pipeline.model.benchmark import HUMAN
from pipeline.report.redaction import Redactor

_MOST_LINES = 1000  # of an attempt
_MOST_CHARACTERS = 300  # of a line

_Key = tuple[str, str, int, str]
# For each attempt's key: its files, or why they cannot be shown.
CodeReader = Callable[[Collection[_Key]], Mapping[_Key, tuple[Sequence[FileExplanation], str | None]]]


def add_code(boards: Sequence[dict[str, Any]], max_units: int, read: CodeReader, redact: Redactor) -> None:
    """Give `code` to the measured attempts of each task that fits, and mark that task with `has_code`."""
    attempts = {}
    for board in boards:
        for task in _fitting_tasks(board, max_units // len(boards)):
            task["has_code"] = True
            for row in task["attempts"]:
                if row["status"] == "measured":
                    attempts[row["submission"] or HUMAN, task["task_id"], row["attempt"], board["language"]] = row
    for key, (files, why_not) in read(attempts).items():
        attempts[key]["code"] = {"why_not": redact.text(why_not)} if why_not else _shortened(files)


def _fitting_tasks(board: Mapping[str, Any], room: int) -> Iterator[dict[str, Any]]:
    """First the tasks that an explanation names, as readers come from there. A task is shown whole or not at all."""
    explanations = [each for listed in board.get("explanations", {}).values() for each in listed]
    named = {task["task_id"] for each in explanations for task in each["tasks"]}
    for task in sorted(board["tasks"], key=lambda task: (task["task_id"] not in named, task["priority"])):
        units = sum((row["units_added"] or 0) + (row["units_deleted"] or 0) for row in task["attempts"])
        if units <= room:
            room -= units
            yield task


def _shortened(files: Sequence[FileExplanation]) -> dict[str, Any]:
    """The files with the most units first, each with its `lines` as the fields of `DiffLine`."""
    shown, room = [], _MOST_LINES
    for file in sorted(files, key=lambda file: -len(file.added) - len(file.deleted)):
        if lines := [line._replace(text=_cut(line.text)) for line in file.diff[: max(room, 0)]]:
            shown.append({"path": file.path, "lines": lines})
        room -= len(file.diff)
    return {"files": shown, "lines_left_out": max(-room, 0)}


def _cut(text: str) -> str:
    more = len(text) - _MOST_CHARACTERS
    return f"{text[:_MOST_CHARACTERS]}… ({more:,} more)" if more > 0 else text
