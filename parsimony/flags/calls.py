"""The Python calls that a patch adds, and the functions that they may reach."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from parsimony.core.changes import VALUE_MARK
from parsimony.flags.edited import EditedFile, Side, outer_first
from parsimony.languages.base import Definition, Units

_OWN_OBJECT = frozenset({"self", "cls", "super"})


class Call(NamedTuple):
    name: str
    receiver: str | None  # `b` in `a.b.name()` and `b().name()`, None in `name()`, and empty if it has no name
    line: int

    def may_reach(self, owner: str | None, module: str) -> bool:
        """Whether it can be seen to call its namesake in that module. `owner` is the class, for a method."""
        return self.receiver in ((None, module) if owner is None else (owner, *_OWN_OBJECT))


def new_calls(file: EditedFile) -> dict[int, list[Call]]:
    """By edit, the calls that it starts to make."""
    old = {(edit, call.name, call.receiver) for edit, call in _calls(file.before)}
    calls: dict[int, list[Call]] = defaultdict(list)
    for edit, call in _calls(file.after):
        if (edit, call.name, call.receiver) not in old:
            calls[edit].append(call)
    return calls


def with_owners(units: Units) -> Iterator[tuple[Definition, str | None]]:
    """Each definition, with the name of the class that it lies directly in."""
    around: list[Definition] = []
    for definition in outer_first(units.definitions):
        while around and around[-1].end <= definition.start:
            around.pop()
        is_member = around and units.labels[around[-1].start].startswith("ClassDef")
        yield definition, around[-1].name if is_member else None
        around.append(definition)


def _calls(side: Side) -> Iterator[tuple[int, Call]]:
    labels = side.units.labels
    for at, (label, line) in enumerate(zip(labels, side.units.lines, strict=True)):
        if label == "Call" and line in side.edited:
            shape, _, name = labels[at + 1].partition(VALUE_MARK)
            receiver = None
            if shape == "Attribute":
                receiver = labels[at + 3 if labels[at + 2] == "Call" else at + 2].partition(VALUE_MARK)[2]
            yield side.edited[line], Call(name, receiver, line)
