import random
from statistics import mean

import duckdb
import pytest

from pipeline.query import Variant, load_run
from tests.support.runs import deepswe_run, grid, make_run, real_rows, reference, row, verified_run

FOUR = {"a": [10, 20], "b": [20, 40], "c": [30, 60], "d": [40, 80]}


@pytest.fixture
def ranking(tmp_path):
    def rank(rows, arguments="", **description):
        run = load_run(make_run(tmp_path / "run", rows, **description))
        return {entry["submission"]: entry for entry in run.rows(f"FROM ranking_with({arguments})")}

    return rank


def column(board, name):
    return {submission: entry[name] for submission, entry in board.items()}


def test_each_peer_weighs_the_same_however_many_attempts_passed(ranking):
    rows = [*grid({**FOUR, "b": [[10, 20, 30], 40]}), row("a", "t0", 999, attempt=2, outcome="failed")]
    a = ranking(rows)["a"]
    assert (a["rank"], a["shared_tasks"], a["ratio_low"]) == (1, 2, None)
    assert a["ratio"] == pytest.approx(30 / 90)
    assert (a["mean_net_solved"], a["mean_net_measured"], a["median_net_measured"]) == (15, 343, 20)


def test_a_task_needs_three_other_ranked_submissions(ranking):
    rows, unranked = grid({**FOUR, "d": [40], "self": [1, 1]}), [{"name": "self", "ranked": False}]
    board = ranking(rows, submissions=unranked)
    assert column(board, "shared_tasks") == {"self": 2, "a": 1, "b": 1, "c": 1, "d": 1}
    assert list(column(board, "rank").items()) == [("self", None), ("a", 1), ("b", 2), ("c", 3), ("d", 4)]
    assert board["self"]["ratio"] == pytest.approx(2 / (25 + 40))
    assert ranking(rows, "min_peers := 2", submissions=unranked)["a"]["shared_tasks"] == 2


def test_a_peer_sum_that_is_not_positive_gives_no_ratio_and_comes_last(ranking):
    thirds = {"b": [[1, 0, 0]], "c": [[1, 0, 0]], "d": [[-2, 0, 0]]}  # 0, but not in floating point
    board = ranking(grid({"a": [[50, 1, 1]], **thirds}))
    assert (list(board)[-1], board["a"]["ratio"], board["a"]["rank"]) == ("a", None, None)
    assert board["d"]["ratio"] < 0 and board["d"]["rank"] == 1


def test_equal_ratios_at_three_decimals_are_ordered_by_mean_then_name(ranking):
    sizes = {"z": [100_001], "y": [100_000, 900_000], "c": [100_002], "b": [100_002]}
    assert list(ranking(grid(sizes))) == ["z", "b", "c", "y"]


def test_an_empty_list_of_resolved_tasks_is_a_solve_rate_of_zero(ranking):
    board = ranking([row("a", "t0", 1, outcome="unknown")], submissions=[{"name": "a", "lists_resolved": True}])
    assert board["a"]["solve_rate"] == 0


def test_solve_rate(ranking):
    rows = [
        row("a", "t0", 1),
        row("a", "t0", None, attempt=2),
        row("a", "t1", 1, outcome="unknown"),
        row("no verdicts", "t0", 1, outcome="unknown"),
        row("published", "t0", 1),
        reference("t2", None),
    ]
    published = [{"name": "published", "published_rates": {"python": {"resolved": 9, "attempts": 10}}}]
    board = ranking(rows, submissions=published)
    assert column(board, "solve_rate") == {"a": 2 / 4, "no verdicts": None, "published": 0.9}
    assert all("low_coverage" in board[name]["caveats"] for name in ("a", "published"))


def test_human_baseline_needs_no_peer_and_skips_unmeasured_references(ranking):
    rows = [*grid({"a": [10, 20, 99]}), reference("t0", 5), reference("t1", 10), reference("t2", None)]
    a = ranking(rows, "baseline := 'human'")["a"]
    assert (a["rank"], a["ratio"], a["human_ratio"], a["shared_tasks"], a["pivotal_peer"]) == (1, 2, 2, 2, None)
    with pytest.raises(duckdb.Error, match="baseline must be"):
        ranking(rows, "baseline := 'humans'")


def test_strict_allows_only_harmless_repairs(ranking):
    rows = [
        row("a", "t0", 10, repairs=["final_newline", "offset"]),
        row("a", "t1", 20, repairs=None),
        row("a", "t2", 900, repairs=["offset", "fuzz"]),
    ]
    a = ranking(rows, "strict := true")["a"]
    assert (a["mean_net_solved"], a["measured_solved_attempts"], a["solve_rate"]) == (15, 2, 1)


