"""Reads a table of measurements: one row for each attempt."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.io.reading import InputFile, Record, column_key, is_blank, read_records
from pipeline.io.reading.fields import COST_NAMES, RESOLVED_NAMES, TASK_ID_NAMES, attempt_number
from pipeline.model.names import language_name
from pipeline.model.row import FIGURES, RETRIED_STATUSES, STATUSES
from pipeline.published.files import SUBMISSION_NAMES
from pipeline.published.upstream import figure, hexadecimal

_OPTIONAL = ("attempt", "language", "repo", "base_commit", "patch_sha256", "status", "repairs", "label", "harness")
_FIELDS = {
    "submission": SUBMISSION_NAMES,
    "task_id": TASK_ID_NAMES,
    "resolved": RESOLVED_NAMES,
    "cost_usd": COST_NAMES,
    **{name: [] for name in (*FIGURES, *_OPTIONAL)},
}
_STATUSES = {column_key(status): status for status in (*STATUSES, *RETRIED_STATUSES)}
_NEVER_NEGATIVE = ("units_added", "units_deleted", "churn", "structural_churn", "files_changed")


def read_table(file: InputFile) -> Iterator[Record]:
    return read_records(file, _FIELDS, required=["submission", "task_id", "resolved", "net_units"])


def table_row(record: Record, language: str) -> dict[str, Any]:
    """The columns that the record gives."""
    return {
        "submission": record.text("submission"),
        "task_id": record.text("task_id"),
        "attempt": attempt_number(record),
        "language": language_name(stated(record, "language") or language),
        "repo": stated(record, "repo"),
        "base_commit": hexadecimal(record, "base_commit"),
        "patch_sha256": hexadecimal(record, "patch_sha256"),
        "outcome": record.outcome("resolved"),
        "cost_usd": record.number("cost_usd"),
        "repairs": _repairs(record),
        **_result(record),
    }


def stated(record: Record, field: str) -> str | None:
    text = record.optional_text(field)
    return None if text is None or is_blank(text) else text


def _repairs(record: Record) -> list[str]:
    value = record.values.get("repairs")
    return [] if is_blank(value) else sorted(set(re.findall(r"\w+", str(value))))


def _result(record: Record) -> dict[str, Any]:
    """A `status` column counts only where it holds one of our words: many tables have their own."""
    status = _STATUSES.get(column_key(record.optional_text("status") or ""))
    figures = {name: figure(record, name) for name in FIGURES if name in record.values}
    if status and (given := next((name for name, value in figures.items() if value), None)):  # 0 may stand for none
        raise record.error("status", f"does not go with a figure in `{given}`; write measured, or empty the figures")
    if status in RETRIED_STATUSES:  # no rerun can complete an import
        return {"status": "not_measured", "detail": f"the table says {status}"}
    if status:
        return {"status": status}
    for name in _NEVER_NEGATIVE:
        if (figures.get(name) or 0) < 0:
            raise record.error(name, "is a count, and cannot be negative")
    if figures.get("net_units") is None:
        return {"status": "not_measured", "detail": "the table has no net_units for it"}
    return {"status": "measured", **figures}
