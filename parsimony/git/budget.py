"""Holds a change to a team's budget, and finds what is most worth cutting."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parsimony.core.measurement import MODULE, DefinitionMeasurement, Measurement

MOST_DEFINITIONS = 5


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


def largest_new_definitions(definitions: Iterable[DefinitionMeasurement]) -> list[NewDefinition]:
    """Returns the largest functions, classes and methods that one change adds, with all that they hold.

    One that moved is not new: the change deletes one of its name that was at least half as large.
    """
    changed = [each for each in definitions if each.name != MODULE]
    gone = dict(sorted((_last(each.name), each.units_deleted) for each in changed if each.change == "deleted"))
    lines: dict[tuple[str, str], int] = {}
    sizes = Counter[tuple[str, str]]()
    for path, name, change, line, units, *_ in changed:  # in the order of names, so a holder comes first
        if change == "new" and 2 * gone.get(_last(name), 0) < units:
            holders = ((name[:at], path) for at, letter in enumerate(name) if letter == ".")
            outermost = next((holder for holder in holders if holder in lines), (name, path))
            lines.setdefault(outermost, line)
            sizes[outermost] += units
    return [NewDefinition(units, *key, lines[key]) for key, units in sizes.most_common(MOST_DEFINITIONS)]


def _last(name: str) -> str:
    return name.rpartition(".")[2]