def test_too_few_shared_tasks_cost_the_rank_but_not_the_place_as_a_peer(ranking):
    rows = grid({**FOUR, "few": [1]})
    board = ranking(rows, "min_tasks := 2")
    assert column(board, "rank") == {"few": None, "a": 1, "b": 2, "c": 3, "d": 4}
    assert column(board, "ratio") == column(ranking(rows), "ratio")


def test_guarded_counts_guarded_units_and_drops_hardcoded_attempts(ranking):
    rows = [
        row("a", "t0", 10, net_units_guarded=30, flags=["hidden_code"]),
        row("a", "t1", 1, net_units_guarded=1, flags=["hardcoded_test_input"]),
        row("a", "t2", 1),
        *(reference(f"t{task}", 5, net_units_guarded=10) for task in range(3)),
    ]
    a = ranking(rows, "baseline := 'human', guarded := true")["a"]
    assert (a["ratio"], a["shared_tasks"]) == (3, 1)
    with pytest.raises(duckdb.Error, match="no flags"):
        ranking(grid(FOUR), "guarded := true")


def test_complexity_ratio_is_unknown_if_any_of_its_figures_is(ranking):
    rows = [{**entry, "complexity_delta": 1 if entry["submission"] == "a" else 4} for entry in grid(FOUR)]
    assert ranking(rows)["a"]["complexity_ratio"] == 0.25
    rows[-1]["complexity_delta"] = None
    assert ranking(rows)["a"]["complexity_ratio"] is None


def test_caveats(ranking):
    usual = {name: [10] * 10 for name in ("a", "b", "c", "d", "other", "covered", "uncovered")}
    rows = grid({**usual, "half": [10] * 5, "few": [10] * 4, "narrow": [10] * 3})
    rows += [row("covered", "t0", None, attempt=2), *(row("uncovered", "t0", None, attempt=n) for n in (2, 3))]
    names = {entry["submission"] for entry in rows}
    board = ranking(rows, submissions=[{"name": n, "harness": "own" if n == "other" else "mini"} for n in names])
    assert {name: caveats for name, caveats in column(board, "caveats").items() if caveats} == {
        "half": ["partial"],
        "few": ["few_tasks", "partial"],
        "narrow": ["few_tasks", "one_task", "partial"],
        "uncovered": ["low_coverage"],
        "other": ["other_harness"],
    }


def test_with_no_usual_harness_nothing_is_controlled(ranking):
    board = ranking(grid(FOUR), submissions=[{"name": name, "harness": name} for name in FOUR])
    assert all("other_harness" in entry["caveats"] and entry["usual_harness"] is None for entry in board.values())


@pytest.mark.parametrize(("stated", "usual", "marked"), [("ab", "mini", []), ("a", None, ["a"]), ("", None, [])])
def test_an_unstated_harness_is_never_the_usual_one(ranking, stated, usual, marked):
    board = ranking(grid({**FOUR, "e": [1, 1]}), submissions=[{"name": name, "harness": "mini"} for name in stated])
    assert board["a"]["usual_harness"] == usual
    assert [name for name, entry in board.items() if "other_harness" in entry["caveats"]] == marked


def test_leaving_a_peer_out_keeps_the_tasks(ranking):
    d = ranking(grid({"a": [10] * 20, "b": [10] * 20, "c": [10] * 20, "d": [20] * 20, "e": [100]}))["d"]
    assert (d["without_peer_low"], d["without_peer_high"]) == pytest.approx((400 / 230, 2))


def test_a_tasks_only_peer_is_not_left_out(ranking):
    a = ranking(grid({"a": [10, 10], "b": [20, 20], "c": [40]}), "min_peers := 1")["a"]
    assert (a["without_peer_low"], a["without_peer_high"], a["pivotal_peer"]) == (0.5, 0.5, "c")


def test_spearman_shares_ranks_between_ties(ranking):
    rows = grid({"a": [1], "b": [2], "c": [3, 1], "d": [4, 1, 1]})
    rows += [
        row(name, task, 1, outcome="failed") for name, task in zip("aabbc", ["t1", "t2", "t1", "t2", "t2"], strict=True)
    ]
    assert ranking(rows)["a"]["solve_rate_correlation"] == pytest.approx(0.9486833)
    assert ranking(grid(FOUR))["a"]["solve_rate_correlation"] is None


