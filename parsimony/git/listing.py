"""Lists the paths that differ between commits, from their trees alone: no blob is read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from parsimony.git.repository import Repository

_COMMITS_PER_CALL = 500
_DIFF_TREE = ("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--raw", "--no-abbrev", "--no-renames")


class Version(NamedTuple):
    """One side of a changed file."""

    path: str
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        """False for a symlink or a submodule."""
        return self.mode.startswith("100")


class Delta(NamedTuple):
    old: Version | None  # None for a new file
    new: Version | None  # None for a deleted one

    @property
    def versions(self) -> list[Version]:
        return [version for version in self if version]

    @property
    def path(self) -> str:
        return self.versions[-1].path


def list_deltas(repository: Repository, changes: Sequence[tuple[str | None, str]]) -> Iterator[list[Delta]]:
    """For each pair of an old and a new commit's id, what differs. The old one is None for a root commit."""
    for start in range(0, len(changes), _COMMITS_PER_CALL):
        lines = (f"{new} {old}\n" if old else f"{new}\n" for old, new in changes[start : start + _COMMITS_PER_CALL])
        yield from _read(repository.git(*_DIFF_TREE, "--ignore-submodules=none", stdin="".join(lines).encode()))


def _read(output: bytes) -> list[list[Delta]]:
    listings: list[list[Delta]] = []
    fields = iter(output.decode("utf-8", "surrogateescape").split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            listings[-1].extend(_deltas(field, next(fields)))
        else:
            listings.append([])
    return listings


def _deltas(entry: str, path: str) -> list[Delta]:
    old_mode, new_mode, old_blob, new_blob, action = entry[1:].split()
    old, new = Version(path, old_mode, old_blob), Version(path, new_mode, new_blob)
    if action == "T":  # a file became a symlink, say
        return [Delta(old, None), Delta(None, new)]
    return [Delta(None if action == "A" else old, None if action == "D" else new)]
