"""The changes that a branch accepted, each with the commits that it brought in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from parsimony.git.repository import Repository

_FIELDS = ("%H", "%P", "%ct", "%an", "%ae", "%B")


class Commit(NamedTuple):
    id: str
    parents: list[str]
    time: int  # when it was committed, in seconds since 1970
    author_name: str
    author_email: str
    message: str


class Change(NamedTuple):
    commit: Commit
    brought: list[Commit]  # by a merge
    partly_seen: bool  # a shallow clone hides some of what it brought

    @property
    def base(self) -> str | None:
        return self.commit.parents[0] if self.commit.parents else None


@dataclass(frozen=True)
class Log:
    commits: Mapping[str, Commit]
    changes: list[Change]  # the oldest first
    cut_off: Commit | None  # the oldest commit of a shallow clone. It is no change, because its parent is unknown


def read_log(repository: Repository, tip: str) -> Log:
    """Returns the commits that `tip` reaches, and those on its first-parent line as changes."""
    commits = {commit.id: commit for commit in _commits(repository, tip)}
    line = [commits[tip]]
    while line[-1].parents:
        line.append(commits[line[-1].parents[0]])
    shallow = {each.id for each in commits.values() if not each.parents and _has_parents(repository, each.id)}
    cut_off = line.pop() if line[-1].id in shallow else None
    seen = {cut_off.id} if cut_off else set()
    changes = []
    for commit in reversed(line):
        reached = _newly_reached(commit, commits, seen)
        # What is older than the cut may have been on the branch already, by a path that the clone lacks.
        brought = [each for each in reached if cut_off is None or each.time >= cut_off.time]
        partly_seen = len(brought) < len(reached) or any(each.id in shallow for each in reached)
        changes.append(Change(commit, brought, partly_seen))
    return Log(commits, changes, cut_off)


def _commits(repository: Repository, tip: str) -> Iterator[Commit]:
    output = repository.git("log", "-z", "--encoding=UTF-8", f"--format={'%x00'.join(_FIELDS)}", tip, "--")
    fields = output.decode(errors="replace").split("\0")
    for start in range(0, len(fields) - 1, len(_FIELDS)):
        commit, parents, time, name, email, message = fields[start : start + len(_FIELDS)]
        yield Commit(commit, parents.split(), int(time or 0), name, email, message)


def _has_parents(repository: Repository, commit: str) -> bool:
    """True if the stored object names a parent. git shows the edge of a shallow clone as a root commit."""
    return repository.git("cat-file", "commit", commit).split(b"\n", 2)[1].startswith(b"parent ")


def _newly_reached(commit: Commit, commits: Mapping[str, Commit], seen: set[str]) -> list[Commit]:
    """Returns the ancestors that are not in `seen`, to which they and the commit are added."""
    seen.add(commit.id)
    reached = []
    waiting = list(commit.parents)
    while waiting:
        if (current := waiting.pop()) not in seen:
            seen.add(current)
            reached.append(commits[current])
            waiting += commits[current].parents
    return reached
