"""The ways in which harnesses lay out a submission's patches. Each is a `Layout`, listed in `submissions.LAYOUTS`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import Logs, SubmissionFolder


@dataclass
class Layout(ABC):
    """Patches at one location. Selecting tasks, refusing repeats and applying summaries are done for every layout."""

    contents: ClassVar[str] = "patches"  # what notes call them
    location: str
    logs: Logs | None = None  # where each task's `report.json` may be

    @classmethod
    @abstractmethod
    def detect(cls, folder: SubmissionFolder) -> list[Self]:
        """The layout, if the folder has it. On a web server, which has no listings, one for each usual name."""

    @abstractmethod
    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        """Every attempt at the location; none if nothing is there. Only those at `context.tasks` need a patch."""
