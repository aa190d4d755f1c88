"""Shares a file's added and deleted units out among the definitions that hold them.

Each definition's own units are aligned apart. Best alignments of a whole file differ in which units they pair, so one
is asked only where the sums fall short of the file's figures.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from parsimony.core import alignment
from parsimony.core.changes import Edit, line_after
from parsimony.core.errors import TooLargeError
from parsimony.core.measurement import MODULE, DefinitionMeasurement, printable
from parsimony.languages.base import Definition, Language, Stretch, Units
from parsimony.languages.comparing import ComparedFile

# A qualified name, and its line after the patch. A line that the patch deletes is the old one, negated.
_Owner = tuple[str, int]
_MODULE = (MODULE, 1)


class _Side(NamedTuple):
    labels: Sequence[str]
    owners: list[_Owner]  # one for each label
    defined: list[_Owner]  # in order


def changed_definitions(file: ComparedFile, language: Language) -> Iterator[DefinitionMeasurement]:
    """A row for each definition with added or deleted units. They add up to the file's figures."""
    change, churn = file.change, file.figures.churn
    if not churn:
        return
    sides = [_sides(stretch, change.edits) for stretch in file.stretches]
    had, has = ([owner for pair in sides for owner in pair[side].defined] for side in (0, 1))
    same = _same_definitions(had, has)
    deleted, added = _surplus(_own_units(sides, same))
    if deleted.total() + added.total() != churn:
        deleted, added = _aligned(*_sides(file.span(language), change.edits), same, churn)
    old = {same.get(owner, owner) for owner in had} | ({_MODULE} if change.old_path else set())
    new = {*has} | (set() if change.is_deleted else {_MODULE})
    for owner in added + deleted:
        name, line = owner
        kind = "edited" if (owner in old) == (owner in new) else "new" if owner in new else "deleted"
        if kind == "deleted" and line > 0 and owner != _MODULE:  # its line stays, under another name or as no code
            line = line_after([edit.inverse() for edit in change.edits], line)
        figures = added[owner], deleted[owner], added[owner] - deleted[owner]
        yield DefinitionMeasurement(printable(change.path), printable(name), kind, abs(line), *figures)


def _sides(stretch: Stretch, edits: Sequence[Edit]) -> tuple[_Side, _Side]:
    outer = _MODULE
    if stretch.around:
        outer = ".".join(each.name for each in stretch.around), line_after(edits, stretch.around[-1].line)
    return _side(stretch.before, outer, edits), _side(stretch.after, outer, ())


def _side(units: Units, outer: _Owner, edits: Sequence[Edit]) -> _Side:
    owners, defined = [outer] * len(units.labels), []
    for name, start, end, line, title in sorted([*units.definitions, *units.unlisted], key=_outer_first):
        holder = owners[start]
        defined.append((("" if holder is _MODULE else f"{holder[0]}.") + (title or name), line_after(edits, line)))
        owners[start:end] = defined[-1:] * (end - start)
    return _Side(units.labels, owners, defined)


def _outer_first(definition: Definition) -> tuple[int, int]:
    return definition.start, -definition.end


def _same_definitions(had: list[_Owner], has: list[_Owner]) -> dict[_Owner, _Owner]:
    """What became of each definition whose line is edited: the next of its name whose line is new."""
    old, new = set(had), set(has)
    waiting: dict[str, deque[_Owner]] = defaultdict(deque)
    for owner in has:
        if owner not in old:
            waiting[owner[0]].append(owner)
    return {owner: waiting[owner[0]].popleft() for owner in had if owner not in new and waiting[owner[0]]}


_OwnUnits = dict[_Owner, tuple[list[str], list[str]]]


def _own_units(sides: Sequence[tuple[_Side, _Side]], same: dict[_Owner, _Owner]) -> _OwnUnits:
    """Each definition's own labels before and after, where they differ."""
    own: _OwnUnits = defaultdict(lambda: ([], []))
    for pair in sides:
        for number, side in enumerate(pair):
            start = 0
            for owner, run in groupby(side.owners):
                end = start + len(list(run))
                own[same.get(owner, owner)][number].extend(side.labels[start:end])
                start = end
    return {owner: pair for owner, pair in own.items() if pair[0] != pair[1]}


def _surplus(own: _OwnUnits) -> tuple[Counter[_Owner], Counter[_Owner]]:
    """The deleted and added units, if order did not matter. For most patches it does not."""
    deleted, added = Counter[_Owner](), Counter[_Owner]()
    for owner, (old, new) in own.items():
        before, after = alignment.differing(old, new)
        lost = (Counter(before) - Counter(after)).total() if before and after else len(before)
        deleted[owner], added[owner] = lost, lost + len(after) - len(before)
    return deleted, added


def _aligned(
    before: _Side, after: _Side, same: dict[_Owner, _Owner], churn: int
) -> tuple[Counter[_Owner], Counter[_Owner]]:
    before = before._replace(owners=list(map(same.get, before.owners, before.owners)))
    head = min(alignment.common_ends(before[field], after[field])[0] for field in (0, 1))
    tail = min(alignment.common_ends(before[field][head:][::-1], after[field][head:][::-1])[0] for field in (0, 1))
    before, after = (_Side(*(each[head : len(each) - tail] for each in side[:2]), []) for side in (before, after))  # type: ignore
    own = _own_units([(before, after)], {})
    deleted, added = Counter[_Owner](), Counter[_Owner]()
    for owner, (old, new) in own.items():
        deleted[owner] = (alignment.churn(old, new) + len(old) - len(new)) // 2
        added[owner] = deleted[owner] + len(new) - len(old)
    passed = (deleted.total() + added.total() - churn) // 2
    if passed <= 0:  # definitions changed places, which changes none of them
        return deleted + Counter({_MODULE: -passed}), added + Counter({_MODULE: -passed})
    # That many units are kept, but under another owner, as when a function is renamed or a part is taken out of it.
    old_ats, new_ats = ([at for at, owner in enumerate(side.owners) if owner in own] for side in (before, after))
    lost: Sequence[int] = ()
    gained: Sequence[int] = ()
    with suppress(TooLargeError):
        lost, gained = alignment.unpaired([before.labels[at] for at in old_ats], [after.labels[at] for at in new_ats])
    return (
        _less(deleted, passed, Counter(before.owners[old_ats[at]] for at in lost)),
        _less(added, passed, Counter(after.owners[new_ats[at]] for at in gained)),
    )


def _less(counts: Counter[_Owner], amount: int, wanted: Counter[_Owner]) -> Counter[_Owner]:
    """The counts, lower by `amount` in all. It comes first from those that are furthest above `wanted`."""
    for floor in (wanted, Counter[_Owner]()):
        for owner, room in sorted((counts - floor).items(), key=lambda item: (-item[1], item[0])):
            counts[owner] -= min(room, amount)
            amount -= min(room, amount)
    return counts
