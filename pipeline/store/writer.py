"""Finishes a run: counts its shards, writes the manifest last, and clears away what it replaced."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.io.local_paths import with_relative_paths
from pipeline.io.locations import Folder, StorageError
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import KEY, RETRIED_STATUSES, SCHEMA
from pipeline.store.digests import GROUPS, DigestTally, headline
from pipeline.store.lease import Lease
from pipeline.store.manifest import (
    CHECKSUMS,
    FORMAT_VERSION,
    MANIFEST,
    Description,
    Manifest,
    ShardEntry,
    SubmissionEntry,
)
from pipeline.store.replacing import TASK_COLUMNS, OutputFolder, tuples
from pipeline.store.shards import (
    SHARD_FOLDER,
    SPARE_FOLDER,
    decode_shard,
    encode_shard,
    read_intact,
    stem_of,
    write_shard,
)

_DIGESTED_COLUMNS = sorted({column for columns in GROUPS.values() for column in columns})


def write_run(
    folder: Folder,
    description: Description,
    shards: Iterable[pa.Table],
    *,
    overwrite: bool = False,
    notes: list[str] | None = None,
) -> Manifest:
    """Store rows that are already known, one table for each shard, as a whole run.

    A run of something else is replaced only with `overwrite`. `notes` gets what the user should hear about that.
    """
    notes = [] if notes is None else notes
    OutputFolder(folder)  # before the lease leaves a mark there
    encoded = list(map(encode_shard, shards))
    with Lease(folder) as lease:
        output = OutputFolder(folder)
        if not overwrite:
            tasks = (task for data in encoded for task in tuples(decode_shard(data, TASK_COLUMNS), TASK_COLUMNS))
            output.refuse_other_run(description.kind, tasks)
        notes += output.notes_on_dropped_rows(decode_shard(data, KEY) for data in encoded)
        names = [write_shard(folder, f"part-{number:05}", data) for number, data in enumerate(encoded)]
        return seal(lease, description, names, notes)


def seal(
    lease: Lease,
    description: Description,
    shard_names: Sequence[str],
    notes: list[str],
    totals: "RunTotals | None" = None,
) -> Manifest:
    """Make these shards the run. Until the manifest is replaced, readers see the earlier run, whole.

    `totals` may have counted some of the shards already.
    """
    folder = lease.folder
    totals = totals or RunTotals()
    for name in shard_names:
        totals.read_back(folder, name)
    manifest = totals.manifest(with_relative_paths(description, folder), shard_names)
    data = (json.dumps(manifest.model_dump(mode="json"), indent=1) + "\n").encode()
    checksums = [(shard.sha256, shard.path) for shard in manifest.shards]
    checksums.append((hashlib.sha256(data).hexdigest(), MANIFEST))
    # Listed before the lease is confirmed, so that a run that takes over later loses none of its shards.
    output = OutputFolder(folder, shard_names)
    replaced = set(output.shards) - set(shard_names)
    if not manifest.complete and (spares := _set_aside(folder, replaced, shard_names)):
        replaced -= spares
        notes.append(f"What earlier runs measured is kept in {folder}/{SPARE_FOLDER} until a run here is complete.")
    elif spares := _set_aside(folder, lost := _with_lost_patches(folder, replaced, shard_names), shard_names):
        replaced -= spares
        notes.append(
            f"{len(set().union(*lost.values())):,} rows that an earlier run measured have no patch now. If a host lost "
            f"them, restore them: their figures are kept in {folder}/{SPARE_FOLDER}."
        )
    lease.confirm()
    folder.write(CHECKSUMS, "".join(f"{sha256}  {name}\n" for sha256, name in checksums).encode())
    folder.write(MANIFEST, data)
    try:
        for name in sorted(replaced.union(output.half_written)):
            folder.remove(name)
    except StorageError as error:
        notes.append(
            f"The run is whole, but files that it replaced are still there, and `verify` reports those in "
            f"{SHARD_FOLDER}/: {error}. Allow deleting (on S3, s3:DeleteObject) and run the same command again."
        )
    return manifest


def _with_lost_patches(folder: Folder, replaced: set[str], current: Sequence[str]) -> dict[str, set[Any]]:
    """The replaced shards that measured attempts whose patch is now missing, each with those attempts' keys."""

    def keys(name: str, status: str) -> set[Any]:
        data = read_intact(folder, name)
        rows = decode_shard(data, [*KEY, "status"]) if data else SCHEMA.empty_table()
        return set(tuples(rows.filter(pc.equal(rows["status"], status)), KEY))

    missing = {key for name in current if replaced for key in keys(name, "missing_patch")}
    return {name: lost for name in replaced if missing and (lost := missing & keys(name, "measured"))}


