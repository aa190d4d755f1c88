"""One shard's work: measure what is not yet known, and write the shard. It knows nothing of benchmarks or Ray."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipeline.execution.jobs import Job, JobContext, Result, measure_jobs
from pipeline.locations import Folder
from pipeline.store.schema import SCHEMA
from pipeline.store.shards import write_shard

Measurer = Callable[[Sequence[Job], JobContext], Iterable[Result]]


@dataclass
class ShardWork:
    """Everything that a node needs, patches included, since nodes share nothing but the output."""

    output: str
    stem: str
    inputs: list[tuple[Any, ...]]  # for each row, the values of INPUT_FIELDS
    known: dict[int, Result]  # by row
    jobs: dict[int, Job]  # by row
    context: JobContext


def complete_shard(work: ShardWork, measure: Measurer = measure_jobs) -> str:
    """Returns the shard's name within the run. Safe to repeat."""
    results = dict(work.known)
    if work.jobs:
        results.update(zip(work.jobs, measure(list(work.jobs.values()), work.context), strict=True))
    rows = [inputs + results[row] for row, inputs in enumerate(work.inputs)]
    columns = [pa.array(values, field.type) for values, field in zip(zip(*rows, strict=True), SCHEMA, strict=True)]
    return write_shard(Folder(work.output), work.stem, pa.Table.from_arrays(columns, schema=SCHEMA))
