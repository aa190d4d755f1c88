"""Reads attempts' patches again from a run's inputs, and gives their changed lines with the units on each."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from parsimony.core.errors import BaseUnavailableError, InputError, RefusalError
from parsimony.explaining.lines import FileExplanation
from parsimony.measuring import PreparedPatch, prepare
from pipeline.execution.planning import reference_attempts
from pipeline.io.local_paths import with_absolute_paths
from pipeline.model.benchmark import HUMAN, Benchmark
from pipeline.model.row import Row
from pipeline.operations.original_inputs import InputOverrides, load_inputs, measured_parts
from pipeline.published.findings import Key
from pipeline.published.rows import key_of
from pipeline.query import Run
from pipeline.repos.bases import BaseFiles
from pipeline.store.manifest import Manifest

# What `changed_code` needs of a row of the view `_rows`.
COLUMNS = "submission, task_id, attempt, language, patch_sha256, status, detail, imported, units_added, units_deleted"
_CHANGED = "Its patch has changed since the run: the SHA-256 is not the one that was measured."
_OTHER_FIGURES = "It now gives other figures than the run holds: the scope or the analyzer has changed. Run again."


class ChangedCode(NamedTuple):
    files: tuple[FileExplanation, ...] = ()  # those in scope
    why_not: str | None = None  # a sentence, if the code cannot be shown. It may name this machine's folders
    is_fault: bool = False  # the run had the code, and its inputs no longer give it


def changed_code(run: Run, rows: Sequence[Row], overrides: InputOverrides) -> dict[Key, ChangedCode]:
    """The code of each row, or why there is none. Only a patch with the row's hash and figures is shown."""
    found = {key_of(row): ChangedCode(why_not=why) for row in rows if (why := _why_there_is_none(row))}
    wanted = {key_of(row): row for row in rows if key_of(row) not in found}
    absent = _fault("Its patch is no longer among the run's inputs. If they have moved, give --config.")
    for part in measured_parts(with_absolute_paths(run.manifest, run.folder)):
        if missing := {key: row for key, row in wanted.items() if key not in found or found[key].is_fault}:
            try:
                found.update(_read_part(part, missing, overrides))
            except InputError as error:
                absent = _fault(f"Its patch was not read: {error}")
    return {key: found.get(key, absent) for key in map(key_of, rows)}


def _why_there_is_none(row: Row) -> str | None:
    if row["imported"]:
        return "It is imported: the run holds its totals, but not its patch, so there is no code to show."
    if row["status"] != "measured":
        return f"It has no units to show, as its status is {row['status']}" + (
            f" ({row['detail']})." if row["detail"] else "."
        )
    return None


def _fault(sentence: str) -> ChangedCode:
    return ChangedCode(why_not=sentence, is_fault=True)


def _read_part(part: Manifest, rows: Mapping[Key, Row], overrides: InputOverrides) -> Iterator[tuple[Key, ChangedCode]]:
    benchmark, bases, parsers = load_inputs(part, overrides, task_ids={row["task_id"] for row in rows.values()})
    tasks = {task.task_id: task for task in benchmark.tasks}
    by_commit: dict[tuple[str, str | None], dict[Key, PreparedPatch]] = defaultdict(dict)
    for key, patch, unavailable in _patches(benchmark, rows):
        if patch is None:
            yield key, _fault(f"Its patch could not be had: {unavailable or 'it is no longer there'}")
        # A history's patch is written from its commit, whose id is the hash, and releases write it differently.
        elif part.kind != "history" and hashlib.sha256(patch).hexdigest() != rows[key]["patch_sha256"]:
            yield key, _fault(_CHANGED)
        else:
            task = tasks[rows[key]["task_id"]]
            by_commit[task.repo, task.base_commit][key] = prepare(patch, rows[key]["language"], benchmark.scope)
    parsers.require({patch.language for patches in by_commit.values() for patch in patches.values()})
    for (repo, commit), patches in by_commit.items():
        paths = {path for patch in patches.values() for path in patch.counted_paths}
        base = bases.read(repo, {commit: paths})[commit] if commit and paths else BaseFiles(dict.fromkeys(paths))
        yield from ((key, _explained(patch, base, rows[key])) for key, patch in patches.items())


def _patches(benchmark: Benchmark, rows: Mapping[Key, Row]) -> Iterator[tuple[Key, bytes | None, str | None]]:
    """The patch that the inputs have for each row, or why it is unavailable. Reading stops once all are found."""
    languages, waiting = {task.task_id: task.language for task in benchmark.tasks}, set(rows)
    for each in chain(reference_attempts(benchmark), benchmark.attempts()):
        key = each.submission, each.task_id, each.attempt, each.language or languages.get(each.task_id, "")
        if key in waiting and (each.patch is not None or each.submission != HUMAN):
            waiting.remove(key)
            yield key, each.patch, each.unavailable
            if not waiting:
                return


def _explained(patch: PreparedPatch, base: BaseFiles, row: Row) -> ChangedCode:
    try:
        files = patch.explain(base)
    except BaseUnavailableError as error:
        return _fault(f"Its base files could not be read: {str(error).rstrip('.')}. Check --repo-url and --cache.")
    except RefusalError as error:
        return _fault(f"Its patch is now refused, as {error.status}: {error}")
    figures = sum(len(file.added) for file in files), sum(len(file.deleted) for file in files)
    if figures != (row["units_added"], row["units_deleted"]):
        return _fault(_OTHER_FIGURES)
    return ChangedCode(files)
