"""Reads a benchmark's outcomes, from lists of task ids, tables or each task's report, and gives them to attempts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from parsimony.core.errors import InputError
from parsimony.core.text import EncodingError
from pipeline.io.downloads.remote import ForbiddenError, UnavailableError
from pipeline.io.locations import stem
from pipeline.io.reading import (
    InputFile,
    MissingColumnError,
    Record,
    UnclearOutcomeError,
    as_record,
    column_key,
    json_values,
    read_json,
    read_records,
    read_text,
)
from pipeline.io.reading.columns import Fields
from pipeline.io.reading.fields import (
    COST_NAMES,
    RESOLVED_NAMES,
    TASK_ID_FIELDS,
    TASK_ID_NAMES,
    attempt_number,
    task_id_of,
)
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt, Outcome
from pipeline.model.names import first_names
from pipeline.sources.context import Context
from pipeline.sources.graders import GRADERS
from pipeline.sources.templates import template_files

Key = tuple[str, int]  # task and attempt

_FIELDS = TASK_ID_FIELDS | {"resolved": RESOLVED_NAMES, "attempt": [], "cost_usd": COST_NAMES}
_VERDICT_FIELDS = {"resolved": [*RESOLVED_NAMES, "rewards.reward"], "cost_usd": COST_NAMES}
_SWEBENCH_LISTS: dict[str, Outcome] = {
    "resolved": "resolved",
    "resolved_ids": "resolved",
    "unresolved": "failed",
    "unresolved_ids": "failed",
    "empty_patch_ids": "failed",
}
_LISTS = {
    column_key(name): outcome
    for lists in (_SWEBENCH_LISTS, *(grader.lists for grader in GRADERS))
    for name, outcome in lists.items()
}


@dataclass
class Outcomes:
    """What a submission's files of outcomes say."""

    context: Context
    verdicts: dict[Key, Outcome] = field(default_factory=dict)  # without the unknown ones
    costs: dict[Key, float] = field(default_factory=dict)
    numbers: set[int] = field(default_factory=set)  # of the attempts; none where outcomes are given by task alone
    lists_resolved: bool = False
    marks: set[str] = field(default_factory=set)  # the names of its files and lists, which show the grader
    _origins: dict[Key, str] = field(default_factory=dict)

    def read(self, file: InputFile) -> None:
        reports = list(_run_reports(file))
        self.lists_resolved |= any(map(_has_resolved_list, reports))
        self.marks.update([stem(file.name)], *reports)
        listed = (verdict for lists in reports for verdict in _listed(lists, file))
        for (task_id, number), outcome, origin in listed if reports else self._rows(file):
            self._add((self.context.task_id(task_id), number), outcome, origin)

    def read_template(self, template: str) -> None:
        """Read a file for each attempt."""
        context, has_verdicts = self.context, False
        files = template_files(template, "outcomes", context)
        for (task_id, number, _), file in zip(files, context.fetcher.find_all(each[2] for each in files), strict=True):
            if isinstance(file, UnavailableError):
                raise file
            if "{attempt}" in template:
                self.numbers.add(number)
            if file:
                record = read_verdict(file, task_id, context)
                has_verdicts |= "resolved" in record.values
                self._add((task_id, number), reward_outcome(record, context), file.name)
                self._add_cost((task_id, number), record)
        if not has_verdicts:
            raise MissingColumnError(
                f"no file of {without_secrets(template)} has a verdict; "
                'correct `outcomes`, or say where the verdict is, as in `columns = { resolved = "rewards.reward" }`'
            )

    def _add(self, key: Key, outcome: Outcome, origin: str) -> None:
        if self.context.keeps_last:
            self.verdicts.pop(key, None)
        if outcome == "unknown":
            return
        if self.verdicts.setdefault(key, outcome) != outcome:
            raise InputError(
                f"{origin}: {key[0]!r} is {outcome}, but {self.verdicts[key]} in {self._origins[key]}; "
                'remove one, name the file that counts with `outcomes` in the config, or set `duplicates = "last"`'
            )
        self._origins.setdefault(key, origin)

    def _add_cost(self, key: Key, record: Record) -> None:
        if (cost := record.number("cost_usd")) is not None:
            self.costs[key] = cost

    def _rows(self, file: InputFile) -> Iterator[tuple[Key, Outcome, str]]:
        context, needed = self.context, ("task_id", "resolved")
        records = list(read_records(file, _FIELDS, required=needed, keyed=needed, renamed=context.renamed))
        if not records:
            raise InputError(f"{file.name} holds no outcomes; write it again, or remove it")
        for record in records:
            key = (context.task_id(task_id_of(record)), attempt_number(record))
            if "attempt" in record.values:
                self.numbers.add(key[1])
            self._add_cost(key, record)
            yield key, context.outcome(record), record.origin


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
    if "resolvedids" not in keys and not _has_resolved_list(document):
        return None
    # A report may give a count under `resolved`, beside the list under `resolved_ids`.
    return {name: ids for name, ids in document.items() if column_key(name) in _LISTS and not isinstance(ids, int)}


