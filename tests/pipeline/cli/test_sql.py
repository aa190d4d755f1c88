import json

import pytest

from tests.support import cli
from tests.support.runs import grid, make_run, row


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_run(tmp_path_factory.mktemp("run"), grid({"a": [1, -3]}))


def test_a_query_gives_exact_values_under_distinct_names(run):
    query = "CREATE TABLE mine AS FROM attempts; SELECT sum(net_units) AS n, 0.5 AS n, NULL AS unknown FROM mine"
    assert json.loads(cli("sql", run, query, "--format", "json").stdout) == [{"n": -2, "n_2": 0.5, "unknown": None}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_query_on_standard_input(run, encoding):
    assert cli("sql", run, "-", "--format", "csv", stdin="SELECT 'é' AS x;\r\n".encode(encoding)).stdout == "x\né\n"


def test_a_time_with_a_zone_prints(run):
    assert "2025-01-02" in cli("sql", run, "SELECT '2025-01-02 12:00:00+00'::TIMESTAMPTZ AS at").stdout


def test_no_query_lists_the_public_views(run):
    result = cli("sql", run, "--format", "json")
    listed = json.loads(result.stdout)
    assert {"view": "ranking", "column": "ratio", "type": "DOUBLE"} in listed
    assert not any(entry["view"].startswith("_") for entry in listed)
    assert "ranking_with(" in result.stderr


@pytest.mark.parametrize(
    ("query", "message"), [("SELECT nope FROM attempts", "nope"), ("SELEC", "SELEC"), (" ", "empty")]
)
def test_a_bad_query_is_bad_input(run, query, message):
    result = cli("sql", run, query)
    assert result.exit_code == 2 and message in result.stderr


def test_an_incomplete_run_can_be_queried_with_a_warning(tmp_path):
    result = cli(
        "sql", make_run(tmp_path, [row("a", "t", None, status="worker_failed")]), "SELECT status FROM attempts"
    )
    assert result.exit_code == 0 and "worker_failed" in result.stdout and "incomplete" in result.stderr
