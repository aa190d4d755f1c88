"""Reads one submission's patches from a predictions file."""

from parsimony.core.errors import InputError
from pipeline.io.reading import InputFile, MissingColumnError, Record, read_json, read_records
from pipeline.io.reading.fields import COST_NAMES, TASK_ID_NAMES, attempt_number
from pipeline.model.benchmark import Attempt, Outcome
from pipeline.sources.context import Context
from pipeline.sources.outcomes import Key, is_run_report

_FIELDS = {
    "instance_id": ["task_id", *TASK_ID_NAMES],
    "model_patch": ["patch", "diff"],
    "attempt": [],
    "resolved": ["is_resolved", "solved"],  # here, `success` and `outcome` may only say that the agent ended
    "passed": [],
    "cost_usd": COST_NAMES,
}
_REQUIRED = ["instance_id", "model_patch"]
_KEYED = ("instance_id", "model_patch")


def read_predictions(file: InputFile, submission: str, context: Context) -> dict[Key, Attempt]:
    """The attempts at the selected tasks."""
    attempts, origins = {}, dict[Key, str]()
    unclear = 0
    for record in read_records(file, _FIELDS, required=_REQUIRED, keyed=_KEYED):
        task_id, number = key = (record.text("instance_id"), attempt_number(record))
        if key in origins:
            raise InputError(
                f"{record.origin}: the task {task_id!r} is predicted twice, first at {origins[key]}; "
                "remove one, or number them in an `attempt` column"
            )
        origins[key] = record.origin
        if task_id in context.tasks:
            patch, outcome, cost = record.patch("model_patch"), _outcome(record), record.number("cost_usd")
            unclear += outcome is None
            attempts[key] = Attempt(
                submission, task_id, patch, outcome or "unknown", number, record.origin, cost_usd=cost
            )
    if not origins:
        raise InputError(f"{file.name} holds no predictions; write it again, or leave the submission out")
    if unclear:
        context.notes.append(
            f"{file.name}: ignored `passed` in {unclear} predictions, where it is not true or false and may count "
            "tests; if it is the verdict, rename it to `resolved`"
        )
    context.note_unknown_among(file.name, "predictions", [task_id for task_id, _ in origins])
    return attempts


def _outcome(record: Record) -> Outcome | None:
    """None where there is only a `passed` that may count or list tests. Even a 1 may be one test of six."""
    if "resolved" in record.values:
        return record.outcome("resolved")
    if any(character.isdigit() for character in str(record.values.get("passed"))):
        return None
    try:
        return record.outcome("passed")
    except InputError:
        return None


def holds_predictions(file: InputFile) -> bool:
    """Whether a file of unknown purpose has patches by task. A tasks file has too, but also their commits."""
    if is_run_report(file):
        return False
    document = read_json(file)
    if isinstance(document, dict) and any(str(value).startswith(("diff ", "--- ")) for value in document.values()):
        return "base_commit" not in document
    is_keyed = isinstance(document, dict) and all(isinstance(value, dict) for value in document.values())
    keyed = _KEYED if is_keyed else None
    fields = {**_FIELDS, "model_patch": [], "patch": ["diff"], "base_commit": []}
    try:
        for record in read_records(file, fields, required=["instance_id"], keyed=keyed):
            has = record.values
            if "instance_id" in has and ("model_patch" in has or ("patch" in has and "base_commit" not in has)):
                return True
    except MissingColumnError:
        return False
    except InputError:
        if document is None:  # it may be a damaged predictions file, which must not pass unnoticed
            raise
    return False
