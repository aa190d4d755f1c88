"""The names that common fields go by in other people's files."""

from pipeline.io.reading import Record

SUBMISSION_NAMES = ["model_name_or_path", "agent"]
TASK_ID_NAMES = ["instance_id", "task", "task_name", "instance"]
RESOLVED_NAMES = ["outcome", "is_resolved", "passed", "solved", "success"]
COST_NAMES = ["cost"]

# What every table of attempts has, whether it holds patches or measurements.
ATTEMPT_FIELDS: dict[str, list[str]] = {
    "submission": SUBMISSION_NAMES,
    "task_id": TASK_ID_NAMES,
    "attempt": [],
    "resolved": RESOLVED_NAMES,
    "cost_usd": COST_NAMES,
    "harness": [],
}


def attempt_number(record: Record) -> int:
    """The record's `attempt`, or 1 where it has none."""
    number = record.integer("attempt")
    if number is not None and not 1 <= number < 2**31:
        raise record.error("attempt", "is out of range; number the attempts from 1")
    return number or 1
