"""Shares a file's added and deleted units out among the definitions that hold them.

Each definition's own units are aligned apart. Best alignments of a whole file differ in which units they pair, so one
is asked only where the sums exceed the file's figures.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from parsimony.core import alignment
from parsimony.core.changes import Edit, line_after, line_before
from parsimony.core.errors import TooLargeError
from parsimony.core.measurement import MODULE, DefinitionMeasurement, printable
from parsimony.languages.base import Definition, Language, Stretch, Units, outer_first
from parsimony.languages.comparing import ComparedFile

# A qualified name, and its line after the patch. A line that the patch deletes is the old one, negated.
_Owner = tuple[str, int]
_Run = tuple[_Owner, Sequence[str]]  # successive labels of one owner
_Counts = dict[_Owner, int]
_MODULE = (MODULE, 1)


def changed_definitions(file: ComparedFile, language: Language) -> Iterator[DefinitionMeasurement]:
    """A row for each definition with added or deleted units. They add up to the file's figures."""
    change, figures = file.change, file.figures
    if not figures.churn:
        return
    (before, after, around), *others = file.stretches
    if around and not (others or before.definitions or after.definitions):  # one place in one definition, as is usual
        name, line = _owner(around, change.edits)
        units = figures.units_added, figures.units_deleted, figures.net_units
        yield DefinitionMeasurement(printable(change.path), printable(name), "edited", line, *units)
        return
    sides = _Sides(file.stretches, change.edits)
    deleted = {owner: _lost(old, new) for owner, (old, new) in sides.changed.items()}
    if sum(deleted.values()) == figures.units_deleted:  # order does not matter, as for most patches
        added = sides.added(deleted)
    else:
        whole = _Sides(file.definitions(language), change.edits) if file.comparison.parts else sides
        deleted, added = _aligned(whole, figures.units_deleted)
    old = sides.had | ({_MODULE} if change.old_path else set())
    new = sides.has | (set() if change.is_deleted else {_MODULE})
    for owner in added:
        name, line = owner
        kind = "edited" if (owner in old) == (owner in new) else "new" if owner in new else "deleted"
        if kind == "deleted" and line > 0 and owner != _MODULE:  # its line stays, under another name or as no code
            line = line_before(change.edits, line)
        if added[owner] or deleted[owner]:
            units = added[owner], deleted[owner], added[owner] - deleted[owner]
            yield DefinitionMeasurement(printable(change.path), printable(name), kind, abs(line), *units)


class _Sides:
    """The units of some stretches, before and after, by their owners."""

    def __init__(self, stretches: Sequence[Stretch], edits: Sequence[Edit]) -> None:
        had: list[_Owner] = []
        has: list[_Owner] = []
        self.before: list[_Run] = []
        self.after: list[_Run] = []
        for before, after, around in stretches:
            outer = _owner(around, edits) if around else _MODULE
            self.before += _runs(before, outer, edits, had)
            self.after += _runs(after, outer, (), has)
        if had and (same := _same_definitions(had, has)):
            had = [same.get(owner, owner) for owner in had]
            self.before = [(same.get(owner, owner), labels) for owner, labels in self.before]
        self.had, self.has = set(had), set(has)
        own: dict[_Owner, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, runs in enumerate((self.before, self.after)):
            for owner, labels in runs:
                own[owner][side].extend(labels)
        self.changed = {owner: pair for owner, pair in own.items() if pair[0] != pair[1]}

    def added(self, deleted: _Counts) -> _Counts:
        return {owner: deleted[owner] + len(new) - len(old) for owner, (old, new) in self.changed.items()}


def _owner(around: Sequence[Definition], edits: Sequence[Edit]) -> _Owner:
    return ".".join([each.name for each in around]), line_after(edits, around[-1].line)


def _runs(units: Units, outer: _Owner, edits: Sequence[Edit], defined: list[_Owner]) -> Iterator[_Run]:
    """The units in order, cut wherever their owner changes. Adds each definition to `defined`."""
    labels, done = units.labels, 0
    holders = [(outer, len(labels))]
    for name, start, end, line, title in outer_first([*units.definitions, *units.unlisted]):
        while len(holders) > 1 and holders[-1][1] <= start:
            owner, stop = holders.pop()
            yield owner, labels[done:stop]
            done = stop
        holder = holders[-1][0]
        if done < start:
            yield holder, labels[done:start]
            done = start
        defined.append((("" if holder is _MODULE else f"{holder[0]}.") + (title or name), line_after(edits, line)))
        holders.append((defined[-1], end))
    for owner, stop in reversed(holders):
        yield owner, labels[done:stop]
        done = stop


def _same_definitions(had: list[_Owner], has: list[_Owner]) -> dict[_Owner, _Owner]:
    """What became of each definition whose line is edited: the next of its name whose line is new."""
    old, new = set(had), set(has)
    waiting: dict[str, deque[_Owner]] = defaultdict(deque)
    for owner in has:
        if owner not in old:
            waiting[owner[0]].append(owner)
    return {owner: waiting[owner[0]].popleft() for owner in had if owner not in new and waiting[owner[0]]}


def _lost(old: list[str], new: list[str]) -> int:
    """The deleted units, if order did not matter."""
    if not old or not new:
        return len(old)
    rest = iter(new)
    if all(label in rest for label in old):  # as where code is only added
        return 0
    return (Counter(old) - Counter(new)).total()


def _aligned(sides: _Sides, units_deleted: int) -> tuple[_Counts, _Counts]:
    changed = sides.changed
    deleted = {owner: (alignment.churn(old, new) + len(old) - len(new)) // 2 for owner, (old, new) in changed.items()}
    added = sides.added(deleted)
    passed = sum(deleted.values()) - units_deleted
    if passed <= 0:  # definitions changed places, which changes none of them
        for counts in (deleted, added):
            counts[_MODULE] = counts.get(_MODULE, 0) - passed
        return deleted, added
    # That many units are kept, but under another owner, as when a function is renamed or a part is taken out of it.
    both = [[run for run in runs if run[0] in changed] for runs in (sides.before, sides.after)]
    unpaired: tuple[list[int], list[int]] = [], []
    with suppress(TooLargeError):
        old, new = (list(chain.from_iterable(labels for _, labels in runs)) for runs in both)
        unpaired = alignment.unpaired(old, new)
    for counts, runs, places in zip((deleted, added), both, unpaired, strict=True):
        owners = list(chain.from_iterable([owner] * len(labels) for owner, labels in runs))
        _lower(counts, passed, Counter(map(owners.__getitem__, places)))
    return deleted, added


def _lower(counts: _Counts, amount: int, wanted: Counter[_Owner]) -> None:
    """Takes `amount` from the counts: first from those that are furthest above `wanted`."""
    for floor in (wanted, Counter[_Owner]()):
        for lack, owner in sorted((floor[owner] - count, owner) for owner, count in counts.items()):
            taken = max(min(-lack, amount), 0)
            counts[owner] -= taken
            amount -= taken
