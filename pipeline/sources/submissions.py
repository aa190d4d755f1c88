"""Submissions that have an attempt at every task: a folder in any layout, or a predictions file."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher, NotDownloadedError
from pipeline.io.downloads.globs import data_files, expand, is_paperwork
from pipeline.io.downloads.remote import ForbiddenError, UnavailableError
from pipeline.io.locations import base_name, is_data_file, join, local_path, parent, stem
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.model.config import Config
from pipeline.model.names import composed
from pipeline.sources.context import Context
from pipeline.sources.folder import INDEX_FILES, Logs, SubmissionFolder, holds_predictions
from pipeline.sources.layouts import Layout
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.layouts.swebench import TaskLogs, published_layouts
from pipeline.sources.outcomes import Key, Outcomes, apply_reports, apply_summary, read_summaries

LAYOUTS: list[type[Layout]] = [PredictionsFile, TaskLogs]  # the first that a folder has is read
_GENERIC_NAMES = ("all_preds", "preds", "predictions")


@dataclass
class _Found:
    """What is known of a submission before its patches are read."""

    name: str
    origin: str
    layouts: list[Layout] = field(default_factory=list)  # where to look, in order
    summary: Outcomes | None = None
    fault: UnavailableError | None = None


def prefetch_indexes(config: Config, fetcher: Fetcher) -> None:
    """Download all submissions' small files side by side: they are then read one after another."""
    experiments = config.swebench.experiments or ""
    folders = [join(experiments, entry.swebench) for entry in config.submissions if entry.swebench]
    folders += [entry.source for entry in config.submissions if entry.source and "*" not in entry.source]
    on_the_web = [folder for folder in folders if is_http(folder) and not is_data_file(folder)]
    list(fetcher.find_all(join(folder, name) for folder in on_the_web for name in INDEX_FILES))


def read_entry(context: Context) -> Iterator[Attempt]:
    """The entry's attempts. Outcomes are read now, so that bad input shows early; patches are read on demand."""
    entry, locations = context.entry, _locations(context)
    if len(locations) > 1 and (keys := [key for key in ("name", "outcomes") if getattr(entry, key)]):
        raise InputError(
            f"{without_secrets(entry.source or entry.predictions or '')} matches {len(locations)} submissions, "
            f"but `{keys[0]}` is for one; remove it, or give each its own [[submissions]]"
        )
    submissions = [_discover(location, is_folder, context) for location, is_folder in locations]
    return (attempt for found in submissions for attempt in _attempts(found, context))


def _locations(context: Context) -> list[tuple[str, bool]]:
    """Each submission's location, and whether that is a folder."""
    entry = context.entry
    if entry.swebench:
        return [(join(context.config.swebench.experiments or "", entry.swebench), True)]
    pattern, key = (entry.source, "source") if entry.source else (entry.predictions or "", "predictions")
    try:
        matches = [(match, _is_folder(match, key, context)) for match in expand(pattern, key, context.fetcher)]
    except UnavailableError:
        if "*" in pattern:  # without the listing, not even the submissions' names are known
            raise
        return [(pattern, key == "source" and not is_data_file(pattern))]
    if [match for match, _ in matches] != [local_path(pattern) or pattern.rstrip("/")] and not is_http(pattern):
        matches = [(match, is_folder) for match, is_folder in matches if is_folder or _is_predictions(match, context)]
    if not matches:
        raise InputError(f"{without_secrets(pattern)} matches no folder or predictions file; correct `{key}`")
    return matches


def _is_folder(location: str, key: str, context: Context) -> bool:
    if (path := local_path(location)) is not None:
        return os.path.isdir(path)
    if is_http(location):
        return key == "source" and not is_data_file(location)
    return context.fetcher.list_files(location) != [""]


def _is_predictions(location: str, context: Context) -> bool:
    if is_paperwork(location):
        return False
    try:
        file = context.fetcher.find(location, holds_patches=True)
    except UnavailableError:
        return True
    try:
        if file and holds_predictions(file):
            return True
    except InputError as error:
        if is_data_file(location):
            raise
        context.notes.append(f"{error}. It was skipped")
        return False
    context.notes.append(f"{without_secrets(location)} is not a submission: it has no `instance_id` and `model_patch`")
    return False


