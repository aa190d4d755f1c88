"""Writes a first config for files that the user already has."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from parsimony.core.cache_folder import default_cache
from parsimony.core.errors import InputError
from parsimony.core.text import EncodingError
from pipeline.io.config_files import parse_config
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.globs import expand, is_paperwork
from pipeline.io.locations import is_data_file, is_hidden, join, local_path, write_atomically
from pipeline.io.reading import first_fields
from pipeline.io.reading.fields import PATCH_NAMES
from pipeline.model.addresses import is_url, without_secrets
from pipeline.model.benchmark import Submission
from pipeline.model.config import Config, DownloadsConfig, ReposConfig
from pipeline.sources import load_benchmark
from pipeline.sources.context import Context, Roster
from pipeline.sources.layouts.detection import holds_one_submission
from pipeline.sources.replay import read_records_at, unlisted_hosts
from pipeline.sources.table import is_table
from pipeline.sources.templates import is_template
from pipeline.sources.upstream import holds_records, read_upstream

_TEMPLATE = """\
# Relative paths start at this file. Run it with `parsimony run`.
{top}
{tasks}
[repos]
{repos}    # a local path works too
"""
_TASKS = """
[tasks]
{}
# repos = ["owner/name"]    # measure only these; `ids` and `language` filter too
"""
_RECORDS = """
[[submissions]]
{}
hosts = {}    # the only ones that are asked for patches
"""
_SUBMISSIONS = """
[[submissions]]
{}
# ranked = false    # for a run that graded itself
"""
_RECORDS_FILE = re.compile(r"\.jsonl(\.gz)?$", re.IGNORECASE)
_TABLE_PART = re.compile(r"([^/]+=[^/]*/)*[^/]+|.*\.arrow")  # at the top, in Hive's folders, or in a saved data set


@dataclass(frozen=True)
class InitResult:
    """What the new config reads, and the notes from reading it."""

    tasks: int
    submissions: list[Submission]
    attempts: int
    notes: list[str]


def init(
    tasks: str | None,
    submissions: str | None,
    out: Path,
    *,
    repo_url: str | None = None,
    encoding: str | None = None,
    threshold: float | None = None,
    force: bool = False,
) -> InitResult:
    """Write a config to `out`, if the inputs can be read. Without `tasks`, the working folder's are used.

    Upstream's records may stand for either: they name their tasks too.
    """
    if out.exists() and not force:
        raise InputError(f"{out} exists; choose another --out, or replace it with --force")
    if tasks is None:
        tasks, submissions = _find_tasks_here(), "submissions" if os.path.isdir("submissions") else None
    folder = Path(os.path.abspath(out)).parent
    name = folder.name or "benchmark" if out.stem in ("benchmark", "config") else out.stem
    fetcher = Fetcher(default_cache(), DownloadsConfig()).with_encoding(encoding, "--encoding")
    boards = [each for each in (tasks, submissions) if each and _is_board(each, fetcher)]
    text = _TEMPLATE.format(
        top=_keys(name=name, output=f"runs/{name}"),
        tasks="" if tasks in boards else _TASKS.format(_keys(source=_seen_from(folder, tasks), encoding=encoding)),
        repos=_keys(url=_seen_from(folder, repo_url) if repo_url else ReposConfig().url),
    )
    notes = []
    for board in boards:
        hosts = unlisted_hosts(read_records_at(board, fetcher, []), [], fetcher)
        text += _RECORDS.format(_keys(records=_seen_from(folder, board), encoding=encoding), json.dumps(hosts))
        if hosts:
            notes.append(f"`run` will ask {', '.join(hosts)} for patches; remove from `hosts` any that you distrust")
    try:
        if submissions is not None and submissions not in boards:
            location = submissions if is_url(submissions) else os.path.abspath(os.path.expanduser(submissions))
            options = {"encoding": encoding, "threshold": threshold}
            draft = parse_config(text + _SUBMISSIONS.format(_keys(source=location, **options)), str(out))
            key, location = _entry(location, draft)
            text += _SUBMISSIONS.format(_keys(**{key: _seen_from(folder, location)}, **options))
        benchmark = load_benchmark(parse_config(text, str(out)), cache=default_cache(), dry_run=True)
        attempts = sum(1 for _ in benchmark.attempts())
    except EncodingError as error:  # there is no config yet to put the key in
        raise InputError(re.sub(r"`encoding`.*?\]+", "--encoding", str(error))) from error
    write_atomically(out, text.encode())
    return InitResult(len(benchmark.tasks), benchmark.submissions, attempts, notes + benchmark.notes)


def _find_tasks_here() -> str:
    found = [path.name for path in Path().glob("tasks*") if is_data_file(path.name) or path.name == "tasks"]
    if len(found) != 1:
        raise InputError("cannot tell which file holds the tasks; name it: parsimony init TASKS [SUBMISSIONS]")
    return found[0]


def _is_board(location: str, fetcher: Fetcher) -> bool:
    """True for a file of upstream's records, which hold patches' hashes but no patches, or a local folder with one."""
    with suppress(InputError):  # what it is then read as says what is wrong
        matches = [location] if local_path(location) is None else expand(location, "records", fetcher)
        for match in matches:
            inside = [join(match, name) for name in sorted(os.listdir(match))] if os.path.isdir(match) else [match]
            for file in filter(None, map(fetcher.find, filter(_RECORDS_FILE.search, inside))):
                may_be = holds_records(file) and not first_fields(file, PATCH_NAMES)
                if may_be and any(record.patch_sha256 for record in read_upstream(file)):
                    return True
    return False


def _entry(location: str, draft: Config) -> tuple[str, str]:
    """The key and value for a path template, a table or a folder of them, or one or several submissions."""
    if is_template(location):
        return "patches", location
    if "*" in location:
        return "source", location
    entry = draft.submissions[-1]
    fetcher = Fetcher(default_cache(), draft.downloads).with_encoding(entry.encoding, "--encoding")
    names = fetcher.list_files(location)
    if names == []:
        raise InputError(f"{without_secrets(location)} does not exist or is empty; name a folder of submissions")
    if names == [""] or (names is None and is_data_file(location)):
        return "table" if is_table(fetcher.require(location, "source")) else "source", location
    if names is None:
        return "source", location
    data = [name for name in names if is_data_file(name) and not (is_hidden(name) or is_paperwork(name))]
    tables = (is_table(fetcher.require(join(location, name), "source")) for name in data)
    first = next(filter(_TABLE_PART.fullmatch, data), None)
    has_table = first and is_table(fetcher.require(join(location, first), "source"))
    if has_table and all(tables):
        return "table", location
    is_one = holds_one_submission(location, Context(draft, entry, fetcher, {}, set(), [], Roster()))
    if has_table and not is_one:  # its reader names the part that is wrong
        return "table", location
    return "source", location if is_one else join(location, "*")


def _seen_from(folder: Path, location: str) -> str:
    """The location for the config: relative where it is near, so that the two can move together."""
    if ":" in location.partition("/")[0]:
        return location
    path = os.path.abspath(os.path.expanduser(location))
    relative = os.path.relpath(path, folder)
    return path if relative.startswith("../../") else relative


def _keys(**values: object) -> str:
    return tomli_w.dumps({key: value for key, value in values.items() if value is not None}).rstrip()
