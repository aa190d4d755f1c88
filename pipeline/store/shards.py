"""Shards as bytes. A name ends in the hash of its shard, so writing twice is safe and damage shows."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.io.locations import Folder
from pipeline.model.row import KEY, SCHEMA

SHARD_FOLDER = "shards"
SPARE_FOLDER = "spare"  # shards that are no part of the run, but whose rows it may still need
SHARD_NAME = rf"(?:{SHARD_FOLDER}|{SPARE_FOLDER})/(?P<stem>[\w.-]+)-(?P<sha256>[0-9a-f]{{16}})\.parquet"
_NAME = re.compile(SHARD_NAME)


def rows_to_table(rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), schema=SCHEMA)


def encode_shard(rows: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(rows.combine_chunks(), sink, compression="zstd")
    return bytes(sink.getvalue())


def write_shard(folder: Folder, stem: str, data: bytes, subfolder: str = SHARD_FOLDER) -> str:
    """Store an encoded shard and return its name within the run."""
    name = f"{subfolder}/{stem}-{hashlib.sha256(data).hexdigest()[:16]}.parquet"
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


def is_shard(folder: Folder, name: str) -> bool:
    """True if a run wrote the file. Other programs also name Parquet files by their hash, so the columns decide."""
    if not _NAME.fullmatch(name):
        return False
    if not (data := folder.read(name)):
        # A power cut can leave it empty, and its writer may have just removed it.
        return data is None or bool(re.fullmatch(r"\w*-[0-9a-f]{16}|part-\d+", stem_of(name) or ""))
    try:
        return {*KEY, "reuse_key"} <= set(pq.read_schema(pa.BufferReader(data)).names)
    except (pa.ArrowException, OSError):
        return False
