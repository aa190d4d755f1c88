"""What a worker does: check that its node is fit, and measure and write one shard. It knows nothing of Ray's API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import pyarrow as pa

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.core.measurement import Measurement
from pipeline.execution.measuring import Batch, measure_in_child, measure_or_die
from pipeline.execution.ray_session import WorkerEnvironment
from pipeline.execution.settings import Settings
from pipeline.execution.versions import PYTHON_MINOR, node_versions
from pipeline.io.local_paths import without_folders
from pipeline.io.locations import Folder
from pipeline.model.row import MEASURED_FIELDS, RESULT_FIELDS, RETRIED_STATUSES, SCHEMA, table_of
from pipeline.repos.bases import BaseSource
from pipeline.store.shards import encode_shard, write_shard

_REPOS_TRIED = 5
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
        return write_shard(Folder(self.output), self.stem, encode_shard(rows))


def run_shard(
    work: ShardWork, repo: str, isolate: bool, environment: WorkerEnvironment | None
) -> tuple[str, str | None] | ParsimonyError:
    """The shard's name, and why this node could not reach the repository, if that cost rows.

    An error that is no bug of ours comes back as a value.
    """
    if environment:
        environment.restore()
    try:
        measurements = list((measure_in_child if isolate else measure_or_die)(work.batch))
        name = work.write(measurements)
    except ParsimonyError as error:
        return error
    may_be_this_node = not environment and any(each.status == "base_unavailable" for each in measurements)
    return name, _access_fault(work.batch.bases, repo) if may_be_this_node else None


@dataclass(frozen=True)
class NodeCheck:
    settings: Settings
    languages: frozenset[str]
    versions: dict[str, str]
    repos: Sequence[str]
    probe: str  # a file to write to the output, which the driver then looks for


def check_node(check: NodeCheck) -> list[str] | ParsimonyError:
    """The repositories that this node has cached, if it is fit for the work."""
    try:
        check.settings.parsers.require(check.languages)
        _check_versions(check)
        _check_repository_access(check)
        Folder(check.settings.output).write(check.probe, b"")
    except ParsimonyError as error:
        return error
    return [repo for repo in check.repos if check.settings.bases.has_cached(repo)]


def _check_versions(check: NodeCheck) -> None:
    here = node_versions(check.languages)
    for name, expected in check.versions.items():
        found = here.get(name, "none")
        same = found.split(".")[:2] == expected.split(".")[:2] if name == "python" else found == expected
        if not same:
            raise InputError(
                f"its {name} version is {found}, and the driver's is {expected}. Install the same on both."
            )


def _check_repository_access(check: NodeCheck) -> None:
    """One repository that is gone costs only its own rows, but a node that reaches none is set up wrongly."""
    for repo in check.repos[:_REPOS_TRIED]:
        if (fault := _access_fault(check.settings.bases, repo)) is None:
            return
    raise InputError(fault)


def _access_fault(bases: BaseSource, repo: str) -> str | None:
    try:
        bases.check_access(repo)
    except ParsimonyError as error:
        return f"{error}. Give that node git credentials, or a --repo-url that it can reach."
    except OSError as error:
        return f"its cache cannot be used: {error}. Fix --cache, or PARSIMONY_CACHE on that node."
    return None
