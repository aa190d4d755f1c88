"""What measures: results are reused, and nodes work together, only where this is the same."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import parsimony
from parsimony.languages import LANGUAGES, parser_versions

PYTHON_MINOR = f"{sys.version_info.major}.{sys.version_info.minor}"
_NOT_MEASURING = ("review", "__pycache__")


@cache
def analyzer_version() -> str:
    """A hash of the measuring code. Unlike a version number, nobody can forget to change it."""
    return _source_hash(Path(parsimony.__file__).parent)


def node_versions(languages: Iterable[str]) -> dict[str, str]:
    """What must be the same on all of a cluster's nodes: also the code that reads bases and writes shards."""
    here = Path(__file__).parent
    return versions(languages) | {"worker": _source_hash(here)[:8] + _source_hash(here.with_name("store"))[:8]}


@cache
def _source_hash(root: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root)
        if path.suffix in (".py", ".cjs") and not set(name.parts) & set(_NOT_MEASURING):
            digest.update(f"{name.as_posix()}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def parsers_of(languages: Iterable[str]) -> dict[str, str]:
    supported = sorted(set(languages) & set(LANGUAGES))
    return {name: number for language in supported for name, number in parser_versions(language).items()}


def versions(languages: Iterable[str]) -> dict[str, str]:
    return {
        "package": version("parsimony-pipeline"),
        "analyzer": analyzer_version(),
        "python": platform.python_version(),
        **parsers_of(languages),
    }
