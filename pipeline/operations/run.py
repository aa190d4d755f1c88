"""Measures a benchmark from its config, or says what that would take."""

import os
from dataclasses import replace
from pathlib import Path

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import InputError
from pipeline.execution.measuring import Parsers
from pipeline.execution.ray_session import address_of_enclosing_job
from pipeline.execution.runner import RepoForecast, RunResult, forecast, run_benchmark
from pipeline.execution.settings import Settings
from pipeline.execution.versions import PYTHON_MINOR
from pipeline.io.config_files import load_config
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Benchmark, describe_layouts
from pipeline.model.defaults import ATTEMPT_SECONDS, LONGEST_ATTEMPT_SECONDS
from pipeline.model.progress import SILENT, Progress
from pipeline.operations.base_sources import base_notes, base_source
from pipeline.sources import load_benchmark

_Location = str | os.PathLike[str]


def run(
    config: _Location,
    out: _Location | None = None,
    *,
    repo_url: _Location | None = None,
    cache: _Location | None = None,
    workers: int | None = None,
    address: str | None = None,
    offline: bool = False,
    refresh: bool = False,
    overwrite: bool = False,
    attempt_timeout: float = ATTEMPT_SECONDS,
    progress: Progress = SILENT,
) -> RunResult:
    """Measure the benchmark of a config into `out`, a folder or URL, and reuse the rows there that still hold.

    `out` defaults to the config's `output`, and the keywords are the flags of `parsimony run`. Rows that failed
    raise nothing: the result's `complete` is then False, and the same call tries just those again.
    """
    if workers is not None and workers < 0:
        raise InputError(f"workers is {workers}. Give 0 to stay in this process, or more.")
    if address and workers == 0:
        raise InputError("--workers 0 stays in this process and --address joins a cluster. Leave one out.")
    if not 0 < attempt_timeout <= LONGEST_ATTEMPT_SECONDS:
        raise InputError(f"attempt_timeout is {attempt_timeout}. Give 1 to {LONGEST_ATTEMPT_SECONDS} seconds.")
    benchmark, settings, notes = _load(config, out, repo_url, cache, offline, refresh, dry_run=False)
    address = address or address_of_enclosing_job()
    settings = replace(settings, workers=workers, address=address, attempt_seconds=attempt_timeout, overwrite=overwrite)
    result = run_benchmark(benchmark, settings, progress)
    return replace(result, notes=[*notes, *result.notes])


def dry_run(
    config: _Location,
    out: _Location | None = None,
    *,
    repo_url: _Location | None = None,
    cache: _Location | None = None,
    offline: bool = False,
    refresh: bool = False,
    overwrite: bool = False,
) -> tuple[list[RepoForecast], list[str]]:
    """What `run` would fetch, measure and reuse for each repository, and its notes."""
    benchmark, settings, notes = _load(config, out, repo_url, cache, offline, refresh, dry_run=True)
    repos, run_notes = forecast(benchmark, replace(settings, overwrite=overwrite))
    return repos, [*describe_layouts({each.name: each.layout for each in benchmark.submissions}), *notes, *run_notes]


def _load(
    location: _Location,
    out: _Location | None,
    repo_url: _Location | None,
    cache: _Location | None,
    offline: bool,
    refresh: bool,
    dry_run: bool,
) -> tuple[Benchmark, Settings, list[str]]:
    if offline and refresh:
        raise InputError("--refresh downloads and --offline forbids it. Leave one out.")
    config = load_config(os.fspath(location))
    output = os.fspath(out) if out else config.output
    if not output:
        raise InputError(f"{without_secrets(os.fspath(location))} has no `output`. Add one, or give --out.")
    # Absolute, since a cluster's nodes have other working folders; if none is given, each node has its own default.
    folder = resolve_cache(Path(cache)) if cache else None
    repos = os.fspath(repo_url) if repo_url else None
    bases = base_source(config, repos, folder, offline)
    notes = base_notes(bases)
    if config.python and config.python.split(".")[:2] != PYTHON_MINOR.split("."):
        notes.append(
            f"The config asks for Python {config.python} and this is {PYTHON_MINOR}: some files may parse on only one."
        )
    benchmark = load_benchmark(
        config, cache=resolve_cache(folder), repo_url=repos, offline=offline, refresh=refresh, dry_run=dry_run
    )
    return benchmark, Settings(output, bases, folder, Parsers(folder, config.parsers.typescript)), notes
