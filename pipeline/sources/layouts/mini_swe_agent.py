"""mini-SWE-agent's `<task>/<task>.traj.json`."""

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

_FIELDS = {
    "patch": ["info.submission"],
    "exit_status": ["info.exit_status"],
    "cost_usd": ["info.model_stats.instance_cost"],
    "model": ["info.config.model.model_name"],
}


@dataclass
class MiniSweAgent(Layout):
    name = "mini-SWE-agent"
    contents = "trajectories"
    files: list[tuple[str, int, str]] = field(default_factory=list)
    graded: Layout | None = None  # the patches that the grader was given, which win over the trajectories'

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        in_folders = folder.task_files(r"(?:trajs/)?(?P<task>[^/]+)/(?P=task)\.traj\.json")
        if not (files := in_folders or folder.task_files(r"(?:trajs/)?(?P<task>[^/]+)\.traj\.json")):
            return []
        graded = next(iter(PredictionsFile.detect(folder)), None)
        if not graded and folder.logs().tasks_with("patch.diff"):
            return []
        if not graded and (name := folder.listed("trajs/preds.json")):
            graded = PredictionsFile(join(folder.location, name))
        first = folder.fetcher.require(files[0][2], "source", holds_patches=True)
        model = record_or_blank(first, _FIELDS, folder.context).optional_text("model")
        return [cls(folder.location, folder.logs(), files, graded, model=model, harness=cls.name.lower())]

    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        errors = {}

        def read(file: InputFile, attempt: Attempt) -> None:
            errors[attempt.task_id] = read_trajectory(file, attempt, context)

        own = {each.task_id: each for each in attempts_in_files(self.files, read, submission, context)}
        for attempt in self.graded.attempts(submission, context) if self.graded else ():
            if (trajectory := own.pop(attempt.task_id, None)) and attempt.cost_usd is None:
                attempt.cost_usd = trajectory.cost_usd
            if (error := errors.get(attempt.task_id)) and error == attempt.patch and not error.startswith(b"diff "):
                attempt.patch = None  # the harness copies its error message into the predictions
            yield attempt
        yield from own.values()

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        return self.graded.summaries(folder) if self.graded else folder.summaries()


def read_trajectory(file: InputFile, attempt: Attempt, context: Context) -> bytes | None:
    """Give the attempt the trajectory's patch and cost. Return the error message of a run that did not submit."""
    record = record_or_blank(file, _FIELDS, context)
    patch, attempt.cost_usd = record.patch("patch"), record.number("cost_usd")
    if not patch or (record.optional_text("exit_status") or "submitted").lower() == "submitted":
        attempt.patch = patch
    return None if attempt.patch else patch
