"""The two functions that Ray runs on a node. Errors that are no bug of ours come back as values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.execution.isolation import measure_isolated
from pipeline.execution.jobs import Job, JobContext, Result, let_timeouts_kill_this_process, measure_jobs
from pipeline.execution.ray_session import WorkerEnvironment
from pipeline.execution.settings import Settings
from pipeline.execution.versions import node_versions
from pipeline.execution.worker import ShardWork, complete_shard
from pipeline.io.locations import Folder
from pipeline.repos.bases import BaseSource

_REPOS_TRIED = 5


@dataclass(frozen=True)
class NodeCheck:
    settings: Settings
    languages: frozenset[str]
    versions: dict[str, str]
    repos: Sequence[str]
    probe: str  # a file to write to the output, which the driver then looks for


class ShardAnswer(NamedTuple):
    name: str
    unreachable: str | None  # why this node could not reach the repository, if that cost rows


def run_shard(work: ShardWork, isolate: bool, surroundings: WorkerEnvironment | None) -> ShardAnswer | ParsimonyError:
    if surroundings:
        surroundings.restore()
    let_timeouts_kill_this_process()
    statuses: set[str] = set()

    def measure(jobs: Sequence[Job], context: JobContext) -> list[Result]:
        results = list((measure_isolated if isolate else measure_jobs)(jobs, context))
        statuses.update(status for status, *_ in results)
        return results

    try:
        name = complete_shard(work, measure)
    except ParsimonyError as error:
        return error
    may_be_this_node = "base_unavailable" in statuses and not surroundings
    return ShardAnswer(name, _access_fault(work.context.bases, work.context.repo) if may_be_this_node else None)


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
