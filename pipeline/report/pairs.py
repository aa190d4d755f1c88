"""What `compare` says of every two submissions of a board.

The `comparison` macro takes a query for each pair, too slow for thousands. A test holds the two to the same rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from pipeline.query import Run, Variant
from pipeline.query.comparison import sentence
from pipeline.query.notices import pair_warnings
from pipeline.query.resampling import Floats, comparison_ranges
from pipeline.report.rounding import as_printed
from pipeline.store.manifest import SubmissionEntry

HEAVIEST_TASKS = 5
_ROUNDING_ERROR = 1e-9

_MEANS = """
SELECT list_position($names, submission) - 1 AS submission, task, mean_net
FROM task_means_with(strict := $strict, guarded := $guarded)
JOIN (
    SELECT language, task_id, row_number() OVER (ORDER BY task_id) - 1 AS task FROM tasks WHERE language = $language
) USING (language, task_id)
WHERE language = $language AND list_contains($names, submission)
"""


@dataclass(frozen=True)
class TaskMeans:
    """Each submission's mean net units at each task of a board, NaN where it has no eligible attempt."""

    submissions: Sequence[SubmissionEntry]
    task_ids: Sequence[str]
    means: Floats

    def at(self, task_ids: Sequence[str]) -> list[list[float | None]]:
        numbers = {task_id: number for number, task_id in enumerate(self.task_ids)}
        chosen = self.means[:, [numbers[task_id] for task_id in task_ids]].tolist()
        return [[round(mean, 1) if mean == mean else None for mean in row] for row in chosen]


def task_means(run: Run, language: str, submissions: Sequence[SubmissionEntry], variant: Variant) -> TaskMeans:
    tasks = run.rows("SELECT task_id FROM tasks WHERE language = $language ORDER BY task_id", language=language)
    names = [entry.name for entry in submissions]
    parameters = {"names": names, "language": language, "strict": variant.strict, "guarded": variant.guarded}
    cells = run.connection.execute(_MEANS, parameters).fetchnumpy()
    means = np.full((len(names), len(tasks)), np.nan)
    means[np.asarray(cells["submission"]), np.asarray(cells["task"])] = cells["mean_net"]
    return TaskMeans(submissions, [task["task_id"] for task in tasks], means)


def all_pairs(boards: Mapping[str, TaskMeans]) -> dict[str, list[dict[str, Any]]]:
    """For each variant, a row for each ordered pair of its submissions."""
    work = []
    for name, board in boards.items():
        solved = (~np.isnan(board.means)).astype(np.float64)
        shared = np.einsum("at,bt->ab", solved, solved)
        work += [(shared[a, b], name, a, b) for a, b in permutations(range(len(solved)), 2)]
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in boards}
    # By length, as pairs with as many tasks share their draws. Longest first: the rest reuse that memory.
    for _, name, a, b in sorted(work, reverse=True):
        rows[name].append(_pair(boards[name], a, b))
    return rows


def _pair(board: TaskMeans, first: int, second: int) -> dict[str, Any]:
    entries = board.submissions[first], board.submissions[second]
    row = {"submission_a": entries[0].name, "submission_b": entries[1].name, "warnings": pair_warnings(*entries)}
    tasks = np.flatnonzero(~np.isnan(board.means[first] + board.means[second]))
    if not len(tasks):
        return {**row, "shared_tasks": 0}
    a, b = board.means[first, tasks], board.means[second, tasks]
    figures = _figures(a, b)
    gaps = np.abs(a - b)
    total_gap = _sum(gaps)
    heaviest = [
        {
            "task_id": board.task_ids[tasks[at]],
            "mean_net_a": float(a[at]),
            "mean_net_b": float(b[at]),
            "difference": float(a[at] - b[at]),
            "weight": _ratio(float(gaps[at]), total_gap),
        }
        for at in np.argsort(-gaps, kind="stable")[:HEAVIEST_TASKS]
    ]
    said = sentence(figures, *(entry.label or entry.name for entry in entries))
    return {**row, **as_printed(figures), "sentence": said, "heaviest_tasks": [as_printed(task) for task in heaviest]}


def _figures(a: Floats, b: Floats) -> dict[str, Any]:
    (ratio_low, ratio_high), (low, high) = comparison_ranges(a, b)
    sum_a, sum_b = _sum(a), _sum(b)
    return {
        "shared_tasks": len(a),
        "ratio": _ratio(sum_a, sum_b),
        "ratio_low": ratio_low,
        "ratio_high": ratio_high,
        "verdict": _verdict(low, high),
        "difference": _sum(a - b) / len(a),
        "difference_low": low,
        "difference_high": high,
        "mean_net_a": sum_a / len(a),
        "mean_net_b": sum_b / len(a),
        "median_net_a": float(np.median(a)),
        "median_net_b": float(np.median(b)),
        "tasks_a_smaller": int((a < b).sum()),
        "tasks_b_smaller": int((a > b).sum()),
    }


def _verdict(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "too_few_tasks"
    if high < -_ROUNDING_ERROR:
        return "a_adds_less"
    return "b_adds_less" if low > _ROUNDING_ERROR else "no_clear_difference"


def _sum(values: Floats) -> float:
    """Added in ascending order, as the views do, so that the last digits agree."""
    return float(np.sort(values).cumsum()[-1])


def _ratio(own: float, base: float) -> float | None:
    return own / base if base > _ROUNDING_ERROR else None
