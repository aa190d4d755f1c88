"""Submissions that have an attempt at every task: a folder in any layout, or a predictions file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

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
from pipeline.sources.graders import Grader
from pipeline.sources.layouts import Layout
from pipeline.sources.layouts.batches import Batches
from pipeline.sources.layouts.detection import detect_layout
from pipeline.sources.layouts.openhands import OpenHands
from pipeline.sources.layouts.patch_files import PatchFiles
from pipeline.sources.layouts.predictions import PredictionsFile
from pipeline.sources.layouts.swebench import TaskLogs, published_layouts
from pipeline.sources.outcomes import Key, Outcomes, apply_reports, apply_summary, check_numbering, read_summaries
from pipeline.sources.templates import is_template, split_template, template_files

_GENERIC_NAMES = ("all_preds", "preds", "predictions")


@dataclass
class _Found:
    """What is known of a submission before its patches are read."""

    name: str
    origin: str
    layouts: list[Layout] = field(default_factory=list)  # where to look, in order
    summary: Outcomes | None = None
    grader: Grader | None = None
    fault: UnavailableError | None = None


def prefetch_indexes(config: Config, fetcher: Fetcher) -> None:
    """Download all submissions' small files side by side: they are then read one after another."""
    experiments = fetcher.pin(config.swebench.experiments or "")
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
    submissions = [found for location, is_folder in locations for found in _discover(location, is_folder, context)]
    return (attempt for found in submissions for attempt in _attempts(found, context))


def _locations(context: Context) -> list[tuple[str, bool]]:
    """Each submission's location, and whether that is a folder."""
    entry = context.entry
    if entry.patches:
        return [(split_template(entry.patches)[0], False)]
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
        if file and (holds_predictions(file, context) or OpenHands.in_file(location, context)):
            return True
    except InputError as error:
        if is_data_file(location):
            raise
        context.notes.append(f"{error}. It was skipped")
        return False
    context.notes.append(f"{without_secrets(location)} is not a submission: it has no `instance_id` and `model_patch`")
    return False


def _discover(location: str, is_folder: bool, context: Context) -> list[_Found]:
    """The submission at a location, or each of those that its layout mixes."""
    entry = context.entry
    name = entry.name or composed(base_name(location) if is_folder or entry.patches else _name_of_file(location))
    found, label = _Found(name, without_secrets(location)), None
    try:
        folder = SubmissionFolder(location, context) if is_folder else None
        label, assets = folder.metadata() if folder else (None, {})
        found.summary = _named_outcomes(context)
        layouts = _layouts(folder, assets, context) if folder else [_layout_of_file(location, context)]
        if folder:
            found.summary = found.summary or read_summaries(layouts[0].summaries(folder), context)
            found.grader = folder.grader(found.summary)
        elif isinstance(layouts[0], OpenHands) and not entry.name and name == "output":
            found.name = composed(base_name(parent(location)))
        found.layouts = layouts
    except UnavailableError as error:
        found.fault = error
    parts = found.layouts[0].parts() if found.layouts else {}
    if parts and (entry.label or entry.outcomes):
        raise InputError(
            f"{found.origin} holds {len(parts)} submissions; remove `label` and `outcomes`, which are for one"
        )
    submissions = [replace(found, name=f"{name}/{part}", layouts=[layout]) for part, layout in parts.items()] or [found]
    for each in submissions:
        layout = next(iter(each.layouts), PredictionsFile(location))  # a blank one, where the folder was not read
        is_listed = layout.lists_resolved or bool(each.summary and each.summary.lists_resolved)
        context.add_submission(each.name, each.origin, label or layout.model, layout.harness, is_listed)
    return submissions


def _name_of_file(location: str) -> str:
    return base_name(parent(location)) or stem(location) if stem(location) in _GENERIC_NAMES else stem(location)


def _named_outcomes(context: Context) -> Outcomes | None:
    """What the entry's `outcomes` names, if it has that key."""
    if not (pattern := context.entry.outcomes):
        return None
    if is_template(pattern):
        outcomes = Outcomes(context)
        outcomes.read_template(pattern)
        context.note_unknown_tasks(without_secrets(pattern), "outcomes", [task_id for task_id, _ in outcomes.verdicts])
        return outcomes
    locations = data_files(pattern, "outcomes", context.fetcher, context.notes)
    return read_summaries([[context.fetcher.require(location, "outcomes") for location in locations]], context)


