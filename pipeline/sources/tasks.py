"""Loads a benchmark's tasks, gives each its language, and selects those that the config asks for."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from parsimony.core.errors import InputError, RefusalError
from parsimony.languages import header_language, in_scope_by_path, language_name, language_of_path
from parsimony.patches.reading import read_sections
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Task
from pipeline.model.config import TasksConfig
from pipeline.model.names import first_names
from pipeline.sources.task_files import read_tasks

# These have no unit rules. They are counted so that a Lua repository with one Python script is not taken for Python.
_WITHOUT_RULES = {
    "clojure": "clj cljs cljc",
    "dart": "dart",
    "elixir": "ex exs",
    "erlang": "erl",
    "f#": "fs",
    "fortran": "f f90",
    "groovy": "groovy",
    "haskell": "hs",
    "julia": "jl",
    "kotlin": "kt",
    "lua": "lua",
    "objective-c": "m mm",
    "ocaml": "ml mli",
    "perl": "pl pm",
    "r": "r",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "zig": "zig",
}
_BY_EXTENSION = {extension: name for name, extensions in _WITHOUT_RULES.items() for extension in extensions.split()}


def load_tasks(config: TasksConfig, fetcher: Fetcher, notes: list[str]) -> tuple[dict[str, Task], set[str]]:
    """The selected tasks by id, and the ids of all tasks."""
    source = without_secrets(config.source)
    tasks, origins = [], dict[str, str]()
    for origin, task in read_tasks(config, fetcher, notes):
        if task.task_id in origins:
            raise InputError(f"{origin}: the task {task.task_id!r} is also at {origins[task.task_id]}; remove one")
        origins[task.task_id] = origin
        tasks.append(task)
    if not tasks:
        raise InputError(f"{source} holds no tasks; correct `tasks.source` in the config")
    _check_filter("repo_languages", [repo.lower() for repo in config.repo_languages], _repos(tasks), source)
    selected = _select(_with_languages(tasks, config, notes), config, source)
    return {task.task_id: task for task in selected}, set(origins)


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
    """Refuse a value that selects nothing: it is a slip, and would quietly shrink the benchmark."""
    for value in sorted(set(wanted or ()) - present):
        close = difflib.get_close_matches(value, present, 1)
        fix = f"did you mean {close[0]!r}?" if close else f"remove it, or use one like {min(present)!r}"
        raise InputError(f"`tasks.{key}` in the config has {value!r}, but no task of {source} does; {fix}")


def _with_languages(tasks: list[Task], config: TasksConfig, notes: list[str]) -> list[Task]:
    """The tasks, each with the config's language, its own, or the one that its repository's patches are in."""
    stated = {repo.lower(): language for repo, language in config.repo_languages.items()}
    by_repo = defaultdict(list)
    for task in tasks:
        by_repo[task.repo.lower()].append(task)
    found = {
        repo: _language_of_repo(its_tasks)
        for repo, its_tasks in by_repo.items()
        if repo not in stated and not all(task.language for task in its_tasks)
    }
    assumed = config.language[0] if config.language and len(config.language) == 1 else "python"
    if (unknown := [repo for repo, language in found.items() if language is None]) and not config.language:
        notes.append(
            f"nothing shows the language of {first_names(unknown)}, so it is Python; see `tasks.repo_languages`"
        )

    def language(task: Task) -> str:
        return language_name(stated.get(task.repo.lower()) or task.language or found[task.repo.lower()] or assumed)

    return [replace(task, language=language(task)) for task in tasks]


def _language_of_repo(tasks: list[Task]) -> str | None:
    """The language with the most in-scope files over all reference patches. Tests and the rest only break ties."""
    references = list(_paths(task.reference_patch for task in tasks))
    paths = [*references, *_paths(task.test_patch.encode() for task in tasks if task.test_patch)]
    header = header_language(paths)
    in_scope, everything = _count(filter(_is_in_scope, references), header), _count(paths, header)
    candidates = sorted(everything)
    best = max(candidates, key=lambda name: (in_scope[name], everything[name], name in _WITHOUT_RULES), default=None)
    return best or next((task.language for task in tasks if task.language), None)


def _paths(patches: Iterable[bytes | None]) -> Iterator[str]:
    for patch in filter(None, patches):
        with suppress(RefusalError):
            yield from (section.new_path for section in read_sections(patch))


def _count(paths: Iterable[str], header: str) -> Counter[str]:
    names = (language_of_path(path, header) or _BY_EXTENSION.get(path.rpartition(".")[2].lower()) for path in paths)
    return Counter(filter(None, names))


def _is_in_scope(path: str) -> bool:
    if language := language_of_path(path):
        return in_scope_by_path(path, language)
    return "." in path and in_scope_by_path(path.rpartition(".")[0] + ".py", "python")  # not a test, nor vendored
