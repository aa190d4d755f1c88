"""Holds a change to a team's budget, and finds what is most worth cutting."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from parsimony.core.changes import FileChange
from parsimony.core.measurement import Measurement, printable
from parsimony.flags.edited import outer_first
from parsimony.languages import get_language
from parsimony.languages.comparing import whole_comparison

_MOST_DEFINITIONS = 5


class Budget(NamedTuple):
    max_net: int | None = None  # for each language
    max_churn: int | None = None  # for each language
    max_total: int | None = None  # of all languages' net units

    def __str__(self) -> str:
        subjects = ("net units for each language", "units of churn for each language", "net units in all")
        return " and ".join(f"{limit:,} {of}" for limit, of in zip(self, subjects, strict=True) if limit is not None)

    @property
    def is_set(self) -> bool:
        return any(limit is not None for limit in self)

    def breaches(self, rows: Sequence[Measurement]) -> list[tuple[str, list[str | None]]]:
        """Returns a sentence for each limit that is not known to hold, with the languages that it concerns."""
        rows = [row for row in rows if row.status != "out_of_scope"] if self.is_set else []
        unknown = [row.language for row in rows if row.net_units is None]
        found = [(f"Budget not met: {language} could not be measured.", [language]) for language in unknown]
        sizes = [([row.language], row.net_units, "net units", self.max_net) for row in rows]
        sizes += [([row.language], row.churn, "units of churn", self.max_churn) for row in rows]
        if rows and not unknown:
            total = sum(row.net_units or 0 for row in rows)
            sizes.append(([row.language for row in rows], total, "net units in all", self.max_total))
        for languages, size, unit, limit in sizes:
            if size is not None and limit is not None and size > limit:
                subject = " with ".join(map(str, languages))
                found.append((f"Over budget: {subject} has {size:,} {unit}, and the limit is {limit:,}.", languages))
        return found


class NewDefinition(NamedTuple):
    units: int
    name: str
    path: str
    line: int


def largest_new_definitions(changes: Mapping[str, Sequence[FileChange]]) -> list[NewDefinition]:
    """Returns the largest functions, classes and methods that each language's changes add. A moved one is not new."""
    found = (definition for language, files in changes.items() for definition in _new_definitions(files, language))
    return heapq.nlargest(_MOST_DEFINITIONS, found, key=lambda definition: definition.units)


def _new_definitions(files: Sequence[FileChange], language: str) -> Iterator[NewDefinition]:
    compared = [(file.path, whole_comparison(file, get_language(language))) for file in files]
    bodies = {tuple(each.before.labels[old.start : old.end]) for _, each in compared for old in each.before.definitions}
    for path, (before, after, *_) in compared:
        old_names, covered = Counter(old.name for old in before.definitions), 0
        fresh = []
        for definition in outer_first(after.definitions):
            if tuple(after.labels[definition.start : definition.end]) in bodies:
                old_names[definition.name] -= 1
            else:
                fresh.append(definition)
        for name, start, end, line, _ in fresh:
            old_names[name] -= 1
            if old_names[name] < 0 and start >= covered:  # one inside a new one is part of that
                covered = end
                yield NewDefinition(end - start, printable(name), printable(path), line)
