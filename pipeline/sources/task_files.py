"""Reads tasks from files of records, a Hugging Face data set, or DeepSWE's folders with a `task.toml` each."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from parsimony.core.config_files import parse_toml
from parsimony.core.errors import BaseUnavailableError, InputError
from parsimony.core.text import decode_text
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.globs import data_files
from pipeline.io.downloads.remote import UnavailableError
from pipeline.io.locations import is_hidden, join
from pipeline.io.reading import Record, is_blank, read_records
from pipeline.io.reading.fields import TASK_ID_NAMES
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Task
from pipeline.model.config import TasksConfig
from pipeline.repos.clones import CloneCache
from pipeline.sources.hugging_face import data_set_files

_FIELDS = {
    "task_id": TASK_ID_NAMES,
    "repo": ["repository", "repository_url"],
    "base_commit": ["base_commit_hash", "base_sha"],
    "patch": ["reference_patch", "gold_patch"],
    "test_patch": [],
    "language": [],
}
# A task's repository and commit go on to git and into paths, so only plain ones pass.
_REPO = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}/(?!\.+$)[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}")
_REPO_ADDRESS = re.compile(r"https?://[^/]+/([^/]+/[^/]+?)(\.git)?/?")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_TASK_FILE = re.compile(r"(tasks/)?[^/]+/task\.toml")
_KEYS = {"repo": "repository_url", "base_commit": "base_commit_hash"}


def read_tasks(config: TasksConfig, fetcher: Fetcher, notes: list[str]) -> Iterator[tuple[str, Task]]:
    """Each task with the place that it came from. Its language is empty where the source gives none."""
    source = config.source
    if config.commit:
        records = _from_commit(source, config.commit.lower(), fetcher)
    elif locations := data_set_files(config, fetcher):
        records = _from_files(locations, fetcher, notes)
    elif "*" not in source and (names := _task_files(fetcher.list_files(source) or [])):
        records = _from_folder(source, names, fetcher)
    elif source.endswith(".git"):
        raise InputError(f"{without_secrets(source)} is a git repository; pin it with `commit` under [tasks]")
    else:
        records = _from_files(data_files(source, "tasks.source", fetcher, notes), fetcher, notes)
    return ((record.origin, _task(record)) for record in records)


def repo_name(text: str) -> str | None:
    """`owner/name`, from itself or from a repository's web address."""
    address = _REPO_ADDRESS.fullmatch(without_secrets(text))
    name = address[1] if address else text
    return name if _REPO.fullmatch(name) else None


def _task(record: Record) -> Task:
    repo, commit = repo_name(record.text("repo")), record.text("base_commit")
    if repo is None:
        raise record.error("repo", "is not a repository's name; write it as owner/name")
    if not _COMMIT.fullmatch(commit):
        raise record.error("base_commit", "is not a commit; write its 7 to 64 hex digits")
    language, test_patch = record.optional_text("language"), record.patch("test_patch")
    return Task(
        task_id=record.text("task_id"),
        repo=repo,
        base_commit=commit.lower(),
        language="" if language is None or is_blank(language) else language,
        reference_patch=record.patch("patch") or None,  # data sets withhold a reference by leaving it empty
        test_patch=test_patch.decode(errors="replace") if test_patch else None,
    )


def _from_files(locations: list[str], fetcher: Fetcher, notes: list[str]) -> Iterator[Record]:
    for location in locations:
        file = fetcher.require(location, "tasks.source")
        required = ["task_id", "repo", "base_commit"]
        has_references = False
        for record in read_records(file, _FIELDS, required=required, keyed=("task_id", "patch")):
            has_references |= "patch" in record.values
            yield record
        if not has_references:
            notes.append(f"{file.name} has no `patch` column, so its tasks have no reference patches")


def _from_folder(folder: str, names: list[str], fetcher: Fetcher) -> Iterator[Record]:
    wanted, contents = [*names, *map(_solution_of, names)], dict[str, bytes | None]()
    for name, found in zip(wanted, fetcher.find_all(join(folder, name) for name in wanted), strict=True):
        if isinstance(found, UnavailableError):
            raise found
        contents[name] = Path(found.location).read_bytes() if found else None
    return _from_toml(without_secrets(folder), names, contents, fetcher)


def _from_commit(url: str, commit: str, fetcher: Fetcher) -> Iterator[Record]:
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
    return _from_toml(place, names, contents, fetcher)


def _task_files(names: list[str]) -> list[str]:
    found = [name for name in names if _TASK_FILE.fullmatch(name) and not is_hidden(name)]
    return [name for name in found if name.startswith("tasks/")] or found


def _solution_of(task_file: str) -> str:
    return task_file.removesuffix("task.toml") + "solution/solution.patch"


def _from_toml(place: str, names: list[str], contents: dict[str, bytes | None], fetcher: Fetcher) -> Iterator[Record]:
    for name in names:
        origin = f"{place}/{name}"
        metadata = parse_toml(decode_text(contents[name] or b"", origin, *fetcher.encoding), origin).get("metadata")
        if not isinstance(metadata, dict) or not metadata.keys() >= set(_KEYS.values()):
            raise InputError(f"{origin} needs `repository_url` and `base_commit_hash` under [metadata]; add them")
        values = {"task_id": name.split("/")[-2], **metadata, "patch": contents[_solution_of(name)]}
        yield Record(values | {field: values[key] for field, key in _KEYS.items()}, origin)
