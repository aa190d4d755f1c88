"""OpenHands' `output.jsonl`. Its other files, of critics' rounds and of errors, are not graded."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from parsimony.core.errors import InputError
from pipeline.io.locations import join
from pipeline.io.reading import InputFile, read_records
from pipeline.io.reading.fields import PATCH_NAMES
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import Logs, SubmissionFolder
from pipeline.sources.layouts import Layout, record_or_blank

_MODEL = ["llm.model", "llm_config.model"]
_FIELDS = {  # not `attempt`, which counts retries within one attempt
    "task_id": ["instance_id"],
    "patch": ["test_result.git_patch", "git_patch"],
    "cost_usd": ["metrics.accumulated_cost"],
    "resolved": ["report.resolved"],
}
_MARKS = {"instance_id": [], "test_result": [], "patch": PATCH_NAMES, "model": [f"metadata.{name}" for name in _MODEL]}


class OpenHands(Layout):
    name = "OpenHands"
    contents = "predictions"
    appends_reruns = True

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        name = folder.listed("output.jsonl")
        layouts = cls.in_file(join(folder.location, name), folder.context, folder.logs()) if name else []
        if layouts and not layouts[0].model and (metadata := folder.file("metadata.json")):
            layouts[0].model = record_or_blank(metadata, {"model": _MODEL}, folder.context).optional_text("model")
        return layouts

    @classmethod
    def in_file(cls, location: str, context: Context, logs: Logs | None = None) -> list[Self]:
        """The layout, if the file's first record is one of OpenHands', and the config does not number its attempts."""
        file = context.fetcher.find(location, holds_patches=True)
        with suppress(InputError):  # the reader of predictions reports it
            first = next(read_records(file, _MARKS), None) if file and "attempt" not in context.renamed else None
            if first and isinstance(first.values.get("test_result"), dict) and "patch" not in first.values:
                return [cls(location, logs, model=first.optional_text("model"), harness=cls.name.lower())]
        return []

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        file = context.fetcher.require(self.location, "source", holds_patches=True)
        for record in read_records(file, _FIELDS, required=["task_id", "patch"], renamed=context.renamed):
            outcome = context.outcome(record)
            if outcome == "failed" and "resolved" not in context.renamed:  # it is also false where grading broke
                outcome = "unknown"
            task_id, patch, cost = record.text("task_id"), record.patch("patch"), record.number("cost_usd")
            yield Attempt(submission, context.task_id(task_id), patch, outcome, origin=record.origin, cost_usd=cost)

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        report = folder.file("output.report.json")
        return [[report]] if report else folder.summaries()
