"""Pairs of submissions compared, in figures and in words, for both `compare` and the page."""

from collections.abc import Sequence
from typing import Any

from pipeline.model.benchmark import HUMAN
from pipeline.model.defaults import HEAVIEST_TASKS
from pipeline.model.row import Row
from pipeline.model.variant import Variant
from pipeline.query.database import PEERS, Run
from pipeline.query.resampling import MIN_TASKS
from pipeline.store.manifest import SubmissionEntry

_BASELINES = (HUMAN, PEERS)

_PAIRS = """
WITH heaviest AS (
    SELECT
        submission_a, submission_b, language,
        min_by(
            struct_pack(task_id, mean_net_a, mean_net_b, difference, weight), (-abs(difference), task),
            least(greatest($top, 1), 999_999) -- the counts that min_by takes
        )[:$top] AS heaviest_tasks
    FROM _weighed_tasks($firsts, $seconds, $language, $strict, $guarded) GROUP BY ALL
)
FROM _comparisons($firsts, $seconds, $language, $strict, $guarded)
JOIN heaviest USING (submission_a, submission_b, language)
WHERE submission_a <> submission_b
ORDER BY language, submission_a, submission_b
"""
_PARTLY_MEASURED = """
FROM _entrants($strict, $guarded)
WHERE low_coverage AND submission IN ($a, $b) AND language = coalesce($language, language)
ORDER BY language, submission = $b
"""


def compare_pairs(
    run: Run,
    firsts: Sequence[str],
    seconds: Sequence[str],
    variant: Variant,
    language: str | None = None,
    top: int = HEAVIEST_TASKS,
) -> list[dict[str, Any]]:
    """The `comparison` of each of `firsts` with each of `seconds`, with its `heaviest_tasks` and its `sentence`.

    A pair has a row for each board on which it shares a task.
    """
    labels = {entry.name: entry.label or entry.name for entry in run.manifest.submissions}
    switches = {"strict": variant.strict, "guarded": variant.guarded}
    rows = run.rows(_PAIRS, firsts=firsts, seconds=seconds, language=language, top=top, **switches)
    for row in rows:
        a, b = row["submission_a"], row["submission_b"]
        row["sentence"] = _sentence(row, labels.get(a, a), labels.get(b, b))
    return rows


def coverage_warnings(run: Run, a: str, b: str, variant: Variant, language: str | None) -> list[str]:
    """A sentence for each board on which one of the two has the ranking's `low_coverage` caveat."""
    return [
        f"low_coverage: only {row['measured_solved_attempts']:,} of the {row['solved_attempts']:,} resolved "
        f"{row['language']} attempts of {row['label']} count as measured. The rest are not compared."
        for row in run.rows(
            _PARTLY_MEASURED, a=a, b=b, language=language, strict=variant.strict, guarded=variant.guarded
        )
    ]


def pair_warnings(a: SubmissionEntry, b: SubmissionEntry) -> list[str]:
    """Why a comparison of these two says less than it seems to."""
    sentences = [f"{entry.label or entry.name} is marked as unranked." for entry in (a, b) if not entry.ranked]
    if a.name in _BASELINES or b.name in _BASELINES:
        return sentences
    if unstated := [entry.label or entry.name for entry in (a, b) if entry.harness is None]:
        sentences.append(f"No harness is stated for {' or '.join(unstated)}, so this may be no controlled comparison.")
    elif a.harness != b.harness:
        sentences.append(f"Their harnesses differ ({a.harness} and {b.harness}), so this is no controlled comparison.")
    return sentences


def _sentence(row: Row, a: str, b: str) -> str:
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
