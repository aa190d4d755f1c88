"""Counts the added units that repeat other code of the changed files."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, groupby, repeat

from parsimony.core import alignment
from parsimony.core.changes import Edit
from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_SOUGHT_UNITS
from parsimony.languages.base import REPEAT, Language, Stretch, Units
from parsimony.languages.comparing import ComparedFile

_OTHER = "\0"  # as a letter: a label that no added run has
_LONG_ENOUGH = re.compile(f"[^{_OTHER}]{{{REPEAT},}}")


def duplicated_units(files: list[ComparedFile], language: Language) -> int:
    """Of the copies of a run, as many count as there are more than before, and one that is new stays free."""
    adding = [file for file in files if file.figures.units_added >= REPEAT]
    if sum(file.figures.units_added for file in adding) > MAX_SOUGHT_UNITS:
        raise TooLargeError(f"more than {MAX_SOUGHT_UNITS:,} units are added")
    runs = [run for file in adding for stretch in file.stretches for run in _added_runs(stretch, file.change.edits)]
    if not runs:
        return 0
    letters = dict(zip(dict.fromkeys(chain.from_iterable(runs)), map(chr, count(1)), strict=False))

    def spelled(sequences: Iterable[Sequence[str]]) -> str:
        return _OTHER.join("".join(map(letters.get, labels, repeat(_OTHER))) for labels in sequences)

    excerpts = [excerpt for file in files for excerpt in file.excerpts(runs, language)]
    after = Counter(gram for _, gram in _grams(spelled(excerpt.after.labels for excerpt in excerpts)))
    if not (repeated := {gram for gram, copies in after.items() if copies > 1}):
        return 0
    before = Counter(gram for _, gram in _grams(spelled(excerpt.before.labels for excerpt in excerpts)))
    backwards = spelled(runs)[::-1]  # so that the later copy is the one that counts
    counted = bytearray(len(backwards))
    for at, gram in _grams(backwards):
        if (gram := gram[::-1]) in repeated and after[gram] > max(before[gram], 1):
            after[gram] -= 1
            counted[at : at + REPEAT] = b"\1" * REPEAT
    return min(counted.count(1), sum(file.figures.units_added for file in adding))


def _grams(text: str) -> Iterator[tuple[int, str]]:
    """The place and letters of every run of `REPEAT`, but for one that overlaps its own last copy."""
    last: dict[str, int] = {}
    for found in _LONG_ENOUGH.finditer(text):
        for at in range(found.start(), found.end() - REPEAT + 1):
            gram = text[at : at + REPEAT]
            if at - last.get(gram, -REPEAT) >= REPEAT:
                last[gram] = at
                yield at, gram


def _added_runs(stretch: Stretch, edits: Sequence[Edit]) -> Iterator[Sequence[str]]:
    """The long runs of units that are on added lines, and that were not on the lines that those replace."""
    labels = stretch.after.labels
    new = _by_edit(stretch.after, [edit[2:] for edit in edits])
    if sum(map(len, new.values())) < REPEAT:
        return
    old = _by_edit(stretch.before, [edit[:2] if number in new else (0, 0) for number, edit in enumerate(edits, 1)])
    added = []
    for number, ats in new.items():
        replaced = [stretch.before.labels[at] for at in old[number]]
        added += [ats[at] for at in alignment.unpaired(replaced, [labels[at] for at in ats])[1]] if replaced else ats
    for _, group in groupby(enumerate(sorted(added)), lambda each: each[1] - each[0]):
        if len(run := list(group)) >= REPEAT:
            yield labels[run[0][1] : run[-1][1] + 1]


def _by_edit(units: Units, ranges: Sequence[tuple[int, ...]]) -> dict[int, list[int]]:
    """Where the units on each range of lines are, by the range's number from 1."""
    numbers = {line + 1: number for number, lines in enumerate(ranges, 1) for line in range(*lines)}
    found = list(map(numbers.get, units.anchors or units.lines)) if numbers else []
    places: dict[int, list[int]] = defaultdict(list)
    for at, number in zip(compress(count(), found), filter(None, found), strict=True):
        places[number].append(at)
    return places
