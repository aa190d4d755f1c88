"""One shard's work: measure what is not yet known, and write the shard. It knows nothing of benchmarks or Ray."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.execution.jobs import Job, JobContext, Result, measure_jobs
from pipeline.io.locations import Folder
from pipeline.model.row import INPUT_FIELDS, RESULT_FIELDS, SCHEMA
from pipeline.store.shards import write_shard

Measurer = Callable[[Sequence[Job], JobContext], Iterable[Result]]


@dataclass
class ShardWork:
    """Everything that a node needs, patches included, since nodes share nothing but the output."""

    output: str
    stem: str
    inputs: list[tuple[Any, ...]]  # for each row, the values of INPUT_FIELDS
    known: list[tuple[list[int], pa.Table]]  # rows that need no measuring, and their results
    jobs: dict[int, Job]  # by row
    context: JobContext


def complete_shard(work: ShardWork, measure: Measurer = measure_jobs) -> str:
    """Returns the shard's name within the run. Safe to repeat."""
    parts = list(work.known)
    if work.jobs:
        parts.append((list(work.jobs), results_table(measure(list(work.jobs.values()), work.context))))
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    results = pa.concat_tables([table for _, table in parts]).take(order)
    columns = [*_columns(work.inputs, INPUT_FIELDS), *results.columns]
    return write_shard(Folder(work.output), work.stem, pa.Table.from_arrays(columns, schema=SCHEMA))


def results_table(results: Iterable[Result]) -> pa.Table:
    return pa.Table.from_arrays(_columns(results, RESULT_FIELDS), schema=pa.schema(RESULT_FIELDS))


def _columns(rows: Iterable[tuple[Any, ...]], fields: Sequence[tuple[str, pa.DataType]]) -> list[pa.Array]:
    return [pa.array(values, kind) for values, (_, kind) in zip(zip(*rows, strict=True), fields, strict=True)]
