"""Measures the changes that a repository accepted, and sums them up by who wrote them."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from parsimony.core.errors import InputError, MissingPrerequisiteError
from parsimony.core.measurement import DefinitionMeasurement
from parsimony.core.scope import Scope
from parsimony.git.budget import MOST_DEFINITIONS, largest_new_definitions
from pipeline.execution.measuring import Parsers
from pipeline.execution.runner import RunResult, run_benchmark
from pipeline.execution.settings import Settings
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Benchmark
from pipeline.model.defaults import ATTEMPT_SECONDS
from pipeline.model.progress import SILENT, Progress
from pipeline.model.row import Row
from pipeline.query import Run, querying
from pipeline.query.notices import CAUTION, left_out_notes
from pipeline.repos.bases import BaseSource
from pipeline.sources.history.authors import BOT
from pipeline.sources.history.config import HistoryConfig, HistorySpec, load_history_config, read_overrides
from pipeline.sources.history.source import History
from pipeline.store.manifest import BrokenRunError, Description

_ROLES = "SELECT submission, language, role, sum(net_units) AS net_units FROM roles GROUP BY ALL"
_DEFINITIONS = "SELECT language, task_id, submission, definitions FROM _stored WHERE submission <> $bot"


class View(NamedTuple):
    columns: list[str]
    rows: list[Row]


@dataclass(frozen=True)
class MeasuredHistory:
    run: RunResult
    summary: View  # history_summary
    trend: View  # history_trend
    roles: Sequence[Row]  # each author's net units of each role
    definitions: Sequence[Row]  # the largest new ones of each language
    caveats: list[str]  # what the figures cover and leave out; they belong beside them
    notes: list[str]


def measure_history(
    repo: str,
    out: str,
    scope: Scope,
    *,
    overwrite: bool = False,
    branch: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    languages: Sequence[str] = (),
    config_file: str | None = None,
    overrides_file: str | None = None,
    cache: Path | None = None,
    workers: int | None = None,
    attempt_seconds: float = ATTEMPT_SECONDS,
    progress: Progress = SILENT,
) -> MeasuredHistory:
    """Measures a folder's or a URL's history into the run at `out`. The globs of `scope` add to the config's."""
    if since and until and since > until:
        raise InputError("--since is later than --until. Swap them.")
    notes = []
    config = load_history_config(config_file) if config_file else HistoryConfig()
    config.scope.only += scope.only
    config.scope.include += scope.include
    config.scope.exclude += scope.exclude
    overrides_file = overrides_file or config.overrides
    overrides = list(read_overrides(overrides_file)) if overrides_file else []
    if overrides_file and not overrides:
        notes.append(f"{without_secrets(overrides_file)} has no row with a model or a tool, so it overrides nothing.")
    chosen = {"repo": repo, "branch": branch, "since": since, "until": until, "languages": sorted(set(languages))}
    history = History(HistorySpec.model_validate(dict(config) | chosen | {"overrides": overrides}), cache)
    if os.path.isdir(repo) and not os.path.samefile(repo, history.location):
        notes.append(f"Measuring all of {history.location}, which holds {repo}. To choose a part, give --path.")

    parsers = _parsers(history, cache)
    try:
        parsers.require(history.counted_languages)  # before any blob is fetched
    except MissingPrerequisiteError as error:
        raise MissingPrerequisiteError(f"{error}\nOr choose other languages with --language.") from error
    settings = Settings(
        out, history.bases, cache, parsers, workers, attempt_seconds=attempt_seconds, overwrite=overwrite
    )
    result = run_benchmark(history.benchmark(), settings, progress)
    notes += result.notes[len(result.manifest.notes) :]  # the others are among the caveats
    with querying(out) as run:
        caveats = [*left_out_notes(run), *run.manifest.notes, *_gaps(run), CAUTION]
        views = _view(run, "history_summary"), _view(run, "history_trend")
        return MeasuredHistory(result, *views, run.rows(_ROLES), _largest_definitions(run), caveats, notes)


def benchmark_from_manifest(manifest: Description, cache: Path | None = None) -> tuple[Benchmark, BaseSource, Parsers]:
    """Returns the source of a stored history, up to the commit that was its tip."""
    try:
        spec = HistorySpec.model_validate(manifest.config)
    except ValidationError as error:
        raise BrokenRunError(f"the run's manifest does not describe a history: {error.errors()[0]['msg']}") from error
    history = History(spec, cache)
    parsers = _parsers(history, cache)
    parsers.require(history.counted_languages)  # writing a patch may take one
    return history.benchmark(), history.bases, parsers


def _parsers(history: History, cache: Path | None) -> Parsers:
    return Parsers(cache, history.spec.parsers.typescript, history.counted_languages)


def _view(run: Run, name: str) -> View:
    columns, rows = run.stream(f"FROM {name}")
    return View(columns, list(rows))


def _largest_definitions(run: Run) -> list[Row]:
    found: dict[str, list[Row]] = defaultdict(list)
    for row in run.stream(_DEFINITIONS, bot=BOT)[1]:
        change = {"language": row["language"], "commit": row["task_id"][:12], "submission": row["submission"]}
        definitions = (DefinitionMeasurement(**each) for each in row["definitions"] or ())
        found[row["language"]] += [each._asdict() | change for each in largest_new_definitions(definitions)]
    order = itemgetter("units", "name", "path", "commit")
    return [row for rows in found.values() for row in heapq.nlargest(MOST_DEFINITIONS, rows, order)]


def _gaps(run: Run) -> Iterator[str]:
    """Yields sentences on what the figures leave out."""
    statuses = {status: count for status, count in run.manifest.statuses.items() if status != "measured"}
    if statuses:
        yield f"Rows without figures: {_listed(statuses)}. The status command says why."
    if "patch_unavailable" in statuses:
        yield "The repository lacks the content of some files, as a partial clone does. Give a whole clone, or its URL."
    flags = run.rows("SELECT flag, sum(flagged) AS flagged, sum(unchecked) AS unchecked FROM _flag_counts GROUP BY 1")
    for column, heading in (("flagged", "Rows flagged"), ("unchecked", "Rows on which a check could not be made")):
        if counts := {row["flag"]: row[column] for row in flags if row[column]}:
            yield f"{heading}: {_listed(counts)}."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