def plain_ratio(rows, name, peers, without=None):
    def size(submission, task):
        sizes = [r["net_units"] for r in rows if (r["submission"], r["task_id"]) == (submission, task)]
        return mean(sizes) if sizes else None

    own = baseline = 0
    for task in {r["task_id"] for r in rows if r["submission"] == name}:
        others = {peer: known for peer in peers - {name} if (known := size(peer, task)) is not None}
        if len(others) >= 3:
            others.pop(without, None)
            own, baseline = own + size(name, task), baseline + mean(others.values())
    return own / baseline


def test_ratios_and_leaving_one_out_agree_with_the_plain_way(ranking):
    dice = random.Random(1)
    rows = [
        row(name, f"t{task}", dice.randint(-5, 60), attempt=attempt, repo=f"r{task % 3}")
        for name in "abcdefg"
        for task in range(12)
        for attempt in (1, 2)
        if dice.random() < 0.5
    ]
    peers = set("abcdef")
    for name, entry in ranking(rows, submissions=[{"name": "g", "ranked": False}], shards=3).items():
        assert entry["ratio"] == pytest.approx(plain_ratio(rows, name, peers))
        for part, key in (("task", "task_id"), ("repo", "repo"), ("peer", "submission")):
            parts = peers - {name} if part == "peer" else {r[key] for r in rows if r["submission"] == name}
            without = {p: plain_ratio([r for r in rows if r[key] != p], name, peers) for p in parts}
            if part == "peer":
                without = {p: plain_ratio(rows, name, peers, without=p) for p in parts}
            if part == "task":  # a task that is not shared is not one to leave out
                without = {p: ratio for p, ratio in without.items() if ratio != pytest.approx(entry["ratio"])}
            extremes = (entry[f"without_{part}_low"], entry[f"without_{part}_high"])
            assert extremes == pytest.approx((min(without.values()), max(without.values())))
            assert entry[f"pivotal_{part}"] == max(without, key=lambda p, at=without: abs(at[p] - entry["ratio"]))


def test_a_history_has_no_ranking(ranking):
    assert ranking(grid(FOUR), kind="history") == {}


def test_all_languages_weighs_ratios_by_shared_tasks(tmp_path):
    rows = [
        *grid({"a": [10, 10, 10], "b": [20] * 3, "c": [20] * 3, "d": [20] * 3, "python only": [20] * 3}),
        *grid({"a": [2000], "b": [1000], "c": [1000], "d": [1000]}, language="go"),
        row("a", "t0", None, language="ruby", status="unsupported_language"),
    ]
    run = load_run(make_run(tmp_path, rows))
    overall = {entry["submission"]: entry for entry in run.rows("FROM all_languages")}
    assert (overall["a"]["ratio"], overall["a"]["rank"]) == ((3 * 0.5 + 2) / 4, 1)
    partial = overall["python only"]
    assert (partial["rank"], partial["partial"], partial["missing_languages"]) == (None, True, ["go"])
    assert run.rankings(Variant()) == (run.rows("FROM ranking"), list(overall.values()))
    assert run.rows("SELECT language, tasks FROM boards")[0] == {"language": "go", "tasks": 1}


def test_the_verified_ranking(tmp_path):
    board = load_run(verified_run(tmp_path)).rows("FROM ranking")
    for entry, expected in zip(board, real_rows("verified/expected-ranking.csv"), strict=True):
        assert (str(entry["rank"] or ""), entry["submission"]) == (expected["rank"], expected["submission"])
        digits = {"ratio": 3, "shared_tasks": 0, "solve_rate": 4, "mean_net_solved": 2, "human_ratio": 3}
        assert {key: round(entry[key], n) for key, n in digits.items()} == {key: float(expected[key]) for key in digits}


def test_the_published_deepswe_board(tmp_path):
    run = load_run(deepswe_run(tmp_path))
    board = run.rows("FROM ranking_with(strict := true)")
    for entry, published in zip(board, real_rows("published/deepswe-python-board.csv"), strict=True):
        assert (entry["submission"], round(entry["ratio"], 3)) == (published["submission"], float(published["ratio"]))
        exact = "rank shared_tasks solve_rate solved_attempts measured_solved_attempts measured_attempts"
        for key in (*exact.split(), "mean_net_solved", "mean_net_measured"):
            assert entry[key] == pytest.approx(float(published[key]))
        for key in ("ratio_low", "ratio_high"):
            assert entry[key] == pytest.approx(float(published[key]), abs=0.03)
    assert (board[0]["label"], board[0]["caveats"]) == ("Gemini 3.1 Pro Preview (high)", ["few_tasks"])
    assert run.rows("FROM comparison('claude_fable_5_xhigh', 'claude_opus_5_max')")[0]["verdict"] == "a_adds_less"
