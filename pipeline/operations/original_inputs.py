"""Reads a run's inputs again, and finds where they are no longer what the run says."""

import json
import posixpath
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import InputError
from parsimony.core.scope import Scope
from pipeline.execution.plan import Plan
from pipeline.execution.runner import reference_attempts
from pipeline.execution.settings import Parsers
from pipeline.execution.staging import StagedRow, Staging
from pipeline.io.config_files import config_from_manifest, load_config
from pipeline.model.benchmark import Benchmark
from pipeline.model.row import INPUT_FIELDS
from pipeline.operations.base_sources import base_source
from pipeline.published.results import DIFFERENT_INPUT, Row
from pipeline.repos.bases import BaseSource
from pipeline.repos.checked_clones import CheckedClones
from pipeline.repos.clones import CloneCache
from pipeline.sources import load_benchmark
from pipeline.sources.history import benchmark_from_manifest
from pipeline.store.manifest import Manifest

_INPUT_NAMES = [name for name, _ in INPUT_FIELDS]
SOURCE_COLUMNS = [name for name in _INPUT_NAMES if name != "reuse_key"]


@dataclass(frozen=True)
class InputOverrides:
    """What a manifest does not know, or what has changed since it was written."""

    config: str | None = None
    repo_url: str | None = None
    cache: Path | None = None
    offline: bool = False


@dataclass(frozen=True)
class OriginalInputs:
    benchmark: Benchmark
    plan: Plan
    bases: BaseSource
    parsers: Parsers

    def row(self, staged: StagedRow) -> Row:
        """The input columns, as a shard gives them."""
        row = dict(zip(_INPUT_NAMES, self.plan.input_values(staged), strict=True))
        return row | {"date": None if staged.date is None else datetime(1970, 1, 1) + timedelta(0, 0, staged.date)}


@contextmanager
def original_inputs(manifest: Manifest, where: InputOverrides) -> Iterator[OriginalInputs]:
    """Downloads are made afresh, unless `where` is offline."""
    cache = resolve_cache(where.cache)
    with _advice(manifest, where):
        benchmark, bases, parsers = _load(manifest, where, cache)
    with closing(Staging(benchmark.tasks, cache)) as staging:
        with _advice(manifest, where):
            staging.load(chain(reference_attempts(benchmark), benchmark.attempts()))
        yield OriginalInputs(benchmark, Plan(staging, benchmark.scope), bases, parsers)


def _load(manifest: Manifest, where: InputOverrides, cache: Path) -> tuple[Benchmark, BaseSource, Parsers]:
    if manifest.kind == "history":
        return _load_history(manifest, where)
    config = load_config(where.config) if where.config else config_from_manifest(manifest.config)
    bases = base_source(config, where.repo_url, where.cache, where.offline)
    if isinstance(bases, CloneCache):
        bases = CheckedClones(bases.url_template, bases.cache, bases.offline)
    benchmark = load_benchmark(config, cache=cache, offline=where.offline, refresh=not where.offline)
    return benchmark, bases, Parsers(where.cache, config.parsers.typescript)


def _load_history(manifest: Manifest, where: InputOverrides) -> tuple[Benchmark, BaseSource, Parsers]:
    if where.config:
        raise InputError("a history is read from its repository alone. Give --repo-url, not --config.")
    config: Row = manifest.config | ({"repo": where.repo_url} if where.repo_url else {})
    return benchmark_from_manifest(manifest.model_copy(update={"config": config}), where.cache)


@contextmanager
def _advice(manifest: Manifest, where: InputOverrides) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if where.config:
            raise
        cause = str(error).partition("; correct")[0].rstrip(".")
        flag = "--repo-url" if manifest.kind == "history" else "--config"
        raise InputError(f"cannot read the run's inputs: {cause}. If they have moved, give {flag}.") from error


def changed_inputs(manifest: Manifest, benchmark: Benchmark) -> list[Row]:
    """The files and settings that are not as the manifest has them. Rows are not looked at."""
    found = [
        (location, f"its SHA-256 was {sha256} and is now {benchmark.inputs[location]}")
        for location, sha256 in _counterparts(manifest, benchmark).items()
        if benchmark.inputs[location] != sha256
    ]
    stated, scope = (
        json.dumps(each, sort_keys=True) for each in (asdict(Scope()) | manifest.scope, asdict(benchmark.scope))
    )
    if stated != scope:
        found.append(("scope", f"the run states {stated}, and the config {scope}"))
    ranked = {submission.name: submission.ranked for submission in benchmark.submissions}
    for entry in manifest.submissions:
        if ranked.get(entry.name, entry.ranked) != entry.ranked:
            found.append((entry.name, f"it is ranked only in the {'run' if entry.ranked else 'config'}"))
    return [{"result": DIFFERENT_INPUT, "input": name, "detail": detail} for name, detail in found]


def count_unread_inputs(manifest: Manifest, benchmark: Benchmark) -> int:
    return len(manifest.inputs) - len(_counterparts(manifest, benchmark))


def _counterparts(manifest: Manifest, benchmark: Benchmark) -> dict[str, str]:
    """The manifest's hashes, under the locations that those files have now."""
    hashes = {location: sha256 for location, sha256 in manifest.inputs.items() if location in benchmark.inputs}
    if _is_bundle(manifest.config) == _is_bundle(benchmark.config):  # a bundle's files are its own
        then = _by_relative_path(manifest.inputs.keys() - hashes.keys())
        now = _by_relative_path(benchmark.inputs.keys() - hashes.keys())
        hashes |= {now[path]: manifest.inputs[then[path]] for path in sorted(then.keys() & now.keys())}
    return hashes


def _by_relative_path(locations: Collection[str]) -> dict[str, str]:
    paths = {"/" + location: location for location in locations}
    folder = posixpath.commonpath(map(posixpath.dirname, paths)) if paths else "/"
    return {posixpath.relpath(path, folder): location for path, location in paths.items()}


def _is_bundle(config: Row) -> bool:
    return isinstance(config.get("repos"), dict) and "bundle" in config["repos"]
