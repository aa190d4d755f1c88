"""Lists the files that differ between commits, and pairs deleted files with new ones as renames."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from posixpath import basename, splitext
from typing import NamedTuple

from parsimony.core.changes import split_lines
from parsimony.core.errors import BaseUnavailableError, RefusalError
from parsimony.git.repository import Repository, TreeEntry

_COMMITS_PER_CALL = 500
_DIFF_TREE = ("diff-tree", "--stdin", "--always", "--root", "-r", "-z", "--raw", "--no-abbrev", "--no-renames")
_MOST_PAIRS = 250_000  # past this, a file that was both moved and edited must keep its name to be recognised

ReadEntry = Callable[[TreeEntry], bytes]
_Pairs = Iterator[tuple[TreeEntry, TreeEntry]]


class Delta(NamedTuple):
    """One changed file, before and after."""

    old: TreeEntry | None  # None for a new file
    new: TreeEntry | None  # None for a deleted one

    @property
    def versions(self) -> list[TreeEntry]:
        return [version for version in self if version]

    @property
    def path(self) -> str:
        return self.versions[-1].path


def changed_files(repository: Repository, old_commit: str, new_commit: str) -> list[Delta]:
    """Returns what differs between two commits, by path, with renames paired. A change of type is two deltas."""
    [deltas] = list_deltas(repository, [(old_commit, new_commit)])
    files = with_renames([delta for delta in deltas if delta.versions[0].is_file], entry_reader(repository))
    others = [delta for delta in deltas if not delta.versions[0].is_file]
    return sorted(files + others, key=lambda delta: (delta.path, delta.new is not None))


def entry_reader(repository: Repository) -> ReadEntry:
    """Returns a function that reads an entry's content, once."""
    return cache(lambda entry: repository.read_blob(entry.blob, entry.path))


def or_empty(read: ReadEntry) -> ReadEntry:
    """A file that does not count never costs the figures, so one that is not at hand is like no other."""

    def read_if_held(entry: TreeEntry) -> bytes:
        with suppress(BaseUnavailableError, RefusalError):
            return read(entry)
        return b""

    return read_if_held


def list_deltas(repository: Repository, changes: Sequence[tuple[str | None, str]]) -> Iterator[list[Delta]]:
    """Yields what differs for each pair of an old commit (None before a root) and a new one. No blob is read."""
    for start in range(0, len(changes), _COMMITS_PER_CALL):
        lines = (f"{new} {old}\n" if old else f"{new}\n" for old, new in changes[start : start + _COMMITS_PER_CALL])
        output = repository.git(*_DIFF_TREE, "--ignore-submodules=none", stdin="".join(lines).encode())
        yield from parse_listings(output)


def parse_listings(output: bytes) -> list[list[Delta]]:
    """Reads git's raw diffs, each of which follows a commit's id."""
    listings: list[list[Delta]] = []
    fields = iter(output.decode("utf-8", "surrogateescape").split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            listings[-1].extend(_parse_entry(field, next(fields)))
        else:
            listings.append([])
    return listings


def _parse_entry(entry: str, path: str) -> list[Delta]:
    old_mode, new_mode, old_blob, new_blob, action = entry[1:].split()
    old, new = TreeEntry(path, old_mode, old_blob), TreeEntry(path, new_mode, new_blob)
    if action == "T":  # a file became a symlink, say
        return [Delta(old, None), Delta(None, new)]
    return [Delta(None if action == "A" else old, None if action == "D" else new)]


def with_renames(deltas: Sequence[Delta], read: ReadEntry, *, by_stem: bool = False) -> list[Delta]:
    """Returns the deltas with renames paired, by git's rule: a rename keeps at least half of the larger file.

    With `by_stem`, a file that only changes its extension is a rename too, however much it is edited.
    """
    deleted = {old for old, new in deltas if old and not new}
    created = {new for old, new in deltas if new and not old}
    renames = []
    for candidates in (_identical, _similar, *[_same_stem] * by_stem):
        for old, new in candidates(sorted(deleted), sorted(created), read) if deleted and created else ():
            if old in deleted and new in created:
                deleted.remove(old)
                created.remove(new)
                renames.append(Delta(old, new))
    others = [Delta(old, new) for old, new in deltas if (old and new) or old in deleted or new in created]
    return sorted(others + renames, key=lambda delta: delta.path)


def _identical(deleted: list[TreeEntry], created: list[TreeEntry], read: ReadEntry) -> _Pairs:
    by_blob: dict[str, list[TreeEntry]] = defaultdict(list)
    for old in deleted:
        by_blob[old.blob].append(old)
    for new in created:
        if by_blob[new.blob]:
            yield by_blob[new.blob].pop(0), new


def _same_stem(deleted: list[TreeEntry], created: list[TreeEntry], read: ReadEntry) -> _Pairs:
    olds = {splitext(old.path)[0]: old for old in deleted}
    return ((old, new) for new in created if (old := olds.get(splitext(new.path)[0])))


def _similar(deleted: list[TreeEntry], created: list[TreeEntry], read: ReadEntry) -> _Pairs:
    """Yields the pairs that share at least half of their text, the most alike first."""
    by_name = len(deleted) * len(created) > _MOST_PAIRS
    holders: dict[tuple[str, bytes], list[tuple[TreeEntry, int]]] = defaultdict(list)
    for old in deleted:
        for line, count in Counter(split_lines(read(old))).items():
            holders[basename(old.path) if by_name else "", line].append((old, count))
    scored = []
    for new in created:
        shared: Counter[TreeEntry] = Counter()
        for line, count in Counter(split_lines(read(new))).items():
            for old, old_count in holders.get((basename(new.path) if by_name else "", line), ()):
                shared[old] += len(line) * min(count, old_count)
        for old, size in shared.items():
            if (share := size / max(len(read(old)), len(read(new)))) >= 0.5:
                scored.append((-share, old, new))
    return ((old, new) for _, old, new in sorted(scored))
