"""Ranges by resampling tasks. Every draw is seeded, and nothing here uses threads, so the results repeat."""

import math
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
_ROUNDING_ERROR = 1e-9


class Dice:
    """Reads PCG64's raw stream, which NumPy keeps the same between releases, as it does not `Generator`'s methods."""

    def __init__(self, seed: int) -> None:
        self._source = np.random.PCG64(seed)

    def below(self, limit: int | Integers, count: int) -> Integers:
        rolls = self._source.random_raw(count).view(np.int64)
        rolls &= 0xFFFFFFFF
        rolls *= limit
        rolls >>= 32
        return rolls


def ratios(own: Floats, baseline: Floats) -> Floats:
    """NaN where the baseline is not positive."""
    return own / np.where(baseline > _ROUNDING_ERROR, baseline, np.nan)


@lru_cache(maxsize=1)
def bundle_numbers(tasks: int) -> Integers:
    """The bundle of each task. Beyond MAX_BUNDLES, tasks are dealt at random into bundles that are drawn whole."""
    if tasks <= MAX_BUNDLES:
        return np.arange(tasks)
    return np.argsort(Dice(1).below(2**31, tasks), kind="stable") % MAX_BUNDLES


@lru_cache(maxsize=1)
def _times_drawn(bundles: int, draws: int) -> Floats:
    picks = Dice(2).below(bundles, draws * bundles).reshape(draws, bundles) + np.arange(draws)[:, None] * bundles
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float64)


def _resampled_sums(values: Floats, draws: int) -> Floats:
    """The sum in each draw. Columns of one length get the same draws, so pairs stay together."""
    bundles = np.bincount(bundle_numbers(len(values)), values)
    sums: Floats = np.einsum("db,b->d", _times_drawn(len(bundles), draws), bundles)
    return sums


def _quantiles(draws: Floats, tail: float) -> Range:
    known = draws[~np.isnan(draws)]
    if not len(known):
        return None, None
    low, high = np.quantile(known, [tail, 1 - tail])
    return float(low), float(high)


def ratio_range(own: Floats, baseline: Floats) -> Range:
    """The ranking's 95% range, from pairs in task order."""
    if len(own) < MIN_TASKS or np.isnan(ratios(own.sum(), baseline.sum())):
        return None, None
    return _quantiles(ratios(_resampled_sums(own, DRAWS), _resampled_sums(baseline, DRAWS)), TAIL)


def comparison_ranges(a: Floats, b: Floats) -> tuple[Range, Range]:
    """95% ranges of sum(a) / sum(b) and of the mean of a - b. The first is absent where it has no bound."""
    if len(a) < MIN_TASKS:
        return (None, None), (None, None)
    tail = _widened_tail(np.abs(a) + np.abs(b))
    sums_a, sums_b = _resampled_sums(a, _COMPARISON_DRAWS), _resampled_sums(b, _COMPARISON_DRAWS)
    drawn = ratios(sums_a, sums_b)
    bounded = np.isnan(drawn).mean() <= tail
    return _quantiles(drawn, tail) if bounded else (None, None), _quantiles((sums_a - sums_b) / len(a), tail)


def _widened_tail(sizes: Floats) -> float:
    """Plain percentiles are too narrow when few tasks carry the sums: widen them as Student's t widens the normal."""
    effective_tasks = max(float(sizes.sum() ** 2 / (sizes**2).sum()) if sizes.any() else 0, MIN_TASKS)
    freedom = effective_tasks - 1
    z = NormalDist().inv_cdf(1 - TAIL)
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)  # Cornish-Fisher series
    return NormalDist().cdf(-t * math.sqrt(effective_tasks / freedom))
