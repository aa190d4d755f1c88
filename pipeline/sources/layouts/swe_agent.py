"""SWE-agent's `<task>/<task>.pred`, which is what it submitted."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

from pipeline.io.locations import join
from pipeline.io.reading import InputFile
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import SubmissionFolder
from pipeline.sources.layouts import Layout, attempts_in_files, record_or_blank
from pipeline.sources.layouts.predictions import PredictionsFile


@dataclass
class SweAgent(Layout):
    name = "SWE-agent"
    contents = "predictions"
    files: list[tuple[str, int, str]] = field(default_factory=list)
    merged: str | None = None  # its `preds.json`, which can be stale, and so serves only the tasks without a .pred

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        if not (files := folder.task_files(r"(?:trajs/)?(?P<task>[^/]+)/(?P=task)\.pred")):
            return []
        name = folder.listed("preds.json")
        return [
            cls(folder.location, folder.logs(), files, name and join(folder.location, name), harness=cls.name.lower())
        ]

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        def read(file: InputFile, attempt: Attempt) -> None:
            attempt.patch = record_or_blank(file, {"patch": ["model_patch", "patch"]}, context).patch("patch")

        yield from attempts_in_files(self.files, read, submission, context)
        if self.merged:
            own = {task_id for task_id, _, _ in self.files}
            merged = PredictionsFile(self.merged).attempts(submission, context)
            yield from (attempt for attempt in merged if attempt.task_id not in own)

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        return folder.summaries(*filter(None, [self.files[0][2], self.merged]))
