"""Ranges by resampling tasks. Every draw is seeded, and no sum depends on threads, so the results repeat."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Range = tuple[float, float] | tuple[None, None]

DRAWS = 1000
MIN_TASKS = 5  # fewer give no range
MAX_BUNDLES = 1000
TAIL = 0.025
_COMPARISON_DRAWS = 4000  # its tails are thinner
_DRAWS_AT_ONCE = 50  # few enough to stay in the processor's cache
_PAIRS_AT_ONCE = 128
_WORTH_BLAS = 32  # columns; for fewer, waking its threads costs more than it saves
_ROUNDING_ERROR = 1e-9


class StableRng:
    """Random integers that are the same in every NumPy release: PCG64's raw stream is stable, `Generator` is not."""

    def __init__(self, seed: int) -> None:
        self._source = np.random.PCG64(seed)

    def below(self, limit: int | Integers, count: int) -> Integers:
        rolls = self._source.random_raw(count).view(np.int64)
        rolls &= 0xFFFFFFFF
        rolls *= limit
        rolls >>= 32
        return rolls


def ratios(own: Floats, baseline: Floats) -> Floats:
    """`own / baseline`, or NaN where the baseline is not positive."""
    return own / np.where(baseline > _ROUNDING_ERROR, baseline, np.nan)


@lru_cache(maxsize=1)
def bundle_numbers(tasks: int) -> Integers:
    """The bundle of each task. Beyond MAX_BUNDLES, tasks are dealt at random into bundles that are drawn whole."""
    if tasks <= MAX_BUNDLES:
        return np.arange(tasks)
    return np.argsort(StableRng(1).below(2**31, tasks), kind="stable") % MAX_BUNDLES


@lru_cache(maxsize=1)
def times_drawn(bundles: int, draws: int, seed: int = 2) -> Floats:
    """Draws x bundles: how often each is picked."""
    rng, times = StableRng(seed), np.empty((draws, bundles))
    for start in range(0, draws, _DRAWS_AT_ONCE):
        block = times[start : start + _DRAWS_AT_ONCE]
        picks = rng.below(bundles, block.size).reshape(block.shape) + np.arange(len(block))[:, None] * bundles
        block[:] = np.bincount(picks.ravel(), minlength=block.size).reshape(block.shape)
    return times


def _bundled(values: Floats) -> Floats:
    return np.bincount(bundle_numbers(len(values)), values).astype(np.float64, copy=False)


def _resampled_sums(values: Floats, draws: int) -> Floats:
    """The sum in each draw. Columns of one length get the same draws, so pairs stay together."""
    bundles = _bundled(values)
    sums: Floats = np.einsum("db,b->d", times_drawn(len(bundles), draws), bundles)
    return sums


def drawn_sums(times: Floats, table: Floats) -> Floats:
    """`times @ table`, where a row of `times` says how often each row of the table is picked, in MAX_BUNDLES picks.

    BLAS adds in an order that depends on its threads, so each column goes in as two parts whose sums are exact.
    """
    bits = 53 - MAX_BUNDLES.bit_length()
    step = np.ldexp(1.0, np.frexp(np.abs(table).max(axis=0))[1] - bits)
    sums = np.zeros((len(times), table.shape[1]))
    rest, part = table.T.copy(), np.empty(table.T.shape)
    for unit in (step[:, None], step[:, None] / 2**bits):
        np.rint(np.divide(rest, unit, out=part), out=part)
        part *= unit
        rest -= part
        if part.any():
            sums += times @ part.T if len(part) >= _WORTH_BLAS else np.einsum("db,cb->dc", times, part)
    return sums


def _quantiles(draws: Floats, tail: float) -> Range:
    """The range of the known draws without `tail` at each end. `np.quantile` gives the same, several times slower."""
    known = np.sort(draws[~np.isnan(draws)])
    if not len(known):
        return None, None
    low, high = np.interp(np.array([tail, 1 - tail]) * (len(known) - 1), np.arange(len(known)), known)
    return float(low), float(high)


def ratio_ranges(pairs: Sequence[tuple[Floats, Floats]], *, widen: bool = True) -> list[Range]:
    """The ranking's 95% range for each (own, baseline), in task order. Those with as many bundles share their draws.

    Without `widen` they are upstream's: plain percentiles, which hold the truth too seldom.
    """
    by_bundles = defaultdict(list)
    for number, (own, baseline) in enumerate(pairs):
        if len(own) >= MIN_TASKS and not np.isnan(ratios(own.sum(), baseline.sum())):
            by_bundles[min(len(own), MAX_BUNDLES)].append(number)
    ranges: list[Range] = [(None, None)] * len(pairs)
    for bundles, numbers in by_bundles.items():
        numbers.sort(key=lambda number: len(pairs[number][0]))  # to deal each length into bundles once
        for start in range(0, len(numbers), _PAIRS_AT_ONCE):
            batch = numbers[start : start + _PAIRS_AT_ONCE]
            table = np.array([_bundled(side) for number in batch for side in pairs[number]]).T
            sums = drawn_sums(times_drawn(bundles, DRAWS), table).T
            for number, drawn in zip(batch, ratios(sums[::2], sums[1::2]), strict=True):
                ranges[number] = _quantiles(drawn, _ratio_tail(*pairs[number]) if widen else TAIL)
    return ranges


def comparison_ranges(a: Floats, b: Floats) -> tuple[Range, Range]:
    """95% ranges of sum(a) / sum(b) and of the mean of a - b. The first is absent where it has no bound."""
    if len(a) < MIN_TASKS:
        return (None, None), (None, None)
    tail = _widened_tail(_effective_count(np.abs(a) + np.abs(b)))
    sums_a, sums_b = _resampled_sums(a, _COMPARISON_DRAWS), _resampled_sums(b, _COMPARISON_DRAWS)
    drawn = ratios(sums_a, sums_b)
    bounded = np.isnan(drawn).mean() <= tail
    return _quantiles(drawn, tail) if bounded else (None, None), _quantiles((sums_a - sums_b) / len(a), tail)


def _ratio_tail(own: Floats, baseline: Floats) -> float:
    """The share of draws to cut from each end of a ratio's range.

    Its variance is a sum of squared residuals, which is as sure as one of twice their effective count of normal ones.
    """
    residuals = own - baseline * (own.sum() / baseline.sum())
    return _widened_tail(min(2 * _effective_count(residuals**2), len(own)))


def _effective_count(weights: Floats) -> float:
    """How many equal weights would be as evenly spread."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0


def _widened_tail(effective_tasks: float) -> float:
    """The share of draws to cut from each end of a range that rests on so many tasks.

    Plain percentiles are too narrow when few tasks carry the sums: they are widened as Student's t widens the normal.
    """
    effective_tasks = max(effective_tasks, MIN_TASKS)
    freedom = effective_tasks - 1
    z = NormalDist().inv_cdf(1 - TAIL)
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)  # Cornish-Fisher series
    return NormalDist().cdf(-t * math.sqrt(effective_tasks / freedom))