def _set_aside(folder: Folder, replaced: Iterable[str], current: Sequence[str]) -> set[str]:
    """Keep the replaced shards that hold a result which the current ones lack, and return their names as spares."""
    if not replaced:
        return set()
    held = pa.concat_arrays([_keys_of_results(read_intact(folder, name)) for name in current])
    spares = set()
    for name in replaced:
        data = read_intact(folder, name)
        keys = _keys_of_results(data)
        if data and len(pc.unique(held.filter(pc.is_in(held, keys)))) < len(keys):
            is_spare = name.startswith(SPARE_FOLDER)
            spares.add(name if is_spare else write_shard(folder, stem_of(name) or "", data, SPARE_FOLDER))
    return spares


def _keys_of_results(shard: bytes | None) -> pa.Array:
    rows = decode_shard(shard, ["reuse_key", "status"]) if shard else SCHEMA.empty_table()
    return rows["reuse_key"].filter(pc.invert(pc.is_in(rows["status"], pa.array(RETRIED_STATUSES)))).combine_chunks()


class RunTotals:
    """Counts and digests a run's shards one by one, and gives the manifest that they call for."""

    def __init__(self, groups: Iterable[str] = GROUPS) -> None:
        self._digests = DigestTally(groups)
        self._statuses: Counter[str] = Counter()
        self._row_counts: Counter[str] = Counter()
        self._shards: dict[str, ShardEntry] = {}

    def read_back(self, folder: Folder, name: str) -> None:
        """Check a shard, and count it once, so that the manifest describes what is stored and not what was meant."""
        data = read_intact(folder, name)
        if data is None:
            raise StorageError(f"{folder}/{name} was lost or changed after it was written. Run the same command again.")
        if name not in self._shards:
            self.add(name, hashlib.sha256(data).hexdigest(), decode_shard(data, _DIGESTED_COLUMNS))

    def add(self, path: str, sha256: str, rows: pa.Table) -> ShardEntry:
        self._statuses.update(rows["status"].to_pylist())
        self._row_counts.update(rows["submission"].to_pylist())
        self._shards[path] = ShardEntry(path=path, sha256=sha256, rows=rows.num_rows, digests=self._digests.add(rows))
        return self._shards[path]

    def manifest(self, description: Description, order: Sequence[str] = ()) -> Manifest:
        """`order` is that of the shards, if it is not the one in which they were counted."""
        described = {entry.name: entry for entry in description.submissions}
        submissions = {
            name: described.get(name, SubmissionEntry(name=name)).model_copy(
                update={"rows": self._row_counts[name], "digests": self._digests.of_submission(name)}
            )
            for name in sorted({*described, *self._row_counts})
        }
        digests = self._digests.of_run()
        counted = {
            "human": submissions.pop(HUMAN, None),
            "submissions": list(submissions.values()),
            "format_version": FORMAT_VERSION,
            "digest": headline(digests),
            "digests": digests,
            "complete": not any(self._statuses[status] for status in RETRIED_STATUSES),
            "rows": self._row_counts.total(),
            "statuses": dict(sorted(self._statuses.items())),
            "shards": [self._shards[name] for name in order or self._shards],
        }
        return Manifest.model_validate(dict(description) | counted)
