"""Reads a benchmark's tasks, and selects those that the config asks for."""

import difflib
from collections.abc import Collection, Iterator

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.places import data_files
from pipeline.io.reading import read_records
from pipeline.io.reading.fields import TASK_ID_NAMES
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Task
from pipeline.model.config import TasksConfig
from pipeline.model.names import language_name
from pipeline.sources import deepswe_tasks, huggingface
from pipeline.sources.context import Context
from pipeline.sources.task_fields import task_from
from pipeline.sources.task_languages import with_languages

_FIELDS = {
    "task_id": TASK_ID_NAMES,
    "repo": ["repository", "repository_url"],
    "base_commit": ["base_commit_hash", "base_sha"],
    "patch": ["reference_patch", "gold_patch"],
    "test_patch": [],
    "language": [],
}


def load_tasks(context: Context) -> None:
    config, source = context.config.tasks, without_secrets(context.config.tasks.source)
    tasks, origins = [], dict[str, str]()
    for origin, task in _read_tasks(config, context.fetcher, context.notes):
        if task.task_id in origins:
            raise InputError(f"{origin}: the task {task.task_id!r} is also at {origins[task.task_id]}; remove one")
        origins[task.task_id] = origin
        tasks.append(task)
    if not tasks:
        raise InputError(f"{source} holds no tasks; correct `tasks.source` in the config")
    _check_filter("repo_languages", [repo.lower() for repo in config.repo_languages], _repos(tasks), source)
    context.known_ids = set(origins)
    context.tasks = {
        task.task_id: task for task in _select(with_languages(tasks, config, context.notes), config, source)
    }


def _read_tasks(config: TasksConfig, fetcher: Fetcher, notes: list[str]) -> Iterator[tuple[str, Task]]:
    if config.commit:
        yield from deepswe_tasks.from_commit(config.source, config.commit.lower(), fetcher)
    elif huggingface.is_data_set(config.source):
        yield from _from_files(huggingface.split_files(config, fetcher), fetcher, notes)
    elif task_files := deepswe_tasks.task_files(config.source, fetcher):
        yield from deepswe_tasks.from_folder(config.source, task_files, fetcher)
    elif config.source.endswith(".git"):
        raise InputError(f"{without_secrets(config.source)} is a git repository; pin it with `commit` under [tasks]")
    else:
        yield from _from_files(data_files(config.source, "tasks.source", fetcher, notes), fetcher, notes)


def _from_files(locations: list[str], fetcher: Fetcher, notes: list[str]) -> Iterator[tuple[str, Task]]:
    for location in locations:
        file = fetcher.require(location, "tasks.source")
        required = ["task_id", "repo", "base_commit"]
        has_references = False
        for record in read_records(file, _FIELDS, required=required, keyed=("task_id", "patch")):
            has_references |= "patch" in record.values
            yield record.origin, task_from(record)
        if not has_references:
            notes.append(f"{file.name} has no `patch` column, so its tasks have no reference patches")


def _select(tasks: list[Task], config: TasksConfig, source: str) -> list[Task]:
    repos = None if config.repos is None else {repo.lower() for repo in config.repos}
    ids = None if config.ids is None else set(config.ids)
    languages = None if config.language is None else set(map(language_name, config.language))
    _check_filter("repos", repos, _repos(tasks), source)
    _check_filter("ids", ids, {task.task_id for task in tasks}, source)
    selected = [
        task
        for task in tasks
        if (repos is None or task.repo.lower() in repos)
        and (ids is None or task.task_id in ids)
        and (languages is None or task.language in languages)
    ]
    _check_filter("language", languages, {task.language for task in tasks}, source)
    if not selected:
        raise InputError(f"no task of {source} passes all of `repos`, `ids` and `language` under [tasks]; loosen one")
    return selected


def _repos(tasks: list[Task]) -> set[str]:
    return {task.repo.lower() for task in tasks}


def _check_filter(key: str, wanted: Collection[str] | None, present: set[str], source: str) -> None:
    """A value that selects nothing is a slip, and would quietly shrink the benchmark."""
    for value in sorted(set(wanted or ()) - present):
        close = difflib.get_close_matches(value, present, 1)
        fix = f"did you mean {close[0]!r}?" if close else f"remove it, or use one like {min(present)!r}"
        raise InputError(f"`tasks.{key}` in the config has {value!r}, but no task of {source} does; {fix}")
