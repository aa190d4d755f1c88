"""The names that common fields go by in other people's files."""

import re

from pipeline.io.reading import Record

SUBMISSION_NAMES = ["model_name_or_path", "agent"]
TASK_ID_NAMES = ["instance_id", "task", "task_name", "instance"]
PATCH_NAMES = ["model_patch", "patch", "diff", "fix_patch"]  # beside a `model_patch`, `patch` is the reference
RESOLVED_NAMES = ["outcome", "is_resolved", "solved", "passed", "success", "reward"]
COST_NAMES = ["cost"]

# What every table of attempts has, whether it holds patches or measurements.
ATTEMPT_FIELDS: dict[str, list[str]] = {
    "submission": SUBMISSION_NAMES,
    "task_id": TASK_ID_NAMES,
    "attempt": [],
    "resolved": RESOLVED_NAMES,
    "cost_usd": COST_NAMES,
    "harness": [],
    "ranked": [],
}
# What `task_id_of` reads. Multi-SWE-bench has no id, but a pull request's `org`, `repo` and `number`.
TASK_ID_FIELDS: dict[str, list[str]] = {"task_id": [*TASK_ID_NAMES, "number"], "org": [], "repo": [], "number": []}


def task_id_of(record: Record) -> str:
    """The record's task, as the file spells it."""
    task_id = record.text("task_id")
    if "org" in record.values and "repo" in record.values and task_id == record.optional_text("number"):
        return f"{record.text('org')}__{record.text('repo')}-{plain_id(task_id)}"
    return task_id


def plain_id(task_id: str) -> str:
    """`101` for `101.0`: pandas makes floats of whole numbers."""
    return re.sub(r"^(\d+)\.0$", r"\1", task_id)


def attempt_number(record: Record) -> int:
    """The record's `attempt`, or 1 where it has none."""
    number = record.integer("attempt")
    if number is not None and not 0 <= number < 2**31:
        raise record.error("attempt", "is out of range; number the attempts from 0 or 1")
    return 1 if number is None else number
