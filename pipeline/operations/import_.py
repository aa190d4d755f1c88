"""Makes a run out of figures that someone else measured: upstream's records, or tables."""

import os
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import chain, pairwise
from operator import itemgetter

import pyarrow as pa

from parsimony.core.errors import InputError
from parsimony.core.measurement import FLAGS
from pipeline.io.locations import Folder, base_name
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import HUMAN, Outcome
from pipeline.model.names import first_names
from pipeline.published.files import PublishedFile, find_files, fresh_fetcher, read_table, table_row
from pipeline.published.findings import Row
from pipeline.sources.upstream import Metrics, UpstreamRecord, read_upstream, stated
from pipeline.store.manifest import Description, Manifest, SubmissionEntry
from pipeline.store.shards import rows_to_table
from pipeline.store.spool import Spool
from pipeline.store.writer import check_replaceable, write_run

_SHARD_ROWS = 16384
_UNFLAGGED = {"flags": (), "flags_unchecked": FLAGS, "flag_details": ()}
_shard_order = itemgetter("language", "task_id", "submission", "attempt")
_RowAndOrigin = tuple[Row, str]


def import_files(
    patterns: Sequence[str],
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    language: str = "python",
    encoding: str | None = None,
) -> tuple[Manifest, list[str]]:
    """Write the run, and return its manifest and notes. `language` is that of table rows that state none."""
    folder = Folder(out)
    check_replaceable(folder, "import")
    notes: list[str] = []
    with fresh_fetcher(encoding) as fetcher, Spool[_RowAndOrigin](key_width=4) as spool:
        files = (found for each in patterns for found in find_files(each, "FILE", fetcher, notes))
        imported = ImportedRows(language)
        spool.extend((_shard_order(row), (row, origin)) for row, origin in imported.read(files))
        if not len(spool):
            names = ", ".join(map(without_secrets, patterns))
            raise InputError(f"there are no attempts in {names}. Give published records or a table of them.")
        _refuse_repeats(spool)
        description = imported.describe(name or base_name(str(folder)))
        return write_run(folder, description, _shards(spool)), notes + description.notes


def _refuse_repeats(spool: Spool[_RowAndOrigin]) -> None:
    for (key, (_, first)), (next_key, (row, second)) in pairwise(spool.items()):
        if key == next_key:
            raise InputError(
                f"{second}: submission {row['submission']!r} already has attempt {row['attempt']} at task "
                f"{row['task_id']!r}, from {first}. Remove one of them, or number them in an `attempt` column."
            )


def _shards(spool: Spool[_RowAndOrigin]) -> Iterator[pa.Table]:
    """The rows in key order, so that shards do not depend on the order of the files."""
    for start in range(0, len(spool), _SHARD_ROWS):
        yield rows_to_table(row | _UNFLAGGED for _, (row, _) in spool.items(start, start + _SHARD_ROWS))


class ImportedRows:
    """Turns records and tables into rows, and gathers what the manifest says about them."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._submissions: dict[str, SubmissionEntry] = {}
        self._references: dict[tuple[str, str], _RowAndOrigin] = {}
        self._disputed_references: set[str] = set()
        self._inputs: dict[str, str] = {}
        self._notes: list[str] = []
        self._unbalanced, self._first_unbalanced = 0, ""

    def read(self, files: Iterable[PublishedFile]) -> Iterator[_RowAndOrigin]:
        """The attempts of each file, and then the reference patches that their records hold."""
        attempts = chain.from_iterable(map(self._read_file, files))
        for row, origin in chain(attempts, self._reference_rows()):
            if not _adds_up(row):
                self._unbalanced += 1
                self._first_unbalanced = self._first_unbalanced or origin
            yield row, origin

    def _reference_rows(self) -> Iterator[_RowAndOrigin]:
        yield from self._references.values()  # looked at only once every file is read

    def _read_file(self, found: PublishedFile) -> Iterator[_RowAndOrigin]:
        if found.file.name in self._inputs:
            return
        if found.kind not in ("records", "table") and not found.is_named:
            self._notes.append(f"{found.file.name} was skipped: it holds no measured attempts")
            return
        if found.kind == "board":
            raise InputError(
                f"{found.file.name} is a board, with one row for each submission. Import the attempts behind it, "
                "then give the board to `parsimony verify --against`."
            )
        self._inputs[found.file.name] = found.sha256
        if found.kind == "records":
            yield from ((self._attempt_row(record), record.origin) for record in read_upstream(found.file))
            return
        for record in read_table(found.file):
            row = table_row(record, self._language)
            yield row, record.origin
            if row["submission"] not in self._submissions:
                self._submission(row["submission"], stated(record, "harness"), stated(record, "label"))

    def describe(self, name: str) -> Description:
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

    def _submission(self, name: str, harness: str | None, label: str | None = None) -> SubmissionEntry:
        if name not in self._submissions:
            self._submissions[name] = SubmissionEntry(name=name, label=label, harness=harness)
        return self._submissions[name]

    def _attempt_row(self, record: UpstreamRecord) -> Row:
        row = _record_row(record, record.status, record.detail, record.metrics, record.restored_newline)
        own = {"submission": record.submission, "attempt": record.attempt, "patch_sha256": record.patch_sha256}
        rates = self._submission(record.submission, record.harness).published_rates
        if (rate := record.published_rate) and (earlier := rates.setdefault(record.language, rate)) != rate:
            raise InputError(
                f"{record.origin}: {record.submission!r} solved {rate.resolved} of {rate.attempts} here, but "
                f"{earlier.resolved} of {earlier.attempts} in an earlier record. Import one board at a time."
            )
        if record.human_metrics:
            self._add_reference(record, record.human_metrics)
        return row | own | {"outcome": _outcome(record)}

    def _add_reference(self, record: UpstreamRecord, metrics: Metrics) -> None:
        row = _record_row(record, metrics.status, metrics.detail, metrics)
        row |= {"submission": HUMAN, "attempt": 1, "outcome": "resolved", "patch_sha256": record.reference_patch_sha256}
        kept, _ = self._references.setdefault((record.language, record.task_id), (row, record.origin))
        if kept.get("net_units") != row.get("net_units"):
            self._disputed_references.add(record.task_id)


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
