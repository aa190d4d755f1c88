"""Checks a run's files against its manifest, by counting everything again from the shards."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self

import pyarrow as pa

from pipeline.io.local_paths import with_absolute_paths
from pipeline.io.locations import Folder, StorageError
from pipeline.model.addresses import is_http
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import KEY, SCHEMA, Digests
from pipeline.published.findings import Check, Row
from pipeline.published.rows import RowIndex
from pipeline.query.notices import incompleteness
from pipeline.store.digests import GROUPS, HEADLINE_GROUPS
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

_CHECKSUM_LINES = (  # as sha256sum writes them, and as BSD's tools and openssl do
    re.compile(r"^\\?(?P<sha256>[0-9a-fA-F]{64})[ \t]+\*?(?P<name>.+)", re.MULTILINE),
    re.compile(r"^SHA2?-?256 ?\((?P<name>.+)\) ?= (?P<sha256>[0-9a-fA-F]{64})", re.MULTILINE),
)
_UNREADABLE = (pa.ArrowException, OSError, ValueError)


class CheckedRun:
    """A run whose files were checked. `manifest` is what it claims, and `counted` the same as its rows give it."""

    def __init__(self, folder: Folder) -> None:
        data = folder.read(MANIFEST)
        self.folder = folder
        self.manifest = read_manifest(folder) if data is None else parse_manifest(data, f"{folder}/{MANIFEST}")
        self.sha256 = hashlib.sha256(data or b"").hexdigest()  # of the manifest
        self.outcomes: Counter[tuple[str, str, str]] = Counter()  # by submission, language and outcome
        self._imported: set[str] = set()  # the submissions that have a row taken on trust
        self.problems: list[Row] = []
        self.caveats: list[str] = []
        self.has_any_shard = False
        self.groups = [group for group in GROUPS if group in HEADLINE_GROUPS or group in self.manifest.digests]
        self.counted = self._count()
        self.has_all_rows = len(self.counted.shards) == len({shard.path for shard in self.manifest.shards})
        if not self.problems:  # a bad shard spoils every total, which would say nothing more
            self._check_totals()
        self._check_trust()
        self._check_checksums()
        self._look_for_strays()

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> Self:
        return cls(Folder(location))

    def require_intact(self) -> None:
        """Raise if a file is missing or changed."""
        for row in self.problems:
            if row["result"] != "unexpected":
                path, result, detail = (row[key] for key in ("path", "result", "detail"))
                raise BrokenRunError(
                    f"{self.folder}/{path} is {result}: {detail}. `parsimony verify` lists all such files."
                )

    @property
    def located(self) -> Manifest:
        """`counted`, with the paths that its config and inputs have on this machine."""
        return with_absolute_paths(self.counted, self.folder)

    def rows(self, columns: Sequence[str]) -> Iterator[Row]:
        """The rows that were counted, with one shard in memory at a time. `imported` marks those taken on trust."""
        for shard in self.counted.shards:
            data = self.folder.read(shard.path)
            if data is None or hashlib.sha256(data).hexdigest() != shard.sha256:
                raise BrokenRunError(f"{self.folder}/{shard.path} changed while it was being checked. Try again.")
            try:
                rows = _decoded(data, list(dict.fromkeys([*columns, "reuse_key"])))
            except _UNREADABLE as error:  # in a column that no digest covers
                raise BrokenRunError(f"{self.folder}/{shard.path} is damaged: {error}. Get a whole copy.") from error
            for batch in rows.select(columns).append_column("imported", self._are_imported(rows)).to_batches(1024):
                yield from batch.to_pylist()

    def _are_imported(self, rows: pa.Table) -> pa.Array:
        if self.manifest.kind == "merge":
            return rows["reuse_key"].is_null()
        return pa.repeat(self.manifest.kind == "import", rows.num_rows)

    @contextmanager
    def index(self, columns: Sequence[str] = SCHEMA.names, *, with_imported: bool = True) -> Iterator[RowIndex]:
        """The rows by key, to be joined with another side."""
        rows = (row for row in self.rows(columns) if with_imported or not row["imported"])
        with Spool[list[Any]](len(KEY)) as spool:
            yield RowIndex(rows, [*columns, "imported"], spool, str(self.folder))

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
            rows = _decoded(data, sorted({"reuse_key"}.union(*(GROUPS[group] for group in self.groups))))
            counted = totals.add(shard.path, sha256, rows)
        except _UNREADABLE as error:
            self._problem("changed", shard.path, "; ".join([*faults, f"it cannot be read: {str(error)[:200]}"]))
            return
        self.outcomes.update(zip(*rows.select(["submission", "language", "outcome"]).to_pydict().values(), strict=True))
        self._imported.update(rows["submission"].filter(self._are_imported(rows)).unique().to_pylist())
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

    def _check_trust(self) -> None:
        for entry in self.manifest.submissions:
            if self.manifest.kind == "merge" and entry.name in self._imported and not entry.imported:
                self._problem("changed", MANIFEST, f"it does not say that rows of {entry.name} are imported")
            if entry.published_rates and self.manifest.kind != "import" and not entry.imported:
                self._problem("changed", MANIFEST, f"it sets the solve rate of {entry.name}, which only an import may")

    def _check_checksums(self) -> None:
        data = self.folder.read(CHECKSUMS)
        if data is None:
            self._problem("missing", CHECKSUMS, "every run has one")
            return
        sums = parse_checksums(data.decode(errors="replace"))
        if sums.pop(MANIFEST, None) != self.sha256:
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


def parse_checksums(text: str) -> dict[str, str]:
    """Each file's SHA-256. Other lines, such as a signature's, are passed over."""
    lines = (line for form in _CHECKSUM_LINES for line in form.finditer(text))
    return {line["name"].strip().removeprefix("./"): line["sha256"].lower() for line in lines}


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
