"""Finishes a run: counts its shards, writes the manifest last, and clears away what it replaced."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa

from parsimony.core.errors import InputError
from pipeline.io.locations import PARTIAL_SUFFIX, Folder, StorageError
from pipeline.model.addresses import is_http
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import RETRIED_STATUSES
from pipeline.store.digests import GROUPS, DigestTally, headline
from pipeline.store.lease import Lease
from pipeline.store.manifest import (
    CHECKSUMS,
    FORMAT_VERSION,
    MANIFEST,
    BrokenRunError,
    Description,
    Manifest,
    ShardEntry,
    SubmissionEntry,
    parse_manifest,
)
from pipeline.store.shards import SHARD_FOLDER, SPARE_FOLDER, decode_shard, read_intact, stem_of, write_shard

_DIGESTED_COLUMNS = sorted({column for columns in GROUPS.values() for column in columns})


def write_run(folder: Folder, description: Description, shards: Iterable[pa.Table]) -> Manifest:
    """Store rows that are already known, one table for each shard, as a whole run."""
    check_replaceable(folder, description.kind)
    with Lease(folder) as lease:
        names = [write_shard(folder, f"part-{number:05}", rows) for number, rows in enumerate(shards)]
        return seal(lease, description, names)


def check_replaceable(folder: Folder, kind: str) -> None:
    """Refuse to overwrite what a rerun could not have made: another kind of run, or someone else's file."""
    if is_http(folder.url):
        raise InputError(f"cannot write a run to {folder}. Give --out a folder or an object store's URL.")
    if folder.is_local and os.path.isfile(folder.root):
        raise InputError(f"{folder} is a file. Give --out a folder.")
    data = folder.read(MANIFEST)
    if data is None:
        return
    try:
        found = parse_manifest(data, f"{folder}/{MANIFEST}").kind
    except BrokenRunError:
        if not any(map(stem_of, folder.names(SHARD_FOLDER))):
            raise InputError(f"{folder}/{MANIFEST} does not belong to a run. Choose another --out.") from None
        return
    if found != kind:
        raise InputError(f"{folder} holds a run of another kind ({found}). Choose another --out, or delete it.")


def seal(lease: Lease, description: Description, shard_names: Sequence[str]) -> Manifest:
    """Make these shards the run. Until the manifest is replaced, readers see the earlier run, whole."""
    folder = lease.folder
    manifest = _count(folder, description, shard_names)
    data = (json.dumps(manifest.model_dump(mode="json"), indent=1) + "\n").encode()
    checksums = [(shard.sha256, shard.path) for shard in manifest.shards]
    checksums.append((hashlib.sha256(data).hexdigest(), MANIFEST))
    # Listed before the lease is confirmed, so that a run that takes over later loses none of its shards.
    replaced = set(folder.names(SHARD_FOLDER)) - set(shard_names)
    if manifest.statuses.get("patch_unavailable"):
        _set_aside(folder, replaced)
    else:
        replaced.update(folder.names(SPARE_FOLDER))
    lease.confirm()
    folder.write(CHECKSUMS, "".join(f"{sha256}  {name}\n" for sha256, name in checksums).encode())
    folder.write(MANIFEST, data)
    for name in replaced:
        if stem_of(name) or name.endswith(PARTIAL_SUFFIX):
            folder.remove(name)
    return manifest


def _set_aside(folder: Folder, names: Iterable[str]) -> None:
    """A patch whose download failed is likely unchanged, so what was measured of it is kept for the rerun."""
    for name in names:
        if data := read_intact(folder, name):
            folder.write(name.replace(SHARD_FOLDER, SPARE_FOLDER, 1), data)


def _count(folder: Folder, description: Description, shard_names: Sequence[str]) -> Manifest:
    """Read the shards back, so that the manifest describes what is stored and not what was meant to be."""
    totals = RunTotals()
    for name in shard_names:
        data = read_intact(folder, name)
        if data is None:
            raise StorageError(f"{folder}/{name} was lost or changed after it was written. Run the same command again.")
        totals.add(name, hashlib.sha256(data).hexdigest(), decode_shard(data, _DIGESTED_COLUMNS))
    return totals.manifest(description)


class RunTotals:
    """Counts and digests a run's shards one by one, and gives the manifest that they call for."""

    def __init__(self, groups: Iterable[str] = GROUPS) -> None:
        self._digests = DigestTally(groups)
        self._statuses: Counter[str] = Counter()
        self._row_counts: Counter[str] = Counter()
        self._shards: list[ShardEntry] = []

    def add(self, path: str, sha256: str, rows: pa.Table) -> ShardEntry:
        self._statuses.update(rows["status"].to_pylist())
        self._row_counts.update(rows["submission"].to_pylist())
        self._shards.append(ShardEntry(path=path, sha256=sha256, rows=rows.num_rows, digests=self._digests.add(rows)))
        return self._shards[-1]

    def manifest(self, description: Description) -> Manifest:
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
            "shards": self._shards,
        }
        return Manifest.model_validate(dict(description) | counted)
