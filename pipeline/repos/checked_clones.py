"""A clone cache that is not taken on trust."""

from collections.abc import Collection, Mapping

from pipeline.repos.bases import BaseFiles
from pipeline.repos.clones import CloneCache


class CheckedClones(CloneCache):
    """libgit2 checks each object against its id, which leaves the cache's references to check."""

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        self.drop_false_references(repo)
        return super().read(repo, wanted)
