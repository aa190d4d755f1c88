"""The ways in which harnesses lay out a submission's patches. Each is a `Layout`, listed in `detection.LAYOUTS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from parsimony.core.errors import InputError
from parsimony.core.text import EncodingError
from pipeline.io.downloads.remote import UnavailableError
from pipeline.io.reading import InputFile, Record, read_record
from pipeline.io.reading.columns import Fields
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Attempt
from pipeline.sources.context import Context
from pipeline.sources.folder import Logs, SubmissionFolder


@dataclass
class Layout(ABC):
    """Patches at one location. Selecting tasks, handling repeats and applying summaries are done for every layout."""

    name: ClassVar[str]  # what `run` says that it found
    contents: ClassVar[str] = "patches"  # what notes call them
    appends_reruns: ClassVar[bool] = False  # then the last of a task's records counts, unless `duplicates` says not
    if_repeated: ClassVar[str] = "number them in an `attempt` column"
    location: str
    logs: Logs | None = None  # where each task's `report.json` may be
    model: str | None = field(default=None, kw_only=True)  # the label, where no metadata gives one
    harness: str | None = field(default=None, kw_only=True)
    lists_resolved: bool = field(default=False, kw_only=True)  # its attempts' own outcomes are from such a list

    @classmethod
    def detect(cls, folder: SubmissionFolder) -> Sequence[Self]:
        """The layout, if the folder has it. On a web server, which has no listings, one for each usual name."""
        return []

    @abstractmethod
    def attempts(self, submission: str, context: Context) -> Iterator[Attempt]:
        """Every attempt at the location; none if nothing is there. Only those at `context.tasks` need a patch."""

    def by_key(self, submission: str, context: Context) -> dict[tuple[str, int], Attempt]:
        """The attempts by task and number, each once."""
        keeps_last = context.keeps_last if context.entry.duplicates else self.appends_reruns
        by_key, repeats = dict[tuple[str, int], Attempt](), []
        for attempt in self.attempts(submission, context):
            if first := by_key.get(key := (attempt.task_id, attempt.attempt)):
                if not keeps_last:
                    raise InputError(
                        f"{attempt.origin}: the task {attempt.task_id!r} is predicted twice, first at {first.origin}; "
                        f'remove one, {self.if_repeated}, or set `duplicates = "last"`'
                    )
                repeats.append(attempt.task_id)
            by_key[key] = attempt
        context.note_repeats(without_secrets(self.location), repeats)
        return by_key

    def summaries(self, folder: SubmissionFolder) -> list[list[InputFile]]:
        """The folder's files of outcomes for these patches, in groups, the most trusted first."""
        return folder.summaries()

    def parts(self) -> dict[str, Self]:
        """A layout for each submission, by name, if the location mixes several."""
        return {}


def attempts_in_files(
    files: Iterable[tuple[str, int, str]],
    read: Callable[[InputFile, Attempt], object],
    submission: str,
    context: Context,
) -> Iterator[Attempt]:
    """An attempt for each task, number and location where a file is. `read` fills it in from the file."""
    files = list(files)
    wanted = (location for task_id, _, location in files if task_id in context.tasks)
    answers = context.fetcher.find_all(wanted, holds_patches=True)
    for task_id, number, location in files:
        attempt = Attempt(submission, task_id, None, attempt=number, origin=without_secrets(location))
        if task_id in context.tasks:
            answer = next(answers)
            if answer is None:
                continue
            if isinstance(answer, UnavailableError):
                attempt.unavailable = str(answer)
            else:
                read(answer, attempt)
        yield attempt


def record_or_blank(file: InputFile, fields: Fields, context: Context) -> Record:
    """The record of one attempt's file. A damaged one, as a killed harness leaves, costs only that attempt."""
    try:
        return read_record(file, fields, context.renamed)
    except EncodingError:
        raise
    except InputError as error:
        context.notes.append(f"{error}. It was skipped")
        return Record({}, file.name)
