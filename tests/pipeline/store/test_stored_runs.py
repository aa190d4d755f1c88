"""A run that a release stored must open in every later one. Add a folder for each format; never regenerate one."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from pipeline import open_run
from pipeline.io.locations import Folder
from pipeline.store.lease import Lease
from pipeline.store.manifest import Description
from pipeline.store.shards import encode_shard, write_shard
from pipeline.store.writer import seal
from tests.support import cli

STORED = Path(__file__).with_name("stored")
RUNS = sorted(path.name for path in STORED.iterdir())
RATIOS = {
    "made-up-terse": 0.332,
    "made-up-stepwise": 0.726,
    "made-up-overfitted": 0.836,
    "made-up-layered": 1.344,
    "made-up-defensive": 2.131,
}


@pytest.mark.parametrize("name", RUNS)
def test_it_verifies_and_ranks_as_it_did(name):
    assert cli("verify", STORED / name).exit_code == 0
    assert cli("status", STORED / name).exit_code == 0
    ranking = json.loads(cli("rank", STORED / name, "--format", "json").stdout)
    assert {row["submission"]: round(row["ratio"], 3) for row in ranking} == RATIOS


def test_a_column_that_a_run_lacks_reads_as_null(tmp_path):
    lacking = ["cost_usd", "repairs", "net_units_guarded"]
    folder = Folder(tmp_path)
    rows = pq.read_table(STORED / "format-1/shards", use_threads=False).drop_columns(lacking)
    with Lease(folder) as lease:
        seal(lease, Description(name="older"), [write_shard(folder, "all", encode_shard(rows))], [])
    with open_run(tmp_path) as run:
        assert run.sql(f"SELECT DISTINCT {', '.join(lacking)} FROM attempts").fetchall() == [(None, None, None)]
    ranking = json.loads(cli("rank", tmp_path, "--format", "json").stdout)
    assert {row["submission"]: round(row["ratio"], 3) for row in ranking} == RATIOS
    assert cli("verify", tmp_path).exit_code == 0


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    result = cli("rank", tmp_path)
    assert (result.exit_code, "Upgrade" in result.stderr) == (2, True)
