"""What the reader of one [[submissions]] entry works with."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from parsimony.core.errors import InputError
from parsimony.core.limits import MAX_PATCH_BYTES
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.reading import InputFile, Record, read_patch
from pipeline.io.reading.fields import TASK_ID_NAMES, plain_id
from pipeline.model.benchmark import HUMAN, Outcome, Submission, Task
from pipeline.model.config import Config, SubmissionConfig
from pipeline.model.names import composed, first_names


@dataclass
class Roster:
    """The submissions that all entries have found so far."""

    submissions: list[Submission] = field(default_factory=list)
    _first: dict[str, tuple[int, str, SubmissionConfig]] = field(default_factory=dict)

    def add(self, submission: Submission, origin: str, entry: SubmissionConfig) -> None:
        """Add a submission. A name may come twice only from tables, which can share one."""
        if submission.name == HUMAN:
            raise InputError(f"{origin}: the name {HUMAN} is kept for the reference patches; choose another")
        if submission.name not in self._first:
            self._first[submission.name] = (len(self.submissions), origin, entry)
            self.submissions.append(submission)
            return
        _, first_origin, first = self._first[submission.name]
        if not (first.table and entry.table and first.ranked == entry.ranked):
            raise InputError(
                f"two submissions are called {submission.name!r}: {first_origin} and {origin}; "
                "give one another `name` in the config, or narrow the glob"
            )

    def update(self, name: str, **changes: Any) -> None:
        """Record what a submission's attempts have shown."""
        position = self._first[name][0]
        self.submissions[position] = replace(self.submissions[position], **changes)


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
        self,
        name: str,
        origin: str,
        label: str | None = None,
        harness: str | None = None,
        lists_resolved: bool = False,
        layout: str | None = None,
    ) -> None:
        """Add one of the entry's submissions. The config's label and harness win over the source's."""
        entry = self.entry
        label, harness = entry.label or label, entry.harness or harness
        lists_resolved |= entry.lists_resolved
        self.roster.add(
            Submission(name, label, harness, entry.ranked, tuple(entry.tags), lists_resolved, layout), origin, entry
        )

    @cached_property
    def renamed(self) -> dict[str, list[str]]:
        """The entry's `columns`. Its files may not all call the task the same, so the usual names stay."""
        usual = {"task_id": ["task_id", *TASK_ID_NAMES]} if not self.entry.table else {}
        return {field: [name, *usual.get(field, [])] for field, name in self.entry.columns.items()}

    @property
    def keeps_last(self) -> bool:
        return self.entry.duplicates == "last"

    def outcome(self, record: Record) -> Outcome:
        return record.outcome("resolved", self.entry.threshold)

    def task_id(self, written: str) -> str:
        """The benchmark's spelling of a task's id, or `written` itself if no one task has it."""
        return written if written in self.known_ids else self._spellings.get(_id_key(written), written)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        counts = Counter(map(_id_key, self.known_ids))
        return {key: task_id for task_id in self.known_ids if counts[key := _id_key(task_id)] == 1}

    def check_tasks(self, origin: str, what: str, task_ids: Iterable[str] | Counter[str]) -> None:
        """Refuse a submission none of whose `task_ids` is in the benchmark, and note those that are not."""
        counts = Counter(task_ids)
        if counts and self.known_ids.isdisjoint(counts):
            raise self.no_known_task(origin, what, min(counts))
        self.note_unknown_tasks(origin, what, counts)

    def no_known_task(self, origin: str, what: str, example: str) -> InputError:
        return InputError(
            f"{origin}: none of its {what} is for a task of the benchmark. It has ids like {example[:200]!r}, and the "
            f"tasks have ids like {min(self.known_ids)!r}; correct `tasks.source`, or leave the submission out"
        )

    def note_unknown_tasks(self, origin: str, what: str, task_ids: Iterable[str] | Counter[str]) -> None:
        """Note how many of `task_ids` are not in the benchmark, if any."""
        unknown = {task_id: count for task_id, count in Counter(task_ids).items() if task_id not in self.known_ids}
        if count := sum(unknown.values()):
            self.notes.append(
                f"{origin}: skipped {count} {what} for tasks not in the benchmark ({first_names(unknown)})"
            )

    def note_repeats(self, origin: str, task_ids: list[str]) -> None:
        if task_ids:
            self.notes.append(
                f"{origin}: kept the last of repeated attempts, and dropped {len(task_ids)} ({first_names(task_ids)})"
            )

    def patch_in(self, file: InputFile) -> bytes:
        """The patch in a file. One that cannot be decoded becomes an invalid patch, and does not stop the run."""
        try:
            return read_patch(file)
        except InputError as error:
            self.notes.append(str(error))
            with open(file.location, "rb") as stream:
                return stream.read(MAX_PATCH_BYTES + 1)


def _id_key(task_id: str) -> str:
    """What a task's spellings have in common: any letter case, pandas' `101.0`, Multi-SWE-bench's `org/repo:pr-12`."""
    return re.sub(r"^([^/]+)/([^/]+):pr-(\d+)$", r"\1__\2-\3", plain_id(composed(task_id))).casefold()
