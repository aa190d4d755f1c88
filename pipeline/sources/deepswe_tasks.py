"""DeepSWE's tasks: a folder for each, with `task.toml` and `solution/solution.patch`."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from parsimony.errors import InputError
from pipeline.benchmark import Task
from pipeline.reading import InputFile, Record, read_text
from pipeline.sources.fetcher import Fetcher
from pipeline.sources.places import is_hidden, join
from pipeline.sources.remote import UnavailableError
from pipeline.sources.task_fields import task_from

_TASK_FILE = re.compile(r"(tasks/)?[^/]+/task\.toml")
_KEYS = {"repo": "repository_url", "base_commit": "base_commit_hash"}


def task_files(folder: str, fetcher: Fetcher) -> list[str]:
    names = [] if "*" in folder else fetcher.list_files(folder) or []
    return [name for name in names if _TASK_FILE.fullmatch(name) and not is_hidden(name)]


def from_folder(folder: str, names: list[str], fetcher: Fetcher) -> Iterator[tuple[str, Task]]:
    files = fetcher.find_all(join(folder, name) for name in names)
    solutions = fetcher.find_all(join(folder, _solution_of(name)) for name in names)
    for name, file, solution in zip(names, files, solutions, strict=True):
        if isinstance(file, UnavailableError):
            raise file
        if isinstance(solution, UnavailableError):
            raise solution
        if file:
            yield file.name, _task(name, file, Path(solution.location).read_bytes() if solution else None)


def from_commit(url: str, commit: str, fetcher: Fetcher) -> Iterator[tuple[str, Task]]:
    raise NotImplementedError


def _solution_of(task_file: str) -> str:
    return task_file.removesuffix("task.toml") + "solution/solution.patch"


def _task(name: str, file: InputFile, solution: bytes | None) -> Task:
    try:
        metadata = tomllib.loads(read_text(file)).get("metadata")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file.name} is not valid TOML: {error}") from error
    for key in _KEYS.values():
        if not isinstance(metadata, dict) or key not in metadata:
            raise InputError(f"{file.name}: `{key}` is missing under [metadata]; add it")
    assert isinstance(metadata, dict)
    values = {"task_id": name.split("/")[-2], **metadata, "patch": solution}
    return task_from(Record(values | {field: metadata[key] for field, key in _KEYS.items()}, file.name))
