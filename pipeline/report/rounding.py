"""Rounds figures to the digits that the commands print, since JavaScript would round halves another way."""

import math
from collections.abc import Mapping
from typing import Any

_SHARES = {"solve_rate", "largest_task_share", "weight"}
_UNITS = ("mean_net", "median_net", "difference")


def as_printed(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row with each float rounded by its column, and each share as a percentage."""
    return {column: _rounded(column, value) if isinstance(value, float) else value for column, value in row.items()}


def _rounded(column: str, value: float) -> float | None:
    if not math.isfinite(value):
        return None
    if column in _SHARES:
        return round(value * 100, 1) or float(f"{value * 100:.1g}")
    if column == "solve_rate_correlation":
        return round(value, 2)
    if column == "mean_cost_usd":
        return value
    return round(value, 1 if column.startswith(_UNITS) else 3)
