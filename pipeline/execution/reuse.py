"""Finds what earlier runs, finished or not, left in the output that still holds."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

import pyarrow as pa

from pipeline.execution.planning import Plan, PlannedShard
from pipeline.execution.versions import PYTHON_MINOR
from pipeline.io.locations import Folder
from pipeline.model.row import RESULT_FIELDS, RETRIED_STATUSES
from pipeline.store.shards import SHARD_FOLDER, SPARE_FOLDER, decode_shard, read_intact, stem_of
from pipeline.store.spool import Spool

_RESULT_SCHEMA = pa.schema(RESULT_FIELDS)


class EarlierWork:
    def __init__(self, folder: Folder, index: Spool[tuple[int, int]], planned: Collection[str] = ()) -> None:
        """`planned` are the stems of the run's shards, if they are known yet."""
        self._folder = folder
        self._index = index  # reuse key -> which of the sources has that row, and where
        self._results_in = lru_cache(maxsize=4)(self._read_results)

        names = folder.names(SHARD_FOLDER)
        self.whole_shards: dict[str, str] = {}  # stem -> name, for planned shards that need no work at all
        for name in names:
            stem = stem_of(name) or ""
            if stem in planned and (keys := self._reusable_keys(name)) and all(keys):
                self.whole_shards[stem] = name
        kept = set(self.whole_shards.values())
        self._sources: list[str] = []
        if not planned or len(kept) < len(planned):
            self._sources = [name for name in (*names, *folder.names(SPARE_FOLDER)) if name not in kept]
        for number, name in enumerate(self._sources):
            index.extend(((key,), (number, row)) for row, key in enumerate(self._reusable_keys(name)) if key)

    def count(self, plan: Plan, shard: PlannedShard) -> int:
        """How many of the shard's rows have a known result."""
        if shard.stem in self.whole_shards:
            return shard.row_count
        return sum(1 for _ in self._locate(plan.inputs(shard))) if len(self._index) else 0

    def results(self, inputs: pa.Table) -> list[tuple[list[int], pa.Table]]:
        """The positions of the rows whose results are known, and their result columns."""
        by_source: dict[int, dict[int, int]] = defaultdict(dict)
        for row, (source, position) in self._locate(inputs):
            by_source[source][row] = position
        return [
            (list(positions), results.take(list(positions.values())))
            for source, positions in by_source.items()
            if (results := self._results_in(source)) is not None
        ]

    def _locate(self, inputs: pa.Table) -> Iterator[tuple[int, tuple[int, int]]]:
        for row, key in enumerate(inputs["reuse_key"].to_pylist() if len(self._index) else ()):
            if found := self._index.find(key):
                yield row, found[0][-1]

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
