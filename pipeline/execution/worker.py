"""What a worker does: measure and write one shard. It knows nothing of Ray's API."""

import gc
from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from parsimony.core.caching import clear_caches
from parsimony.core.measurement import Measurement
from parsimony.languages.python.parsing import without_warnings
from pipeline.execution.measuring import Batch, measure_in_child, measure_or_die
from pipeline.execution.ray_session import WorkerEnvironment
from pipeline.execution.versions import PYTHON_MINOR
from pipeline.io.local_paths import without_folders
from pipeline.io.locations import Folder
from pipeline.model.row import MEASURED_FIELDS, RESULT_FIELDS, RETRIED_STATUSES, SCHEMA, table_of
from pipeline.store.shards import encode_shard, write_shard

_measured_values = attrgetter(*(name for name, _ in MEASURED_FIELDS))


def result_columns(measurements: Iterable[Measurement]) -> pa.Table:
    """The result columns of these measurements' rows, as they will be stored."""
    return table_of([(*_measured_values(_publishable(each)), PYTHON_MINOR) for each in measurements], RESULT_FIELDS)


def _publishable(measurement: Measurement) -> Measurement:
    """The messages of git and of crashes name this machine's folders."""
    if measurement.status in RETRIED_STATUSES and measurement.detail:
        return replace(measurement, detail=without_folders(measurement.detail))
    return measurement


@dataclass
class ShardWork:
    """Everything that a node needs, patches included, since nodes share nothing but the output."""

    output: str
    subfolder: str
    stem: str
    inputs: pa.Table
    known: list[tuple[list[int], pa.Table]]  # the positions of rows that need no measuring, and their result columns
    positions: list[int]  # of the other rows
    batch: Batch  # their attempts

    def write(self, measurements: Iterable[Measurement]) -> str:
        """Store the shard, with the batch's measurements, and return its name within the run. Safe to repeat."""
        parts = [*self.known, (self.positions, result_columns(measurements))]
        order = np.argsort([position for positions, _ in parts for position in positions])
        results = pa.concat_tables([table for _, table in parts]).take(order)
        rows = pa.Table.from_arrays([*self.inputs.columns, *results.columns], schema=SCHEMA)
        return write_shard(Folder(self.output), self.stem, encode_shard(rows), self.subfolder)


class WrittenShard(NamedTuple):
    name: str
    rows_without_bases: int
    base_fault: str | None  # the cause for one of them, which may lie with this node


def run_shard(work: ShardWork, isolate: bool, environment: WorkerEnvironment | None) -> WrittenShard:
    """Measure and store a shard. Unless it is isolated, an attempt that crashes or hangs ends this process."""
    gc.set_threshold(50_000)  # what lives here is parsed bases and results, which are no garbage
    if environment:
        environment.restore()
    with without_warnings():  # once for the shard, which is cheaper than once for each attempt
        measurements = list((measure_in_child if isolate else measure_or_die)(work.batch))
    clear_caches()  # the next shard seldom has the same bases, and reusing this memory is faster than growing
    faults = [each.detail for each in measurements if each.status == "base_unavailable"]
    return WrittenShard(work.write(measurements), len(faults), next(iter(faults), None))
