"""The two functions that Ray runs on a node. Errors that are no bug of ours come back as values."""

from collections.abc import Sequence
from dataclasses import dataclass

from parsimony.errors import BaseUnavailableError, InputError, ParsimonyError
from pipeline.execution.isolation import measure_isolated
from pipeline.execution.jobs import let_timeouts_kill_this_process, measure_jobs
from pipeline.execution.ray_session import Surroundings
from pipeline.execution.settings import Settings
from pipeline.execution.versions import versions
from pipeline.execution.worker import ShardWork, complete_shard
from pipeline.locations import Folder

_REPOS_TRIED = 5


@dataclass(frozen=True)
class NodeCheck:
    settings: Settings
    languages: frozenset[str]
    versions: dict[str, str]
    repos: Sequence[str]
    probe: str  # a file to write to the output, which the driver then looks for


def run_shard(work: ShardWork, isolate: bool, surroundings: Surroundings | None) -> str | ParsimonyError:
    if surroundings:
        surroundings.restore()
    let_timeouts_kill_this_process()
    try:
        return complete_shard(work, measure_isolated if isolate else measure_jobs)
    except ParsimonyError as error:
        return error


def check_node(check: NodeCheck) -> list[str] | ParsimonyError:
    """The repositories that this node has cached, if it is fit for the work."""
    try:
        check.settings.parsers.require(check.languages)
        _check_versions(check)
        _check_repository_access(check)
        Folder(check.settings.output).write(check.probe, b"")
    except ParsimonyError as error:
        return error
    except OSError as error:
        return InputError(f"its cache cannot be used: {error}. Fix --cache, or PARSIMONY_CACHE on that node.")
    return [repo for repo in check.repos if check.settings.bases.has_cached(repo)]


def _check_versions(check: NodeCheck) -> None:
    here = versions(check.languages)
    for name, expected in check.versions.items():
        found = here.get(name, "none")
        same = found.split(".")[:2] == expected.split(".")[:2] if name == "python" else found == expected
        if not same:
            raise InputError(
                f"its {name} version is {found}, and the driver's is {expected}. Install the same on both."
            )


def _check_repository_access(check: NodeCheck) -> None:
    """One repository that is gone costs only its own rows, but a node that reaches none is set up wrongly."""
    faults = []
    for repo in check.repos[:_REPOS_TRIED]:
        try:
            return check.settings.bases.check_access(repo)
        except BaseUnavailableError as error:
            faults.append(error)
    raise InputError(f"{faults[0]}. Give that node git credentials, or a --repo-url that it can reach.")
