"""The Python functions that the views call, for the ranges and sensitivities that SQL is too slow for.

A cell is one submission's eligible attempts at one task.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from duckdb.func import PythonUDFType
from numpy.typing import NDArray

from pipeline.query.resampling import (
    DRAWS,
    MAX_BUNDLES,
    MIN_TASKS,
    TAIL,
    Floats,
    Integers,
    StableRng,
    bundle_numbers,
    comparison_ranges,
    drawn_sums,
    ratio_ranges,
    ratios,
    times_drawn,
)

Booleans = NDArray[np.bool_]

_MIN_REDRAWS, _MAX_REDRAWS = 4, 200
_REDRAW_BUDGET = 10_000_000  # attempts drawn, over all redraws of a board
_TASKS_AT_ONCE = 1024

_CELLS = """STRUCT(
    submission INTEGER, task INTEGER, is_peer BOOLEAN, shared BOOLEAN, peers INTEGER,
    own DOUBLE, baseline DOUBLE, own_complexity DOUBLE, baseline_complexity DOUBLE, attempts INTEGER
)[]"""
_REPEATS = "STRUCT(submission BIGINT, task BIGINT, size BIGINT)[]"
_STATISTICS = """STRUCT(
    submission_number BIGINT, ratio_low DOUBLE, ratio_high DOUBLE, complexity_low DOUBLE, complexity_high DOUBLE,
    rank_low BIGINT, rank_high BIGINT, without_peer_low DOUBLE, without_peer_high DOUBLE, pivotal_peer_number BIGINT
)[]"""
_PAIR = "STRUCT(task INTEGER, a DOUBLE, b DOUBLE)[]"
_RANGES = "STRUCT(ratio_low DOUBLE, ratio_high DOUBLE, difference_low DOUBLE, difference_high DOUBLE)"


@dataclass(frozen=True)
class Cells:
    """One entry for each cell, by submission and then task."""

    submission: Integers
    task: Integers
    is_peer: Booleans  # counts in the others' baselines: never with the human baseline
    shared: Booleans
    peers: Integers  # 0 with the human baseline
    own: Floats
    baseline: Floats
    own_complexity: Floats
    baseline_complexity: Floats
    attempts: Integers
    sizes: Floats  # of all the cells' attempts, end to end

    @cached_property
    def submissions(self) -> int:
        return int(self.submission[-1]) + 1

    @cached_property
    def tasks(self) -> int:
        return int(self.task.max()) + 1

    @cached_property
    def blocks(self) -> list[tuple[Integers, Integers]]:
        """For each block of tasks: its cells, and their places in a flat table of submissions x those tasks."""
        block, column = np.divmod(self.task, _TASKS_AT_ONCE)
        slots = self.submission * min(self.tasks, _TASKS_AT_ONCE) + column
        return [(at := np.flatnonzero(block == number), slots[at]) for number in range(block.max() + 1)]

    def renumbered(self, keep: Booleans) -> tuple["Cells", Integers]:
        """These cells, with submissions and tasks numbered from 0 without gaps, and the submissions' old numbers."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        if not keep.all():
            sizes = columns.pop("sizes")[np.repeat(keep, self.attempts)]
            columns = {name: column[keep] for name, column in columns.items()} | {"sizes": sizes}
        present = {name: np.bincount(columns[name]) > 0 for name in ("submission", "task")}
        columns |= {name: (np.cumsum(flags) - 1)[columns[name]] for name, flags in present.items() if not flags.all()}
        return Cells(**columns), np.flatnonzero(present["submission"])


def register_functions(connection: duckdb.DuckDBPyConnection, keep_alive: object) -> None:
    """Define `_board_statistics` and `_comparison_ranges`. `keep_alive` lives for as long as the connection."""
    arrow_types = connection.sql(f"SELECT NULL::{_STATISTICS}, NULL::{_RANGES}").to_arrow_table().schema.types

    def statistics(
        boards: pa.ChunkedArray, repeats: pa.ChunkedArray, contenders: pa.ChunkedArray, strict: pa.ChunkedArray
    ) -> pa.Array:
        cells = (_cells(board.values, attempts.values) for board, attempts in zip(boards, repeats, strict=True))
        return pa.array(map(board_statistics, cells, contenders.to_pylist(), strict.to_pylist()), arrow_types[0])

    def ranges(pairs: pa.ChunkedArray) -> pa.Array:
        return pa.array([_pair_ranges(pair.values) for pair in pairs], arrow_types[1])

    vars(statistics)["keep_alive"] = keep_alive  # a connection takes no attributes, but holds its functions
    sqltype, arrow = connection.sqltype, PythonUDFType.ARROW
    board: list[Any] = [sqltype(_CELLS), sqltype(_REPEATS), sqltype("BIGINT[]"), sqltype("BOOLEAN")]
    connection.create_function("_board_statistics", statistics, board, sqltype(_STATISTICS), type=arrow)
    connection.create_function("_comparison_ranges", ranges, [sqltype(_PAIR)], sqltype(_RANGES), type=arrow)


