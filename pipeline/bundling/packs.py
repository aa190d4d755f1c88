"""Base files as Parquet. A row with no content says that the commit has no such file."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq

Files = dict[str, bytes | None]  # by path

_SCHEMA = pa.schema({"commit": pa.string(), "path": pa.binary(), "content": pa.large_binary()})


def encode_pack(commits: Mapping[str, Files]) -> bytes:
    """Versions of one file lie side by side in one page, so that each costs little more than its changes."""
    rows = [
        {"commit": commit, "path": path.encode(errors="surrogateescape"), "content": content}
        for commit, files in commits.items()
        for path, content in files.items()
    ]
    table = pa.Table.from_pylist(rows, _SCHEMA).sort_by([("path", "ascending"), ("commit", "ascending")])
    sink = pa.BufferOutputStream()
    options = {"use_dictionary": False, "write_statistics": False, "data_page_size": 1 << 26}
    pq.write_table(table, sink, compression="zstd", compression_level=9, **options)
    return bytes(sink.getvalue())


def decode_pack(data: bytes) -> dict[str, Files]:
    commits: dict[str, Files] = {}
    for row in pq.ParquetFile(pa.BufferReader(data)).read(_SCHEMA.names, use_threads=False).to_pylist():
        commits.setdefault(row["commit"], {})[row["path"].decode(errors="surrogateescape")] = row["content"]
    return commits
