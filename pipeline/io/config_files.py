"""Loads a benchmark's config from a file, a URL or a run's manifest."""

import os
import re
from pathlib import Path
from typing import Any

from parsimony.core.config_files import parse_toml, validate_config
from parsimony.core.errors import InputError
from pipeline.io.reading import read_text
from pipeline.model.addresses import is_url, without_secrets
from pipeline.model.config import Config


def load_config(location: str) -> Config:
    """Read the config at a path or URL, or the shipped one of that name."""
    location = _shipped_or_own(os.fspath(location))
    return parse_config(read_text(location), location)


def parse_config(text: str, location: str) -> Config:
    """The config that `text` is when it lies at `location`."""
    name = without_secrets(location)
    values = parse_toml(text, name)
    path = re.split("[?#]", location)[0] if is_url(location) else os.path.abspath(os.path.expanduser(location))
    values.setdefault("name", Path(path).stem)
    if Path(path).parent == shipped_folder() and isinstance(values.get("output"), str):
        values["output"] = values["output"] if is_url(values["output"]) else os.path.abspath(values["output"])
    return validate_config(Config, values, name, text, os.path.dirname(path))


def config_from_manifest(values: dict[str, Any]) -> Config:
    return validate_config(Config, values, "the run's config")


def shipped_folder() -> Path:
    """Inside the package once it is installed; beside it in a checkout."""
    package = Path(__file__).absolute().parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def _shipped_or_own(location: str) -> str:
    path = os.path.expanduser(location)
    if is_url(location) or (os.path.exists(path) and not os.path.isdir(path)):
        return location
    shipped = {file.stem: str(file) for file in sorted(shipped_folder().glob("*.toml"))}
    if found := shipped.get(os.path.normpath(location).removeprefix("configs/").removesuffix(".toml")):
        return found
    problem = "is a folder, not a config file" if os.path.isdir(path) else "does not exist"
    raise InputError(f"{location} {problem}; write one with `parsimony init`, or use one of: {', '.join(shipped)}")
