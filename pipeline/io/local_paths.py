"""Keeps this machine's folders out of a manifest, which gets published, and finds them again.

A path near the run is stored as seen from the run's folder. Where that route would spell out the absolute path, or
the run is remote, `(local)` stands for the inputs' folder, which only this machine's cache remembers.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from parsimony.core.cache_folder import default_cache
from pipeline.io.locations import Folder, write_atomically

if TYPE_CHECKING:  # slow to import, and workers do without
    from pydantic import BaseModel

_Manifest = TypeVar("_Manifest", bound="BaseModel")  # or the description that one is made from

_NO_LOCATIONS = {"scope", "marks", "name", "label", "harness", "tags", "columns", "ids"}  # keys of a config
_FILE_URL = r"(?:(?:file|local)://)?"
_ABSOLUTE = re.compile(rf"{_FILE_URL}(/.*)", re.DOTALL)
_RELATIVE = re.compile(r"(?:(?P<far>\(local(-\d+)?\))(/|$)|(?=\.\.?(/|$)))")
_WORD_START = r"(?<![^\s'\"`(=\[])"
_FOLDERS_IN_TEXT = re.compile(
    rf"{_WORD_START}{_FILE_URL}~?/(?:[^\s/'\"`]+(?: [\w.&()-]+){{0,3}}/)+"
)  # a name may have spaces
_RUN = "."


def without_folders(text: str) -> str:
    """The message with each absolute path cut to its last name."""
    return _FOLDERS_IN_TEXT.sub("", text)


def with_relative_paths(description: _Manifest, run: Folder) -> _Manifest:
    """The description with no absolute path in its config, inputs and notes."""
    values = dict(description)
    values["config"] = {key: value for key, value in values["config"].items() if key != "output"}
    folders = {_RUN: run.root} if run.is_local else {}
    stand_ins: dict[str, str] = {}
    for folder in _common_folders([values["config"], values["inputs"]]):
        if run.is_local and _top(folder) == _top(run.root):
            # Each path goes by the nearest folder that also holds the run, so no route leaves and comes back by name.
            above = [each for each in (Path(run.root), *Path(run.root).parents) if each.is_relative_to(_top(folder))]
            stand_ins |= {str(each): os.path.relpath(each, run.root) for each in above}
        else:
            number = len(folders.keys() - {_RUN}) + 1
            stand_ins[folder] = "(local)" if number == 1 else f"(local-{number})"
            folders[stand_ins[folder]] = folder

    def relative(text: str) -> str:
        for folder in sorted(stand_ins, key=len, reverse=True):
            text = re.sub(rf"{_WORD_START}{_FILE_URL}{re.escape(folder)}(?![^/'\"`,;:)])", stand_ins[folder], text)
        return text

    stored = _mapped({key: values[key] for key in ("config", "inputs")}, relative)
    if stand_ins:
        with suppress(OSError):  # `--config` then names the inputs
            write_atomically(_memory_of(stored), json.dumps(folders).encode())
    notes = [without_folders(relative(note)) for note in values["notes"]]
    return description.model_copy(update=stored | {"notes": notes})


def with_absolute_paths(manifest: _Manifest, run: Folder) -> _Manifest:
    """The manifest with its config and inputs where they are on this machine; in the working folder if unknown."""
    stored = {key: getattr(manifest, key) for key in ("config", "inputs")}
    folders: dict[str, str] = {}
    with suppress(OSError, ValueError):
        folders = json.loads(_memory_of(stored).read_bytes())
    near = (os.path.normpath(f"{run.root}/{text}") for text in _texts(stored) if text.startswith(_RUN))
    if run.is_local and (_RUN not in folders or any(map(os.path.exists, near))):  # else the run has moved alone
        folders[_RUN] = run.root

    def absolute(text: str) -> str:
        start = _RELATIVE.match(text)
        if not start:
            return text
        return os.path.abspath(os.path.join(folders.get(start["far"] or _RUN, ""), text[start.end() :]))

    return manifest.model_copy(update=_mapped(stored, absolute))


def _common_folders(values: Any) -> list[str]:
    """The deepest folder that holds all the absolute paths, under each `_top`. Longer ones come first."""
    by_top = defaultdict(list)
    for path in (found[1] for found in map(_ABSOLUTE.fullmatch, _texts(values)) if found):
        top, folder = _top(path), os.path.dirname(re.split(r"[*{]", path)[0])
        by_top[top].append(max(folder, top, key=len))
    return sorted(map(os.path.commonpath, by_top.values()), key=lambda folder: (-len(folder), folder))


def _top(path: str) -> str:
    """The home folder or the top-level folder that holds a path. A route that left it would give the path away."""
    home = Path(os.path.expanduser("~"))
    return str(home if home.name and Path(path).is_relative_to(home) else Path(*Path(path).parts[:2]))


def _memory_of(stored: dict[str, Any]) -> Path:
    """The file that remembers the folders. It is in the default cache, since `--cache` may differ between commands."""
    return default_cache() / "folders" / hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def _texts(value: Any) -> Iterator[str]:
    found: dict[str, str] = {}
    _mapped(value, lambda text: found.setdefault(text, text))
    return iter(found)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """JSON values, with `change` applied to each key or text that may be a location."""
    if isinstance(value, dict):
        return {change(key): item if key in _NO_LOCATIONS else _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
