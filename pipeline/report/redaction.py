"""Keeps the folders of the machine that made a run off a page that will be published."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.io.local_paths import without_folders
from pipeline.model.addresses import without_secrets
from pipeline.store.manifest import Manifest

_LOCAL = re.compile(r"(?:\w+::)*(?:(?:file|local)://|~?/|\.\.?/|\(local(?:-\d+)?\)/|[A-Za-z]:[\\/])")
_STAND_IN = re.compile(r"(?<![^\s'\"`(=\[])(?:\.\.?|\(local(?:-\d+)?\))(?=/)")  # how a manifest's own paths start
_HOME = re.compile(r"^/(?:home|Users)/[^/]+(?=/)")
_PATTERN = re.compile(r"[*?\[{]")


class Redactor:
    """Removes local folders and secrets from a run's locations, messages and config."""

    def __init__(self, manifest: Manifest) -> None:
        # A folder with a space in its name can only be told from the words around it by knowing it.
        known = [str(Path.home() / "_"), *manifest.inputs, *_strings(manifest.config)]
        known = [_STAND_IN.sub("", path) for path in known]
        folders = {path[: path.rindex("/") + 1] for path in known if path.startswith("/")}
        spaced = {folder[: folder.index("/", at) + 1] for folder in folders for at in _spaces(folder)}
        self._spaced_folders = sorted(spaced, key=len, reverse=True)

    def location(self, location: str) -> str:
        """A URL without its secrets, or a local path's last name. A pattern keeps the folder that it starts in."""
        if not _LOCAL.match(location):
            return without_secrets(location)
        parts = [part for part in re.split(r"[\\/]", _HOME.sub("", _LOCAL.sub("/", location, 1))) if part]
        patterns = [number for number, part in enumerate(parts) if _PATTERN.search(part)]
        return "/".join(parts[max(patterns[0] - 1, 0) :] if patterns else parts[-1:])

    def text(self, text: str) -> str:
        """The text without secrets, and with each local path cut to its last name."""
        text = _STAND_IN.sub("", text)
        for folder in self._spaced_folders:
            text = text.replace(folder, "/_/")
        return without_folders(without_secrets(text))

    def config(self, value: Any) -> Any:
        """The config with each of its strings treated as a `location`."""
        if isinstance(value, dict):
            # The scope's patterns may start with a slash, and name paths in the repository.
            return {key: item if key == "scope" else self.config(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.config(item) for item in value]
        return self.location(value) if isinstance(value, str) else value


def _spaces(text: str) -> Iterator[int]:
    return (at for at, char in enumerate(text) if char in " '\"`")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
