"""What measuring asks of a language: scope rules, and a file's units."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from parsimony.core.changes import FileChange
from parsimony.core.errors import SourceSyntaxError
from parsimony.core.scope import ScopeRules
from parsimony.languages.unparsed import Refused

BLOCK_END = "block end"
REPEAT = 20  # units in the shortest run that counts as a copy


class Definition(NamedTuple):
    """A function, method or class. Its units are `labels[start:end]`, and the names it refers to are their values."""

    name: str
    start: int
    end: int
    line: int  # that of its name: a diff often keeps the annotations above it for a neighbour
    title: str = ""  # what people call it, if not `name`: `Cart.total`, for a method that stands outside its type

    def shifted(self, units: int, lines: int = 0) -> "Definition":
        return Definition(self.name, self.start + units, self.end + units, self.line + lines, self.title)


def outer_first(definitions: Sequence[Definition]) -> list[Definition]:
    return sorted(definitions, key=lambda definition: (definition.start, -definition.end))


@dataclass(slots=True)
class Units:
    """The units of a file, or of a stretch of one, in the order of the walk. They are shared: never alter them."""

    labels: Sequence[str] = ()
    lines: Sequence[int] = ()  # one for each label, from 1, counted in the whole file
    nodes: int = 0
    complexity: int = 0
    definitions: Sequence[Definition] = ()  # nested ones too, in any order
    extras: Sequence[tuple[int, Any]] = ()  # a line and a node, for checks that only this language has
    roles: bytes = b""  # one for each label
    anchors: Sequence[int] = ()  # `lines`, but that a block end that is not written has the line of its statement
    unlisted: Sequence[Definition] = ()  # other named code, with only a `title`: it owns units, but flags pass it over


def numbered_runs(lines: Sequence[int], numbers: Mapping[int, int]) -> Iterator[tuple[int, int, int]]:
    """The start, end and number of each run of units whose lines have the same number."""
    end = 0
    for number, run in groupby(map(numbers.get, lines)) if numbers else ():
        start, end = end, end + len(list(run))
        if number is not None:
            yield start, end, number


def joined(parts: Sequence[Units]) -> Units:
    """The units of these stretches, one after another."""
    if len(parts) == 1:
        return parts[0]
    labels: list[str] = []
    lines: list[int] = []
    definitions: list[Definition] = []
    extras: list[tuple[int, Any]] = []
    nodes = complexity = 0
    for part in parts:
        if part.definitions:
            definitions += [each.shifted(len(labels)) for each in part.definitions]
        labels += part.labels
        lines += part.lines
        extras += part.extras
        nodes += part.nodes
        complexity += part.complexity
    return Units(labels, lines, nodes, complexity, definitions, extras, b"".join([part.roles for part in parts]))


class Stretch(NamedTuple):
    """Both sides of a part of a file, with no unit left out between its ends."""

    before: Units
    after: Units
    around: Sequence[Definition] = ()  # those that hold it, outermost first, with their lines in the base


class PartlyRead(Protocol):
    """A file of which only the edited statements were parsed. `TooLargeError`, from a method, means: parse it whole."""

    stretches: list[Stretch]  # they hold every edit

    def whole(self) -> Stretch:
        """All units before and after."""

    def definitions(self) -> list[Stretch]:
        """Labels and definitions, in order, with all the own units of each definition that the edits may change."""

    def excerpts(self, runs: Sequence[Sequence[str]]) -> list[Stretch]:
        """Labels that hold, on either side, every copy of any `REPEAT` successive labels of the runs."""


class Comparison(NamedTuple):
    """Both sides of a change.

    They may leave out a head and a tail that they share, but hold every unit on an edited line and, whole, every
    definition whose `line` is edited. Only the difference between their `nodes`, and their `complexity`, is used.
    """

    before: Units
    after: Units
    churns: tuple[int, int] | None = None  # of labels and of shapes, if they also leave out code between edits
    parts: PartlyRead | None = None  # if they leave out anything


class BaseSyntaxError(SourceSyntaxError):
    """The error that `parse` gives for the base of a change."""


class PatchSyntaxError(SourceSyntaxError):
    """The error that `parse` gives after a change whose base is known to parse."""


class Language(ABC):
    """A language's scope rules and parser. It imports without the parser, so that `require` can explain."""

    rules: ScopeRules
    respells = False  # whether `respell` ever changes a file

    @abstractmethod
    def parse(self, source: bytes, path: str) -> Units:
        """The units of a whole file, which is never empty, with no cache.

        Raises `SourceSyntaxError`, or `TooLargeError` past `limits.MAX_DEPTH`.
        """

    @abstractmethod
    def refused_lines(self, source: bytes, path: str) -> list[Refused]:
        """The lines that the parser refuses, with stand-ins that let the rest parse. Empty if the file parses."""

    def respell(self, source: bytes, path: str) -> bytes:
        """The file as the parser is to see it, line for line. Every other method is given this text."""
        return source

    def advice(self, source: bytes, error: SourceSyntaxError) -> str | None:
        """How to get a parser that reads the refused line, if there is one."""
        return None

    def compare(self, change: FileChange) -> Comparison | None:
        """The fast way to the figures that `parse` gives, with parsed bases cached.

        None, or either error of `parse`, hands the change to `parse`, which has the last word.
        Only a `BaseSyntaxError` or a `PatchSyntaxError` is final.
        """
        return None

    def require(self) -> None:
        """Raise `MissingPrerequisiteError`, with the command that installs it, if the parser is missing."""
        return None

    def parser_versions(self) -> dict[str, str]:
        return {}
