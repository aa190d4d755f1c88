"""The rows that the page lists: tasks with their attempts, coverage, and a history's authors."""

from collections import defaultdict
from importlib.resources import files
from typing import Any

from pipeline.query import Run
from pipeline.query.notices import CAUTION
from pipeline.report.local_paths import Redactor
from pipeline.report.rounding import as_printed

FILES_AND_FLAGS = 12  # of each attempt
DRAWN_CHANGES = 400  # of each author and language


def query(name: str) -> str:
    return files(__package__).joinpath(f"queries/{name}.sql").read_text("utf-8")


def listed_tasks(run: Run, language: str, max_attempts: int, redact: Redactor) -> list[dict[str, Any]]:
    """A board's tasks, as many as hold `max_attempts` attempts, each with its `attempts`."""
    tasks = run.rows(query("tasks"), language=language, max_attempts=max_attempts)
    task_ids = [task["task_id"] for task in tasks]
    attempts = defaultdict(list)
    for row in run.rows(query("attempts"), language=language, task_ids=task_ids, most=FILES_AND_FLAGS):
        row["detail"] = row["detail"] and redact.text(row["detail"])
        attempts[row.pop("task_id")].append(row)
    return [
        {**as_printed(task), "repo": redact.location(task["repo"] or ""), "attempts": attempts[task["task_id"]]}
        for task in tasks
    ]


def coverage(run: Run) -> dict[str, Any]:
    contradictions = (
        "SELECT language, contradiction, count(*) AS attempts FROM contradictions GROUP BY ALL ORDER BY ALL"
    )
    return {"coverage": run.rows(query("coverage")), "contradictions": run.rows(contradictions)}


def history(run: Run) -> dict[str, Any]:
    return {
        "authors": run.rows("SELECT * EXCLUDE (first_date, last_date) FROM history_summary"),
        "trend": run.rows("FROM history_trend"),
        "sizes": run.rows(query("sizes"), most=DRAWN_CHANGES),
        "changes": run.rows("SELECT count(DISTINCT task_id) AS changes FROM tasks")[0]["changes"],
        "caution": CAUTION,
    }
