"""What `verify` finds: a class for each compared attempt, and their counts in one section of the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

IDENTICAL = "identical"
EXPLAINED = "explained"
ONE_SIDE = "only on one side"
DIFFERENT_INPUT = "different input"
MISMATCH = "mismatch"
CLASSES = (IDENTICAL, EXPLAINED, ONE_SIDE, DIFFERENT_INPUT, MISMATCH)
FAILING = (MISMATCH, DIFFERENT_INPUT)
OTHER_ATTEMPTS = "some attempts are only on one side"

Row = dict[str, Any]
Key = tuple[str, str, int, str]  # submission, task, attempt and language


@dataclass
class Check:
    """One section of the report: whether it passed, its sentences, and its tables of findings."""

    name: str
    title: str
    against: str | None = None
    has_failed: bool = False
    sentences: list[str] = field(default_factory=list)
    tables: dict[str, list[Row]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # said before anything else in the report
    gap: str | None = None  # why the two sides may rank differently even if it passes, for the verdict

    @property
    def passed(self) -> bool:
        """True unless it was failed, or shows a failing row: a report never says "ok" beside a mismatch."""
        results = {row["result"] for rows in self.tables.values() for row in rows}
        return not self.has_failed and results.isdisjoint(FAILING)

    def fail(self, sentence: str) -> None:
        self.has_failed = True
        self.sentences.append(sentence)

    def findings(self) -> list[Row]:
        """The verdict and then every table's rows, as CSV and JSON list them."""
        gap = [f"The rankings may still differ: {self.gap}."] if self.gap and self.passed else []
        detail = " ".join([*self.warnings, *self.sentences, *gap])
        verdict = {"result": "ok" if self.passed else "failed", "detail": detail}
        parts = {"verdict": [verdict]} | self.tables
        own = {"check": self.name, "against": self.against}
        return [own | {"part": part} | row for part, rows in parts.items() for row in rows]


class Difference(NamedTuple):
    column: str
    ours: Any
    theirs: Any


class Verdict(NamedTuple):
    """The class of one compared attempt, and why."""

    result: str  # one of CLASSES
    reason: str = ""  # one of a few fixed phrases, since attempts are counted by it
    differences: Sequence[Difference] = ()
    detail: str | None = None


class Tally:
    """Counts every attempt, and keeps the first `limit` of each kind to name them."""

    def __init__(self, limit: int, other_side: str = "there") -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self._limit, self._other_side = limit, other_side
        self.named: list[Row] = []

    def add(self, key: Key, verdict: Verdict, origin: str | None = None) -> None:
        kind = (verdict.result, verdict.reason)
        self.counts[kind] += 1
        limit = min(self._limit, 5) if verdict.result == ONE_SIDE else self._limit
        if verdict.result != IDENTICAL and (not self._limit or self.counts[kind] <= limit):
            self.named.append(self._name(key, verdict, origin))

    def count(self, *results: str) -> int:
        return sum(count for (result, _), count in self.counts.items() if result in results)

    def write_to(self, check: Check, noun: str = "attempts", *, may_be_empty: bool = False) -> None:
        """Write the counts and the named attempts into the check, and fail it if they say so."""
        counts = ", ".join(f"{self.count(result):,} {result}" for result in CLASSES)
        check.sentences.append(f"{noun.capitalize()}: {counts}.")
        if not may_be_empty and not self.count(IDENTICAL, EXPLAINED, *FAILING):
            check.fail("There is nothing to compare: no attempt has a result on both sides.")
        if self.count(ONE_SIDE) and check.against:
            check.gap = OTHER_ATTEMPTS
        if unnamed := self.counts.total() - self.count(IDENTICAL) - len(self.named):
            check.sentences.append(f"{unnamed:,} more {noun} are counted but not named; --limit 0 names them all.")
        kinds = sorted(self.counts, key=lambda kind: (CLASSES.index(kind[0]), kind[1]))
        check.tables.setdefault("counts", []).extend(
            {"of": noun, "result": result, "reason": reason, "count": self.counts[result, reason]}
            for result, reason in kinds
        )
        named = check.tables.setdefault("attempts", [])
        named += self.named
        named.sort(key=lambda row: (-CLASSES.index(row["result"]), row["submission"], row["task_id"], row["attempt"]))

    def _name(self, key: Key, verdict: Verdict, origin: str | None) -> Row:
        sides = [
            f"{column}: {_shown(ours)} here, {_shown(theirs)} {self._other_side}"
            for column, ours, theirs in verdict.differences
        ]
        return {
            "result": verdict.result,
            "submission": key[0],
            "task_id": key[1],
            "attempt": key[2],
            "columns": [difference.column for difference in verdict.differences],
            "detail": "; ".join(filter(None, [verdict.reason, *sides, verdict.detail])),
            "origin": origin,
        }


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        value = f"[{', '.join(map(_shown, value))}]"
    text = "null" if value is None else str(value)
    return text if len(text) <= 200 else f"{text[:200]}..."
