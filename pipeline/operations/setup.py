"""Installs the parser that no Python package provides."""

from pathlib import Path
from typing import NamedTuple

from parsimony.languages.typescript.package import VERSION, install


class InstalledParser(NamedTuple):
    folder: Path
    notes: list[str]


def install_typescript(cache: Path | None = None) -> InstalledParser:
    """Installs the pinned JavaScript and TypeScript parser into the cache, unless it is there already."""
    return InstalledParser(install(cache), [f"typescript {VERSION} is installed."])
