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
_OPEN_IMPORT = re.compile(rb"from [\w.]*?(\w+) import (?:\([^)]*|.*\\\s*)$")  # its names go on in the next line
_IMPORTS = (ast.Import, ast.ImportFrom, ast.Call)


class Import(NamedTuple):
    line: int
    level: int  # its leading dots
    module: str  # `from a import b` gives "a" and "a.b", as b may be a module


def imports_of(units: Units, lines: Container[int] | None = None) -> list[Import]:
    """The imports of the statements and calls that touch the given lines, or all."""
    return [
        item
        for line, node in units.extras
        if isinstance(node, _IMPORTS)
        and (
            lines is None or any(map(lines.__contains__, range(line, line + (node.end_lineno or 0) - node.lineno + 1)))
        )
        for item in _imports(line, node)
    ]


def loaded_paths(item: Import, importer: str, more_roots: Iterable[str] = ()) -> Iterator[str]:
    """Every path that the import may load, its packages' too. Any folder above the importer may be searched."""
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


def import_keys(path: str) -> tuple[str, str]:
    """The words of which `keys_named` gives one, if added lines may start to import the file."""
    package = path.removesuffix("/__init__.py").rpartition("/")[0].rpartition("/")[2]
    return module_name(path), f"{package}.*"


def keys_named(lines: Iterable[bytes]) -> set[str]:
    lines = list(lines)
    opened = (_OPEN_IMPORT.match(line.lstrip(b"+ \t")) for line in lines if b" import " in line)
    return words_of(lines).union(f"{match[1].decode()}.*" for match in opened if match)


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
        yield from _called_imports(line, node)


def _called_imports(line: int, call: ast.Call) -> Iterator[Import]:
    names = (
        ("name", "package")
        if called_name(call) == "import_module"
        else ("name", "globals", "locals", "fromlist", "level")
    )
    given = dict(zip(names, call.args, strict=False)) | {keyword.arg or "": keyword.value for keyword in call.keywords}
    if (name := _text(given.get("name"))) is None:
        return
    line += given["name"].lineno - call.lineno
    module = name.lstrip(".")
    level = len(name) - len(module)
    if level and (package := _text(given.get("package"))):
        level, module = 0, f"{package.rsplit('.', level - 1)[0]}.{module}".rstrip(".")
    elif type(depth := given.get("level")) is ast.Constant and type(depth.value) is int:
        level = depth.value
    yield Import(line, level, module)
    for member in filter(None, map(_text, getattr(given.get("fromlist"), "elts", ()))):
        yield Import(line, level, f"{module}.{member}".lstrip("."))


def _text(node: ast.expr | None) -> str | None:
    return node.value if type(node) is ast.Constant and type(node.value) is str and len(node.value) < 1000 else None
