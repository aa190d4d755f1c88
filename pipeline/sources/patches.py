"""Collects one submission's patches from the first place that has any."""

from pathlib import Path

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import NOT_DOWNLOADED
from pipeline.io.downloads.retries import UnavailableError
from pipeline.io.reading import InputFile, read_patch
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.layout import Logs, PatchPlace
from pipeline.sources.outcomes import Key
from pipeline.sources.predictions import read_predictions


def find_patches(
    places: list[PatchPlace], submission: str, context: Context
) -> tuple[dict[Key, Attempt], PatchPlace | None]:
    """A place that is empty or closed to us is passed over. One that fails is not: the patches may be there."""
    refusal = None
    for place in places:
        try:
            attempts = _read_place(place, submission, context)
        except UnavailableError as error:
            if not error.forbidden:
                raise
            refusal = error
            continue
        if attempts is not None:
            return attempts, place
    if refusal:
        raise refusal
    return {}, None


def unavailable_because(error: UnavailableError) -> str:
    return NOT_DOWNLOADED if error.reason == NOT_DOWNLOADED else str(error)


def patch_in(file: InputFile, context: Context) -> bytes:
    """A file that cannot be decoded becomes one invalid patch, and does not stop the run."""
    try:
        return read_patch(file)
    except InputError as error:
        context.notes.append(str(error))
        return Path(file.location).read_bytes()


def _read_place(place: PatchPlace, submission: str, context: Context) -> dict[Key, Attempt] | None:
    if place.predictions:
        file = context.fetcher.find(place.predictions, holds_patches=True)
        return read_predictions(file, submission, context) if file else None
    return _read_logs(place.logs, submission, context) if place.logs else None


def _read_logs(logs: Logs, submission: str, context: Context) -> dict[Key, Attempt] | None:
    locations = {task_id: location for task_id in context.tasks if (location := logs.locate(task_id, "patch.diff"))}
    attempts, faults = {}, []
    for task_id, found in zip(locations, context.fetcher.find_all(locations.values(), holds_patches=True), strict=True):
        if isinstance(found, UnavailableError):
            faults.append(found)
            origin = without_secrets(locations[task_id])
            attempt = Attempt(submission, task_id, None, origin=origin, unavailable=unavailable_because(found))
            attempts[task_id, 1] = attempt
        elif found:
            attempts[task_id, 1] = Attempt(submission, task_id, patch_in(found, context), origin=found.name)
    if logs.files is None:
        if faults and len(faults) == len(attempts):  # with no patch seen here, a 404 may only mean the wrong place
            raise min(faults, key=lambda fault: fault.forbidden)
        return attempts or None
    patched = [task_id for task_id, name in logs.files if name == "patch.diff"]
    context.note_unknown_among(without_secrets(logs.location), "patches", patched)
    return attempts
