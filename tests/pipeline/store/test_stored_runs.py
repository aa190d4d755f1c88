"""A run that a release stored must open in every later one. Add a folder for each format; never regenerate one."""

import json
from pathlib import Path

import pytest

from pipeline import open_run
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


def test_a_run_without_the_flag_columns_reads_as_unchecked():
    with open_run(STORED / "format-1-without-flags") as run:
        found = run.sql("SELECT DISTINCT net_units_guarded, len(flags_unchecked) FROM attempts").fetchall()
    assert found == [(None, 5)]
    assert cli("rank", STORED / "format-1-without-flags", "--guarded").exit_code == 2


def test_runs_are_compared_on_the_groups_that_both_have():
    assert cli("verify", STORED / "format-1-without-flags", "--against", STORED / "format-1").exit_code == 0


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    result = cli("rank", tmp_path)
    assert (result.exit_code, "Upgrade" in result.stderr) == (2, True)
