"""Gives each task its language: the config's, the task's own, or the one that its repository's patches are in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from parsimony.core.errors import InvalidPatchError
from parsimony.languages import in_scope_by_path, language_of_path
from parsimony.patches.reading import read_sections
from pipeline.model.benchmark import Task
from pipeline.model.config import TasksConfig
from pipeline.model.names import first_names, language_name

# These have no unit rules. They are counted so that a C repository with one Python script is not taken for Python.
_WITHOUT_RULES = {
    "c": "c h",
    "c++": "cc cpp cxx hh hpp hxx cu",
    "c#": "cs",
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
    "ruby": "rb",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "zig": "zig",
}
_BY_EXTENSION = {extension: name for name, extensions in _WITHOUT_RULES.items() for extension in extensions.split()}


def with_languages(tasks: list[Task], config: TasksConfig, notes: list[str]) -> list[Task]:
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
    tests = _paths(task.test_patch.encode() for task in tasks if task.test_patch)
    in_scope, everything = _count(filter(_is_in_scope, references)), _count([*references, *tests])
    if everything["c++"]:  # its headers end in .h too
        for counts in (in_scope, everything):
            counts[max("c++", "c", key=everything.__getitem__)] = counts.pop("c", 0) + counts.pop("c++", 0)
    candidates = sorted(everything)
    best = max(candidates, key=lambda name: (in_scope[name], everything[name], name in _WITHOUT_RULES), default=None)
    return best or next((task.language for task in tasks if task.language), None)


def _paths(patches: Iterable[bytes | None]) -> Iterator[str]:
    for patch in filter(None, patches):
        with suppress(InvalidPatchError):
            yield from (section.new_path for section in read_sections(patch))


def _count(paths: Iterable[str]) -> Counter[str]:
    names = (language_of_path(path) or _BY_EXTENSION.get(path.rpartition(".")[2].lower()) for path in paths)
    return Counter(filter(None, names))


def _is_in_scope(path: str) -> bool:
    if language := language_of_path(path):
        return in_scope_by_path(path, language)
    return "." in path and in_scope_by_path(path.rpartition(".")[0] + ".py", "python")  # not a test, nor vendored
