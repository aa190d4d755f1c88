import json
import shutil

import pytest

from parsimony.core.measurement import ROLES
from tests.support import cli, commit
from tests.support.benchmarks import BASE, MadeUpBenchmark, adding, query
from tests.support.patching import diff
from tests.support.runs import grid, make_run, reference, row
from tests.test_public_interface import STORED_RUN

HELPER = "def parse(text):\n    if not text:\n        return '</script>\x1b[2J'\n    return text.split()\n\n\n"


def explain(bench, *arguments):
    return cli("explain", bench.out, *arguments, "--cache", bench.cache)


def as_json(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def measured(folder, **options):
    bench = MadeUpBenchmark(folder, repos=1, **options)
    bench.patches["agent0"]["task-0-1"] = diff(BASE, HELPER + BASE).decode()
    bench.save()
    assert bench.run().exit_code == 0
    return bench


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return measured(tmp_path_factory.mktemp("explain"), submissions=5)


def test_the_parts_add_up_to_the_ratio(bench):
    for arguments in ("", "baseline := 'human'", "min_peers := 1, strict := true"):
        sums = f"SELECT submission, 1 + sum(excess) AS parts FROM ratio_parts_with({arguments}) GROUP BY ALL"
        rows = query(bench.out, f"SELECT ratio, parts FROM ranking_with({arguments}) JOIN ({sums}) USING (submission)")
        assert len(rows) == 5 and all(parts == pytest.approx(ratio) for ratio, parts in rows)


def test_the_views(bench):
    own = "WHERE submission = 'agent0' AND task_id = 'task-0-1'"
    assert query(bench.out, f"SELECT name, change, line, net_units FROM definitions {own}") == [("parse", "new", 1, 13)]
    assert dict(query(bench.out, f"SELECT role, net_units FROM roles {own} AND net_units > 0")) == {
        "checks": 6,
        "definitions": 3,
        "logic": 4,
    }
    assert query(bench.out, "SELECT DISTINCT name, net_units FROM human_definitions") == [("price", 3)]
    assert query(bench.out, "SELECT sum(net_units) FROM human_roles") == [(6,)]


def test_a_submission(bench):
    text = explain(bench, "agent0").stdout
    assert "it adds 16 net units and its peers 11: a ratio of 1.455" in text
    assert "mostly in checks (+0.55), logic (+0.36) and definitions (+0.27)" in text
    assert "less in logging (-0.73)" in text
    assert "13 of its units are in new definitions, against 0 for its peers (+1.18)" in text
    assert "task-0-1 weighs most" in text and "the new parse in shop/cart.py, with +13 units" in text
    (board,) = as_json(explain(bench, "agent1", "--format", "json"))
    assert board["ratio"] < 1 and [task["task_id"] for task in board["tasks"]] == ["task-0-1", "task-0-0"]


def test_without_peers_the_references_are_the_baseline(bench):
    (board,) = as_json(explain(bench, "agent0", "--min-peers", 9, "--format", "json"))
    assert (board["baseline"], board["ratio"]) == ("human", 16 / 6)
    assert "compared with the reference patches" in board["sentences"][0]


def test_a_task(bench):
    own, peer, human = as_json(explain(bench, "agent0", "0-1", "--format", "json"))
    assert [(row["side"], row["submission"]) for row in (peer, human)] == [("peer", "agent1"), ("reference", "(human)")]
    assert [line["units_added"] for line in own["lines"]] == [2, 3, 3, 5, 0, 0, 0, 0]
    text = explain(bench, "agent0", "task-0-1").stdout
    assert "+3     +     if not text:" in text and "+     check(items)" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["agent9"], "no submission called"),
        (["agent0", "task-7"], "no task 'task-7'"),
        (["agent0", "task-0"], "several tasks"),
        (["agent0", "--language", "go"], "no board for 'go'"),
    ],
)
def test_bad_names(bench, arguments, message):
    result = explain(bench, *arguments)
    assert result.exit_code == 2 and message in result.stderr


def test_only_the_patch_that_was_measured_is_shown(tmp_path):
    bench = measured(tmp_path)
    bench.patches["agent0"]["task-0-1"] = adding("swapped(items)")
    bench.save()
    result = explain(bench, "agent0", "task-0-1")
    assert result.exit_code == 1 and "SHA-256" in result.stdout
    assert "swapped" not in result.stdout and "log(x, x)" in result.stdout

    for folder in (bench.cache, tmp_path / "repos"):
        shutil.rmtree(folder)
    result = explain(bench, "agent1", "task-0-0")
    assert result.exit_code == 1 and "--repo-url" in result.stdout

    (tmp_path / "tasks.jsonl").unlink()
    result = explain(bench, "agent0", "task-0-1")
    assert result.exit_code == 1 and "--config" in result.stdout and "parse" in result.stdout


