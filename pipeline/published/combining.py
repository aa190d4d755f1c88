"""Turns runs, upstream's records and tables into the rows and the description of one run, for `import` and `merge`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain
from typing import Any, Literal

from parsimony.core.errors import InputError
from parsimony.core.measurement import FLAGS
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.reading import InputFile
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import HUMAN, similar_names
from pipeline.model.names import first_names
from pipeline.model.row import SCHEMA
from pipeline.published.files import find_files, is_run, read_table, run_around, settings_in, table_row
from pipeline.published.findings import Row
from pipeline.published.integrity import CheckedRun
from pipeline.published.rows import differences
from pipeline.query.notices import incompleteness
from pipeline.sources.upstream import TYPE_TEST, Metrics, UpstreamRecord, read_upstream
from pipeline.store.manifest import MANIFEST, Description, PublishedRate, SubmissionEntry

_UNFLAGGED = {"flags": (), "flags_unchecked": FLAGS, "flag_details": ()}
_Board = tuple[str, str]  # a submission or a task, and its language
RowAndOrigin = tuple[Row, str]


@dataclass(frozen=True, eq=False)
class _Part:
    """A run, or the other files of one argument. A merge takes each submission from one part."""

    name: str
    scope: dict[str, Any]
    rows: Iterable[RowAndOrigin]


class Combination:
    """Reads the rows, and gathers what the manifest says of them. A row without a `reuse_key` is taken on trust."""

    def __init__(
        self, kind: Literal["import", "merge"], fetcher: Fetcher, language: str, threshold: float | None
    ) -> None:
        self._kind, self._fetcher, self._language, self._threshold = kind, fetcher, language, threshold
        self._parts: list[_Part] = []
        self._measured_parts: list[dict[str, Any]] = []  # what `verify --recompute` needs of each
        self._settings: dict[str, dict[str, Any]] = {}  # the fields of each submission's entry
        self._rates: dict[str, dict[str, PublishedRate]] = defaultdict(dict)
        self._part_of: dict[_Board, _Part] = {}
        self._tasks: dict[_Part, set[_Board]] = defaultdict(set)
        self._attempts: dict[_Board, int] = defaultdict(int)
        self._commits: dict[str, Row] = {}
        self._references: dict[_Board, RowAndOrigin] = {}
        self._disputed: dict[str, set[str]] = defaultdict(set)  # the tasks, by what is disputed
        self._old_scope: dict[str, str] = {}  # by language, an attempt that may count what is now out of scope
        self._new_scope: set[str] = set()  # the languages that have rows in today's scope
        self._unbalanced: list[str] = []
        self._inputs: dict[str, str] = {}
        self._notes: list[str] = []

    def rows(self, sources: Iterable[str]) -> Iterator[RowAndOrigin]:
        """The attempts of each source, and then one reference row for each task that has any."""
        self._parts = [part for source in sources for part in self._parts_at(source)]
        for part in self._parts:
            self._refuse_other_scope(part)
            for row, origin in part.rows:
                self._check_figures(row, origin)
                self._tasks[part].add((row["task_id"], row["language"]))
                if row["submission"] == HUMAN:
                    self._add_reference(row, origin)
                else:
                    self._add_attempt(row, part)
                    yield row, origin
        yield from self._references.values()

    def describe(self, name: str, sources: Iterable[str]) -> Description:
        """What the manifest says, once `rows` is exhausted."""
        config: dict[str, Any] = {"language": self._language, "sources": list(map(without_secrets, sources))}
        config |= {} if self._threshold is None else {"threshold": self._threshold}
        stated = [part["versions"] for part in self._measured_parts]
        values = {key: {each[key] for each in stated if key in each} for key in chain(*stated)}
        agreed = {key: min(found) for key, found in values.items() if len(found) == 1}
        if disagreed := sorted(values.keys() - agreed.keys() - {"package"}):
            self._notes.append(f"the parts were measured with different versions of: {', '.join(disagreed)}")
        config |= {"old_scope": self._old_scope} if self._old_scope else {}
        self._check_old_scope()
        if self._kind == "merge":
            config["parts"] = self._measured_parts
            self._check_tasks()
            self._drop_rates_of_larger_boards()
        return Description(
            name=name,
            kind=self._kind,
            config=config,
            scope=self._parts[0].scope,
            inputs=dict(sorted(self._inputs.items())),
            versions=agreed | {"package": version("parsimony-pipeline")},
            notes=list(dict.fromkeys([*self._notes, *self._doubts(), *similar_names(self._settings)])),
            submissions=[
                SubmissionEntry.model_validate(settings | {"name": name, "published_rates": self._rates[name]})
                for name, settings in self._settings.items()
                if name != HUMAN
            ],
        )

    def _parts_at(self, source: str) -> Iterator[_Part]:
        if is_run(source):
            yield from self._part_of_run(CheckedRun.at(source))
            return
        streams, runs = [], dict[str, CheckedRun]()
        for found in find_files(source, "FILE" if self._kind == "import" else "SOURCE", self._fetcher, self._notes):
            if run := run_around(found, runs):  # its shards alone would not say who is ranked
                runs[run.folder.url] = run
            elif found.kind == "manifest":
                raise InputError(f"{found.file.name} is a manifest, and holds no rows. Give the whole run.")
            elif found.kind not in ("records", "table") and not found.is_named:
                self._notes.append(f"{found.file.name} was skipped: it holds no measured attempts")
            elif found.kind == "board":
                raise InputError(
                    f"{found.file.name} is a board, with one row for each submission. Import the attempts behind it, "
                    "then give the board to `parsimony verify --against`."
                )
            elif self._is_wanted(found.file.name, found.sha256):
                streams.append((self._record_rows if found.kind == "records" else self._table_rows)(found.file))
        for run in runs.values():
            yield from self._part_of_run(run)
        if streams:
            yield _Part(without_secrets(source), {}, chain(*streams))

    def _is_wanted(self, name: str, sha256: str) -> bool:
        """Record an input. An import reads a file once, however many globs match it; a merge refuses the repeat."""
        is_new = name not in self._inputs
        self._inputs[name] = sha256
        return is_new or self._kind == "merge"

    def _part_of_run(self, run: CheckedRun) -> Iterator[_Part]:
        run.require_intact()
        manifest, name = run.located, str(run.folder)
        if manifest.kind == "history":
            raise InputError(f"{name} is a history, whose changes share no task and are not ranked. Leave it out.")
        if not self._is_wanted(f"{name}/{MANIFEST}", run.sha256):
            return
        self._notes += run.manifest.notes
        if not manifest.complete:
            self._notes.append(f"{name}: {incompleteness(manifest)} Then {self._kind} it again.")
        if manifest.kind == "benchmark":
            self._measured_parts.append(manifest.model_dump(include={"config", "inputs", "versions"}))
        self._measured_parts += manifest.config.get("parts", [])
        yield _Part(name, manifest.scope, self._run_rows(run))

    def _run_rows(self, run: CheckedRun) -> Iterator[RowAndOrigin]:
        origin = str(run.folder)
        for entry in run.manifest.submissions:
            self._state(entry.name, origin, entry.model_dump(exclude={"rows", "digests", "imported"}))
            for language, rate in entry.published_rates.items():
                self._state_rate(entry.name, origin, language, rate)
        self._old_scope |= (old_scope := run.manifest.config.get("old_scope", {}))
        for row in run.rows(SCHEMA.names):
            self._new_scope |= {row["language"]}.difference(old_scope)
            yield row | ({"reuse_key": None} if self._kind == "import" or row["imported"] else {}), origin

    def _table_rows(self, file: InputFile) -> Iterator[RowAndOrigin]:
        for record in read_table(file):
            row = table_row(record, self._language, self._threshold)
            self._state(row["submission"], record.origin, settings_in(record))
            self._new_scope.add(row["language"])
            yield row | _UNFLAGGED, record.origin

    def _record_rows(self, file: InputFile) -> Iterator[RowAndOrigin]:
        for record in read_upstream(file):
            self._state(record.submission, record.origin, {"harness": record.harness, "ranked": record.ranked})
            if not record.has_old_scope:
                self._new_scope.add(record.language)
            elif any(map(_may_count_old_scope, filter(None, (record.metrics, record.human_metrics)))):
                self._old_scope.setdefault(record.language, f"{record.task_id} of {record.submission}")
            if record.published_rate:
                self._state_rate(record.submission, record.origin, record.language, record.published_rate)
            row = _record_row(record, record.status, record.detail, record.metrics, record.restored_newline)
            row |= {"submission": record.submission, "attempt": record.attempt, "patch_sha256": record.patch_sha256}
            yield row | {"outcome": record.settled_outcome()}, record.origin
            if metrics := record.human_metrics:
                row = _record_row(record, metrics.status, metrics.detail, metrics)
                row |= {"submission": HUMAN, "attempt": 1, "patch_sha256": record.reference_patch_sha256}
                yield row | {"outcome": "resolved"}, record.origin

    def _state(self, submission: str, origin: str, settings: dict[str, Any]) -> None:
        """Keep the first statement of each of a submission's settings. Whether it is ranked must not be in doubt."""
        known = self._settings.setdefault(submission, {})
        if {known.get("ranked"), settings.get("ranked")} == {True, False}:
            raise InputError(
                f"{origin}: {submission!r} is {'ranked' if settings['ranked'] else 'not ranked'} here, unlike in "
                "earlier input. If it is one submission given twice, leave one out; else rename one."
            )
        for key, value in settings.items():
            if value is not None:
                known.setdefault(key, value)

    def _state_rate(self, submission: str, origin: str, language: str, rate: PublishedRate) -> None:
        if (earlier := self._rates[submission].setdefault(language, rate)) != rate:
            raise InputError(
                f"{origin}: {submission!r} solved {rate.resolved} of {rate.attempts} here, but "
                f"{earlier.resolved} of {earlier.attempts} in an earlier record. Give one board at a time."
            )

    def _refuse_other_scope(self, part: _Part) -> None:
        if part.scope != (first := self._parts[0]).scope:
            ours, theirs = (json.dumps(each.scope) if each.scope else "the published one" for each in (first, part))
            raise InputError(
                f"the scopes differ, so the figures do not compare: {first.name} has {ours}, and {part.name} has "
                f"{theirs}. Measure both with one [scope]."
            )

    def _check_old_scope(self) -> None:
        for language in sorted(self._new_scope.intersection(self._old_scope)):
            message = (
                f"the scopes differ, so the figures do not compare: before 0.11, upstream counted new root files and "
                f"type tests in {language}, as it may have in {self._old_scope[language]}, and other rows do not. "
                "Measure its records again: `parsimony init BOARD YOUR-RESULTS` writes the config."
            )
            if self._kind == "merge":
                raise InputError(message)
            self._notes.append(message)

    def _check_figures(self, row: Row, origin: str) -> None:
        if not _adds_up(row) and (row["submission"] != HUMAN or self._is_better_reference(row)):
            self._unbalanced.append(origin)
        if commit := row["base_commit"]:
            first = self._commits.setdefault(row["task_id"], {"base_commit": commit})
            if commit != first["base_commit"] and differences(first, row, first):
                self._disputed["base commit"].add(row["task_id"])

    def _add_attempt(self, row: Row, part: _Part) -> None:
        name, board = row["submission"], (row["submission"], row["language"])
        self._attempts[board] += 1
        if self._kind == "merge":
            if (first := self._part_of.setdefault(board, part)) is not part:
                raise InputError(
                    f"the submission {name!r} is given twice, in {first.name} and in {part.name}, and would be its "
                    "own peer. Leave one out, or give yours another `name` in its config."
                )
            if row.get("reuse_key") is None:
                self._settings[name]["imported"] = True

    def _add_reference(self, row: Row, origin: str) -> None:
        key = (row["task_id"], row["language"])
        kept, _ = self._references.get(key, ({}, ""))
        if any(len({kept.get(name), row.get(name)} - {None}) > 1 for name in ("patch_sha256", "net_units")):
            self._disputed["reference patch"].add(row["task_id"])
        if self._is_better_reference(row):
            self._references[key] = row, origin

    def _is_better_reference(self, row: Row) -> bool:
        kept = self._references.get((row["task_id"], row["language"]))
        return kept is None or _worth(row) > _worth(kept[0])

    def _doubts(self) -> Iterator[str]:
        if self._unbalanced:
            yield (
                f"`net_units` or `churn` does not follow from `units_added` and `units_deleted` in "
                f"{len(self._unbalanced):,} rows, first at {self._unbalanced[0]}; the figures were kept as given"
            )
        for what, tasks in self._disputed.items():
            kept = "; the first measured one was kept" if what == "reference patch" else ", so sizes may not compare"
            yield f"the inputs disagree on the {what} of {len(tasks):,} tasks ({first_names(tasks)}){kept}"

    def _check_tasks(self) -> None:
        covered, spellings = list(self._tasks.values()), dict[_Board, _Board]()
        for task in sorted(set(chain(*covered))):
            other = spellings.setdefault((task[0].casefold(), task[1]), task)
            if not any({task, other} <= tasks for tasks in covered):
                raise InputError(f"one part calls a task {other[0]!r}, and another {task[0]!r}; spell the ids alike")
        if any(tasks != covered[0] for tasks in covered):
            counts = ", ".join(f"{part.name} has {len(tasks):,}" for part, tasks in self._tasks.items())
            self._notes.append(
                f"the parts cover different tasks: {counts}, and {len(set.intersection(*covered)):,} are in all of "
                "them. A ratio is taken on the tasks that a submission shares with its peers, but a solve rate "
                "counts a task that it did not try as failed"
            )

    def _drop_rates_of_larger_boards(self) -> None:
        """Beside rates that are counted from the rows, a total over tasks that the run lacks would not compare."""
        for language in {language for _, language in self._attempts}:
            names = [name for name, its_language in self._attempts if its_language == language]
            tasks = {task for task in chain(*self._tasks.values()) if task[1] == language}
            if all(language in self._rates[name] for name in names):
                continue
            for name in names:
                rate = self._rates[name].get(language)
                if rate and len(tasks) <= self._attempts[name, language] < rate.attempts:
                    del self._rates[name][language]


