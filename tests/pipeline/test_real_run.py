"""The real SWE-bench Verified sample, end to end. It needs the data and mirrors of nine repositories."""

import csv

import pytest

from pipeline import open_run
from tests.support import real_data, real_repo_url
from tests.support.processes import parsimony

FIGURES = ["net_units", "units_added", "units_deleted", "structural_churn", "ast_delta", "complexity_delta"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("real") / "run"
    done = parsimony("run", real_data() / "verified/benchmark.toml", "--out", out, "--repo-url", real_repo_url())
    assert done.returncode == 0, done.stderr
    return open_run(str(out))


def expected(name):
    with open(real_data() / name, newline="") as file:
        return list(csv.DictReader(file))


def rows(run, query):
    return run.sql(query).to_arrow_table().to_pylist()


def as_cell(value):
    return ";".join(value) if isinstance(value, list) else "" if value is None else str(value)


def test_every_attempt_is_as_expected(run):
    wanted = expected("verified/expected-attempts.csv")
    found = [[as_cell(row[name]) for name in wanted[0]] for row in rows(run, "FROM attempts")]
    assert len(found) == 2436
    assert sorted(found) == sorted(list(row.values()) for row in wanted)


def test_reference_patches_give_the_published_figures(run):
    found = {row["task_id"]: row for row in rows(run, "FROM human")}
    published = expected("published/verified-human.csv")
    assert len(found) == len(published) == 203
    for row in published:
        exact = ["net_units", "ast_delta", "complexity_delta"] if row["approximate"] == "true" else FIGURES
        stated = {name: int(row[name]) for name in exact if row[name]}
        assert {name: found[row["task_id"]][name] for name in stated} == stated


def test_the_parts_add_up(run):
    for view in ("definitions", "roles"):
        sums = f"SELECT submission, task_id, sum(net_units) AS parts FROM {view} GROUP BY ALL"
        joined = f"FROM attempts LEFT JOIN ({sums}) USING (submission, task_id) WHERE status = 'measured'"
        assert rows(run, f"SELECT DISTINCT net_units - coalesce(parts, 0) AS rest {joined}") == [{"rest": 0}]
    sums = "SELECT submission, 1 + sum(excess) AS parts FROM ratio_parts GROUP BY ALL"
    ratios = rows(run, f"FROM ranking JOIN ({sums}) USING (submission)")
    assert len(ratios) == 12 and all(row["parts"] == pytest.approx(row["ratio"]) for row in ratios)


def test_the_ranking_is_as_expected(run):
    found = {row["submission"]: row for row in rows(run, "FROM ranking")}
    for row in expected("verified/expected-ranking.csv"):
        ours = found.pop(row["submission"])
        assert (as_cell(ours["rank"]), ours["shared_tasks"]) == (row["rank"], int(row["shared_tasks"]))
        for name, decimals in (("ratio", 3), ("solve_rate", 4), ("mean_net_solved", 2), ("human_ratio", 3)):
            assert round(ours[name], decimals) == float(row[name])
    assert not found
