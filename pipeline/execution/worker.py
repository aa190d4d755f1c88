"""What a worker does: check that its node is fit, and measure and write one shard. It knows nothing of Ray's API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.core.measurement import Measurement
from pipeline.execution.measuring import Batch, Parsers, measure_in_child, measure_or_die
from pipeline.execution.ray_session import WorkerEnvironment
from pipeline.execution.versions import PYTHON_MINOR, node_versions
from pipeline.io.local_paths import without_folders
from pipeline.io.locations import Folder
from pipeline.model.row import MEASURED_FIELDS, RESULT_FIELDS, RETRIED_STATUSES, SCHEMA, table_of
from pipeline.repos.bases import BaseSource
from pipeline.store.lease import erase
from pipeline.store.manifest import LEASE_FOLDER
from pipeline.store.shards import encode_shard, write_shard

_REPOS_TRIED = 5
_PROBE = f"{LEASE_FOLDER}/probe"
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
    if environment:
        environment.restore()
    measurements = list((measure_in_child if isolate else measure_or_die)(work.batch))
    faults = [each.detail for each in measurements if each.status == "base_unavailable"]
    return WrittenShard(work.write(measurements), len(faults), next(iter(faults), None))


@dataclass(frozen=True)
class NodeCheck:
    """What a cluster's node must have in common with the driver. Its methods raise InputError there."""

    output: str
    lease_mark: str  # a file that the driver wrote to the output
    parsers: Parsers
    languages: frozenset[str]
    versions: tuple[tuple[str, str], ...]
    bases: BaseSource = field(compare=False)
    repos: Sequence[str] = field(compare=False)

    def verify(self) -> None:
        _verify_once(self)

    def verify_with_access(self) -> None:
        """One repository that is gone costs only its own rows, but a node that reaches none is set up wrongly."""
        self.verify()
        for repo in self.repos[:_REPOS_TRIED]:
            try:
                return self.bases.check_access(repo)
            except ParsimonyError as error:
                fault = f"{error}. Give that node git credentials, or a --repo-url that it can reach."
            except OSError as error:
                fault = f"its cache cannot be used: {error}. Fix --cache, or PARSIMONY_CACHE on that node."
        raise InputError(fault)


@cache
def _verify_once(check: NodeCheck) -> None:
    check.parsers.require(check.languages)
    here = node_versions(check.languages)
    for name, expected in check.versions:
        found = here.get(name, "none")
        same = found.split(".")[:2] == expected.split(".")[:2] if name == "python" else found == expected
        if not same:
            raise InputError(
                f"its {name} version is {found}, and the driver's is {expected}. Install the same on both."
            )
    output = Folder(check.output)
    if not output.read(check.lease_mark):
        raise InputError(
            f"its {output} is not the driver's. Give --out an s3:// URL, or a folder that all nodes mount."
        )
    output.write(_PROBE, b"")
    erase(output, _PROBE)
