"""Submissions that have an attempt at every task: a folder, or a predictions file with its outcomes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import NOT_DOWNLOADED, local_path
from pipeline.io.downloads.places import base_name, data_files, expand, is_data_file, is_paperwork, join, parent, stem
from pipeline.io.downloads.retries import UnavailableError
from pipeline.io.reading import InputFile
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.model.config import SubmissionConfig
from pipeline.model.names import composed
from pipeline.sources import swebench
from pipeline.sources.context import Context
from pipeline.sources.layout import DETAILS, PatchPlace, SubmissionFolder
from pipeline.sources.outcomes import Key, Outcomes
from pipeline.sources.patches import find_patches, unavailable_because
from pipeline.sources.predictions import holds_predictions
from pipeline.sources.verdicts import apply_reports, apply_summary, read_summaries

_GENERIC_NAMES = ("all_preds", "preds", "predictions")


@dataclass
class _Found:
    """What is known of a submission before its patches are read."""

    name: str
    origin: str
    places: list[PatchPlace]
    summary: Outcomes | None = None
    fault: UnavailableError | None = None


def read_entry(entry: SubmissionConfig, context: Context) -> Iterator[Attempt]:
    """Find the entry's submissions and outcomes now, so that bad input shows early. Patches are read on demand."""
    locations = _locations(entry, context)
    if len(locations) > 1 and (keys := [key for key in ("name", "outcomes") if getattr(entry, key)]):
        raise InputError(
            f"{without_secrets(entry.source or entry.predictions or '')} matches {len(locations)} submissions, "
            f"but `{keys[0]}` is for one; remove it, or give each its own [[submissions]]"
        )
    submissions = [_discover(location, is_folder, entry, context) for location, is_folder in locations]
    return (attempt for found in submissions for attempt in _attempts(found, context))


def _locations(entry: SubmissionConfig, context: Context) -> list[tuple[str, bool]]:
    """Each submission's location, and whether that is a folder."""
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


def _discover(location: str, is_folder: bool, entry: SubmissionConfig, context: Context) -> _Found:
    name = entry.name or composed(base_name(location) if is_folder else _name_of_file(location))
    found, label = _Found(name, without_secrets(location), []), None
    try:
        summaries = _named_outcomes(entry, context)
        if is_folder:
            folder = SubmissionFolder(location, context.fetcher)
            metadata = swebench.read_metadata(folder, context.notes)
            label, summaries = metadata.label, summaries or folder.summaries(context.notes)
            found.summary = read_summaries(summaries, context)
            found.places = _places(folder, metadata, entry, context)
        else:
            found.summary = read_summaries(summaries, context)
            context.fetcher.require(location, "source" if entry.source else "predictions", holds_patches=True)
            found.places = [PatchPlace(None, location)]
    except UnavailableError as error:
        found.fault = error
    lists_resolved = found.summary is not None and found.summary.lists_resolved
    context.add_submission(entry, name, found.origin, label, lists_resolved=lists_resolved)
    return found


def _name_of_file(location: str) -> str:
    return base_name(parent(location)) or stem(location) if stem(location) in _GENERIC_NAMES else stem(location)


def _named_outcomes(entry: SubmissionConfig, context: Context) -> list[list[InputFile]]:
    if not entry.outcomes:
        return []
    locations = data_files(entry.outcomes, "outcomes", context.fetcher, context.notes)
    return [[context.fetcher.require(location, "outcomes") for location in locations]]


def _places(
    folder: SubmissionFolder, metadata: swebench.Metadata, entry: SubmissionConfig, context: Context
) -> list[PatchPlace]:
    if entry.predictions and (entry.source or entry.swebench):
        context.fetcher.require(entry.predictions, "predictions", holds_patches=True)
        return [PatchPlace(folder.logs(), entry.predictions)]
    # SWE-bench's own host keeps no patches, and limits the rate of requests.
    own = [] if entry.swebench and folder.names is None else folder.patch_places()
    if own and folder.names is not None:
        return own
    places = own + swebench.published_places(folder.location, metadata, folder.file(DETAILS) is not None, context)
    if not places:
        raise _no_patches(without_secrets(folder.location))
    return places


def _no_patches(origin: str) -> InputError:
    return InputError(
        f"{origin} has no patches: expected a predictions file (with `instance_id` and `model_patch`) or "
        'logs/<task>/patch.diff. Correct the config; for a folder of several submissions, end `source` in "/*"'
        + ("; if the files are new, run with --refresh" if is_http(origin) else "")
    )


def _attempts(found: _Found, context: Context) -> list[Attempt]:
    predicted, place, unavailable = dict[Key, Attempt](), None, None
    try:
        if found.fault:
            raise found.fault
        predicted, place = find_patches(found.places, found.name, context)
    except UnavailableError as error:
        unavailable = unavailable_because(error)
    if place is None and unavailable is None:
        if found.summary is None:
            raise _no_patches(found.origin)
        context.notes.append(f"{found.name}: no patches were found at {', '.join(map(str, found.places))}")
    elif unavailable not in (None, NOT_DOWNLOADED):
        context.notes.append(f"{found.name}: {unavailable}")
    tried = {task_id for task_id, _ in predicted}
    graded = found.summary.verdicts if found.summary else {}
    rest = [(task_id, 1) for task_id in context.tasks if task_id not in tried]
    rest += [key for key in graded if key[0] in context.tasks and key not in predicted]
    attempts = list(predicted.values()) + [
        Attempt(found.name, task_id, None, attempt=number, origin=found.origin, unavailable=unavailable)
        for task_id, number in dict.fromkeys(rest)
    ]
    _add_outcomes(attempts, found, place, context)
    return attempts


def _add_outcomes(attempts: list[Attempt], found: _Found, place: PatchPlace | None, context: Context) -> None:
    if found.summary:
        apply_summary(attempts, found.summary, context)
    if place and place.logs:
        apply_reports(attempts, place.logs, found.summary is not None, context)
    if not found.summary and all(attempt.outcome == "unknown" and not attempt.unavailable for attempt in attempts):
        context.notes.append(f"{found.name} has no outcomes, so it cannot be ranked; name a file with `outcomes`")
