"""Compares two rows of one attempt. Inputs come first, so that different input never reads as a different result."""

from collections.abc import Collection, Iterable
from typing import Any

from parsimony.core.measurement import FLAGS
from pipeline.model.row import FIGURES, FILE_FIGURES, GUARD_FIGURES, RETRIED_STATUSES
from pipeline.published.results import (
    DIFFERENT_INPUT,
    IDENTICAL,
    MISMATCH,
    ONE_SIDE,
    Difference,
    Row,
    Verdict,
)

INPUT_COLUMNS = ("patch_sha256", "base_commit", "outcome")
RESULT_COLUMNS = ("status", "repairs", *FIGURES)
FLAG_COLUMNS = ("flags", "flags_unchecked", *GUARD_FIGURES)

_OTHER_PYTHON = "perhaps syntax that only the newer Python parses; measure both sides on one version"
_OLDEST_MINOR = 11  # no run was made on an older Python
_SHORTEST_COMMIT = 7
# The wording of a reason is free to change between releases.
_STABLE_PARTS = {"files": ("path", *FILE_FIGURES), "flag_details": ("flag", "path", "line")}


def compare_rows(ours: Row, theirs: Row, columns: Collection[str], *, imported: bool = False) -> Verdict:
    """Only `columns` are compared. A row may lack its figures only if one side is `imported`."""
    if "patch_unavailable" not in (ours["status"], theirs["status"]) and (
        inputs := differences(ours, theirs, (column for column in INPUT_COLUMNS if column in columns))
    ):
        return Verdict(DIFFERENT_INPUT, differences=inputs)
    for row in (ours, theirs):
        if row["status"] in RETRIED_STATUSES:
            return Verdict(ONE_SIDE, "one side is incomplete", detail=row.get("detail") or row["status"])
    if imported and "not_measured" in (ours["status"], theirs["status"]):
        if ours["status"] == "measured" or theirs["status"] == "measured":
            return Verdict(ONE_SIDE, "only one side has figures")
        return Verdict(IDENTICAL, "neither side has figures")
    if _needs_newer_python(ours, theirs) or _needs_newer_python(theirs, ours):
        # No excuse: a run states its own version, and could shed its largest patches this way.
        return Verdict(MISMATCH, _OTHER_PYTHON, differences(ours, theirs, ["status", "python_version"]))
    if ours["status"] != theirs["status"]:
        detail = ours.get("detail") or theirs.get("detail")
        return Verdict(MISMATCH, differences=differences(ours, theirs, ["status", "net_units"]), detail=detail)
    found = differences(ours, theirs, (column for column in columns if column not in INPUT_COLUMNS))
    return Verdict(MISMATCH, differences=found) if found else Verdict(IDENTICAL)


def differences(ours: Row, theirs: Row, columns: Iterable[str]) -> list[Difference]:
    sides = [Difference(name, _comparable(ours, name), _comparable(theirs, name)) for name in columns]
    return [side for side in sides if side.ours != side.theirs and not _is_same_commit(side)]


def has_flags(row: Row) -> bool:
    """False for a row that claims nothing about flags. Only a run of such rows alone is spared their check."""
    unchecked = row.get("flags_unchecked")
    was_checked = unchecked is not None and not set(FLAGS) <= set(unchecked)
    return was_checked or bool(row.get("flags")) or any(row.get(name) is not None for name in GUARD_FIGURES)


def is_older_python(version: str | None, other: str | None) -> bool:
    minors = [text.split(".")[1] if text and text.startswith("3.") else "" for text in (version, other)]
    return all(minor.isdecimal() for minor in minors) and _OLDEST_MINOR <= int(minors[0]) < int(minors[1])


def _needs_newer_python(row: Row, other: Row) -> bool:
    is_unparsed = (row["language"], row["status"], other["status"]) == ("python", "syntax_error", "measured")
    return is_unparsed and is_older_python(row.get("python_version"), other.get("python_version"))


def _comparable(row: Row, column: str) -> Any:
    value = row.get(column)
    if column in _STABLE_PARTS:
        return [[item and item[part] for part in _STABLE_PARTS[column]] for item in value or ()]
    return value


def _is_same_commit(side: Difference) -> bool:
    """Tasks may abbreviate their base commit."""
    if side.column != "base_commit" or side.ours is None or side.theirs is None:
        return False
    short, long = sorted((side.ours, side.theirs), key=len)
    return len(short) >= _SHORTEST_COMMIT and bool(long.startswith(short))
