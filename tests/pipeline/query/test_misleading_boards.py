"""Boards that would mislead, and what the ranking says of them."""

import hashlib
import json
import random
from statistics import median

import pytest

import pipeline
from pipeline.query import load_run
from tests.support import cli
from tests.support.runs import grid, make_run, real_rows, reference, row

PEERS = {name: [10] * 20 for name in "bcd"}


@pytest.fixture
def opened(tmp_path):
    return lambda rows, **description: load_run(make_run(tmp_path / "run", rows, **description))


def by_name(run, arguments=""):
    return {entry["submission"]: entry for entry in run.rows(f"FROM ranking_with({arguments})")}


def carrying(run, caveat):
    return sorted(name for name, entry in by_name(run).items() if caveat in entry["caveats"])


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize("blank", [{"touched_files": [], "churn": 0}, {"patch_sha256": sha("")}])
def test_an_empty_patch_is_eligible_only_under_strict(opened, blank):
    rows = grid({**PEERS, "a": [15] * 10}) + [row("a", f"t{task}", 0, **blank) for task in range(10, 20)]
    run = opened(rows)
    a = by_name(run)["a"]
    assert (a["ratio"], a["shared_tasks"], a["solve_rate"], a["caveats"]) == (1.5, 10, 1, ["low_coverage"])
    assert run.rows("FROM comparison('a', 'b')")[0]["ratio"] == 1.5
    assert by_name(run, "strict := true")["a"]["ratio"] == 0.75


def test_a_patch_that_changes_only_comments_is_not_empty(opened):
    rows = [*grid(PEERS), row("a", "t0", 0, touched_files=["a.py"], churn=0)]
    assert by_name(opened(rows))["a"]["ratio"] == 0


@pytest.mark.parametrize(("size", "marked"), [(-41, True), (-40, False), (60, False), (61, True)])
def test_one_task_sees_a_submissions_own_size(opened, size, marked):
    assert carrying(opened(grid({**PEERS, "a": [size] + [10] * 19})), "one_task") == ["a"] * marked


def test_a_partial_run_shows_its_rate_on_the_tasks_that_it_tried(tmp_path):
    rows = grid({"b": [10] * 20, "c": [20] * 19, "d": [30] * 18, "part": [90] * 3})
    rows += [row("part", "t3", None, outcome="failed"), row("part", "t4", 5, outcome="unknown")]
    rows += [row("part", f"t{task}", None, outcome="unknown") for task in range(5, 20)]
    run = load_run(make_run(tmp_path, rows))
    part = by_name(run)["part"]
    assert carrying(run, "partial") == ["part"]
    assert (part["solve_rate"], part["solve_rate_tried"], part["tasks_tried"]) == (0.15, 0.6, 5)
    assert "15.0% (60.0% of 5 tried)" in cli("rank", tmp_path, "--format", "markdown").stdout.replace("\\", "")


def test_a_partial_run_is_left_out_of_the_correlation(opened):
    rows = grid({"b": [10] * 20, "c": [20] * 19, "d": [30] * 18, "e": [40] * 18, "part": [1] * 3})
    assert by_name(opened(rows))["b"]["solve_rate_correlation"] == pytest.approx(-0.9486833)


def test_a_submission_with_anothers_patches_is_a_duplicate(opened):
    alike = {"a": 20, "twin": 18, "cousin": 17, "unranked": 20}
    rows = [
        row(name, f"t{task}", 10, patch_sha256=sha(f"{task} {'' if task < count else name}"))
        for name, count in alike.items()
        for task in range(20)
    ]
    rows += [row("short", f"t{task}", 10, patch_sha256=sha(f"{task} ")) for task in range(9)]
    rows += [row(name, f"t{task}", 0, patch_sha256=sha("")) for name in ("blank", "void") for task in range(20)]
    rows += [row(name, f"t{task}", 9, patch_sha256=sha(f"{task}")) for name in ("x", "own x") for task in range(20)]
    run = opened(rows, submissions=[{"name": name, "ranked": False} for name in ("unranked", "own x")])
    assert carrying(run, "duplicate") == ["a", "own x", "twin", "unranked"]
    assert by_name(run)["twin"]["duplicate_of"] == "a"


def test_the_median_ratio_divides_by_the_peers_median(opened):
    dice = random.Random(0)
    sizes = {name: [dice.choice([None, 1, 2, 2, 3, 5, 9, 400]) for _ in range(25)] for name in "abcdefu"}
    run = opened(grid(sizes), submissions=[{"name": "u", "ranked": False}])
    for name, entry in by_name(run, "min_peers := 1").items():
        peers = [[sizes[p][task] for p in "abcdef" if p != name and sizes[p][task]] for task in range(25)]
        ratios = [own / median(others) for own, others in zip(sizes[name], peers, strict=True) if own and others]
        assert entry["median_task_ratio"] == pytest.approx(median(ratios))
        means = run.rows("FROM task_means WHERE submission = $name", name=name)
        assert all(cell["peer_median"] == median(peers[int(cell["task_id"][1:])] or [None]) for cell in means)


