"""The names that common fields go by in other people's files."""

from pipeline.io.reading import Record

TASK_ID_NAMES = ["instance_id", "task", "task_name", "instance"]


def attempt_number(record: Record) -> int:
    number = record.integer("attempt")
    if number is not None and not 1 <= number < 2**31:
        raise record.error("attempt", "is out of range; number the attempts from 1")
    return number or 1


RESOLVED_NAMES = ["outcome", "is_resolved", "passed", "solved", "success"]
COST_NAMES = ["cost"]
