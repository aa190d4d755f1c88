"""The rankings that the page can switch between."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pipeline.model.row import Row
from pipeline.query import Run, Variant
from pipeline.report.rounding import as_printed

_LEFT_OUT_BY_STRICT = """
SELECT (SELECT count(size) FROM _sized(false, false)) > (SELECT count(size) FROM _sized(true, false))
"""


def offered_variants(run: Run, usual: Variant) -> dict[str, Variant]:
    """The variants that this run has the data for, and that could differ from the usual one."""

    def holds(query: str) -> bool:
        return bool(run.connection.execute(query).fetchall()[0][0])

    variants = {"peers": usual}
    if holds("SELECT count(*) FROM human WHERE status = 'measured'"):
        variants["human"] = replace(usual, baseline="human")
    if holds(_LEFT_OUT_BY_STRICT):
        variants["strict"] = replace(usual, strict=True)
    if holds("SELECT _has_flags()"):
        variants["guarded"] = replace(usual, guarded=True)
    return variants


def rankings(run: Run, variants: dict[str, Variant], several_boards: bool) -> dict[str, list[Row]]:
    """For each variant, the rows that `rank --format json` prints."""
    ranked = {name: run.rankings(variant) for name, variant in variants.items()}
    return {
        name: [as_printed(row) for row in [*boards, *(overall if several_boards else [])]]
        for name, (boards, overall) in ranked.items()
    }


def guard_notes(run: Run) -> list[dict[str, Any]]:
    """What the guarded ranking left out or could not check, for each board."""
    return [{"language": board["language"], "text": " ".join(_gaps(board))} for board in run.rows("FROM _guard_counts")]


def _gaps(board: Row) -> Iterator[str]:
    yield f"Of {board['resolved']:,} resolved, measured attempts, {board['hardcoded']:,} are left out for that."
    if board["unguarded"]:
        yield f"{board['unguarded']:,} are left out because their guarded size is unknown."
    for checks, count in (board["unchecked"] or {}).items():
        yield f"{count:,} could not be checked for {checks}."
