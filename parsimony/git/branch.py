"""Measures what changed between two commits of a team's own repository."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from parsimony.core.errors import InputError
from parsimony.core.exclusion import matches
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.git.deltas import list_deltas
from parsimony.git.patches import LanguagePatch, changes_by_language, write_patch
from parsimony.git.repository import Repository
from parsimony.languages import require
from parsimony.measuring import prepare


def team_scope(scope: Scope | None = None) -> Scope:
    """Returns a team's scope: a new root file counts, a new generated one does not, and a file has one language."""
    return replace(scope or Scope(), new_root_files=True, own_extensions_only=True, new_generated_files=False)


def check_paths(scope: Scope, repository: Repository, commits: Iterable[str], changed: Iterable[str] = ()) -> None:
    """Refuse a glob of `scope.only` that no file of the commits, or `changed`, matches: nothing would be measured."""
    globs = [glob for glob in scope.only if not glob.startswith("!")]
    if not globs:
        return
    paths = {*changed, *(entry.path for commit in commits for entry in repository.entries(commit))}
    for glob in globs:
        if not any(matches((glob,), path) for path in paths):
            raise InputError(
                f"the path {glob!r} matches no file of the repository. "
                "Write it from the repository's root, as in .gitignore: src/app/, say."
            )


def change_patches(
    repository: Repository,
    old_commit: str,
    new_commit: str,
    scope: Scope | None = None,
    languages: Collection[str] = (),
) -> list[LanguagePatch]:
    """Returns the change between two commits as one patch for each language, in the team's scope."""
    [deltas] = list_deltas(repository, [(repository.commit(old_commit), repository.commit(new_commit))])
    scope = team_scope(scope)
    return [write_patch(each, repository, scope) for each in changes_by_language(deltas, scope, languages)]


def measure_patch(
    repository: Repository, base_commit: str, patch: LanguagePatch, scope: Scope, tests: str | None = None
) -> Measurement:
    """Measures a patch against a commit. Raises `MissingPrerequisiteError` if a parser that it needs is missing."""
    if patch.unavailable:
        return replace(Measurement.unmeasured("base_unavailable", patch.unavailable), language=patch.language)
    prepared = prepare(patch.patch, patch.language, scope)
    if prepared.base_paths:  # excluded files need no parser
        require(patch.language)
    return prepared.measure(partial(repository.read, base_commit), tests=tests)
