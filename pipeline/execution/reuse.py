"""Finds what earlier runs, finished or not, left in the output that still holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import pyarrow as pa

from pipeline.execution.plan import Plan
from pipeline.execution.versions import PYTHON_MINOR
from pipeline.io.locations import Folder
from pipeline.model.row import RESULT_FIELDS, RETRIED_STATUSES
from pipeline.store.shards import SHARD_FOLDER, SPARE_FOLDER, decode_shard, read_intact, stem_of

_RESULT_SCHEMA = pa.schema(RESULT_FIELDS)


class EarlierWork:
    def __init__(self, folder: Folder, plan: Plan) -> None:
        self._folder = folder
        self._database = plan.staging.database
        self._results_in = lru_cache(maxsize=4)(self._read_results)
        self._database.execute("CREATE TABLE earlier (reuse_key PRIMARY KEY, shard, position) WITHOUT ROWID")

        names = folder.names(SHARD_FOLDER)
        planned = {shard.stem for shard in plan.shards}
        self.whole_shards: dict[str, str] = {}  # stem -> name, for planned shards that need no work at all
        for name in names:
            stem = stem_of(name)
            if stem in planned and (keys := self._reusable_keys(name)) and all(keys):
                self.whole_shards[stem] = name
        kept = set(self.whole_shards.values())
        self._sources: list[str] = []
        if len(kept) < len(planned):
            self._sources = [name for name in (*names, *folder.names(SPARE_FOLDER)) if name not in kept]
        for number, name in enumerate(self._sources):
            entries = ((key, number, position) for position, key in enumerate(self._reusable_keys(name)) if key)
            self._database.executemany("INSERT OR IGNORE INTO earlier VALUES (?, ?, ?)", entries)

    def count(self, reuse_keys: Iterable[str]) -> int:
        return sum(self._locate(key) is not None for key in reuse_keys) if self._sources else 0

    def results(self, reuse_keys: Sequence[str]) -> list[tuple[list[int], pa.Table]]:
        """Positions in `reuse_keys` whose results are known, and those results."""
        by_source: dict[int, dict[int, int]] = defaultdict(dict)
        for row, key in enumerate(reuse_keys if self._sources else ()):
            if found := self._locate(key):
                by_source[found[0]][row] = found[1]
        return [
            (list(positions), results.take(list(positions.values())))
            for source, positions in by_source.items()
            if (results := self._results_in(source)) is not None
        ]

    def _locate(self, reuse_key: str) -> tuple[int, int] | None:
        query = "SELECT shard, position FROM earlier WHERE reuse_key = ?"
        found: tuple[int, int] | None = self._database.execute(query, (reuse_key,)).fetchone()
        return found

    def _read_results(self, source: int) -> pa.Table | None:
        data = read_intact(self._folder, self._sources[source])
        return None if data is None else decode_shard(data, _RESULT_SCHEMA.names).cast(_RESULT_SCHEMA)

    def _reusable_keys(self, name: str) -> list[str | None]:
        """Each row's reuse key, or None for a row that has to be measured again."""
        data = read_intact(self._folder, name)
        if data is None:
            return []
        columns = decode_shard(data, ["reuse_key", "status", "language", "python_version"]).to_pydict().values()
        return [key if _still_holds(*facts) else None for key, *facts in zip(*columns, strict=True)]


def _still_holds(status: str, language: str, python_version: str | None) -> bool:
    if status == "syntax_error" and language == "python":
        return python_version == PYTHON_MINOR
    return status not in RETRIED_STATUSES
