"""OpenHands' `output.jsonl`. Its other files, of critics' rounds and of errors, are not graded."""

from collections.abc import Iterator
from typing import Self

from pipeline.io.locations import join
from pipeline.io.reading import InputFile, read_records
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import Logs, SubmissionFolder
from pipeline.sources.layouts import Layout, record_or_blank

_MODEL = ["llm.model", "llm_config.model"]
_FIELDS = {  # not `attempt`, which counts retries within one attempt
    "task_id": ["instance_id"],
    "patch": ["test_result.git_patch", "git_patch", "patch"],
    "cost_usd": ["metrics.accumulated_cost"],
    "resolved": ["report.resolved"],
}
_MARKS = {"test_result": ["git_patch"], "model_patch": [], "model": [f"metadata.{name}" for name in _MODEL]}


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
        """The layout, if the file's first record is one of OpenHands'."""
        file = context.fetcher.find(location, holds_patches=True)
        first = file and next(read_records(file, _MARKS), None)
        if not first or "test_result" not in first.values or "model_patch" in first.values:
            return []
        return [cls(location, logs, model=first.optional_text("model"), harness=cls.name)]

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
