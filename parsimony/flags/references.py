"""The names that edited code refers to. They are matched by spelling, and never resolved."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from parsimony.core.changes import VALUE_MARK
from parsimony.flags.edited import Side
from parsimony.flags.imports import module_name
from parsimony.languages.base import Definition

_WORD = re.compile(r"\w+")
_SEVERAL_NAMES = frozenset({"alias", "MatchClass"})
_NEVER_A_FILE = frozenset({"Name", "Attribute", "arg", "keyword"})  # a module needs an import to be any of these
_AS_FILE = "/"
_TYPE_MARK = re.compile(r"\w\[| \| ")  # as in the quoted annotations "Dict[str, Foo]" and "Foo | None"
_PROSE = re.compile(r"[\w:] +\w")


def last_word(name: str) -> str:
    return "".join(_WORD.findall(name)[-1:])


def file_reference(path: str) -> str:
    """What `references` gives for code that imports the file."""
    return _AS_FILE + (module_name(path) if path.endswith(".py") else PurePosixPath(path).stem)


def references(labels: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for label in set(labels):
        shape, words = split_label(label)
        found.update(words, () if shape in _NEVER_A_FILE else (_AS_FILE + word for word in words))
    return found


def edited_units(side: Side, skipped: Iterable[Definition] = ()) -> Iterator[tuple[str, int]]:
    """The label and line of each edited unit, but for those that give a definition its name."""
    labels, lines = side.units.labels, side.units.lines
    left_out = {index for definition in skipped for index in range(definition.start, definition.end)}
    for name, start, end, line in side.definitions:
        naming = (at for at in range(start, end) if lines[at] == line and labels[at].endswith(VALUE_MARK + name))
        left_out.add(next(naming, -1))
    for index, (label, line) in enumerate(zip(labels, lines, strict=True)):
        if line in side.edited and index not in left_out:
            yield label, line


def split_label(label: str) -> tuple[str, list[str]]:
    """Its shape, and the names in its value. A message has none."""
    shape, _, value = label.partition(VALUE_MARK)
    is_code = " " not in value or shape in _SEVERAL_NAMES or (_TYPE_MARK.search(value) and not _PROSE.search(value))
    return shape, _WORD.findall(value) if is_code else []
