import functools
import gc
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parsimony.core.measurement import FLAGS
from pipeline import open_run
from pipeline.model.row import GUARD_FIGURES
from pipeline.query import load_run
from pipeline.store.manifest import BrokenRunError, UnfinishedRunError
from tests.support import ROOT
from tests.support.object_store import BUCKET, aws_environment, object_store, s3_client
from tests.support.runs import grid, make_run, reference, row

ROWS = grid({"a": [10, 20], "b": [20, 40], "c": [30, 60], "d": [40, 80]})


def first_shard(folder):
    return min((folder / "shards").iterdir())


def test_importing_pipeline_is_light():
    check = "import pipeline, sys; assert not {'duckdb', 'pyarrow', 'numpy'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=ROOT).returncode == 0


def test_no_extension_is_fetched(tmp_path):
    settings = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
    assert open_run(make_run(tmp_path, ROWS)).sql(settings).fetchall() == [("false",), ("false",)]


@pytest.mark.parametrize("name", ["it's here", "run[1]*?", "language=go", "back\\slash"])
def test_a_folders_name_is_only_a_name(tmp_path, name):
    connection = open_run(make_run(tmp_path / name, ROWS))
    assert connection.sql("SELECT language, count(*) FROM attempts GROUP BY ALL").fetchall() == [("python", 8)]


def test_only_listed_shards_are_read(tmp_path):
    make_run(tmp_path, ROWS)
    (tmp_path / "shards/stray.parquet").write_bytes(first_shard(tmp_path).read_bytes())
    assert open_run(tmp_path).sql("SELECT count(*) FROM attempts").fetchall() == [(8,)]


def test_a_changed_or_missing_shard_is_named(tmp_path):
    shard = first_shard(make_run(tmp_path, ROWS, shards=2))
    pq.write_table(pq.read_table(shard).slice(1), shard)
    with pytest.raises(BrokenRunError, match=f"{shard.name} was changed"):
        open_run(tmp_path)
    shard.unlink()
    with pytest.raises(BrokenRunError, match=f"{shard.name} is missing"):
        open_run(tmp_path)
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(UnfinishedRunError):
        open_run(tmp_path)


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_shard_dropped_from_the_manifest_is_noticed(tmp_path):
    edit_manifest(make_run(tmp_path, ROWS, shards=2), lambda manifest: manifest["shards"].pop())
    with pytest.raises(BrokenRunError, match="do not add up"):
        open_run(tmp_path)


def test_an_incomplete_run_warns(tmp_path):
    make_run(tmp_path, [*ROWS, row("a", "t9", None, status="worker_failed")])
    with pytest.warns(UserWarning, match=r"incomplete \(1 worker_failed\)"):
        open_run(tmp_path)


def test_shards_of_older_and_later_releases_open(tmp_path):
    shard = first_shard(make_run(tmp_path, [{**entry, "flags": [], "flags_unchecked": []} for entry in ROWS], shards=2))
    older = pq.read_table(shard).drop_columns([*GUARD_FIGURES, "flags", "flags_unchecked", "flag_details"])
    pq.write_table(older.append_column("later", pa.array([1] * 4)), shard)
    sha256 = hashlib.sha256(shard.read_bytes()).hexdigest()
    edit_manifest(tmp_path, lambda manifest: manifest["shards"][0].update(sha256=sha256))
    connection = open_run(tmp_path)
    flags = connection.sql("SELECT DISTINCT flags, flags_unchecked, hidden_units FROM attempts ORDER BY flags")
    assert flags.fetchall() == [([], [], None), (None, list(FLAGS), None)]
    assert connection.sql("SELECT count(*) FROM flags UNION ALL SELECT count(rank) FROM ranking").fetchall() == [
        (0,),
        (4,),
    ]


def test_a_run_over_http_is_copied_for_as_long_as_it_is_open(tmp_path, monkeypatch):
    make_run(tmp_path / "run", ROWS, shards=3)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        relation = open_run(f"http://127.0.0.1:{server.server_port}/run/").sql("SELECT count(rank) FROM ranking")
        server.shutdown()
    gc.collect()
    assert relation.fetchall() == [(4,)]
    del relation
    gc.collect()
    assert not list(tmp_path.glob("parsimony-query-*"))


def test_a_run_on_s3(tmp_path):
    run = make_run(tmp_path / "run", ROWS, shards=3)
    with object_store(tmp_path) as port:
        client = s3_client(port)
        for file in filter(Path.is_file, run.rglob("*")):
            client.put_object(Bucket=BUCKET, Key=f"run/{file.relative_to(run)}", Body=file.read_bytes())
        command = [sys.executable, "-m", "pipeline", "rank", f"s3://{BUCKET}/run", "--format", "json"]
        done = subprocess.run(command, env=os.environ | aws_environment(port), capture_output=True, check=True)
    assert json.loads(done.stdout) == load_run(run).rows("FROM ranking")


@pytest.fixture(scope="module")
def full_run(tmp_path_factory):
    details = {
        "files": [{"path": "a.py", "net_units": 3}, {"path": "tests/a.py", "excluded_because": "test"}],
        "flags": ["removed_check"],
        "flag_details": [{"flag": "removed_check", "path": "a.py", "line": 7, "reason": "drops a raise"}],
    }
    rows = [*ROWS, row("a", "t2", 3, **details), reference("t2", 3, **details), reference("t3", None)]
    return load_run(make_run(tmp_path_factory.mktemp("run"), rows))


def test_references_have_views_of_their_own(full_run):
    views = ("attempts", "human", "files", "human_files", "flags", "human_flags", "tasks", "submissions")
    assert [len(full_run.rows(f"FROM {view}")) for view in views] == [9, 1, 2, 2, 1, 1, 4, 4]
    assert full_run.rows("SELECT task_id, path, line FROM flags") == [{"task_id": "t2", "path": "a.py", "line": 7}]


def test_a_run_with_no_rows_has_empty_views(tmp_path):
    run = load_run(make_run(tmp_path, []))
    assert not any(run.rows(f"FROM {view}") for view in ("attempts", "ranking", "all_languages", "contradictions"))
