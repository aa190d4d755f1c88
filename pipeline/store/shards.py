"""Shards as bytes. A name ends in the hash of its shard, so writing twice is safe and damage shows."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.io.locations import Folder
from pipeline.model.row import SCHEMA

SHARD_FOLDER = "shards"
SPARE_FOLDER = "spare"  # replaced shards whose rows a rerun may still need
_NAME = re.compile(rf"(?:{SHARD_FOLDER}|{SPARE_FOLDER})/(?P<stem>[\w.-]+)-(?P<sha256>[0-9a-f]{{16}})\.parquet")


def rows_to_table(rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), schema=SCHEMA)


def write_shard(folder: Folder, stem: str, rows: pa.Table) -> str:
    """Store the rows and return the shard's name within the run."""
    sink = pa.BufferOutputStream()
    pq.write_table(rows.combine_chunks(), sink, compression="zstd")
    data = sink.getvalue().to_pybytes()
    name = f"{SHARD_FOLDER}/{stem}-{hashlib.sha256(data).hexdigest()[:16]}.parquet"
    folder.write(name, data)
    return name


def decode_shard(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    """A shard's rows, with nulls for the columns that it is too old to have."""
    file = pq.ParquetFile(pa.BufferReader(data))
    wanted, stored = list(columns or SCHEMA.names), set(file.schema_arrow.names)
    # With threads, pyarrow can abort the interpreter at exit.
    rows = file.read([name for name in wanted if name in stored], use_threads=False)
    for name in wanted:
        if name not in stored:
            rows = rows.append_column(SCHEMA.field(name), pa.nulls(file.metadata.num_rows, SCHEMA.field(name).type))
    return rows.select(wanted)


def stem_of(name: str) -> str | None:
    """The stem that a shard was written under, or None for a file that is no shard of ours."""
    match = _NAME.fullmatch(name)
    return match["stem"] if match else None


def read_intact(folder: Folder, name: str) -> bytes | None:
    """A shard's bytes, if it is there and they are the ones that it was named for."""
    match = _NAME.fullmatch(name)
    data = folder.read(name) if match else None
    if match and data is not None and hashlib.sha256(data).hexdigest().startswith(match["sha256"]):
        return data
    return None
