"""Cuts the staged attempts into shards. Boundaries depend on the inputs alone, never on workers or earlier runs."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from parsimony.core.errors import InputError
from parsimony.core.scope import Scope
from pipeline.execution.staging import StagedRow, Staging
from pipeline.execution.versions import analyzer_version, parsers_of

_SHARDS_AIMED_FOR = 128  # enough to keep a cluster busy, few enough to query quickly
_FEWEST_ROWS, _MOST_ROWS = 128, 4096
_MOST_PATCH_BYTES = 16 << 20
_KEY_WIDTH = 4  # the first fields of a StagedRow
_INPUT_WIDTH = StagedRow._fields.index("patch_size")


@dataclass(frozen=True)
class PlannedShard:
    stem: str  # ends in a hash of everything that decides its rows
    repo: str
    start: int
    stop: int
    patch_bytes: int

    @property
    def row_count(self) -> int:
        return self.stop - self.start


class Plan:
    def __init__(self, staging: Staging, scope: Scope) -> None:
        self.staging = staging
        self.scope = scope
        self.languages_with_patches: set[str] = set()
        self._identity = cache(self._identity_of)
        self.shards: list[PlannedShard] = []
        start = 0
        for rows in self._cut():
            self.shards.append(self._describe(start, rows))
            start += len(rows)

    def rows(self, shard: PlannedShard) -> list[StagedRow]:
        return list(self.staging.rows(shard.start, shard.stop))

    def reuse_keys(self, shard: PlannedShard) -> Iterator[str]:
        yield from map(self._reuse_key, self.rows(shard))

    def _reuse_key(self, row: StagedRow) -> str:
        """The same for two rows exactly when the result of one holds for the other."""
        own = f"{row.attempt} {row.patch_sha256} {row.unavailable is None} {row.submission}"
        return hashlib.sha256(f"{self._identity(row.task, row.language)} {own}".encode()).hexdigest()[:32]

    def input_values(self, row: StagedRow) -> tuple[Any, ...]:
        """The values of INPUT_FIELDS."""
        task = self.staging.tasks[row.task]
        key = (row.submission, task.task_id, row.attempt, row.language)
        facts = (row.patch_sha256, row.outcome, row.cost_usd, row.tool, row.model, row.date)
        return (*key, task.repo, task.base_commit, *facts, self._reuse_key(row))

    def _identity_of(self, position: int, language: str) -> str:
        task = self.staging.tasks[position]
        analyzer = (analyzer_version(), language, _parsers(language), astuple(self.scope))
        return _hash((task.task_id, task.repo, task.base_commit, task.test_patch, analyzer))

    def _cut(self) -> Iterator[list[StagedRow]]:
        """Keep a base commit's attempts together, so that its files are parsed once, unless they are too many."""
        tasks = self.staging.tasks
        # A power of two, so that a few more attempts seldom move the boundaries.
        target = min(max(1 << (self.staging.row_count // _SHARDS_AIMED_FOR).bit_length(), _FEWEST_ROWS), _MOST_ROWS)
        rows: list[StagedRow] = []
        size = 0
        for row in self.staging.rows(0, self.staging.row_count):
            if rows:
                last, task = tasks[rows[-1].task], tasks[row.task]
                if rows[-1][:_KEY_WIDTH] == row[:_KEY_WIDTH]:
                    raise _repeated(task.task_id, rows[-1], row)
                enough = target if task.base_commit != last.base_commit else 2 * target
                if task.repo != last.repo or len(rows) >= enough or size >= _MOST_PATCH_BYTES:
                    yield rows
                    rows, size = [], 0
            rows.append(row)
            size += row.patch_size
        if rows:
            yield rows

    def _describe(self, start: int, rows: Sequence[StagedRow]) -> PlannedShard:
        repo = self.staging.tasks[rows[0].task].repo
        self.languages_with_patches.update(row.language for row in rows if row.patch_size)
        content = _hash([(self._identity(row.task, row.language), row[1:_INPUT_WIDTH]) for row in rows])
        slug = "".join(c if c.isascii() and c.isalnum() else "_" for c in repo)[-60:]
        patch_bytes = sum(row.patch_size for row in rows)
        return PlannedShard(f"{slug}-{content[:16]}", repo, start, start + len(rows), patch_bytes)


@cache
def _parsers(language: str) -> list[tuple[str, str]]:
    return sorted(parsers_of([language]).items())


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _repeated(task_id: str, first: StagedRow, second: StagedRow) -> InputError:
    return InputError(
        f"{second.origin}: submission {second.submission!r} already has attempt {second.attempt} at task {task_id!r}, "
        f"from {first.origin}. Remove one of them, or number them in an `attempt` column."
    )
