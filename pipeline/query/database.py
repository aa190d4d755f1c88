"""Checks a run's shards against its manifest, and opens them as an in-memory DuckDB database."""

import hashlib
import json
import os
import re
import shutil
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from parsimony.core.errors import ParsimonyError
from parsimony.core.measurement import FLAGS, ROLES
from pipeline.io.locations import Folder
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import SCHEMA
from pipeline.model.variant import Variant
from pipeline.query.lazy_views import LazyViews
from pipeline.query.statistics import register_functions
from pipeline.store.manifest import MANIFEST, BrokenRunError, Manifest, ShardEntry, read_manifest

PEERS = "(peers)"  # as a side of a comparison

_TEXT, _TEXTS, _INTEGER = pa.string(), pa.list_(pa.string()), pa.int64()
_RUN = pa.schema(
    {
        "name": _TEXT,
        "kind": _TEXT,
        "digest": _TEXT,
        "complete": pa.bool_(),
        "scope": _TEXT,
        "versions": pa.map_(_TEXT, _TEXT),
        "notes": _TEXTS,
    }
)
_SUBMISSIONS = pa.schema({"submission": _TEXT, "label": _TEXT, "harness": _TEXT, "ranked": pa.bool_(), "tags": _TEXTS})
_PUBLISHED_RATES = pa.schema({"submission": _TEXT, "language": _TEXT, "resolved": _INTEGER, "attempts": _INTEGER})
_BATCH_ROWS = 2048
# A small run is read into memory once. Opening its shards for each query, threads and large blocks would cost more.
_MOST_ROWS_OF_A_SMALL_RUN = 10_000
_FOR_SMALL_RUNS = {"threads": 1, "default_block_size": 16_384}
_READERS = 8
_GLOB_SYNTAX = re.compile(r"[*?\[\\\ud800-\udfff]")  # DuckDB would read these in a path as more than a name
_REMEDY = "Copy the run again, or repeat the command that wrote it."


class Run:
    """An open run."""

    def __init__(self, folder: Folder, manifest: Manifest, connection: duckdb.DuckDBPyConnection) -> None:
        self.folder, self.manifest = folder, manifest
        self._connection, self._views = connection, LazyViews(connection)

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """The run's database, for any query: with every view and macro, and on every core."""
        self._views.create_all()
        self._connection.execute("RESET threads")
        return self._connection

    def close(self) -> None:
        self._connection.close()

    def stream(self, query: str, **parameters: Any) -> tuple[list[str], Iterator[dict[str, Any]]]:
        """A query's columns and rows. `$name` in the query is the parameter of that name."""
        self._views.create_for(query)
        return stream_rows(self._connection.execute(query, parameters))

    def rows(self, query: str, **parameters: Any) -> list[dict[str, Any]]:
        """A query's rows."""
        return list(self.stream(query, **parameters)[1])

    def table(self, query: str, **parameters: Any) -> pa.Table:
        """A query's rows, as a table."""
        self._views.create_for(query)
        return self._connection.sql(query, params=parameters).to_arrow_table()

    def languages(self) -> list[str]:
        """The language of each board, in order."""
        return [row["language"] for row in self.rows("SELECT DISTINCT language FROM _stored ORDER BY language")]

    def store_ranking(self, variant: Variant) -> None:
        """Keep the rows of `ranking_with` in the table `_ranked`, so that several queries cost one ranking."""
        arguments = ", ".join(f"{name} := ${name}" for name in asdict(variant))
        self.rows(f"CREATE OR REPLACE TABLE _ranked AS FROM ranking_with({arguments})", **asdict(variant))

    def rankings(self, variant: Variant) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The rows of `ranking_with` and of `all_languages_with`."""
        self.store_ranking(variant)
        return self.rows("FROM _ranked"), self.all_languages(variant).to_pylist()

    def all_languages(self, variant: Variant) -> pa.Table:
        """The ranking over all boards, from the one that `store_ranking` kept."""
        return self.table("FROM _across_languages('_ranked', $share_ranks)", share_ranks=variant.like_upstream)


def stream_rows(result: duckdb.DuckDBPyConnection) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The columns and rows of an executed query. A name that it has twice is numbered, so that no value is lost."""
    columns: list[str] = []
    for name, *_ in result.description or []:
        unique, number = name, 1
        while unique in columns:
            number += 1
            unique = f"{name}_{number}"
        columns.append(unique)
    batches = iter(lambda: result.fetchmany(_BATCH_ROWS), [])
    return columns, (dict(zip(columns, row, strict=True)) for batch in batches for row in batch)


