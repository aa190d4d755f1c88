"""Checks a run's shards against its manifest, and gives DuckDB local files to read."""

import hashlib
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.io.locations import Folder
from pipeline.store.manifest import MANIFEST, BrokenRunError, Manifest, ShardEntry

_READERS = 8
_GLOB_SYNTAX = re.compile(r"[*?\[\\\ud800-\udfff]")  # DuckDB would read these in a path as more than a name
_REMEDY = "Copy the run again, or repeat the command that wrote it."


def checked_shards(folder: Folder, manifest: Manifest, scratch: Path) -> list[list[str]]:
    """The shards' local paths, grouped by schema. Remote shards are copied into `scratch`."""
    listed = {shard.path: shard for shard in manifest.shards}
    if sum(shard.rows for shard in listed.values()) != manifest.rows:
        raise BrokenRunError(f"{folder}/{MANIFEST} is damaged: its shards do not add up to its rows. {_REMEDY}")
    copies = [scratch / f"{number}.parquet" for number in range(len(listed))]
    by_schema = defaultdict(list)
    with ThreadPoolExecutor(_READERS) as pool:
        for schema, path in pool.map(lambda shard, copy: _checked(folder, shard, copy), listed.values(), copies):
            by_schema[schema].append(path)
    return list(by_schema.values())


def _checked(folder: Folder, shard: ShardEntry, copy: Path) -> tuple[bytes, str]:
    data = folder.read(shard.path)
    if data is None:
        raise BrokenRunError(f"{folder}/{shard.path} is missing, though {MANIFEST} lists it. {_REMEDY}")
    if hashlib.sha256(data).hexdigest() != shard.sha256:
        raise BrokenRunError(f"{folder}/{shard.path} was changed: its SHA-256 is not that in {MANIFEST}. {_REMEDY}")
    try:
        schema = pq.read_schema(pa.BufferReader(data)).serialize().to_pybytes()
    except (pa.ArrowException, OSError) as error:
        raise BrokenRunError(f"{folder}/{shard.path} is not a Parquet file: {error}. {_REMEDY}") from error
    if folder.is_local and not _GLOB_SYNTAX.search(folder.root):
        return schema, folder.path(shard.path)
    copy.write_bytes(data)
    return schema, str(copy)