def _has_resolved_list(lists: dict[str, Any]) -> bool:
    return any(_LISTS.get(column_key(name)) == "resolved" and isinstance(ids, list) for name, ids in lists.items())


def _listed(lists: dict[str, Any], file: InputFile) -> Iterator[tuple[Key, Outcome, str]]:
    for name, ids in lists.items():
        if not isinstance(ids or [], list) or any(type(task_id) not in (str, int) for task_id in ids or []):
            raise InputError(f"{file.name}: `{name}` should be a list of task ids")
        for task_id in ids or []:
            yield (str(task_id).strip(), 1), _LISTS[column_key(name)], f"{file.name}, `{name}`"


def read_verdict(file: InputFile, task_id: str, context: Context, fields: Fields = _VERDICT_FIELDS) -> Record:
    """The record of one attempt's report, which is flat, keyed by the task, or a bare value. Blank if it is damaged."""
    try:
        report = read_json(file)
        if report is None:
            return Record({"resolved": read_text(file).strip()}, file.name)
        if isinstance(report, dict):
            report = next((value for key, value in report.items() if context.task_id(key) == task_id), report)
        if isinstance(report, dict | list):
            return as_record(report, file.name, fields, context.renamed)
        return Record({"resolved": report}, file.name)
    except EncodingError:
        raise
    except InputError as error:
        context.notes.append(f"{error}. The outcome stays unknown")
        return Record({}, file.name)


def reward_outcome(record: Record, context: Context) -> Outcome:
    """The outcome in one attempt's own file, where a verifier that crashed writes -1, or anything at all."""
    try:
        return "unknown" if record.values.get("resolved") in (-1, "-1", "-1.0") else context.outcome(record)
    except UnclearOutcomeError:
        raise
    except InputError as error:
        context.notes.append(f"{error}. The outcome stays unknown")
        return "unknown"


def read_summaries(groups: list[list[InputFile]], context: Context) -> Outcomes | None:
    """The outcomes in groups of files. The first decides; the others only turn its unknowns into failures."""
    decided = None
    for files in groups:
        outcomes = Outcomes(context)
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


def check_numbering(attempts: list[Attempt], graded: set[int]) -> None:
    """Refuse attempts that are numbered from 0 where their outcomes are from 1, or the reverse."""
    numbers = {attempt.attempt for attempt in attempts}
    if numbers and (0 in numbers) != (0 in graded) and numbers - graded and graded - numbers:
        raise InputError(
            f"{attempts[0].origin}: the attempts are numbered from {min(numbers)}, "
            f"but their outcomes from {min(graded)}; number both alike"
        )


def apply_summary(attempts: list[Attempt], summary: Outcomes, context: Context) -> None:
    """Give each attempt the summary's outcome and cost."""
    disputed, first = [], min({1, *(attempt.attempt for attempt in attempts)})
    for attempt in attempts:
        if attempt.attempt != first and not summary.numbers:
            raise InputError(
                f"{attempt.origin}: this is attempt {attempt.attempt}, but the outcomes are given by task alone; "
                "add an `attempt` column or {attempt} to them, or use one `table` for both"
            )
        key = (attempt.task_id, attempt.attempt if summary.numbers else 1)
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
            outcome = reward_outcome(read_verdict(report, attempt.task_id, context, ["resolved"]), context)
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
