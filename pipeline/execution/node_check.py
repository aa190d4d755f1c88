"""Checks, on a cluster's node, that it is fit to work for this driver."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.execution.measuring import Parsers
from pipeline.execution.versions import node_versions
from pipeline.io.locations import Folder
from pipeline.repos.bases import BaseSource
from pipeline.store.lease import erase
from pipeline.store.manifest import LEASE_FOLDER

_REPOS_TRIED = 5
_PROBE = f"{LEASE_FOLDER}/probe"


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
