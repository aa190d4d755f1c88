"""Lists the units that a patch adds and deletes, beside their source lines."""

from collections.abc import Iterable
from typing import NamedTuple

from parsimony.core.alignment import kept_runs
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
    runs = kept_runs(before.labels, after.labels)
    return FileExplanation(
        printable(file.change.path),
        _others(after, (range(run.after, run.after + run.size) for run in runs), file.change.after_lines),
        _others(before, (range(run.before, run.before + run.size) for run in runs), file.change.before_lines),
    )


def _others(units: Units, kept: Iterable[range], source: list[bytes]) -> tuple[ExplainedUnit, ...]:
    indices = sorted(set(range(len(units.labels))).difference(*kept))
    texts = {line: _text(source, line) for line in {units.lines[index] for index in indices}}
    return tuple(
        ExplainedUnit(printable(units.labels[index].replace(VALUE_MARK, " ", 1)), line, texts[line])
        for index in indices
        for line in [units.lines[index]]
    )


def _text(source: list[bytes], line: int) -> str:
    return b"".join(source[line - 1 : line]).decode("utf-8-sig", "replace").rstrip("\r\n")