def test_an_imported_run_says_what_it_cannot_show(tmp_path):
    rows = [*grid({"a": [9, 5], "b": [1, 5], "c": [1, 5], "d": [1, 5]}), reference("t0", 2)]
    run = make_run(tmp_path, rows, kind="import")
    assert query(run, "SELECT count(*), count(excess) FROM ratio_parts") == [(32, 0)]
    text = cli("explain", run, "a").stdout
    assert "is unknown" in text and "t0 weighs most, with 100% of its excess" in text and "by role" not in text
    result = cli("explain", run, "a", "t0")
    assert result.exit_code == 0 and result.stdout.count("It is imported") == 3


def test_one_unknown_peer_makes_the_parts_unknown(bench, tmp_path):
    table = tmp_path / "other.csv"
    table.write_text("submission,task_id,resolved,net_units\nother,task-0-0,true,4\n")
    assert cli("merge", bench.out, table, "--out", tmp_path / "merged").exit_code == 0
    assert query(tmp_path / "merged", "SELECT count(excess) FROM ratio_parts") == [(0,)]
    arguments = ("explain", tmp_path / "merged", "agent0", "--cache", bench.cache)
    (board,) = as_json(cli(*arguments, "--format", "json"))
    assert (board["roles"][3]["own_units"], board["roles"][3]["base_units"]) == (6, None)
    assert "def parse(text)" in cli(*arguments, "task-0-1").stdout


def test_several_attempts_count_as_their_mean_and_moved_code_is_not_new(tmp_path):
    def attempt(name, number, *definitions):
        fields = ("path", "name", "change", "units_added", "units_deleted")
        rows = [dict(zip(fields, each, strict=True), net_units=each[3] - each[4]) for each in definitions]
        net = sum(each["net_units"] for each in rows)
        roles = [{"role": role, "net_units": net * (role == "logic")} for role in ROLES]
        return row(name, "t0", net, attempt=number, definitions=rows, roles=roles, duplicated_units=0)

    small, moved = ("a.py", "f", "edited", 6, 0), [("a.py", "A.g", "deleted", 0, 50), ("b.py", "g", "new", 50, 0)]
    rows = [attempt("a", 1, small, *moved), attempt("a", 2, ("a.py", "h", "new", 90, 0))]
    run = make_run(tmp_path, [*rows, *(attempt(name, 1, small) for name in "bcd")], kind="import")
    text = cli("explain", run, "a").stdout
    assert "45 of its units are in new definitions" in text and "repeat other code" not in text
    assert "48 net units there on average over 2 resolved attempts" in text and "+45 units on average" in text
    assert "a, attempt 2: definitions" in cli("explain", run, "a", "t0").stdout


def test_rows_of_an_earlier_release_are_unknown():
    assert query(STORED_RUN, "SELECT count(duplicated_units) FROM attempts") == [(0,)]
    assert query(STORED_RUN, "SELECT (SELECT count(*) FROM roles), (SELECT count(*) FROM definitions)") == [(0, 0)]


def test_a_history_and_a_branch(tmp_path):
    repo, out, cache = tmp_path / "repo", tmp_path / "run", ("--cache", tmp_path / "cache")
    commit(repo, {"shop/cart.py": BASE})
    change = commit(repo, {"shop/cart.py": HELPER + BASE})
    text = cli("history", repo, "--out", out, "--workers", 0, *cache).stdout
    assert "net units by role" in text and f"13  parse  shop/cart.py     1  {change[:12]}" in text
    assert "def parse(text)" in cli("explain", out, "unattributed", change[:8], *cache).stdout
    assert cli("explain", out, "unattributed").exit_code == 2

    commit(repo, {"shop/cart.py": BASE, "shop/text.py": HELPER.replace("split()", "split(',')")})
    assert "shop/text.py" not in cli("history", repo, "--out", out, "--workers", 0, *cache).stdout  # it only moved

    branch = ("measure", "--repo", repo, "--base", "HEAD~2", "--head", "HEAD~1", "--explain")
    assert "by role: checks +6, logic +4, definitions +3" in cli(*branch).stdout
    (row,) = as_json(cli(*branch, "--format", "json"))
    assert (row["definitions"][0]["name"], row["roles"][3]) == ("parse", {"role": "checks", "net_units": 6})
