"""Reads a benchmark's verdicts: lists of task ids, an object keyed by task, a table, or one task's report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from parsimony.core.errors import InputError
from pipeline.io.reading import InputFile, Record, column_key, json_values, read_json, read_records
from pipeline.io.reading.fields import COST_NAMES, RESOLVED_NAMES, TASK_ID_NAMES, attempt_number
from pipeline.model.benchmark import Outcome

Key = tuple[str, int]  # task and attempt

_FIELDS = {"task_id": TASK_ID_NAMES, "resolved": RESOLVED_NAMES, "attempt": [], "cost_usd": COST_NAMES}
_LISTS: dict[str, Outcome] = {
    column_key("resolved"): "resolved",
    column_key("resolved_ids"): "resolved",
    column_key("unresolved"): "failed",
    column_key("unresolved_ids"): "failed",
    column_key("empty_patch_ids"): "failed",
}


@dataclass
class Outcomes:
    verdicts: dict[Key, Outcome] = field(default_factory=dict)  # without the unknown ones
    costs: dict[Key, float] = field(default_factory=dict)
    has_attempts: bool = False
    lists_resolved: bool = False
    _origins: dict[Key, str] = field(default_factory=dict)

    def read(self, file: InputFile) -> None:
        listed = (verdict for lists in _run_reports(file) for verdict in _listed(lists, file))
        is_list = is_run_report(file)
        self.lists_resolved |= any(map(_has_resolved_list, _run_reports(file)))
        for key, outcome, origin in listed if is_list else self._rows(file):
            if outcome == "unknown":
                continue
            if self.verdicts.setdefault(key, outcome) != outcome:
                raise InputError(
                    f"{origin}: {key[0]!r} is {outcome}, but {self.verdicts[key]} in {self._origins[key]}; "
                    "remove one, or name the file that counts with `outcomes` in the config"
                )
            self._origins.setdefault(key, origin)

    def _rows(self, file: InputFile) -> Iterator[tuple[Key, Outcome, str]]:
        records = list(read_records(file, _FIELDS, required=["task_id", "resolved"], keyed=("task_id", "resolved")))
        if not records:
            raise InputError(f"{file.name} holds no outcomes; write it again, or remove it")
        for record in records:
            key = (record.text("task_id"), attempt_number(record))
            self.has_attempts |= "attempt" in record.values
            if (cost := record.number("cost_usd")) is not None:
                self.costs[key] = cost
            yield key, record.outcome("resolved"), record.origin


def is_run_report(file: InputFile) -> bool:
    return next(_run_reports(file), None) is not None


def _run_reports(file: InputFile) -> Iterator[dict[str, Any]]:
    """The lists of each report in the file: one alone, one on each line, or a JSON list of them."""
    documents = (part for value, _ in json_values(file) for part in (value if isinstance(value, list) else [value]))
    for number, document in enumerate(documents, 1):
        if (lists := _id_lists(document)) is not None:
            yield lists
        elif number == 1:
            return
        else:
            raise InputError(f"{file.name}: entry {number} has no `resolved_ids`, as the first has; remove it")


def _id_lists(document: Any) -> dict[str, Any] | None:
    """The lists of task ids in a leaderboard's results or a run report. None for any other JSON value."""
    if not isinstance(document, dict):
        return None
    keys = {column_key(name): value for name, value in document.items()}
    if any(column_key(name) in keys for name in ["task_id", *TASK_ID_NAMES]):
        return None
    if "resolvedids" not in keys and not isinstance(keys.get("resolved"), list):
        return None
    # A report may give a count under `resolved`, beside the list under `resolved_ids`.
    return {name: ids for name, ids in document.items() if column_key(name) in _LISTS and not isinstance(ids, int)}


def _has_resolved_list(lists: dict[str, Any]) -> bool:
    return any(_LISTS[column_key(name)] == "resolved" and isinstance(ids, list) for name, ids in lists.items())


def _listed(lists: dict[str, Any], file: InputFile) -> Iterator[tuple[Key, Outcome, str]]:
    for name, ids in lists.items():
        if not isinstance(ids or [], list) or any(type(task_id) not in (str, int) for task_id in ids or []):
            raise InputError(f"{file.name}: `{name}` should be a list of task ids")
        for task_id in ids or []:
            yield (str(task_id).strip(), 1), _LISTS[column_key(name)], f"{file.name}, `{name}`"


def read_report(file: InputFile, task_id: str) -> Outcome:
    """The verdict in the `report.json` beside a patch, which is flat or keyed by the task."""
    report = read_json(file)
    if isinstance(report, dict):
        report = report.get(task_id, report)
    if not isinstance(report, dict):
        raise InputError(f"{file.name} is not a JSON object")
    return Record({column_key(key): value for key, value in report.items()}, file.name).outcome("resolved")
