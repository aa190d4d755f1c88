"""Two submissions compared, in figures and in words."""

from collections.abc import Mapping
from typing import Any

from pipeline.query.database import Run
from pipeline.query.resampling import MIN_TASKS
from pipeline.store.manifest import SubmissionEntry

_QUERY = """
WITH heaviest AS (
    SELECT
        language,
        list(
            struct_pack(task_id, mean_net_a, mean_net_b, difference, weight) ORDER BY abs(difference) DESC, task_id
        )[:$top] AS heaviest_tasks
    FROM comparison_tasks($a, $b, $strict, $guarded) GROUP BY language
)
FROM comparison($a, $b, $strict, $guarded) JOIN heaviest USING (language) ORDER BY language
"""
_PARTLY_MEASURED = """
FROM _entrants($strict, $guarded)
WHERE low_coverage AND submission IN ($a, $b) AND language = coalesce($language, language)
ORDER BY language, submission = $b
"""


def compare(
    run: Run, a: SubmissionEntry, b: SubmissionEntry, *, strict: bool, guarded: bool, top: int
) -> list[dict[str, Any]]:
    """The rows of the `comparison` macro, each with its `sentence` and its `heaviest_tasks`."""
    rows = run.rows(_QUERY, a=a.name, b=b.name, strict=strict, guarded=guarded, top=top)
    return [{**row, "sentence": sentence(row, a.label or a.name, b.label or b.name)} for row in rows]


def coverage_warnings(
    run: Run, a: SubmissionEntry, b: SubmissionEntry, language: str | None, *, strict: bool, guarded: bool
) -> list[str]:
    """A sentence for each board on which one of the two has the ranking's `low_coverage` caveat."""
    return [
        f"low_coverage: only {row['measured_solved_attempts']:,} of the {row['solved_attempts']:,} resolved "
        f"{row['language']} attempts of {row['label']} count as measured. The rest are not compared."
        for row in run.rows(_PARTLY_MEASURED, a=a.name, b=b.name, language=language, strict=strict, guarded=guarded)
    ]


def sentence(row: Mapping[str, Any], a: str, b: str) -> str:
    """Whether they differ, from a row of `comparison`."""
    tasks = f"{row['shared_tasks']:,} measured task{'s' * (row['shared_tasks'] != 1)}"
    if row["verdict"] == "too_few_tasks":
        return f"{a} and {b} both solved only {tasks}. It takes {MIN_TASKS} to tell whether they differ."
    finding = {
        "a_adds_less": f"{a} adds less than {b}",
        "b_adds_less": f"{a} adds more than {b}",
        "no_clear_difference": f"There is no clear difference between {a} and {b}",
    }[row["verdict"]]
    if row["ratio"] is not None and row["ratio_low"] is not None:
        figure = f"a ratio of {row['ratio']:.3f} (95% range {row['ratio_low']:.3f} to {row['ratio_high']:.3f})"
    else:
        low, high = row["difference_low"], row["difference_high"]
        figure = f"{row['difference']:+.1f} units a task (95% range {low:+.1f} to {high:+.1f})"
    return f"{finding} on the {tasks} that both solved: {figure}."
