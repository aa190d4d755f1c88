"""What the reader of one [[submissions]] entry works with."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.reading import InputFile, read_patch
from pipeline.model.benchmark import HUMAN, Submission, Task
from pipeline.model.config import Config, SubmissionConfig
from pipeline.model.names import first_names


@dataclass
class Roster:
    """The submissions that all entries have found so far."""

    submissions: list[Submission] = field(default_factory=list)
    _first: dict[str, tuple[str, SubmissionConfig]] = field(default_factory=dict)

    def add(self, submission: Submission, origin: str, entry: SubmissionConfig) -> None:
        """Add a submission. A name may come twice only from tables, which can share one."""
        if submission.name == HUMAN:
            raise InputError(f"{origin}: the name {HUMAN} is kept for the reference patches; choose another")
        if submission.name not in self._first:
            self._first[submission.name] = (origin, entry)
            self.submissions.append(submission)
            return
        first_origin, first = self._first[submission.name]
        if not (first.table and entry.table and first.ranked == entry.ranked):
            raise InputError(
                f"two submissions are called {submission.name!r}: {first_origin} and {origin}; "
                "give one another `name` in the config, or narrow the glob"
            )


@dataclass
class Context:
    config: Config
    entry: SubmissionConfig
    fetcher: Fetcher  # its files have the entry's encoding
    tasks: dict[str, Task]  # those that the filters select
    known_ids: set[str]  # every task of the benchmark
    notes: list[str]
    roster: Roster

    def add_submission(
        self, name: str, origin: str, label: str | None = None, harness: str | None = None, lists_resolved: bool = False
    ) -> None:
        """Add one of the entry's submissions. The config's label and harness win over the source's."""
        entry = self.entry
        label, harness = entry.label or label, entry.harness or harness
        lists_resolved |= entry.lists_resolved
        self.roster.add(
            Submission(name, label, harness, entry.ranked, tuple(entry.tags), lists_resolved), origin, entry
        )

    def note_unknown_tasks(self, origin: str, what: str, task_ids: Iterable[str] | Counter[str]) -> None:
        """Note how many of `task_ids` are not in the benchmark, if any."""
        unknown = {task_id: count for task_id, count in Counter(task_ids).items() if task_id not in self.known_ids}
        if count := sum(unknown.values()):
            self.notes.append(
                f"{origin}: skipped {count} {what} for tasks not in the benchmark ({first_names(unknown)})"
            )

    def patch_in(self, file: InputFile) -> bytes:
        """The patch in a file. One that cannot be decoded becomes an invalid patch, and does not stop the run."""
        try:
            return read_patch(file)
        except InputError as error:
            self.notes.append(str(error))
            return Path(file.location).read_bytes()
