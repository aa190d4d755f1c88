"""Digests of rows. They depend on neither Parquet's bytes, the order of rows nor shard boundaries."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.model.row import Digests

_KEY = ("submission", "task_id", "attempt", "language")

# Frozen, and so spelled out: a new column goes into a new group.
GROUPS: dict[str, tuple[str, ...]] = {
    "inputs/1": (*_KEY, "base_commit", "patch_sha256", "outcome"),
    "figures/1": (
        *_KEY,
        "status",
        "repairs",
        "net_units",
        "units_added",
        "units_deleted",
        "churn",
        "structural_churn",
        "ast_delta",
        "complexity_delta",
        "files_changed",
    ),
    "flags/1": (
        *_KEY,
        "flags",
        "flags_unchecked",
        "moved_units",
        "churn_without_moves",
        "unrelated_deleted_units",
        "hidden_units",
        "net_units_guarded",
    ),
    "copies/1": (*_KEY, "reference_overlap"),
    "explaining/1": (*_KEY, "definitions", "roles", "duplicated_units"),
}
HEADLINE_GROUPS = ("inputs/1", "figures/1")
JUDGED_GROUPS = ("flags/1", "explaining/1")  # their rules may change with the analyzer


def row_hashes(rows: pa.Table, groups: Iterable[str]) -> Iterator[list[bytes]]:
    """For each group, the SHA-256 of each row's encoding, which docs/run-format.md defines."""
    field = cache(lambda name: _encode(rows[name].combine_chunks()))
    for group in groups:
        encoded = pc.binary_join_element_wise(f"{group}\n", *map(field, GROUPS[group]), "").cast(pa.binary())
        yield [hashlib.sha256(row).digest() for row in encoded.to_pylist()]


def _encode(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type) and pa.types.is_struct(column.type.value_type):
        items = pc.binary_join_element_wise(*map(_encode, column.values.flatten()), "")
        column = pc.if_else(column.is_valid(), pa.ListArray.from_arrays(column.offsets, items), None)
    text = pc.binary_join(column, ";") if pa.types.is_list(column.type) else column.cast(pa.string())
    length = pc.binary_length(text).cast(pa.string())
    return pc.binary_join_element_wise(length, ":", text, ",", "").fill_null("-,")


def combine(hashes: bytes | bytearray) -> str:
    """The digest of a set of rows, from their hashes laid end to end in any order."""
    return hashlib.sha256(np.sort(np.frombuffer(hashes, dtype="S32")).data).hexdigest()


def headline(digests: Mapping[str, str]) -> str:
    """The one digest that a run is quoted by."""
    return hashlib.sha256("".join(f"{group} {digests[group]}\n" for group in HEADLINE_GROUPS).encode()).hexdigest()


class DigestTally:
    """Takes a run's shards one by one, and keeps only 32 bytes for each row and group."""

    def __init__(self, groups: Iterable[str] = GROUPS) -> None:
        self._hashes: dict[str, dict[str, bytearray]] = {group: defaultdict(bytearray) for group in groups}

    def add(self, rows: pa.Table) -> Digests:
        """Count a shard's rows in, and return that shard's digests."""
        submissions = rows["submission"].to_pylist()
        digests = {}
        for (group, by_submission), hashes in zip(self._hashes.items(), row_hashes(rows, self._hashes), strict=True):
            for submission, row_hash in zip(submissions, hashes, strict=True):
                by_submission[submission] += row_hash
            digests[group] = combine(b"".join(hashes))
        return digests

    def of_submission(self, name: str) -> Digests:
        return {group: combine(hashes.get(name, b"")) for group, hashes in self._hashes.items()}

    def of_run(self) -> Digests:
        return {group: combine(b"".join(hashes.values())) for group, hashes in self._hashes.items()}
