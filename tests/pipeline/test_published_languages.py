"""The published net units of reference patches in five languages, through `parsimony run`."""

import csv
import json

import pytest

from pipeline import open_run
from tests.support import cli, real_data, real_repo_url
from tests.support.typescript import typescript_folder

TASKS = {"deepswe": "deepswe/tasks", "swe-bench-multilingual": "multilingual/tasks.parquet"}


@pytest.mark.parametrize("benchmark", TASKS)
def test_reference_patches_have_the_published_net_units(benchmark, tmp_path):
    data, repo_url = real_data(), real_repo_url()
    typescript_folder()
    with (data / "published/reference-net-units.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["benchmark"] == benchmark]
    published = {row["task_id"]: (row["language"], "measured", int(row["net_units"])) for row in rows}
    config = tmp_path / "config.toml"
    config.write_text(f"[tasks]\nsource = {json.dumps(str(data / TASKS[benchmark]))}\nids = {json.dumps([*published])}")

    result = cli("run", config, "--out", tmp_path / "run", "--repo-url", repo_url, "--workers", 0)

    assert result.exit_code == 0, result.output
    found = open_run(str(tmp_path / "run")).sql("SELECT task_id, language, status, net_units FROM human").fetchall()
    assert len(published) > 20
    assert {row[0]: row[1:] for row in found} == published
