"""Makes a run out of published figures."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from importlib.metadata import version
from typing import Any

from parsimony.core.errors import InputError
from pipeline.io.locations import Folder, StorageError
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import HUMAN, Outcome
from pipeline.model.names import first_names
from pipeline.published.files import PublishedFile, find_files, fresh_fetcher, is_named
from pipeline.published.sorted_rows import SortedRows
from pipeline.published.table import read_table, stated, table_row
from pipeline.published.upstream import Metrics, UpstreamRecord, read_upstream
from pipeline.store.manifest import Description, Manifest, SubmissionEntry
from pipeline.store.writer import check_replaceable, write_run


def import_files(patterns: Sequence[str], folder: Folder, name: str, language: str = "python") -> Manifest:
    """`language` is that of table rows that state none."""
    check_replaceable(folder, "import")
    try:
        with fresh_fetcher() as fetcher, closing(SortedRows()) as rows:
            gathered = _Import(rows, language)
            for pattern in patterns:
                for found in find_files(pattern, "FILE", fetcher):
                    gathered.read(found, is_named(found.file, pattern))
            if not rows.count:
                names = ", ".join(map(without_secrets, patterns))
                raise InputError(f"there are no attempts in {names}. Give published records or a table of them.")
            description = gathered.finish(name)
            return write_run(folder, description, rows.shards())
    except sqlite3.OperationalError as error:
        raise StorageError(f"cannot sort in the temporary folder: {error}. Free space or set TMPDIR.") from error


class _Import:
    def __init__(self, rows: SortedRows, language: str) -> None:
        self._rows, self._language = rows, language
        self._submissions: dict[str, SubmissionEntry] = {}
        self._references: dict[tuple[str, str], tuple[dict[str, Any], str]] = {}
        self._disputed_references: set[str] = set()
        self._inputs: dict[str, str] = {}
        self._notes: list[str] = []
        self._unbalanced, self._first_unbalanced = 0, ""

    def read(self, found: PublishedFile, is_named: bool) -> None:
        if found.file.name in self._inputs:
            return
        if found.kind not in ("records", "table") and not is_named:
            self._notes.append(f"{found.file.name} was skipped: it holds no measured attempts")
            return
        if found.kind == "board":
            raise InputError(
                f"{found.file.name} is a board, with one row for each submission. Import the attempts behind it, "
                "then give the board to `parsimony verify --against`."
            )
        self._inputs[found.file.name] = found.sha256
        if found.kind == "records":
            for upstream in read_upstream(found.file):
                self._add_record(upstream)
            return
        for record in read_table(found.file):
            row = table_row(record, self._language)
            self._add(row, record.origin)
            if row["submission"] not in self._submissions:
                self._submission(row["submission"], stated(record, "harness"), stated(record, "label"))

    def finish(self, name: str) -> Description:
        for row, origin in self._references.values():
            self._add(row, origin)
        if self._unbalanced:
            self._notes.append(
                f"`net_units` or `churn` does not follow from `units_added` and `units_deleted` in "
                f"{self._unbalanced:,} rows, first at {self._first_unbalanced}; the figures were kept as given"
            )
        if disputed := self._disputed_references:
            self._notes.append(
                f"the records disagree on the reference patch of {len(disputed)} tasks ({first_names(disputed)}); "
                "the first figures were kept"
            )
        return Description(
            name=name,
            kind="import",
            config={"language": self._language},
            inputs=dict(sorted(self._inputs.items())),
            versions={"package": version("parsimony-pipeline")},
            notes=self._notes,
            submissions=[entry for entry in self._submissions.values() if entry.name != HUMAN],
        )

    def _add(self, row: dict[str, Any], origin: str) -> None:
        self._rows.add(row, origin)
        if not _adds_up(row):
            self._unbalanced += 1
            self._first_unbalanced = self._first_unbalanced or origin

    def _submission(self, name: str, harness: str | None, label: str | None = None) -> SubmissionEntry:
        if name not in self._submissions:
            self._submissions[name] = SubmissionEntry(name=name, label=label, harness=harness)
        return self._submissions[name]

    def _add_record(self, record: UpstreamRecord) -> None:
        row = _columns(record, record.status, record.detail, record.metrics, record.restored_newline)
        own = {"submission": record.submission, "attempt": record.attempt, "patch_sha256": record.patch_sha256}
        self._add(row | own | {"outcome": _outcome(record)}, record.origin)
        rates = self._submission(record.submission, record.harness).published_rates
        if (rate := record.published_rate) and (earlier := rates.setdefault(record.language, rate)) != rate:
            raise InputError(
                f"{record.origin}: {record.submission!r} solved {rate.resolved} of {rate.attempts} here, but "
                f"{earlier.resolved} of {earlier.attempts} in an earlier record. Import one board at a time."
            )
        if record.human_metrics:
            self._add_reference(record, record.human_metrics)

    def _add_reference(self, record: UpstreamRecord, metrics: Metrics) -> None:
        row = _columns(record, metrics.status, metrics.detail, metrics)
        row |= {"submission": HUMAN, "attempt": 1, "outcome": "resolved", "patch_sha256": record.reference_patch_sha256}
        kept, _ = self._references.setdefault((record.language, record.task_id), (row, record.origin))
        if kept.get("net_units") != row.get("net_units"):
            self._disputed_references.add(record.task_id)


def _adds_up(row: dict[str, Any]) -> bool:
    added, deleted = row.get("units_added"), row.get("units_deleted")
    if added is None or deleted is None:
        return True
    return row["net_units"] == added - deleted and row.get("churn") in (None, added + deleted)


def _columns(
    record: UpstreamRecord, status: str, detail: str | None, metrics: Metrics | None, restored_newline: bool = False
) -> dict[str, Any]:
    row: dict[str, Any] = {name: getattr(record, name) for name in ("task_id", "language", "repo", "base_commit")}
    row |= {"status": status, "detail": detail, "repairs": []}
    if metrics:
        row |= {"touched_files": metrics.touched_files, "excluded_files": metrics.excluded_files}
    if metrics and status in ("measured", "syntax_error"):
        row["repairs"] = ["final_newline"] * restored_newline + ["offset"] * metrics.has_offset
    if metrics and status == "measured":
        has_net = metrics.figures.get("net_units") is not None
        row |= metrics.figures if has_net else {"status": "not_measured", "detail": "the record has no net_units"}
    return row


def _outcome(record: UpstreamRecord) -> Outcome:
    if record.outcome is None:
        return "unknown" if record.resolved is None else "resolved" if record.resolved else "failed"
    if record.resolved not in (None, record.outcome == "resolved"):
        raise InputError(f"{record.origin}: `resolved` and `evaluation_result` contradict each other; correct one")
    return record.outcome