class _TemporaryFolder:
    """A temporary folder that is removed with its last reference, or at exit."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="parsimony-query-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@contextmanager
def querying(url: str | os.PathLike[str]) -> Iterator[Run]:
    """The run, open for the block. DuckDB's reports of Ctrl-C, a failed read or too little memory become ours."""
    try:
        with closing(load_run(url)) as run:
            yield run
    except (duckdb.Error, RuntimeError) as error:
        # Ctrl-C inside a Python function that the SQL calls comes back only as text.
        if isinstance(error, duckdb.InterruptException) or "KeyboardInterrupt" in f"{error} {error.__cause__!r}":
            raise KeyboardInterrupt from error
        if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise ParsimonyError(f"cannot query {Folder(url)}: {error}") from error
        raise


def load_run(url: str | os.PathLike[str]) -> Run:
    """Open a run whose shards all match its manifest. Whether it is complete is the caller's to report."""
    folder = Folder(url)
    manifest = read_manifest(folder)
    scratch = _TemporaryFolder()
    shard_groups = _checked_shards(folder, manifest, scratch.path)
    is_small = manifest.rows <= _MOST_ROWS_OF_A_SMALL_RUN
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(scratch.path / "spill"),
            **(_FOR_SMALL_RUNS if is_small else {}),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    register_functions(connection, keep_alive=scratch)
    connection.execute(f"CREATE MACRO _human() AS {_literal(HUMAN)}")
    connection.execute(f"CREATE MACRO _peers() AS {_literal(PEERS)}")
    connection.execute(f"CREATE MACRO _all_flags() AS {_list_literal(FLAGS)}")
    connection.execute(f"CREATE MACRO _all_roles() AS {_list_literal(ROLES)}")
    _create_tables(connection, manifest)
    _create_stored(connection, shard_groups, "TABLE" if is_small else "VIEW")
    return Run(folder, manifest, connection)


def _checked_shards(folder: Folder, manifest: Manifest, scratch: Path) -> list[list[str]]:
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


def _create_tables(connection: duckdb.DuckDBPyConnection, manifest: Manifest) -> None:
    def create(name: str, schema: pa.Schema, rows: list[Mapping[str, Any]]) -> None:
        connection.from_arrow(pa.Table.from_pylist(rows, schema=schema)).create(name)

    entries = manifest.submissions
    create("run", _RUN, [{**dict(manifest), "scope": json.dumps(manifest.scope)}])
    create(
        "submissions", _SUBMISSIONS, [{**dict(e), "submission": e.name, "label": e.label or e.name} for e in entries]
    )
    rates = [(entry.name, *item) for entry in entries for item in entry.published_rates.items()]
    create(
        "_published_rates",
        _PUBLISHED_RATES,
        [{"submission": name, "language": language, **dict(rate)} for name, language, rate in rates],
    )
    create("_lists_resolved", pa.schema({"name": _TEXT}), [{"name": e.name} for e in entries if e.lists_resolved])
    create("_imported", pa.schema({"name": _TEXT}), [{"name": e.name} for e in entries if e.imported])
    create("_no_rows", SCHEMA, [])


def _create_stored(connection: duckdb.DuckDBPyConnection, shard_groups: list[list[str]], kind: str) -> None:
    """`_stored` is every row. The union with `_no_rows` gives it the columns that an older run lacks."""
    scans = [f"FROM read_parquet({_list_literal(paths)}, hive_partitioning = false)" for paths in shard_groups]
    connection.execute(f"CREATE {kind} _stored AS {' UNION ALL BY NAME '.join(['FROM _no_rows', *scans])}")


def _list_literal(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_literal, texts))}]"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
