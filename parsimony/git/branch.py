"""Measures a change of a team's own repository."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from parsimony.core.errors import RefusalError
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.git.changes import TeamChange
from parsimony.git.deltas import Delta, entry_reader, list_deltas
from parsimony.git.patches import LanguagePatch, write_patch
from parsimony.git.repository import Repository
from parsimony.git.scope import team_scope
from parsimony.languages import header_language, require
from parsimony.measuring import prepare


def language_of_headers(repository: Repository, commit: str, changed: Sequence[str]) -> str:
    """Returns the language of `.h` files. The commit's files are listed only if one of them has changed."""
    if not any(path.lower().endswith(".h") for path in changed):
        return "c"
    return header_language({*changed, *(entry.path for entry in repository.entries(commit))})


def team_change(repository: Repository, base: str, deltas: Sequence[Delta], scope: Scope) -> TeamChange:
    header = language_of_headers(repository, base, [delta.path for delta in deltas])
    return TeamChange(repository, base, deltas, scope, header)


def change_patches(
    repository: Repository, old_commit: str, new_commit: str, scope: Scope | None = None, base: str | None = None
) -> list[LanguagePatch]:
    """Returns the change between two commits as one patch for each language, with the attributes of `base`."""
    old_commit = repository.commit(old_commit)
    [deltas] = list_deltas(repository, [(old_commit, repository.commit(new_commit))])
    scope, read = team_scope(scope), entry_reader(repository)
    change = team_change(repository, base or old_commit, deltas, scope)
    return [write_patch(changes, read) for changes in change.judged(read)]


def measure_patch(
    repository: Repository, base_commit: str, patch: LanguagePatch, scope: Scope, tests: str | None = None
) -> Measurement:
    """Measures a patch against a commit. Raises `MissingPrerequisiteError` if a parser that it needs is missing."""
    if patch.fault:
        status = patch.fault.status if isinstance(patch.fault, RefusalError) else "base_unavailable"
        return replace(Measurement.unmeasured(status, str(patch.fault)), language=patch.language)
    prepared = prepare(patch.patch, patch.language, scope)
    if prepared.base_paths:  # excluded files need no parser
        require(patch.language)
    return prepared.measure(partial(repository.read, base_commit), tests=tests)
