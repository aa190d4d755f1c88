"""Where workers get the files that patches apply to."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from parsimony.core.errors import BaseUnavailableError


@dataclass
class BaseFiles:
    """The requested files of one commit. Called with a path, it is a `read_base`."""

    contents: dict[str, bytes | None] = field(default_factory=dict)  # None: the commit has no such file
    unavailable: dict[str, str] = field(default_factory=dict)  # path -> why

    def __call__(self, path: str) -> bytes | None:
        if path in self.unavailable:
            raise BaseUnavailableError(self.unavailable[path])
        return self.contents[path]  # a path that was never requested is our bug, not an absent file


class BaseSource(Protocol):
    """It is pickled to the workers, and does its work on their nodes."""

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        """The wanted paths of each commit. Failures are recorded in the result, never raised."""

    def check_access(self, repo: str) -> None:
        """Raise BaseUnavailableError if this node cannot reach the repository."""

    def has_cached(self, repo: str) -> bool:
        """Whether this node already holds some of the repository."""

    def for_shard(self, repo: str, commits: Collection[str]) -> "BaseSource":
        """What to send along with a shard. A source that only the driver can read packs its files here."""
