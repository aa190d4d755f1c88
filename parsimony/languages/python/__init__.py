"""Python, parsed by the interpreter's own `ast`, and which of its files count."""

import re
from dataclasses import replace
from itertools import accumulate

from parsimony.core.changes import FileChange
from parsimony.core.errors import SourceSyntaxError, newer_python_advice
from parsimony.core.scope import ScopeRules
from parsimony.languages.base import Comparison, Language, PatchSyntaxError, Units
from parsimony.languages.python.incremental import compare_statements
from parsimony.languages.python.outline import outline_of
from parsimony.languages.python.parsing import parse_module
from parsimony.languages.python.units import walk, without_docstring
from parsimony.languages.unparsed import Refused

_PARTS = """
    test tests doc docs documentation examples benchmarks fixtures testdata test_data vendor vendored _vendor _vendored
    third_party third-party external node_modules venv .venv generated build dist __pycache__ .github migrations
"""

RULES = ScopeRules(
    extensions=(".py",),
    parts=frozenset(_PARTS.split()),
    part_exceptions=(
        ("test", re.compile(r"django/test/")),
        ("migrations", re.compile(r"django/db/migrations/(?:.*/)?(?![0-9]{4,}_)[^/]*\Z")),
    ),
    first_parts=frozenset({"testing"}),
    names=frozenset({"test.py", "tests.py"}),
    name_prefixes=("test_", "conftest.", "setup.", "_vendor"),
    name_suffixes=("_test.py", "_pb2.py", "_pb2_grpc.py"),
    excludes_new_root_files=True,
    generated=re.compile(
        r"\s*#\s*(?:this file (?:is|was) )?(?:auto[- ]?generated|generated (?:by|file)|do not edit)\b", re.IGNORECASE
    ),
)

_LONE_CR = re.compile(rb"\r(?!\n)")


class Python(Language):
    rules = RULES

    def parse(self, source: bytes, path: str) -> Units:
        units, _ = walk(without_docstring(parse_module(source).body))
        return _on_diff_lines(units, source) if b"\r" in source and _LONE_CR.search(source) else units

    def refused_lines(self, source: bytes, path: str) -> list[Refused]:
        from parsimony.languages.python.unparsed import refused_lines  # seldom needed, and slow to load

        return refused_lines(source)

    def advice(self, source: bytes, error: SourceSyntaxError) -> str | None:
        from parsimony.languages.python.unparsed import newer_version

        version = newer_version(source, error.line) if error.line else None
        return version and newer_python_advice(version)

    def compare(self, change: FileChange) -> Comparison | None:
        outline = outline_of(change.before, change.before_lines) if change.before and change.after else None
        if outline is None:
            return None
        if comparison := compare_statements(change, outline):
            return comparison
        try:
            after = self.parse(change.after, change.path)
        except SourceSyntaxError as error:
            raise PatchSyntaxError(error.line, error.cause) from None
        return Comparison(self.parse(change.before, change.path), after)


def _on_diff_lines(units: Units, source: bytes) -> Units:
    """The units, with lines numbered as a diff does. Python ends a line at a lone CR, and a diff does not."""
    numbers = [0, *accumulate((line.endswith(b"\n") for line in source.splitlines(keepends=True)), initial=1)]
    last = len(numbers) - 1
    return replace(
        units,
        lines=[numbers[min(line, last)] for line in units.lines],
        anchors=[numbers[min(line, last)] for line in units.anchors],
        definitions=[definition._replace(line=numbers[min(definition.line, last)]) for definition in units.definitions],
        extras=[(numbers[min(line, last)], node) for line, node in units.extras],
    )


PYTHON = Python()
