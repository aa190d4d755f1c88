import runpy

import numpy as np
import pytest

from pipeline.query import load_run
from pipeline.query.resampling import MAX_BUNDLES, comparison_ranges, drawn_sums, ratio_ranges, times_drawn
from tests.support import ROOT
from tests.support.runs import grid, make_run


def noisy(factors, tasks, attempts, spread=0.4):
    random = np.random.default_rng(0)
    sizes = np.array(factors)[:, None, None] * random.lognormal(5, 0.4, (tasks, 1))
    return (sizes * random.lognormal(0, spread, (len(factors), tasks, attempts))).astype(int)


def board_of(folder, sizes):
    rows = grid({f"s{number}": by_task for number, by_task in enumerate(sizes)})
    return load_run(make_run(folder, rows)).rows("FROM ranking ORDER BY submission")


def test_results_depend_on_neither_threads_nor_shards_nor_row_order(tmp_path):
    rows = grid(dict(zip("abcde", noisy([1, 1, 1.1, 1.2, 1], 300, 3).tolist(), strict=True)), complexity_delta=1)
    results = []
    for threads, shards, ordered in ((1, 1, rows), (4, 7, rows[::-1])):
        run = load_run(make_run(tmp_path / str(threads), ordered, shards=shards))
        run.connection.execute(f"SET threads = {threads}")
        results.append([run.rows(f"FROM {name}") for name in ("ranking", "comparison('a', 'b')")])
    assert results[0] == results[1]


def test_rank_ranges_separate_only_what_differs(tmp_path):
    board = board_of(tmp_path, noisy([0.2, 1, 1, 5], 40, 2).tolist())
    assert [(entry["rank_low"], entry["rank_high"]) for entry in board] == [(1, 1), (2, 3), (2, 3), (4, 4)]


def test_rank_ranges_resample_attempts(tmp_path):
    steady = {"s1": [[100]] * 6, "s2": [[110]] * 6, "s3": [[120]] * 6}
    assert board_of(tmp_path / "steady", [[[95, 95]] * 6, *steady.values()])[0]["rank_high"] == 1
    assert board_of(tmp_path / "erratic", [[[0, 190]] * 6, *steady.values()])[0]["rank_high"] == 4


def test_a_rank_on_under_five_tasks_could_be_any(tmp_path):
    first = board_of(tmp_path, [[1] * 4, [10] * 9, [20] * 9, [30] * 9, [40] * 9])[0]
    assert (first["rank"], first["rank_low"], first["rank_high"]) == (1, 1, 5)


def test_rank_ranges_agree_with_resampling_the_plain_way(tmp_path):
    sizes = noisy(np.linspace(1, 1.8, 12), 15, 3)
    random, ranks = np.random.default_rng(1), []
    for _ in range(2000):
        tasks = sizes[:, random.integers(15, size=15)]
        own = np.take_along_axis(tasks, random.integers(3, size=tasks.shape), axis=2).mean(axis=2).sum(axis=1)
        ranks.append((own / (own.sum() - own)).argsort().argsort() + 1)
    board = {entry["submission"]: entry for entry in board_of(tmp_path, sizes.tolist())}
    ours = [[board[f"s{number}"][end] for number in range(12)] for end in ("rank_low", "rank_high")]
    gaps = np.abs(ours - np.quantile(ranks, [0.025, 0.975], axis=0))
    assert gaps.max() <= 1 and gaps.mean() < 0.4


def test_bundled_tasks_give_the_range_of_single_ones():
    own, baseline = noisy([1, 1.2], 3 * MAX_BUNDLES, 1)[:, :, 0].astype(float)
    picks = np.random.default_rng(2).integers(len(own), size=(2000, len(own)))
    low, high = np.quantile(own[picks].sum(axis=1) / baseline[picks].sum(axis=1), [0.025, 0.975])
    assert ratio_ranges([(own, baseline)], widen=False)[0] == pytest.approx((low, high), abs=(high - low) / 10)


def test_swapping_a_and_b_mirrors_the_ranges():
    a, b = noisy([1, 1.2], 20, 1)[:, :, 0].astype(float)
    (low, high), (least, most) = comparison_ranges(a, b)
    ratio, difference = comparison_ranges(b, a)
    assert ratio == pytest.approx((1 / high, 1 / low), rel=1e-4)
    assert difference == pytest.approx((-most, -least))


def test_a_baseline_near_zero_leaves_the_ratio_unbounded():
    ratio, (low, _) = comparison_ranges(np.full(6, 50.0), np.array([5.0, -4, 3, -3, 2, -2]))
    assert ratio == (None, None) and low > 0


@pytest.mark.parametrize("world", ["34 large tasks, 4 attempts", "30 small, skewed tasks"])
def test_the_ranges_cover_the_truth(world):
    simulation = runpy.run_path(str(ROOT / "scripts/simulate_ranges.py"))
    shares = simulation["coverage"](simulation["WORLDS"][world], 200, ranks=False)
    assert 0.90 <= shares["compare"] <= 0.99
    assert shares["strict ratio"] < 0.935 < shares["ratio"] <= 0.98


def test_an_unranked_submission_changes_no_other_row(tmp_path):
    rows = grid(dict(zip("bcdef", noisy([1, 1.1, 1.2, 1.3, 1.4], 12, 2).tolist(), strict=True)))
    query = "FROM ranking WHERE ranked"
    alone = load_run(make_run(tmp_path / "alone", rows)).rows(query)
    joined = make_run(
        tmp_path / "joined", rows + grid({"a": [[1, 9]] * 12}), submissions=[{"name": "a", "ranked": False}]
    )
    assert load_run(joined).rows(query) == alone


def test_drawn_sums_depend_on_neither_the_order_of_adding_nor_the_other_columns():
    table = np.random.default_rng(3).normal(size=(MAX_BUNDLES, 40)) * np.logspace(-3, 9, 40)
    times = times_drawn(MAX_BUNDLES, 20)
    sums = drawn_sums(times, table)
    assert sums == pytest.approx(times @ table, rel=1e-10)
    assert (sums == drawn_sums(times[:, ::-1], table[::-1])).all()
    assert (sums[:, :2] == drawn_sums(times, table[:, :2])).all()
