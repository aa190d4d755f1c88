"""Joins a run's rows with anything else that has attempts, and compares the two sides of an attempt."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from pipeline.model.row import FIGURES, FILE_FIGURES, KEY, RETRIED_STATUSES
from pipeline.published.findings import (
    DIFFERENT_INPUT,
    IDENTICAL,
    MISMATCH,
    ONE_SIDE,
    Difference,
    Key,
    Row,
    Tally,
    Verdict,
)
from pipeline.store.digests import GROUPS
from pipeline.store.manifest import BrokenRunError
from pipeline.store.spool import Spool

INPUT_COLUMNS = ("patch_sha256", "base_commit", "outcome", "cost_usd")
RESULT_COLUMNS = ("status", "repairs", *FIGURES)
FLAG_COLUMNS = tuple(name for name in GROUPS["flags/1"] if name not in KEY)
JUDGED = "flags, and so --guarded; definitions, roles and repeated code"

_OTHER_PYTHON = "perhaps syntax that only the newer Python parses; measure both sides on one version"
_OLDEST_MINOR = 11  # no run was made on an older Python
_SHORTEST_COMMIT = 7
# The wording of a reason is free to change between releases.
_STABLE_PARTS = {"files": ("path", *FILE_FIGURES), "flag_details": ("flag", "path", "line")}

key_of: Callable[[Mapping[str, Any]], Key] = itemgetter(*KEY)
_T = TypeVar("_T")


class TheirAttempt(NamedTuple, Generic[_T]):
    """An attempt of the other side of a join."""

    key: Key
    value: _T
    origin: str | None = None
    any_language: bool = False  # the key's language is only preferred


class RowIndex:
    """A run's rows by key. They are kept on disk, so that comparing a million of them takes little memory."""

    def __init__(self, rows: Iterable[Row], columns: Sequence[str], spool: Spool[list[Any]], run: str) -> None:
        self._columns, self._spool = columns, spool
        spool.extend((key_of(row), list(row.values())) for row in rows)
        for key, next_key in pairwise(self.keys()):
            if key == next_key:
                raise repeated_attempt(key, run)

    def __len__(self) -> int:
        return len(self._spool)

    def keys(self) -> Iterator[Key]:
        return (key for key, _ in self._spool.items())

    def find(self, key: Key, any_language: bool) -> tuple[int, Row] | None:
        """The position and the row of an attempt, if the run has it."""
        found = self._spool.find(*key) or (self._spool.find(*key[:-1]) if any_language else [])
        return next(((position, dict(zip(self._columns, values, strict=True))) for position, _, values in found), None)

    def join(
        self,
        theirs: Iterable[TheirAttempt[_T]],
        tally: Tally,
        only_there: Verdict,
        only_here: Verdict,
        *,
        their_submissions_only: bool = False,
    ) -> Iterator[tuple[Row, TheirAttempt[_T], bool]]:
        """Yield our row, their attempt and whether it is a repeat, in their order, for each attempt on both sides.

        An attempt that only one side has is counted in `tally` instead, under the verdict for that side.
        """
        was_joined, submissions = bytearray(len(self._spool)), set()
        for attempt in theirs:
            submissions.add(attempt.key[0])
            if found := self.find(attempt.key, attempt.any_language):
                position, row = found
                yield row, attempt, bool(was_joined[position])
                was_joined[position] = True
            else:
                tally.add(attempt.key, only_there, attempt.origin)
        for position, key in enumerate(self.keys()):
            if not was_joined[position] and (key[0] in submissions or not their_submissions_only):
                tally.add(key, only_here)


def repeated_attempt(key: Key, run: str) -> BrokenRunError:
    return BrokenRunError(f"{run} is damaged: it has attempt {key[2]} of {key[0]} at task {key[1]} twice.")


def compare_rows(ours: Row, theirs: Row, columns: Collection[str], *, imported: bool = False) -> Verdict:
    """The class of an attempt, by `columns` alone. A row may lack its figures only if one side is `imported`.

    Inputs come first, so that different input never reads as a different result.
    """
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
    """Each of `columns` in which the rows differ, with both values."""
    sides = [Difference(name, _comparable(ours, name), _comparable(theirs, name)) for name in columns]
    return [side for side in sides if side.ours != side.theirs and not _is_same_commit(side)]


def is_older_python(version: str | None, other: str | None) -> bool:
    """True if `version` is one that a run can be made on, and older than `other`."""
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
    """True if both sides name one base commit, which a task may abbreviate."""
    if side.column != "base_commit" or side.ours is None or side.theirs is None:
        return False
    short, long = sorted((side.ours, side.theirs), key=len)
    return len(short) >= _SHORTEST_COMMIT and bool(long.startswith(short))
