"""Counts the added units that repeat other code of the changed files."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, compress, count, repeat, starmap
from operator import itemgetter

from parsimony.core import alignment
from parsimony.core.errors import TooLargeError
from parsimony.core.limits import MAX_SOUGHT_UNITS
from parsimony.languages.base import REPEAT, Language, Stretch, Units, numbered_runs
from parsimony.languages.comparing import ComparedFile

_OTHER = "\0"  # as a letter: a label that no added run has
_LONG_ENOUGH = re.compile(f"[^{_OTHER}]{{{REPEAT},}}")
_GRAM = re.compile(f".{{{REPEAT}}}", re.DOTALL)
_LONG_RUN = re.compile(b"\1{%d}\1*" % REPEAT)


def duplicated_units(files: list[ComparedFile], language: Language) -> int:
    """Of the copies of a run, as many count as there are more than before, and one that is new stays free."""
    adding = [file for file in files if file.figures.units_added >= REPEAT]
    if sum(file.figures.units_added for file in adding) > MAX_SOUGHT_UNITS:
        raise TooLargeError(f"more than {MAX_SOUGHT_UNITS:,} units are added")
    runs = [run for file in adding for run in _added_runs(file)]
    if not runs:
        return 0
    excerpts = [excerpt for file in files for excerpt in file.excerpts(runs, language)]
    letters = dict(zip(set().union(*runs), map(chr, count(1)), strict=False))
    text = _OTHER.join(_LONG_ENOUGH.findall(_spelled([excerpt.after.labels for excerpt in excerpts], letters)))
    if not (repeated := _repeated(text)):
        return 0
    used = set("".join(repeated))  # fewer letters leave fewer runs to look at
    letters = {label: letter for label, letter in letters.items() if letter in used}
    text = text.translate(defaultdict(repeat(_OTHER).__next__, {ord(letter): letter for letter in used}))
    after = Counter(gram for _, gram in _grams(text, repeated))
    before = Counter(gram for _, gram in _grams(_spelled([each.before.labels for each in excerpts], letters), after))
    spare = {gram[::-1]: more for gram in after if (more := after[gram] - max(before[gram], 1)) > 0}
    if not spare:
        return 0
    backwards = _spelled(runs, letters)[::-1]  # so that the later copy is the one that counts
    counted = bytearray(len(backwards))
    for at, gram in _grams(backwards, spare):
        if spare[gram]:
            spare[gram] -= 1
            counted[at : at + REPEAT] = b"\1" * REPEAT
    return min(counted.count(1), sum(file.figures.units_added for file in adding))


def _spelled(sequences: Iterable[Sequence[str]], letters: dict[str, str]) -> str:
    every = defaultdict(repeat(_OTHER).__next__, letters)
    return _OTHER.join("".join(itemgetter(*labels)(every)) for labels in sequences if labels)


def _repeated(text: str) -> set[str]:
    """The runs of `REPEAT` that occur more than once. Those of one offset are cut out together, which is fastest."""
    copies = Counter(chain.from_iterable(_GRAM.findall(text, offset) for offset in range(REPEAT)))
    return set(compress(copies, map((1).__lt__, copies.values())))


def _grams(text: str, wanted: Container[str]) -> Iterator[tuple[int, str]]:
    """The place and letters of every wanted run of `REPEAT`, but for one that overlaps its own last copy."""
    last: dict[str, int] = {}
    for found in _LONG_ENOUGH.finditer(text):
        for at in range(found.start(), found.end() - REPEAT + 1):
            if (gram := text[at : at + REPEAT]) in wanted and at - last.get(gram, -REPEAT) >= REPEAT:
                last[gram] = at
                yield at, gram


def _added_runs(file: ComparedFile) -> Iterator[Sequence[str]]:
    """The long runs of units that are on added lines, and that were not on the lines that those replace."""
    if not file.change.before:
        yield file.comparison.after.labels
        return
    deleted, added = file.change.edited_lines()
    for stretch in file.stretches:
        if len(stretch.after.labels) >= REPEAT:
            yield from _runs_in(stretch, deleted, added)


def _runs_in(stretch: Stretch, old_lines: dict[int, int], new_lines: dict[int, int]) -> Iterator[Sequence[str]]:
    labels, new = stretch.after.labels, _by_edit(stretch.after, new_lines)
    if sum(end - start for spans in new.values() for start, end in spans) < REPEAT:
        return
    old = _by_edit(stretch.before, old_lines)
    added = bytearray(len(labels))
    for number, spans in new.items():
        if replaced := [label for start, end in old[number] for label in stretch.before.labels[start:end]]:
            ats = list(chain.from_iterable(starmap(range, spans)))
            for at in alignment.unpaired(replaced, list(map(labels.__getitem__, ats)))[1]:
                added[ats[at]] = 1
        else:
            for start, end in spans:
                added[start:end] = b"\1" * (end - start)
    for run in _LONG_RUN.finditer(added):
        yield labels[run.start() : run.end()]


def _by_edit(units: Units, numbers: dict[int, int]) -> dict[int, list[tuple[int, int]]]:
    """The spans of the units on each edit's lines."""
    spans = defaultdict(list)
    for start, end, number in numbered_runs(units.anchors or units.lines, numbers):
        spans[number].append((start, end))
    return spans
