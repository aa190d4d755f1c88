"""A clone cache that is not taken on trust."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from parsimony.git import GitError, run_git
from pipeline.execution.bases import BaseFiles
from pipeline.execution.clones import CloneCache


class CheckedClones(CloneCache):
    """libgit2 checks each object against its id, which leaves the cache's references to check."""

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        if self.has_cached(repo):
            with self._locked(repo) as clone:
                _drop_false_references(clone.path)
        return super().read(repo, wanted)


def _drop_false_references(clone: Path) -> None:
    try:
        listing = run_git(clone, ["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/keep"])
        for commit, target in map(str.split, listing.decode(errors="replace").splitlines()):
            if not target.startswith(commit):
                run_git(clone, ["update-ref", "-d", f"refs/keep/{commit}"])
    except GitError:
        shutil.rmtree(clone, ignore_errors=True)  # a damaged clone is only a cache
