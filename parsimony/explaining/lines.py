"""Lists the units that a patch adds and deletes, beside their source lines."""

import math
from typing import NamedTuple

from parsimony.core.alignment import unpaired
from parsimony.core.changes import VALUE_MARK
from parsimony.core.measurement import printable
from parsimony.languages.base import Units
from parsimony.languages.comparing import ComparedFile


class ExplainedUnit(NamedTuple):
    label: str
    line: int  # in the patched file if the unit is added, in the base if it is deleted
    source: str


class FileExplanation(NamedTuple):
    path: str
    added: tuple[ExplainedUnit, ...]
    deleted: tuple[ExplainedUnit, ...]


def explain_file(file: ComparedFile) -> FileExplanation:
    before, after = file.comparison.before, file.comparison.after
    deleted, added = unpaired(before.labels, after.labels, most=math.inf)
    return FileExplanation(
        printable(file.change.path),
        _explained(after, added, file.change.after_lines),
        _explained(before, deleted, file.change.before_lines),
    )


def _explained(units: Units, indices: list[int], source: list[bytes]) -> tuple[ExplainedUnit, ...]:
    texts = {line: _text(source, line) for line in {units.lines[index] for index in indices}}
    return tuple(
        ExplainedUnit(printable(units.labels[index].replace(VALUE_MARK, " ", 1)), line, texts[line])
        for index in indices
        for line in [units.lines[index]]
    )


def _text(source: list[bytes], line: int) -> str:
    return b"".join(source[line - 1 : line]).decode("utf-8-sig", "replace").rstrip("\r\n")