def _pair_ranges(tasks: pa.StructArray) -> tuple[float | None, ...]:
    """The ends of the ratio's range and then the difference's, from two submissions' tasks in any order."""
    order = np.argsort(_column(tasks, "task"))
    ratio, difference = comparison_ranges(_column(tasks, "a")[order], _column(tasks, "b")[order])
    return ratio + difference


def _cells(board: pa.StructArray, repeats: pa.StructArray) -> Cells:
    """The board as sorted arrays. `repeats` are the attempts of the cells that have several, in any order."""
    order = np.argsort(_cell_keys(board))
    columns = {field.name: _column(board, field.name)[order] for field in board.type}
    sizes, repeated = np.repeat(columns["own"], columns["attempts"]), _column(repeats, "size")
    by_size = np.argsort(repeated)
    by_cell = by_size[np.argsort(_cell_keys(repeats)[by_size], kind="stable")]
    sizes[np.repeat(columns["attempts"] > 1, columns["attempts"])] = repeated[by_cell]
    return Cells(**columns, sizes=sizes)


def _cell_keys(rows: pa.StructArray) -> NDArray[Any]:
    return np.asarray(_column(rows, "submission") << 32 | _column(rows, "task"))


def _column(rows: pa.StructArray, name: str) -> NDArray[Any]:
    column = np.asarray(rows.field(name).to_numpy(zero_copy_only=False))
    return column.astype(np.int64) if column.dtype == np.int32 else column


def board_statistics(cells: Cells, contenders: list[int], strict: bool) -> list[dict[str, Any]]:
    """A row of ranges and peer sensitivity for each submission. `contenders` are those that have a rank."""
    if not cells.shared.any():
        return []
    cells, numbers = cells.renumbered(np.isin(cells.task, cells.task[cells.shared]))
    shared = np.flatnonzero(cells.shared)
    pairs = np.split(shared, np.searchsorted(cells.submission[shared], np.arange(1, cells.submissions)))
    rows: list[dict[str, Any]] = [{"submission_number": number} for number in numbers]
    with ThreadPoolExecutor(1) as pool:  # DuckDB's other threads are waiting for this function
        without_peers = pool.submit(_ratios_without_each_peer, cells)
        sides = {"ratio": (cells.own, cells.baseline), "complexity": (cells.own_complexity, cells.baseline_complexity)}
        series = [(own[at], baseline[at]) for at in pairs for own, baseline in sides.values()]
        ranges = ratio_ranges(series, widen=not strict)
        for (row, name), (low, high) in zip(product(rows, sides), ranges, strict=True):
            row.update({f"{name}_low": low, f"{name}_high": high})
        for number, low, high in _rank_ranges(cells, np.isin(numbers, contenders)):
            rows[number].update(rank_low=low, rank_high=high)
    for row, at, without in zip(rows, pairs, without_peers.result(), strict=True):
        shift = np.abs(without - ratios(cells.own[at].sum(), cells.baseline[at].sum()))
        if not np.isnan(shift).all():
            row.update(without_peer_low=np.nanmin(without), without_peer_high=np.nanmax(without))
            row["pivotal_peer_number"] = numbers[np.nanargmax(shift.round(9))]
    return rows


def _rank_ranges(cells: Cells, has_rank: Booleans) -> Iterator[tuple[int, int, int]]:
    """Each ranked submission's number, with the best and worst rank of its 95% range."""
    if not has_rank.any():
        return
    # Cells that no rank depends on must not even change the draws.
    contending = has_rank[cells.submission]
    contested = np.isin(cells.task, cells.task[contending & cells.shared])
    cells, numbers = cells.renumbered(contested & (contending | cells.is_peer))
    contenders = np.flatnonzero(has_rank[numbers])
    drawn = _drawn_ratios(cells)[:, contenders].round(3)
    best, worst = np.empty_like(drawn), np.empty_like(drawn)
    for number, (draw, ordered) in enumerate(zip(drawn, np.sort(drawn), strict=True)):
        best[number], worst[number] = ordered.searchsorted(draw, "left"), ordered.searchsorted(draw, "right")
    best += 1
    worst += np.isnan(drawn).sum(axis=1, keepdims=True)  # a tie, or a rival with no ratio, could fall either way
    shared_tasks = np.bincount(cells.submission, cells.shared)
    for column, submission in enumerate(contenders):
        known = ~np.isnan(drawn[:, column])
        if shared_tasks[submission] < MIN_TASKS or not known.any():
            yield numbers[submission], 1, len(contenders)
        else:
            low = np.quantile(best[known, column], TAIL, method="lower")
            yield numbers[submission], int(low), int(np.quantile(worst[known, column], 1 - TAIL, method="higher"))


