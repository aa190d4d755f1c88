"""Writes a first config for files that the user already has."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from parsimony.core.cache_folder import default_cache
from parsimony.core.errors import InputError
from pipeline.io.config_files import parse_config
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.locations import is_data_file, join, write_atomically
from pipeline.model.addresses import is_url
from pipeline.model.config import DownloadsConfig, ReposConfig
from pipeline.sources import load_benchmark
from pipeline.sources.folder import SubmissionFolder
from pipeline.sources.table import is_table

_TEMPLATE = """\
# Relative paths start at this file. Run it with `parsimony run`.
name = {name}
output = {output}

[tasks]
source = {tasks}
# repos = ["owner/name"]    # measure only these; `ids` and `language` filter too

[repos]
url = {repo_url}    # a local path works too
"""
_SUBMISSIONS = """
[[submissions]]
{key} = {location}
# ranked = false    # for a run that graded itself
"""


@dataclass(frozen=True)
class InitResult:
    """How much the new config reads, and the notes from reading it."""

    tasks: int
    submissions: int
    attempts: int
    notes: list[str]


def init(
    tasks: str | None, submissions: str | None, out: Path, *, repo_url: str | None = None, force: bool = False
) -> InitResult:
    """Write a config to `out`, if the inputs can be read. Without `tasks`, the working folder's are used."""
    if out.exists() and not force:
        raise InputError(f"{out} exists; choose another --out, or replace it with --force")
    if tasks is None:
        tasks, submissions = _find_tasks_here(), "submissions" if os.path.isdir("submissions") else None
    text = _draft_config(tasks, submissions, repo_url, out, Fetcher(default_cache(), DownloadsConfig()))
    benchmark = load_benchmark(parse_config(text, str(out)), cache=default_cache(), dry_run=True)
    attempts = sum(1 for _ in benchmark.attempts())
    write_atomically(out, text.encode())
    return InitResult(len(benchmark.tasks), len(benchmark.submissions), attempts, benchmark.notes)


def _find_tasks_here() -> str:
    found = [path.name for path in Path().glob("tasks*") if is_data_file(path.name) or path.name == "tasks"]
    if len(found) != 1:
        raise InputError("cannot tell which file holds the tasks; name it: parsimony init TASKS [SUBMISSIONS]")
    return found[0]


def _draft_config(tasks: str, submissions: str | None, repo_url: str | None, out: Path, fetcher: Fetcher) -> str:
    folder = Path(os.path.abspath(out)).parent
    name = folder.name or "benchmark" if out.stem in ("benchmark", "config") else out.stem
    text = _TEMPLATE.format(
        name=_quoted(name),
        output=_quoted(f"runs/{name}"),
        tasks=_quoted(_seen_from(folder, tasks)),
        repo_url=_quoted(_seen_from(folder, repo_url) if repo_url else ReposConfig().url),
    )
    if submissions is None:
        return text
    key, location = _entry(submissions if is_url(submissions) else os.path.abspath(submissions), fetcher)
    return text + _SUBMISSIONS.format(key=key, location=_quoted(_seen_from(folder, location)))


def _entry(location: str, fetcher: Fetcher) -> tuple[str, str]:
    """The key and value for a table or a folder of them, one submission, or a folder of submissions."""
    if "*" in location:
        return "source", location
    names = fetcher.list_files(location)
    if names == []:
        raise InputError(f"{location} does not exist or is empty; name a folder of submissions")
    if names == [""] or (names is None and is_data_file(location)):
        return "table" if is_table(fetcher.require(location, "source")) else "source", location
    if names is None:
        return "source", location
    first = next((name for name in names if is_data_file(name) and "/" not in name), None)
    if first and is_table(fetcher.require(join(location, first), "source")):
        return "table", location
    return "source", location if SubmissionFolder(location, fetcher).is_one_submission() else join(location, "*")


def _seen_from(folder: Path, location: str) -> str:
    """The location for the config: relative where it is near, so that the two can move together."""
    if ":" in location.partition("/")[0]:
        return location
    path = os.path.abspath(os.path.expanduser(location))
    relative = os.path.relpath(path, folder)
    return path if relative.startswith("../../") else relative


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
