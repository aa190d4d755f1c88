"""Says which code and parsers measure: rows are reused, and nodes work together, only where these are the same."""

import ast
import hashlib
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import parsimony
from parsimony.languages import LANGUAGES, parser_versions
from pipeline.io.locations import write_atomically

PYTHON_MINOR = f"{sys.version_info.major}.{sys.version_info.minor}"

_PACKAGES = {"parsimony": Path(parsimony.__path__[0]), "pipeline": Path(__file__).parents[1]}
# How bases are fetched is left out: what is read of them is checked against its hash.
_MEASURES_OR_READS_BASES = ("pipeline.execution.measuring", "parsimony.git.repository", "pipeline.repos.bundle")
_SOURCE_SUFFIXES = (".py", ".cjs", ".json")
_CARRIES_INPUTS = ("pipeline.io", "pipeline.model")  # what they deliver is itself in a row's reuse key
_analyzer: list[str] = []  # its version, once it is known


def versions(languages: Iterable[str]) -> dict[str, str]:
    """The versions that a manifest states."""
    return {
        "package": version("parsimony-pipeline"),
        "analyzer": analyzer_version(),
        "python": platform.python_version(),
        **parsers_of(languages),
    }


def node_versions(languages: Iterable[str]) -> dict[str, str]:
    """The versions that all of a cluster's nodes must share: also that of the code that writes shards."""
    return versions(languages) | {"worker": _code_hash(["pipeline.execution", "pipeline.repos", "pipeline.store"])}


def parsers_of(languages: Iterable[str]) -> dict[str, str]:
    supported = sorted(set(languages) & set(LANGUAGES))
    return {name: number for language in supported for name, number in parser_versions(language).items()}


def analyzer_version(cache_folder: Path | None = None) -> str:
    """A hash of the code that measures or reads bases. Unlike a version number, nobody can forget to change it.

    Working it out takes half a second, so a cache folder keeps it, under a hash of the source's bytes.
    """
    if not _analyzer:
        _analyzer.append(_kept_version(cache_folder) if cache_folder else _code_hash(_MEASURES_OR_READS_BASES))
    return _analyzer[0]


def _kept_version(cache_folder: Path) -> str:
    kept = cache_folder / "analyzers" / _hash_of_bytes()
    with suppress(OSError):
        if re.fullmatch(rb"[0-9a-f]{16}", found := kept.read_bytes()):
            return found.decode()
    worked_out = _code_hash(_MEASURES_OR_READS_BASES)
    with suppress(OSError):
        write_atomically(kept, worked_out.encode())
    return worked_out


def _hash_of_bytes() -> str:
    files = sorted((path.relative_to(root).as_posix(), path) for root in _PACKAGES.values() for path in _files_in(root))
    return hashlib.sha256(b"\0".join(name.encode() + path.read_bytes() for name, path in files)).hexdigest()


def _code_hash(modules: Iterable[str]) -> str:
    """A hash of these modules and of all of ours that they import, whatever their comments, docstrings and layout."""
    hashes: dict[Path, bytes] = {}
    waiting = {path for module in modules for path in _files_of(module)}
    while waiting:
        path = waiting.pop()
        hashes[path], imported = _read_code(path)
        waiting |= imported - hashes.keys()
    return hashlib.sha256(b"".join(sorted(hashes.values()))).hexdigest()[:16]


@cache
def _files_of(module: str) -> list[Path]:
    """A module's file. Of a package, every file: it may load a module by its name, or run a script."""
    package, *parts = module.split(".")
    if package not in _PACKAGES or ".".join([package, *parts[:1]]) in _CARRIES_INPUTS:
        return []
    path = _PACKAGES[package].joinpath(*parts)
    if path.name not in (entry.name.removesuffix(".py") for entry in path.parent.glob("*")):
        return []  # a name within a module; asking for the path would confuse `Scope` and `scope.py` on macOS
    if path.with_suffix(".py").is_file():
        return [path.with_suffix(".py")]
    return _files_in(path)


def _files_in(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("[!.]*") if file.suffix in _SOURCE_SUFFIXES]


@cache
def _read_code(path: Path) -> tuple[bytes, set[Path]]:
    """The hash of a file's name and code, and the files that it imports."""
    words, imported = [path.parent.name, path.name], set[Path]()
    if path.suffix == ".py":
        _spell_python(ast.parse(path.read_bytes()), words, imported)
    elif path.suffix == ".cjs":
        words.append("".join(_javascript_tokens(path.read_text("utf-8"))))
    else:
        words.append(path.read_bytes().hex())
    return hashlib.sha256(" ".join(words).encode()).digest(), imported


def _spell_python(node: ast.AST, words: list[str], imported: set[Path]) -> None:
    """Add the node's words. Unlike `ast.dump`, they are the same on every Python: empty fields are left out."""
    if isinstance(node, ast.Import):
        imported.update(path for alias in node.names for path in _files_of(alias.name))
    elif isinstance(node, ast.ImportFrom):
        assert node.module and not node.level, "relative imports are not followed"
        for alias in node.names:
            imported.update(_files_of(f"{node.module}.{alias.name}") or _files_of(node.module))
    elif isinstance(node, ast.JoinedStr):  # some versions of Python put empty texts between the parts
        node.values = [part for part in node.values if not isinstance(part, ast.Constant) or part.value]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return  # a docstring
    words.append(type(node).__name__)
    for field in node._fields:
        value = getattr(node, field)
        if value is not None and value != []:
            words.append(field)
            for item in value if isinstance(value, list) else (value,):
                if isinstance(item, ast.AST):
                    _spell_python(item, words, imported)
                else:
                    words.append(ascii(item))
    words.append(")")


def _javascript_tokens(source: str) -> Iterator[str]:
    from pygments.lexers.javascript import JavascriptLexer
    from pygments.token import Comment, String, is_token_subtype

    for kind, text in JavascriptLexer().get_tokens(source):
        if not is_token_subtype(kind, Comment):
            yield text if is_token_subtype(kind, String) else text.strip()
