"""Reads a benchmark's outcomes, from lists of task ids, tables or each task's report, and gives them to attempts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from parsimony.core.errors import InputError
from pipeline.io.downloads.remote import ForbiddenError
from pipeline.io.reading import InputFile, Record, column_key, json_values, read_json, read_records
from pipeline.io.reading.fields import COST_NAMES, RESOLVED_NAMES, TASK_ID_NAMES, attempt_number
from pipeline.model.benchmark import Attempt, Outcome
from pipeline.model.names import first_names
from pipeline.sources.context import Context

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
    """What a submission's summary files say."""

    verdicts: dict[Key, Outcome] = field(default_factory=dict)  # without the unknown ones
    costs: dict[Key, float] = field(default_factory=dict)
    has_attempts: bool = False
    lists_resolved: bool = False
    _origins: dict[Key, str] = field(default_factory=dict)

    def read(self, file: InputFile) -> None:
        reports = list(_run_reports(file))
        self.lists_resolved |= any(map(_has_resolved_list, reports))
        listed = (verdict for lists in reports for verdict in _listed(lists, file))
        for key, outcome, origin in listed if reports else self._rows(file):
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
    """True if the file lists the resolved tasks."""
    return next(_run_reports(file), None) is not None


def _run_reports(file: InputFile) -> Iterator[dict[str, Any]]:
    """The lists of ids of each report in the file: one alone, one on each line, or a JSON list of them."""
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


def _read_report(file: InputFile, task_id: str) -> Outcome:
    """The verdict in the `report.json` beside a patch, which is flat or keyed by the task."""
    report = read_json(file)
    if isinstance(report, dict):
        report = report.get(task_id, report)
    if not isinstance(report, dict):
        raise InputError(f"{file.name} is not a JSON object")
    return Record({column_key(key): value for key, value in report.items()}, file.name).outcome("resolved")


def read_summaries(groups: list[list[InputFile]], context: Context) -> Outcomes | None:
    """The outcomes in groups of files. The first decides; the others only turn its unknowns into failures."""
    decided = None
    for files in groups:
        outcomes = Outcomes()
        for file in files:
            outcomes.read(file)
        if decided is None:
            decided = outcomes
            context.note_unknown_tasks(files[0].name, "outcomes", [task_id for task_id, _ in outcomes.verdicts])
            if outcomes.verdicts and not any(task_id in context.known_ids for task_id, _ in outcomes.verdicts):
                outcomes.lists_resolved = False  # another benchmark's list says nothing of these tasks
            continue
        disputed = [
            key[0]
            for key, outcome in outcomes.verdicts.items()
            if key[0] in context.tasks and (outcome == "resolved") != (decided.verdicts.get(key) == "resolved")
        ]
        _note_dispute(files[0].name, disputed, groups[0][0].name, context)
        decided.verdicts = {key: v for key, v in outcomes.verdicts.items() if v == "failed"} | decided.verdicts
    return decided


def apply_summary(attempts: list[Attempt], summary: Outcomes, context: Context) -> None:
    """Give each attempt the summary's outcome and cost."""
    disputed = []
    for attempt in attempts:
        if attempt.attempt > 1 and not summary.has_attempts:
            raise InputError(
                f"{attempt.origin}: this is attempt {attempt.attempt}, but the outcomes are given by task alone; "
                "add an `attempt` column to them, or use one `table` for both"
            )
        key = (attempt.task_id, attempt.attempt)
        own = attempt.outcome
        attempt.outcome = summary.verdicts.get(key, "failed" if own == "failed" else "unknown")
        if own not in ("unknown", attempt.outcome):
            disputed.append(attempt.task_id)
        attempt.cost_usd = summary.costs.get(key, attempt.cost_usd)
    if disputed:
        _note_dispute(f"{attempts[0].submission}: the predictions file", disputed, "the summary", context)


def apply_reports(reported: list[tuple[Attempt, str]], is_listed: bool, has_summary: bool, context: Context) -> None:
    """Give each attempt the outcome of the report at its location. Beside a summary, only a failure counts."""
    reports = list(context.fetcher.find_all((location for _, location in reported), holds_patches=True))
    hides_absent_files = not is_listed and None not in reports  # such a bucket answers 403 in place of 404
    disputed = []
    for (attempt, _), report in zip(reported, reports, strict=True):
        if isinstance(report, InputFile):
            try:
                outcome = _read_report(report, attempt.task_id)
            except InputError as error:
                context.notes.append(f"{error}. The outcome stays unknown")
                continue
            if outcome == "resolved" and has_summary:
                disputed.append(attempt.task_id)
            else:
                attempt.outcome = outcome
        elif report and not (isinstance(report, ForbiddenError) and hides_absent_files):
            attempt.patch, attempt.unavailable = None, str(report)
    if disputed:
        _note_dispute(f"{reported[0][0].submission}: report.json", disputed, "the summary", context)


def _note_dispute(origin: str, task_ids: list[str], winner: str, context: Context) -> None:
    if task_ids:
        count = len(task_ids)
        context.notes.append(
            f"{origin} differs on {count} tasks ({first_names(task_ids)}) from {winner}, which decides"
        )
