"""Reads tasks from files of records, a Hugging Face data set, or DeepSWE's folders with a `task.toml` each."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

from parsimony.core.config_files import parse_toml
from parsimony.core.errors import BaseUnavailableError, InputError
from parsimony.core.text import decode_text
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.globs import data_files
from pipeline.io.downloads.remote import UnavailableError
from pipeline.io.locations import is_hidden, join
from pipeline.io.reading import Record, is_blank, read_patch, read_records
from pipeline.io.reading.fields import TASK_ID_FIELDS, plain_id, task_id_of
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Task
from pipeline.model.config import TasksConfig
from pipeline.repos.clones import CloneCache
from pipeline.sources.hugging_face import data_set_files
from pipeline.sources.swesmith import is_swesmith

_FIELDS = TASK_ID_FIELDS | {
    "repo": ["repository", "repository_url"],
    "base_commit": ["base_commit_hash", "base.sha"],
    "patch": ["reference_patch", "gold_patch", "fix_patch"],
    "test_patch": [],
    "language": [],
    "problem_statement": ["instruction", "resolved_issues.0.body"],
}
# A task's repository and commit go on to git and into paths, so only plain ones pass.
_REPO = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}/(?!\.+$)[A-Za-z0-9_.][A-Za-z0-9_.-]{0,99}")
_REPO_ADDRESS = re.compile(r"https?://[^/]+/([^/]+/[^/]+?)(\.git)?/?")
_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_TASK_FILE = re.compile(r"(tasks/)?[^/]+/task\.toml")
_KEYS = {"repo": "repository_url", "base_commit": "base_commit_hash"}
_COMPANIONS = {"patch": "solution/solution.patch", "problem_statement": "instruction.md"}  # of a task.toml


def read_tasks(config: TasksConfig, fetcher: Fetcher, notes: list[str]) -> list[tuple[str, Task]]:
    """Each task with the place that it came from. Its language is empty where the source gives none."""
    source = config.source
    if config.commit:
        records = _from_commit(source, config.commit.lower(), fetcher)
    elif locations := data_set_files(config, fetcher):
        records = _from_files(locations, config, fetcher, notes)
    elif names := _task_files(listing := [] if "*" in source else fetcher.list_files(source) or []):
        records = _from_folder(source, names, fetcher)
    elif source.endswith(".git"):
        raise InputError(f"{without_secrets(source)} is a git repository; pin it with `commit` under [tasks]")
    else:
        if "dataset_dict.json" in listing:  # `save_to_disk` wrote a folder for each split
            files = data_files(join(source, config.split), "tasks.split", fetcher, notes)
        else:
            files = data_files(source, "tasks.source", fetcher, notes)
        records = _from_files(files, config, fetcher, notes)
    tasks = [(record.origin, checked_task(record)) for record in records]
    if all(plain_id(task.task_id) != task.task_id for _, task in tasks):
        return [(origin, replace(task, task_id=plain_id(task.task_id))) for origin, task in tasks]
    return tasks


def repo_name(text: str) -> str | None:
    """`owner/name`, from itself or from a repository's web address."""
    address = _REPO_ADDRESS.fullmatch(without_secrets(text))
    name = address[1] if address else text
    return name if _REPO.fullmatch(name) else None


def checked_task(record: Record) -> Task:
    task_id, repo = task_id_of(record), record.text("repo")
    if "/" not in repo and (owner := record.optional_text("org")):
        repo = record.values["repo"] = f"{owner}/{repo}"
    if (name := repo_name(repo)) is None:
        raise record.error("repo", "is not a repository's name; write it as owner/name")
    commit = None
    if record.optional_text("base_commit") or not is_swesmith(task_id, name):
        commit = record.text("base_commit").lower()
        if not _COMMIT.fullmatch(commit):
            raise record.error("base_commit", "is not a commit; write its 7 to 64 hex digits")
    language = record.optional_text("language")
    return Task(
        task_id=task_id,
        repo=name,
        base_commit=commit,
        language="" if language is None or is_blank(language) else language,
        reference_patch=record.patch("patch") or None,  # data sets withhold a reference by leaving it empty
        test_patch=_long_text(record, "test_patch"),
        problem_statement=_long_text(record, "problem_statement"),
    )


def _long_text(record: Record, field: str) -> str | None:
    return (record.patch(field) or b"").decode(errors="replace") or None


def _from_files(locations: list[str], config: TasksConfig, fetcher: Fetcher, notes: list[str]) -> Iterator[Record]:
    renamed = {str(field): [name] for field, name in config.columns.items()}
    required, keyed = ["task_id", "repo", *renamed], ("task_id", "patch")
    for location in locations:
        file, has_references = fetcher.require(location, "tasks.source"), False
        for record in read_records(file, _FIELDS, required=required, renamed=renamed, keyed=keyed, is_partitioned=True):
            has_references |= "patch" in record.values
            yield record
        if not has_references:
            notes.append(f"{file.name} has no `patch` column, so its tasks have no reference patches")


def _from_folder(folder: str, names: list[str], fetcher: Fetcher) -> Iterator[Record]:
    wanted, contents = _with_companions(names), dict[str, bytes | None]()
    for name, found in zip(wanted, fetcher.find_all(join(folder, name) for name in wanted), strict=True):
        if isinstance(found, UnavailableError):
            raise found
        contents[name] = read_patch(found) if found else None
    return _from_toml(without_secrets(folder), names, contents, fetcher)


def _from_commit(url: str, commit: str, fetcher: Fetcher) -> Iterator[Record]:
    clones, place = CloneCache(url, fetcher.cache, fetcher.offline), f"{without_secrets(url)}@{commit}"
    repo = "_tasks/" + hashlib.sha256(without_secrets(url).encode()).hexdigest()[:16]
    try:
        names = _task_files(clones.list_files(repo, commit))
        wanted = _with_companions(names)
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


def _with_companions(names: list[str]) -> list[str]:
    return [name.removesuffix("task.toml") + file for name in names for file in ("task.toml", *_COMPANIONS.values())]


def _from_toml(place: str, names: list[str], contents: dict[str, bytes | None], fetcher: Fetcher) -> Iterator[Record]:
    for name in names:
        origin = f"{place}/{name}"
        metadata = parse_toml(decode_text(contents[name] or b"", origin, *fetcher.encoding), origin).get("metadata")
        if not isinstance(metadata, dict) or not metadata.keys() >= set(_KEYS.values()):
            raise InputError(f"{origin} needs `repository_url` and `base_commit_hash` under [metadata]; add them")
        companions = {field: contents[name.removesuffix("task.toml") + file] for field, file in _COMPANIONS.items()}
        values = {"task_id": name.split("/")[-2], **metadata, **companions}
        yield Record(values | {field: values[key] for field, key in _KEYS.items()}, origin)
