"""Python, parsed by the interpreter's own `ast`."""

import re
from dataclasses import replace
from itertools import accumulate

from parsimony.core.changes import FileChange
from parsimony.languages.base import Comparison, Language, Units
from parsimony.languages.python import incremental
from parsimony.languages.python.nodes import without_docstring
from parsimony.languages.python.parsing import parse_module
from parsimony.languages.python.rules import RULES
from parsimony.languages.python.units import walk

_LONE_CR = re.compile(rb"\r(?!\n)")


class Python(Language):
    rules = RULES

    def parse(self, source: bytes, path: str) -> Units:
        units, _ = walk(without_docstring(parse_module(source).body))
        return _on_diff_lines(units, source) if _LONE_CR.search(source) else units

    def compare(self, change: FileChange) -> Comparison | None:
        return incremental.compare(change)


def _on_diff_lines(units: Units, source: bytes) -> Units:
    """Python ends a line at a lone CR, and a diff does not."""
    numbers = [0, *accumulate((line.endswith(b"\n") for line in source.splitlines(keepends=True)), initial=1)]
    last = len(numbers) - 1
    return replace(
        units,
        lines=[numbers[min(line, last)] for line in units.lines],
        definitions=[definition._replace(line=numbers[min(definition.line, last)]) for definition in units.definitions],
        extras=[(numbers[min(line, last)], node) for line, node in units.extras],
    )


PYTHON = Python()
