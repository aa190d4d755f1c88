"""A predictions file, with one record for each attempt."""

from collections.abc import Iterator
from typing import Self

from parsimony.core.errors import InputError
from pipeline.io.locations import join, stem
from pipeline.io.reading import InputFile, Record, read_records
from pipeline.io.reading.fields import COST_NAMES, attempt_number, task_id_of
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt, Outcome
from pipeline.model.names import first_names
from pipeline.sources.context import Context
from pipeline.sources.folder import PREDICTION_FIELDS, PREDICTIONS, SubmissionFolder
from pipeline.sources.layouts import Layout

_FIELDS = PREDICTION_FIELDS | {
    "attempt": [],
    "resolved": ["is_resolved", "solved"],  # here, `success` and `outcome` may only say that the agent ended
    "passed": [],
    "cost_usd": COST_NAMES,
}
_KEYED = ("task_id", "patch")


class PredictionsFile(Layout):
    name = "a predictions file"
    contents = "predictions"

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        names = PREDICTIONS if folder.names is None else _predictions_in(folder)
        return [cls(join(folder.location, name), folder.logs()) for name in names]

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        file = context.fetcher.find(self.location, holds_patches=True)
        if file is None:
            return
        record, unclear = None, 0
        for record in read_records(file, _FIELDS, required=_KEYED, keyed=_KEYED, renamed=context.renamed):
            task_id = context.task_id(task_id_of(record))
            attempt = Attempt(submission, task_id, None, "unknown", attempt_number(record), record.origin)
            if task_id in context.tasks:
                attempt.patch, attempt.cost_usd = record.patch("patch"), record.number("cost_usd")
                outcome = _outcome(record, context)
                attempt.outcome = outcome or "unknown"
                unclear += outcome is None
            yield attempt
        if record is None:
            raise InputError(f"{file.name} holds no predictions; write it again, or leave the submission out")
        if unclear:
            context.notes.append(
                f"{file.name}: ignored `passed` in {unclear} predictions, where it is not true or false and may count "
                "tests; if it is the verdict, rename it to `resolved`"
            )

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        return folder.summaries(self.location)


def _predictions_in(folder: SubmissionFolder) -> list[str]:
    """The name of the folder's predictions file, if it has one."""
    names = folder.data_files()
    for usual in PREDICTIONS:
        if found := [name for name in names if name.lower().removesuffix(".gz") == usual]:
            return found[:1]
    found = [name for name in names if stem(name).lower() in ("all_preds", "preds")] or folder.predictions(names)
    if len(found) > 1:
        raise InputError(
            f"{without_secrets(folder.location)} has several predictions files ({first_names(found)}); "
            "beside `source`, name one with `predictions`, or all with a glob if they are batches of one submission"
        )
    return found


def _outcome(record: Record, context: Context) -> Outcome | None:
    """The outcome, or None where there is only a `passed` that may count tests. Even a 1 may be one of six."""
    if "resolved" in record.values:
        return context.outcome(record)
    if any(character.isdigit() for character in str(record.values.get("passed"))):
        return None
    try:
        return record.outcome("passed")
    except InputError:
        return None
