"""Measures what changed between two commits of a team's own repository."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from parsimony.commits.listing import list_deltas
from parsimony.commits.patches import LanguagePatch, own_tests, patch_of, shares_of
from parsimony.git import Repository
from parsimony.languages import require
from parsimony.measurement import Measurement
from parsimony.measuring import ReadBase, prepare
from parsimony.scope import Scope


def team_scope(scope: Scope | None = None) -> Scope:
    """Unlike in a benchmark, a new file in the root counts, and a file belongs to one language."""
    return replace(scope or Scope(), new_root_files=True, own_extensions_only=True)


def change_patches(
    repository: Repository,
    old_commit: str,
    new_commit: str,
    scope: Scope | None = None,
    languages: Collection[str] = (),
) -> list[LanguagePatch]:
    [deltas] = list_deltas(repository, [(repository.commit(old_commit), repository.commit(new_commit))])
    shares = shares_of(deltas, team_scope(scope), languages)
    return [patch_of(share, repository)._replace(tests=own_tests(share, repository)) for share in shares]


def measure_change(
    repository: Repository, old_commit: str, new_commit: str, scope: Scope | None = None
) -> list[Measurement]:
    """One measurement for each language touched, in the team scope with the globs of `scope`."""
    patches = change_patches(repository, old_commit, new_commit, scope)
    return [measure_patch(repository, old_commit, patch, team_scope(scope)) for patch in patches]


def measure_patch(repository: Repository, base_commit: str, patch: LanguagePatch, scope: Scope) -> Measurement:
    if patch.unavailable:
        return replace(Measurement.unmeasured("base_unavailable", patch.unavailable), language=patch.language)
    prepared = prepare(patch.patch, patch.language, scope)
    if prepared.base_paths:  # excluded files need no parser
        require(patch.language)
    return prepared.measure(files_of(repository, base_commit), tests=patch.tests)


def files_of(repository: Repository, commit: str) -> ReadBase:
    """A symlink is no source file, so a patch may create one where it was."""
    return partial(repository.read, commit, symlinks=False)
