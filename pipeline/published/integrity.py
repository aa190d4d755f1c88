"""Checks a run's files against its manifest, by counting everything again from the shards."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from pipeline.io.local_paths import with_absolute_paths
from pipeline.io.locations import Folder, StorageError
from pipeline.model.addresses import is_http
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import KEY, SCHEMA
from pipeline.published.findings import Check, Row
from pipeline.published.rows import RowIndex
from pipeline.query.notices import incompleteness
from pipeline.store.digests import GROUPS, HEADLINE_GROUPS, Digests
from pipeline.store.manifest import (
    CHECKSUMS,
    MANIFEST,
    BrokenRunError,
    Manifest,
    ShardEntry,
    SubmissionEntry,
    parse_manifest,
    read_manifest,
)
from pipeline.store.shards import SHARD_FOLDER, decode_shard
from pipeline.store.spool import Spool
from pipeline.store.writer import RunTotals

_COMPARED_COLUMNS = [name for name in SCHEMA.names if name != "reuse_key"]
_UNREADABLE = (pa.ArrowException, OSError, ValueError)


class CheckedRun:
    """A run whose files were checked. `manifest` is what it claims, and `counted` the same as its rows give it."""

    def __init__(self, folder: Folder) -> None:
        data = folder.read(MANIFEST)
        self.folder = folder
        self.manifest = read_manifest(folder) if data is None else parse_manifest(data, f"{folder}/{MANIFEST}")
        self.problems: list[Row] = []
        self.caveats: list[str] = []
        self.has_any_shard = False
        self.groups = [group for group in GROUPS if group in HEADLINE_GROUPS or group in self.manifest.digests]
        self.counted = self._count()
        self.has_all_rows = len(self.counted.shards) == len({shard.path for shard in self.manifest.shards})
        if not self.problems:  # a bad shard spoils every total, which would say nothing more
            self._check_totals()
        self._check_rates()
        self._check_checksums(hashlib.sha256(data or b"").hexdigest())
        self._look_for_strays()

    @property
    def located(self) -> Manifest:
        """`counted`, with the paths that its config and inputs have on this machine."""
        return with_absolute_paths(self.counted, self.folder)

    def rows(self, columns: Sequence[str]) -> Iterator[Row]:
        """The rows that were counted, with one shard in memory at a time."""
        for shard in self.counted.shards:
            data = self.folder.read(shard.path)
            if data is None or hashlib.sha256(data).hexdigest() != shard.sha256:
                raise BrokenRunError(f"{self.folder}/{shard.path} changed while it was being checked. Try again.")
            for batch in _decoded(data, columns).to_batches(1024):
                yield from batch.to_pylist()

    @contextmanager
    def index(self, columns: Sequence[str] = _COMPARED_COLUMNS) -> Iterator[RowIndex]:
        """The rows by key, to be joined with another side."""
        with Spool[list[Any]](len(KEY)) as spool:
            yield RowIndex(self.rows(columns), columns, spool, str(self.folder))

    def as_check(self) -> Check:
        check = Check("files", "Files against the manifest", tables={"files": self.problems})
        if self.problems:
            check.fail(f"Files that are not as the manifest says: {len({row['path'] for row in self.problems}):,}.")
        else:
            check.sentences.append(
                f"Each shard ({len(self.manifest.shards):,}) has the bytes that the manifest lists, and the "
                f"{self.manifest.rows:,} rows give its digests ({', '.join(self.groups)})."
            )
        check.sentences += self.caveats
        if not self.counted.complete:
            check.fail(f"Also, {incompleteness(self.counted)}")
        return check

    def _problem(self, result: str, path: str, detail: str) -> None:
        self.problems.append({"result": result, "path": path, "detail": detail})

    def _count(self) -> Manifest:
        listed = {shard.path: shard for shard in self.manifest.shards}
        if len(listed) < len(self.manifest.shards):
            self._problem("changed", MANIFEST, "it lists a shard twice")
        totals = RunTotals(self.groups)
        for shard in listed.values():
            self._count_shard(shard, totals)
        return totals.manifest(self.manifest)

    def _count_shard(self, shard: ShardEntry, totals: RunTotals) -> None:
        data = self.folder.read(shard.path)
        if data is None:
            self._problem("missing", shard.path, "the manifest lists it")
            return
        self.has_any_shard = True
        sha256 = hashlib.sha256(data).hexdigest()
        faults = [] if sha256 == shard.sha256 else ["its SHA-256 is not the manifest's"]
        try:
            rows = _decoded(data, sorted({column for group in self.groups for column in GROUPS[group]}))
            counted = totals.add(shard.path, sha256, rows)
        except _UNREADABLE as error:
            self._problem("changed", shard.path, "; ".join([*faults, f"it cannot be read: {str(error)[:200]}"]))
            return
        if rows.num_rows != shard.rows:
            faults.append(f"it has {rows.num_rows:,} rows, not {shard.rows:,}")
        if groups := _differing_groups(counted.digests, shard.digests):
            faults.append(f"its rows give another digest for {groups}")
        if faults:
            self._problem("changed", shard.path, "; ".join(faults))

    def _check_totals(self) -> None:
        claimed, counted = self.manifest, self.counted
        for key in ("digest", "rows", "statuses", "complete"):
            if getattr(claimed, key) != getattr(counted, key):
                self._problem("changed", MANIFEST, f"`{key}` does not fit the rows: they give {getattr(counted, key)}")
        if groups := _differing_groups(counted.digests, claimed.digests):
            self._problem("changed", MANIFEST, f"the rows give another digest for {groups}")
        if len({entry.name for entry in claimed.submissions} - {HUMAN}) < len(claimed.submissions):
            self._problem("changed", MANIFEST, "it lists a submission twice, or the reference patches as one")
        claims, counts = entries_of(claimed), entries_of(counted)
        for name in sorted({*claims, *counts}):
            claim, count = claims.get(name), counts.get(name)
            if not claim or not count or claim.rows != count.rows or _differing_groups(count.digests, claim.digests):
                self._problem("changed", MANIFEST, f"its entry for submission {name} does not fit the rows")
        if unknown := sorted(set(claimed.digests) - set(GROUPS)):
            self.caveats.append(f"Not checked, as they are of a later release: {', '.join(unknown)}.")

    def _check_rates(self) -> None:
        for entry in self.manifest.submissions:
            if entry.published_rates and self.manifest.kind != "import":
                self._problem("changed", MANIFEST, f"it sets the solve rate of {entry.name}, which only an import may")

    def _check_checksums(self, manifest_sha256: str) -> None:
        data = self.folder.read(CHECKSUMS)
        if data is None:
            self._problem("missing", CHECKSUMS, "every run has one")
            return
        lines = [line.split(maxsplit=1) for line in data.decode(errors="replace").splitlines() if line.strip()]
        sums = {parts[-1].strip().removeprefix("*"): parts[0] for parts in lines}
        if sums.pop(MANIFEST, None) != manifest_sha256:
            self._problem("changed", MANIFEST, f"its SHA-256 is not the one in {CHECKSUMS}")
        elif sums != {shard.path: shard.sha256 for shard in self.manifest.shards}:
            self._problem("changed", CHECKSUMS, "it does not list the shards as the manifest does")

    def _look_for_strays(self) -> None:
        if not is_http(self.folder.url):
            with suppress(StorageError):  # a bucket may allow reading but not listing
                for name in sorted(set(self.folder.names(SHARD_FOLDER)) - {s.path for s in self.manifest.shards}):
                    if not name.endswith((".DS_Store", "Thumbs.db")):
                        self._problem("unexpected", name, "the manifest does not list it, so no query reads it")
                return
        self.caveats.append("The folder cannot be listed, so stray shards were not looked for. No query reads them.")


def entries_of(manifest: Manifest) -> dict[str, SubmissionEntry]:
    """The submissions by name, and the reference patches as one more."""
    return {entry.name: entry for entry in manifest.submissions} | ({HUMAN: manifest.human} if manifest.human else {})


def _decoded(data: bytes, columns: Sequence[str]) -> pa.Table:
    """A shard's columns in our types: other Parquet writers choose others for the same values."""
    rows = decode_shard(data, columns).cast(pa.schema([SCHEMA.field(name) for name in columns]))
    rows.validate(full=True)
    if any(rows[name].null_count for name in (*KEY, "status") if name in columns):
        raise ValueError("a row has no key or no status")
    return rows


def _differing_groups(counted: Digests, claimed: Digests) -> str:
    return ", ".join(group for group in counted if counted[group] != claimed.get(group))
