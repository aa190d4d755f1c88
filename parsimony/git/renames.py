"""Pairs deleted files with new ones by git's rule: a rename keeps at least half of the larger file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from posixpath import basename

from parsimony.core.changes import split_lines
from parsimony.git.listing import Delta, Version

_MOST_PAIRS = 250_000  # past this, a file that was both moved and edited must keep its name to be recognised

Read = Callable[[Version], bytes]
_Pairs = Iterator[tuple[Version, Version]]


def with_renames(deltas: list[Delta], read: Read) -> list[Delta]:
    deleted = {old for old, new in deltas if old and not new}
    created = {new for old, new in deltas if new and not old}
    renames = []
    for candidates in (_identical, _similar):
        for old, new in candidates(sorted(deleted), sorted(created), read) if deleted and created else ():
            if old in deleted and new in created:
                deleted.remove(old)
                created.remove(new)
                renames.append(Delta(old, new))
    others = [Delta(old, new) for old, new in deltas if (old and new) or old in deleted or new in created]
    return sorted(others + renames, key=lambda delta: delta.path)


def _identical(deleted: list[Version], created: list[Version], read: Read) -> _Pairs:
    by_blob: dict[str, list[Version]] = defaultdict(list)
    for old in deleted:
        by_blob[old.blob].append(old)
    for new in created:
        if by_blob[new.blob]:
            yield by_blob[new.blob].pop(0), new


def _similar(deleted: list[Version], created: list[Version], read: Read) -> _Pairs:
    """The most alike first."""
    by_name = len(deleted) * len(created) > _MOST_PAIRS
    holders: dict[tuple[str, bytes], list[tuple[Version, int]]] = defaultdict(list)
    for old in deleted:
        for line, count in Counter(split_lines(read(old))).items():
            holders[basename(old.path) if by_name else "", line].append((old, count))
    scored = []
    for new in created:
        shared: Counter[Version] = Counter()
        for line, count in Counter(split_lines(read(new))).items():
            for old, old_count in holders.get((basename(new.path) if by_name else "", line), ()):
                shared[old] += len(line) * min(count, old_count)
        for old, size in shared.items():
            if (share := size / max(len(read(old)), len(read(new)))) >= 0.5:
                scored.append((-share, old, new))
    return ((old, new) for _, old, new in sorted(scored))
