"""The names that edited code refers to. They are matched by spelling, and never resolved."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from parsimony.guards.edited import EditedFile, Side
from parsimony.guards.imports import module_name
from parsimony.languages.base import VALUE_MARK, Definition

_WORD = re.compile(r"\w+")
_SEVERAL_NAMES = frozenset({"alias", "MatchClass"})  # any other value with a space in it is prose
_NEVER_A_FILE = frozenset({"Name", "Attribute", "arg", "keyword"})  # a module needs an import to be any of these
_AS_FILE = "/"
# `self.name = ...`, or a line of an import list.
_BINDS_AT_ANY_DEPTH = re.compile(rb"\s*(?:(?:self\.|this\.|\$this->)(\w+)\s*(?::|=(?!=))|(\w+),\s*$)")


def last_word(name: str) -> str:
    return "".join(_WORD.findall(name)[-1:])


def file_reference(path: str) -> str:
    """What `references` gives for code that imports the file."""
    return _AS_FILE + (module_name(path) if path.endswith(".py") else PurePosixPath(path).stem)


def references(labels: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for label in set(labels):
        shape, words = _split(label)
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


def bound_names(file: EditedFile) -> dict[str, int]:
    """The names that added code may bind, as an import or an alias does, each with its least indentation."""
    depths: dict[str, int] = {}
    sources: dict[int, tuple[int, bytes | None]] = {}
    for label, line in edited_units(file.after):
        if line not in sources:
            source = file.change.after_lines[line - 1]
            match = _BINDS_AT_ANY_DEPTH.match(source)
            sources[line] = indentation(source), match and (match[1] or match[2])
        depth, bound = sources[line]
        shape, words = _split(label)
        for word in words:
            if shape == "alias" or word.encode() == bound:
                depths[word] = 0
            elif shape != "Attribute":
                depths[word] = min(depth, depths.get(word, depth))
    return depths


def indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _split(label: str) -> tuple[str, list[str]]:
    shape, _, value = label.partition(VALUE_MARK)
    return shape, [] if " " in value and shape not in _SEVERAL_NAMES else _WORD.findall(value)