def _discover(location: str, is_folder: bool, context: Context) -> _Found:
    entry, fetcher = context.entry, context.fetcher
    name = entry.name or composed(base_name(location) if is_folder else _name_of_file(location))
    found, label = _Found(name, without_secrets(location)), None
    try:
        named = data_files(entry.outcomes, "outcomes", fetcher, context.notes) if entry.outcomes else []
        summaries = [[fetcher.require(file, "outcomes") for file in named]] if named else []
        if is_folder:
            folder = SubmissionFolder(location, fetcher)
            label, assets = folder.metadata(context.notes)
            found.summary = read_summaries(summaries or folder.summaries(context.notes), context)
            found.layouts = _layouts(folder, assets, context)
        else:
            found.summary = read_summaries(summaries, context)
            fetcher.require(location, "source" if entry.source else "predictions", holds_patches=True)
            found.layouts = [PredictionsFile(location)]
    except UnavailableError as error:
        found.fault = error
    context.add_submission(
        name, found.origin, label, lists_resolved=bool(found.summary and found.summary.lists_resolved)
    )
    return found


def _name_of_file(location: str) -> str:
    return base_name(parent(location)) or stem(location) if stem(location) in _GENERIC_NAMES else stem(location)


def _layouts(folder: SubmissionFolder, assets: dict[str, str], context: Context) -> list[Layout]:
    entry = context.entry
    if entry.predictions and (entry.source or entry.swebench):
        context.fetcher.require(entry.predictions, "predictions", holds_patches=True)
        return [PredictionsFile(entry.predictions, folder.logs())]
    own: list[Layout] = []
    if folder.names is not None or not entry.swebench:  # SWE-bench's own host keeps no patches, and limits requests
        for layout in LAYOUTS:
            own += layout.detect(folder)
            if own and folder.names is not None:
                return own
    if layouts := own + published_layouts(folder, assets, context):
        return layouts
    raise _no_patches(without_secrets(folder.location))


def _no_patches(origin: str) -> InputError:
    return InputError(
        f"{origin} has no patches: expected a predictions file (with `instance_id` and `model_patch`) or "
        'logs/<task>/patch.diff. Correct the config; for a folder of several submissions, end `source` in "/*"'
    )


def _attempts(found: _Found, context: Context) -> list[Attempt]:
    """An attempt at every selected task, with its outcome. It has no patch where the submission has none."""
    attempts, logs, unavailable = dict[Key, Attempt](), None, None
    try:
        attempts, logs = _read_patches(found, context)
    except UnavailableError as error:
        unavailable = str(error)
        if not isinstance(error, NotDownloadedError):
            context.notes.append(f"{found.name}: {error}")
    tried = {task_id for task_id, _ in attempts}
    graded = [key for key in found.summary.verdicts if key[0] in context.tasks] if found.summary else []
    for task_id, number in [(task_id, 1) for task_id in context.tasks if task_id not in tried] + graded:
        missing = Attempt(found.name, task_id, None, attempt=number, origin=found.origin, unavailable=unavailable)
        attempts.setdefault((task_id, number), missing)
    return _with_outcomes(list(attempts.values()), found, logs, context)


def _read_patches(found: _Found, context: Context) -> tuple[dict[Key, Attempt], Logs | None]:
    """The attempts at the selected tasks in the first layout that has any patch, and where their reports are.

    A location that is empty or closed to us is passed over. One that fails is not: the patches may be there.
    """
    fault = found.fault
    for layout in found.layouts:
        try:
            attempts = _by_key(layout.attempts(found.name, context))
        except ForbiddenError as error:
            fault = error
            continue
        if attempts:
            context.note_unknown_tasks(without_secrets(layout.location), layout.contents, (key[0] for key in attempts))
            return {key: attempt for key, attempt in attempts.items() if key[0] in context.tasks}, layout.logs
    if fault:
        raise fault
    if found.summary is None:
        raise _no_patches(found.origin)
    locations = ", ".join(without_secrets(layout.location) for layout in found.layouts)
    context.notes.append(f"{found.name}: no patches were found at {locations}")
    return {}, None


def _by_key(attempts: Iterable[Attempt]) -> dict[Key, Attempt]:
    by_key: dict[Key, Attempt] = {}
    for attempt in attempts:
        if (first := by_key.setdefault((attempt.task_id, attempt.attempt), attempt)) is not attempt:
            raise InputError(
                f"{attempt.origin}: the task {attempt.task_id!r} is predicted twice, first at {first.origin}; "
                "remove one, or number them in an `attempt` column"
            )
    return by_key


def _with_outcomes(attempts: list[Attempt], found: _Found, logs: Logs | None, context: Context) -> list[Attempt]:
    if found.summary:
        apply_summary(attempts, found.summary, context)
    if logs:
        reported = [
            (attempt, location)
            for attempt in attempts
            if attempt.outcome == "unknown" and attempt.attempt == 1 and not attempt.unavailable
            if (location := logs.locate(attempt.task_id, "report.json"))
        ]
        apply_reports(reported, logs.files is not None, found.summary is not None, context)
    if not found.summary and all(attempt.outcome == "unknown" and not attempt.unavailable for attempt in attempts):
        context.notes.append(f"{found.name} has no outcomes, so it cannot be ranked; name a file with `outcomes`")
    return attempts
