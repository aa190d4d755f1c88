"""What a source hands to the pipeline: tasks, submissions and attempts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal

from parsimony.core.scope import Scope
from pipeline.model.names import first_names

Outcome = Literal["resolved", "failed", "unknown"]

# The submission under which reference patches are stored. No source may use this name.
HUMAN = "(human)"


@dataclass(frozen=True, slots=True)
class Task:
    task_id: str
    repo: str
    base_commit: str | None  # None: the change starts from nothing, as a root commit does
    language: str
    reference_patch: bytes | None = None
    test_patch: str | None = None
    problem_statement: str | None = None


@dataclass(frozen=True, slots=True)
class Submission:
    name: str
    label: str | None = None
    harness: str | None = None
    ranked: bool = True
    tags: tuple[str, ...] = ()
    lists_resolved: bool = False  # its outcomes are a list of the resolved tasks, so an empty one is a verdict too
    layout: str | None = field(default=None, compare=False)  # what its files were read as, such as "OpenHands"


@dataclass(slots=True)
class Attempt:
    submission: str
    task_id: str
    patch: bytes | None
    outcome: Outcome = "unknown"
    attempt: int = 1
    origin: str = ""  # the file and line that it came from, for error messages
    unavailable: str | None = None  # why its download failed, other than by "not found"
    cost_usd: float | None = None
    language: str | None = None  # set where one change has a row for each language; else the task's
    tool: str | None = None
    model: str | None = None
    date: datetime | None = None
    subject: str | None = None

    def __reduce__(self) -> tuple[type["Attempt"], tuple[Any, ...]]:
        return Attempt, _values_of_attempt(self)  # several times as fast as a dataclass's own way


_values_of_attempt = attrgetter(*(each.name for each in fields(Attempt)))


@dataclass
class Benchmark:
    """The tasks and attempts of a run.

    `attempts` streams, and is called once. `submissions`, `inputs` and `notes` are whole once it is exhausted.
    """

    name: str
    tasks: list[Task]
    attempts: Callable[[], Iterator[Attempt]]
    submissions: list[Submission] = field(default_factory=list)
    kind: Literal["benchmark", "history"] = "benchmark"  # a history has no reference patches and no ranking
    scope: Scope = field(default_factory=Scope)
    config: dict[str, Any] = field(default_factory=dict)  # JSON values without secrets, stored in the manifest
    inputs: dict[str, str] = field(default_factory=dict)  # location without secrets -> SHA-256 of its bytes
    notes: list[str] = field(default_factory=list)  # warnings, shown by `run` and `status`


def similar_names(names: Iterable[str]) -> list[str]:
    """A note for each group of submissions whose names differ only in letter case or spacing."""
    groups = defaultdict(set)
    for name in names:
        groups["".join(name.casefold().split())].add(name)
    return [
        f"{' and '.join(map(repr, sorted(group)))} differ only in letter case or spacing, and count as "
        f"{len(group)} submissions, which are each other's peers; if they are one, spell its name one way"
        for group in groups.values()
        if len(group) > 1
    ]


def describe_layouts(layouts: Mapping[str, str | None]) -> list[str]:
    """A sentence for each layout that was found, given each submission's."""
    groups = defaultdict(list)
    for name, layout in layouts.items():
        groups[layout].append(name)
    return [f"Read {first_names(names)} as {layout}." for layout, names in groups.items() if layout]