def _layout_of_file(location: str, context: Context) -> Layout:
    entry = context.entry
    if entry.patches:
        return PatchFiles(entry.patches, files=template_files(entry.patches, "patches", context))
    context.fetcher.require(location, "predictions" if entry.predictions else "source", holds_patches=True)
    return next(iter(OpenHands.in_file(location, context)), PredictionsFile(location))


def _layouts(folder: SubmissionFolder, assets: dict[str, str], context: Context) -> list[Layout]:
    if pattern := context.entry.predictions:
        if "*" in pattern.partition("?")[0]:
            return [Batches.of(expand(pattern, "predictions", context.fetcher), folder)]
        return [replace(_layout_of_file(pattern, context), logs=folder.logs())]
    if folder.names is not None and (layout := detect_layout(folder)):
        return [layout]
    own: list[Layout] = []
    if folder.names is None and not context.entry.swebench:  # its own host keeps no patches, and limits requests
        own = [*PredictionsFile.detect(folder), *TaskLogs.detect(folder)]
    if layouts := own + published_layouts(folder, assets, context):
        return layouts
    raise _no_patches(without_secrets(folder.location))


def _no_patches(origin: str) -> InputError:
    return InputError(
        f"{origin} has no patches: expected a harness's output, a predictions file (with `instance_id` and "
        '`model_patch`) or logs/<task>/patch.diff. For a folder of several submissions, end `source` in "/*"; '
        'for a layout of your own, write a path like `patches = "results/{task}/model.patch"`'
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
    numbers = found.summary.numbers if found.summary else set()
    first = min({1, *([number for _, number in attempts] or numbers)})
    graded = [key for key in found.summary.verdicts if key[0] in context.tasks] if found.summary and numbers else []
    if numbers:
        check_numbering(list(attempts.values()), numbers)
    for task_id, number in [(task_id, first) for task_id in context.tasks if task_id not in tried] + graded:
        missing = Attempt(found.name, task_id, None, attempt=number, origin=found.origin, unavailable=unavailable)
        attempts.setdefault((task_id, number), missing)
    _add_outcomes(list(attempts.values()), first, found, logs, context)
    for attempt in attempts.values() if found.grader and found.grader.fails_unpredicted else ():
        if attempt.task_id not in tried and attempt.outcome == "failed":
            attempt.outcome = "unknown"
    return list(attempts.values())


def _read_patches(found: _Found, context: Context) -> tuple[dict[Key, Attempt], Logs | None]:
    """The attempts at the selected tasks in the first layout that has any patch, and where their reports are.

    A location that is empty or closed to us is passed over. One that fails is not: the patches may be there.
    """
    fault = found.fault
    for layout in found.layouts:
        try:
            attempts = layout.by_key(found.name, context)
        except ForbiddenError as error:
            fault = error
            continue
        if attempts:
            context.check_tasks(without_secrets(layout.location), layout.contents, (key[0] for key in attempts))
            graded_by = f", graded by {found.grader.name}" if found.grader else ""
            context.roster.update(found.name, layout=layout.name + graded_by)
            return {key: attempt for key, attempt in attempts.items() if key[0] in context.tasks}, layout.logs
    if fault:
        raise fault
    if found.summary is None:
        raise _no_patches(found.origin)
    if found.summary.verdicts and context.known_ids.isdisjoint(task_id for task_id, _ in found.summary.verdicts):
        raise context.no_known_task(found.origin, "outcomes", min(found.summary.verdicts)[0])
    locations = ", ".join(without_secrets(layout.location) for layout in found.layouts)
    context.notes.append(f"{found.name}: no patches were found at {locations}")
    return {}, None


def _add_outcomes(attempts: list[Attempt], first: int, found: _Found, logs: Logs | None, context: Context) -> None:
    if found.summary:
        apply_summary(attempts, found.summary, context)
    if logs:
        reported = [
            (attempt, location)
            for attempt in attempts
            if attempt.outcome == "unknown" and attempt.attempt == first and not attempt.unavailable
            if (location := logs.locate(attempt.task_id, "report.json"))
        ]
        apply_reports(reported, logs.files is not None, found.summary is not None, context)
    if not found.summary and all(attempt.outcome == "unknown" and not attempt.unavailable for attempt in attempts):
        context.notes.append(f"{found.name} has no outcomes, so it cannot be ranked; name a file with `outcomes`")
