"""What the sources of one benchmark share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.model.benchmark import HUMAN, Submission, Task
from pipeline.model.config import Config, SubmissionConfig
from pipeline.model.names import first_names


@dataclass
class Context:
    config: Config
    fetcher: Fetcher
    tasks: dict[str, Task] = field(default_factory=dict)  # those that the filters select
    known_ids: set[str] = field(default_factory=set)  # every task of the benchmark
    submissions: list[Submission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _origins: dict[str, tuple[str, bool]] = field(default_factory=dict)

    def add_submission(
        self,
        entry: SubmissionConfig,
        name: str,
        origin: str,
        label: str | None = None,
        harness: str | None = None,
        *,
        lists_resolved: bool = False,
    ) -> None:
        """The config's label and harness win over the source's. Only tables may share a submission."""
        if name == HUMAN:
            raise InputError(f"{origin}: the name {HUMAN} is kept for the reference patches; choose another")
        lists_resolved |= entry.lists_resolved
        submission = Submission(
            name, entry.label or label, entry.harness or harness, entry.ranked, tuple(entry.tags), lists_resolved
        )
        if name not in self._origins:
            self._origins[name] = (origin, bool(entry.table))
            self.submissions.append(submission)
            return
        first_origin, is_from_table = self._origins[name]
        first = next(other for other in self.submissions if other.name == name)
        if not (is_from_table and entry.table and first.ranked == entry.ranked):
            raise InputError(
                f"two submissions are called {name!r}: {first_origin} and {origin}; "
                "give one another `name` in the config, or narrow the glob"
            )

    def note_unknown_tasks(self, origin: str, what: str, count: int, examples: Iterable[str]) -> None:
        if count:
            self.notes.append(
                f"{origin}: skipped {count} {what} for tasks not in the benchmark ({first_names(examples)})"
            )

    def note_unknown_among(self, origin: str, what: str, task_ids: Collection[str]) -> None:
        unknown = [task_id for task_id in task_ids if task_id not in self.known_ids]
        self.note_unknown_tasks(origin, what, len(unknown), unknown)
