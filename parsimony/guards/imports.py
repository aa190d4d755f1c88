"""Which files a Python import may load."""

import ast
import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from parsimony.languages.base import Units
from parsimony.languages.python.units import IMPORTING_CALLS, called_name

_SOURCE_ROOTS = ("src/", "lib/")
_MAX_PARTS = 32
_WORD = re.compile(r"\w+")


class Import(NamedTuple):
    line: int
    level: int  # its leading dots
    module: str  # `from a import b` gives "a" and "a.b", as b may be a module


def imports_of(units: Units, lines: Container[int] | None = None) -> list[Import]:
    """The imports on the given lines, or all."""
    found = (item for line, node in units.extras for item in _imports(line, node))
    return [item for item in found if lines is None or item.line in lines]


def loaded_paths(item: Import, importer: str, more_roots: Iterable[str] = ()) -> Iterator[str]:
    """Every path that it could mean, its packages' too. Any folder above the importer may be on the search path."""
    folders = importer.split("/")[:-1]
    roots = ["".join(f"{folder}/" for folder in folders[:depth]) for depth in range(len(folders), -1, -1)]
    parts = item.module.split(".")[:_MAX_PARTS] if item.module else []
    for root in roots[item.level - 1 : item.level] if item.level else [*roots, *_SOURCE_ROOTS, *more_roots]:
        if not parts:
            yield f"{root}__init__.py"
        for part in parts:
            yield f"{root}{part}.py"
            root += f"{part}/"
            yield f"{root}__init__.py"


def module_name(path: str) -> str:
    """The last part of the name by which a file is imported."""
    return path[: -len(".py")].removesuffix("/__init__").rpartition("/")[2]


def words_of(lines: Iterable[bytes]) -> set[str]:
    return set(_WORD.findall(b" ".join(lines).decode("utf-8", "replace")))


def _imports(line: int, node: ast.AST) -> Iterator[Import]:
    if type(node) is ast.Import:
        for alias in node.names:
            yield Import(line + alias.lineno - node.lineno, 0, alias.name)
    elif type(node) is ast.ImportFrom:
        yield Import(line, node.level, node.module or "")
        for alias in node.names:
            yield Import(line + alias.lineno - node.lineno, node.level, f"{node.module or ''}.{alias.name}".lstrip("."))
    elif type(node) is ast.Call and called_name(node) in IMPORTING_CALLS:
        for name in node.args[:1]:
            if type(name) is ast.Constant and type(name.value) is str and len(name.value) < 1000:
                module = name.value.lstrip(".")
                yield Import(line + name.lineno - node.lineno, len(name.value) - len(module), module)