def _drawn_ratios(cells: Cells) -> Floats:
    """Draws x submissions. A draw picks tasks, and for each pick one of that task's redraws."""
    bundle = bundle_numbers(cells.tasks)
    bundles = min(cells.tasks, MAX_BUNDLES)
    slots = (bundle[cells.task] * cells.submissions + cells.submission)[cells.shared]
    means = _redrawn_means(cells)
    pool = np.empty((len(means), 2, bundles * cells.submissions))
    for redraw, own in zip(pool, means, strict=True):
        for side, values in zip(redraw, (own, _baselines(cells, own)), strict=True):
            side[:] = np.bincount(slots, values[cells.shared], minlength=len(side))
    own_pool, baseline_pool = (pool[:, side].reshape(-1, cells.submissions) for side in (0, 1))
    if len(means) == 1:  # the same draws as below, in one product
        times = times_drawn(bundles, DRAWS, seed=3)
        return ratios(drawn_sums(times, own_pool), drawn_sums(times, baseline_pool))
    rng = StableRng(3)
    picks = (rng.below(len(own_pool), bundles) for _ in range(DRAWS))
    return np.array([ratios(_sum_of_rows(own_pool, rows), _sum_of_rows(baseline_pool, rows)) for rows in picks])


def _sum_of_rows(table: Floats, rows: Integers) -> Floats:
    total: Floats = np.einsum("rc->c", table.take(rows, axis=0))
    return total


def _redrawn_means(cells: Cells) -> Floats:
    """Redraws x cells: each cell's mean with its attempts resampled.

    A shortcut for large runs: attempts are resampled 200 times in advance (down to 4 times on the largest boards), and
    each pick of a task takes one of those. A test compares it with plain resampling.
    """
    if cells.attempts.max() == 1:
        return cells.own[None, :]
    work = max(len(cells.sizes), cells.submissions * min(cells.tasks, MAX_BUNDLES))
    redraws = min(max(_REDRAW_BUDGET // work, _MIN_REDRAWS), _MAX_REDRAWS)
    starts = np.cumsum(cells.attempts) - cells.attempts
    first, choices = np.repeat(starts, cells.attempts), np.repeat(cells.attempts, cells.attempts)
    rng = StableRng(4)
    means = np.empty((redraws, len(starts)))
    for redraw in means:
        redraw[:] = np.add.reduceat(cells.sizes[first + rng.below(choices, len(first))], starts) / cells.attempts
    # Centred on the observed mean, with the variance that centring takes away put back: few redraws then add no bias.
    means -= means.mean(axis=0)
    means *= np.sqrt(redraws / (redraws - 1))
    return means + cells.own


def _baselines(cells: Cells, own: Floats) -> Floats:
    """The peer values that follow from these means. A reference patch stays as it is."""
    contribution = own * cells.is_peer
    others = np.bincount(cells.task, contribution)[cells.task] - contribution
    return np.where(cells.peers > 0, others / np.maximum(cells.peers, 1), cells.baseline)


def _ratios_without_each_peer(cells: Cells) -> Floats:
    """Submissions x peers: the ratio over the same tasks without that peer. NaN for no peer, or a task's only one."""
    own, baseline = (np.where(cells.shared, values, 0) for values in (cells.own, cells.baseline))
    weight = (cells.shared & (cells.peers > 1)) / np.maximum(cells.peers - 1, 1)  # of each remaining peer
    # At a task that the peer solved, the mean moves by (baseline - its size) x weight.
    baseline_sums = (
        np.bincount(cells.submission, baseline)[:, None]
        + _over_tasks(cells, baseline * weight, cells.is_peer)
        - _over_tasks(cells, weight, cells.own * cells.is_peer)
    )
    own_sums = np.bincount(cells.submission, own).astype(np.float64)
    without = ratios(own_sums[:, None], baseline_sums.round(6))
    without[_over_tasks(cells, cells.shared & (cells.peers == 1), cells.is_peer) > 0] = np.nan
    without[:, np.bincount(cells.submission, cells.is_peer) == 0] = np.nan
    np.fill_diagonal(without, np.nan)
    return without


def _over_tasks(cells: Cells, left: NDArray[Any], right: NDArray[Any]) -> Floats:
    """For each two submissions, the sum over tasks of the first's `left` times the second's `right`."""
    total = np.zeros((cells.submissions, cells.submissions))
    if not (left.any() and right.any()):
        return total
    for at, slots in cells.blocks:
        dense = np.zeros((2, cells.submissions, min(cells.tasks, _TASKS_AT_ONCE)))
        for side, values in zip(dense, (left, right), strict=True):
            side.ravel()[slots] = values[at]
        total += np.einsum("st,pt->sp", *dense)
    return total