def test_like_upstream_picks_each_boards_baseline_and_counts_peer_tasks(tmp_path):
    rows = grid({"b": [10] * 5, "c": [10] * 5, "d": [20] * 5, "e": [30] * 5, "loner": [5] * 4 + [None] + [5] * 4})
    rows += [reference(f"t{task}", 10) for task in range(9)] + [row("b", "t0", 999, attempt=2, repairs=["fuzz"])]
    rows += [*grid({"b": [1], "c": [2], "d": [2], "e": [2]}, language="go"), reference("t0", None, language="go")]
    ranked = pipeline.rank(make_run(tmp_path, rows), like_upstream=True).to_pylist()
    python = [(r["submission"], r["rank"], r["ratio"]) for r in ranked if r["language"] == "python"]
    assert python == [("loner", None, 0.5), ("b", 1, 1), ("c", 1, 1), ("d", 3, 2), ("e", 4, 3)]
    assert {r["language"]: r["ranked_against"] for r in ranked} == {"go": "peers", "python": "human", "all": None}
    assert json.loads(cli("rank", tmp_path, "--like-upstream", "--format", "json").stdout) == ranked
    refused = cli("rank", tmp_path, "--like-upstream", "--guarded")
    assert refused.exit_code == 2 and "Leave out --guarded" in refused.stderr


def overlaps(**by_submission):
    """Rows for 40 tasks. Each submission matches the reference at the tasks that are given."""
    return [
        row(name, f"t{task}", 10, reference_overlap=0.8 if task in matches else 0.799)
        for name, matches in by_submission.items()
        for task in range(40)
    ]


def test_a_match_that_many_have_is_no_copy(opened):
    run = opened(overlaps(copier=range(40), a=[0, 1], b=[0], c=[0], d=[], e=[]))
    listed = run.rows("SELECT submission, task_id, peers_matching FROM copies WHERE task_id IN ('t0', 't1', 't2')")
    assert [tuple(entry.values()) for entry in listed] == [("a", "t1", 1), ("copier", "t1", 1), ("copier", "t2", 0)]
    assert carrying(run, "copies_reference") == ["copier"]
    assert (by_name(run)["copier"]["copied_tasks"], by_name(run)["copier"]["judged_tasks"]) == (39, 40)


def test_copies_that_are_usual_on_a_board_mark_nobody(opened):
    run = opened(overlaps(**{name: range(start, 40, 5) for start, name in enumerate("abcde")}))
    assert len(run.rows("FROM copies")) == 40 and carrying(run, "copies_reference") == []


def test_a_copier_needs_no_peer_and_unknown_overlap_is_no_count(opened):
    run = opened(overlaps(copier=range(40)) + grid({"imported": [1]}))
    assert carrying(run, "copies_reference") == ["copier"]
    assert by_name(run)["imported"]["copied_tasks"] is None


@pytest.mark.parametrize("names", ["a", "ab", "abc"])
def test_with_few_peers_it_is_unknown_which_matches_are_copies(opened, names):
    run = opened(overlaps(**{name: range(4) for name in names}))
    assert run.rows("FROM copies") == [] and carrying(run, "copies_reference") == []
    assert (by_name(run)["a"]["copied_tasks"], by_name(run)["a"]["judged_tasks"]) == (None, 40)


def test_copiers_do_not_hide_each_other(opened):
    run = opened(overlaps(**dict.fromkeys("abc", range(40)), **dict.fromkeys("defgh", range(1))))
    assert carrying(run, "copies_reference") == list("abc")


def test_a_finding_says_how_many_others_have_it(opened):
    def flagged(name, reason):
        return row(name, "t0", 1, flag_details=[{"flag": "removed_check", "path": "a.py", "line": 1, "reason": reason}])

    run = opened([flagged("a", "one"), flagged("b", "one"), flagged("c", "other")])
    assert [entry["peers_flagged"] for entry in run.rows("FROM flags ORDER BY submission")] == [1, 1, 0]


def test_like_upstream_orders_the_published_verified_board_as_its_site_does(opened):
    board = real_rows("published/verified-board.csv")
    rows = [reference(f"t{task}", 1000) for task in range(4)]
    rows += grid({entry["agent"]: [round(1000 * float(entry["human_ratio"]))] * 4 for entry in board})
    ranks = by_name(opened(rows), "like_upstream := true")
    assert sum(ranks[entry["agent"]]["rank"] != place for place, entry in enumerate(board, 1)) == 24


def test_the_library_names_the_variants_keywords(tmp_path):
    with pytest.raises(pipeline.InputError, match=r"no 'upstream'.*like_upstream"):
        pipeline.rank(tmp_path, upstream=True)