def _worth(reference: Row) -> int:
    """How good a task's reference row is: measured from a patch, or else with figures, or else anything."""
    if reference.get("reuse_key") and reference["patch_sha256"]:
        return 2
    return int(reference["status"] not in ("missing_patch", "not_measured"))


def _may_count_old_scope(metrics: Metrics) -> bool:
    """True unless its files rule that out. A record does not say whether a root file is new."""
    counted = set(metrics.touched_files or ()).difference(metrics.excluded_files or ())
    return metrics.touched_files is None or any("/" not in path or TYPE_TEST.search(path) for path in counted)


def _adds_up(row: Row) -> bool:
    """True unless net or churn contradicts the units added and deleted."""
    added, deleted = row.get("units_added"), row.get("units_deleted")
    if added is None or deleted is None:
        return True
    return row["net_units"] == added - deleted and row.get("churn") in (None, added + deleted)


def _record_row(
    record: UpstreamRecord, status: str, detail: str | None, metrics: Metrics | None, restored_newline: bool = False
) -> Row:
    row: Row = {name: getattr(record, name) for name in ("task_id", "language", "repo", "base_commit")}
    row |= {"status": status, "detail": detail, "repairs": [], **_UNFLAGGED}
    if metrics:
        row |= {"touched_files": metrics.touched_files, "excluded_files": metrics.excluded_files}
    if metrics and status in ("measured", "syntax_error"):
        row["repairs"] = ["final_newline"] * restored_newline + ["offset"] * metrics.has_offset
    if metrics and status == "measured":
        has_net = metrics.figures.get("net_units") is not None
        row |= metrics.figures if has_net else {"status": "not_measured", "detail": "the record has no net_units"}
    return row
