"""DeepSWE's tasks: a folder for each, with `task.toml` and `solution/solution.patch`."""

import hashlib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from parsimony.core.errors import BaseUnavailableError, InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.places import is_hidden, join
from pipeline.io.downloads.retries import UnavailableError
from pipeline.io.reading import Record, decode_text
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Task
from pipeline.sources.task_fields import task_from

_TASK_FILE = re.compile(r"(tasks/)?[^/]+/task\.toml")
_KEYS = {"repo": "repository_url", "base_commit": "base_commit_hash"}


def task_files(folder: str, fetcher: Fetcher) -> list[str]:
    return _task_files([] if "*" in folder else fetcher.list_files(folder) or [])


def from_folder(folder: str, names: list[str], fetcher: Fetcher) -> Iterator[tuple[str, Task]]:
    wanted, contents = [*names, *map(_solution_of, names)], dict[str, bytes | None]()
    for name, found in zip(wanted, fetcher.find_all(join(folder, name) for name in wanted), strict=True):
        if isinstance(found, UnavailableError):
            raise found
        contents[name] = Path(found.location).read_bytes() if found else None
    return _tasks(without_secrets(folder), names, contents)


def from_commit(url: str, commit: str, fetcher: Fetcher) -> Iterator[tuple[str, Task]]:
    from pipeline.repos.clones import CloneCache  # pygit2 is slow to import

    clones, place = CloneCache(url, fetcher.cache, fetcher.offline), f"{without_secrets(url)}@{commit}"
    repo = "_tasks/" + hashlib.sha256(without_secrets(url).encode()).hexdigest()[:16]
    try:
        names = _task_files(clones.list_files(repo, commit))
        wanted = [*names, *map(_solution_of, names)]
        read = clones.read(repo, {commit: wanted})[commit]
        contents = {name: read(name) for name in wanted}
    except BaseUnavailableError as error:
        raise UnavailableError(f"the tasks at {place}", str(error)) from error
    for name, content in contents.items():
        if content is not None:
            fetcher.inputs[f"{place}/{name}"] = hashlib.sha256(content).hexdigest()
    return _tasks(place, names, contents)


def _task_files(names: list[str]) -> list[str]:
    found = [name for name in names if _TASK_FILE.fullmatch(name) and not is_hidden(name)]
    return [name for name in found if name.startswith("tasks/")] or found


def _solution_of(task_file: str) -> str:
    return task_file.removesuffix("task.toml") + "solution/solution.patch"


def _tasks(place: str, names: list[str], contents: dict[str, bytes | None]) -> Iterator[tuple[str, Task]]:
    for name in names:
        origin = f"{place}/{name}"
        values = {"task_id": name.split("/")[-2], **_metadata(origin, contents[name] or b"")}
        values |= {field: values[key] for field, key in _KEYS.items()}
        yield origin, task_from(Record(values | {"patch": contents[_solution_of(name)]}, origin))


def _metadata(origin: str, content: bytes) -> dict[str, object]:
    try:
        metadata = tomllib.loads(decode_text(content)).get("metadata")
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{origin} is not valid TOML: {error}") from error
    if not isinstance(metadata, dict) or not metadata.keys() >= set(_KEYS.values()):
        raise InputError(f"{origin} needs `repository_url` and `base_commit_hash` under [metadata]; add them")
    return metadata
