"""Gives a submission's attempts their outcomes, from its summary files and the reports beside its patches."""

from parsimony.core.errors import InputError
from pipeline.io.reading import InputFile
from pipeline.model.benchmark import Attempt
from pipeline.model.names import first_names
from pipeline.sources.context import Context
from pipeline.sources.layout import Logs
from pipeline.sources.outcomes import Outcomes, read_report
from pipeline.sources.patches import unavailable_because


def read_summaries(groups: list[list[InputFile]], context: Context) -> Outcomes | None:
    """The first group of files decides what is resolved. The others only turn its unknowns into failures."""
    decided = None
    for files in groups:
        outcomes = Outcomes()
        for file in files:
            outcomes.read(file)
        if decided is None:
            decided = outcomes
            context.note_unknown_among(files[0].name, "outcomes", [task_id for task_id, _ in outcomes.verdicts])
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


def apply_reports(attempts: list[Attempt], logs: Logs, has_summary: bool, context: Context) -> None:
    """Without a summary, reports decide. With one, they only turn its unknowns into failures."""
    open_cases = [
        (attempt, location)
        for attempt in attempts
        if attempt.outcome == "unknown" and attempt.attempt == 1 and not attempt.unavailable
        if (location := logs.locate(attempt.task_id, "report.json"))
    ]
    reports = list(context.fetcher.find_all((location for _, location in open_cases), holds_patches=True))
    hides_absent_files = logs.files is None and None not in reports  # such a bucket answers 403 in place of 404
    disputed = []
    for (attempt, _), report in zip(open_cases, reports, strict=True):
        if isinstance(report, InputFile):
            try:
                outcome = read_report(report, attempt.task_id)
            except InputError as error:
                context.notes.append(f"{error}. The outcome stays unknown")
                continue
            if outcome == "resolved" and has_summary:
                disputed.append(attempt.task_id)
            else:
                attempt.outcome = outcome
        elif report and not (report.forbidden and hides_absent_files):
            attempt.patch, attempt.unavailable = None, unavailable_because(report)
    if disputed:
        _note_dispute(f"{attempts[0].submission}: report.json", disputed, "the summary", context)


def _note_dispute(origin: str, task_ids: list[str], winner: str, context: Context) -> None:
    if task_ids:
        count = len(task_ids)
        context.notes.append(
            f"{origin} differs on {count} tasks ({first_names(task_ids)}) from {winner}, which decides"
        )
