"""Python, parsed by the interpreter's own `ast`."""

from parsimony.languages.base import Language, Units
from parsimony.languages.python.parsing import parse_module
from parsimony.languages.python.rules import RULES
from parsimony.languages.python.units import units_of


class Python(Language):
    rules = RULES

    def parse(self, source: bytes, path: str) -> Units:
        return units_of(parse_module(source).body, drop_docstring=True)


PYTHON = Python()
