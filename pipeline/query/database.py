"""Opens a run as an in-memory DuckDB database."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from parsimony.core.measurement import FLAGS
from pipeline.io.locations import Folder
from pipeline.model.benchmark import HUMAN
from pipeline.model.row import SCHEMA
from pipeline.query.functions import register_functions
from pipeline.query.shard_files import checked_shards
from pipeline.store.manifest import Manifest, read_manifest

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


@dataclass(frozen=True)
class Variant:
    """The arguments of the `ranking_with` macro."""

    baseline: str = "peers"
    min_peers: int = 3
    min_tasks: int = 0
    strict: bool = False
    guarded: bool = False


@dataclass(frozen=True)
class Run:
    folder: Folder
    manifest: Manifest
    connection: duckdb.DuckDBPyConnection

    def rows(self, query: str, **parameters: Any) -> list[dict[str, Any]]:
        """A query's rows. `$name` in the query is the parameter of that name."""
        return list(stream_rows(self.connection.execute(query, parameters))[1])

    def rankings(self, variant: Variant) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The rows of `ranking_with` and of `all_languages_with`, at the cost of one."""
        arguments = ", ".join(f"{name} := ${name}" for name in asdict(variant))
        self.connection.execute(f"CREATE OR REPLACE TABLE _ranked AS FROM ranking_with({arguments})", asdict(variant))
        return self.rows("FROM _ranked"), self.rows("FROM _across_languages('_ranked')")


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


class _Scratch:
    """A temporary folder that is removed with its last reference, or at exit."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="parsimony-query-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def load_run(url: str | os.PathLike[str]) -> Run:
    """Open a run whose shards all match its manifest. Whether it is complete is the caller's to report."""
    folder = Folder(url)
    manifest = read_manifest(folder)
    scratch = _Scratch()
    shard_groups = checked_shards(folder, manifest, scratch.path)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(scratch.path / "spill"),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    register_functions(connection, keep_alive=scratch)
    connection.execute(f"CREATE MACRO _human() AS {_literal(HUMAN)}")
    connection.execute(f"CREATE MACRO _all_flags() AS {_list_literal(FLAGS)}")
    _create_tables(connection, manifest)
    _create_stored_view(connection, shard_groups)
    for file in sorted((files(__package__) / "views").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".sql"):
            connection.execute(file.read_text("utf-8"))
    return Run(folder, manifest, connection)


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
    create("_no_rows", SCHEMA, [])


def _create_stored_view(connection: duckdb.DuckDBPyConnection, shard_groups: list[list[str]]) -> None:
    """`_stored` is every row. The union with `_no_rows` gives it the columns that an older run lacks."""
    scans = [f"FROM read_parquet({_list_literal(paths)}, hive_partitioning = false)" for paths in shard_groups]
    connection.execute(f"CREATE VIEW _stored AS {' UNION ALL BY NAME '.join(['FROM _no_rows', *scans])}")


def _list_literal(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_literal, texts))}]"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
