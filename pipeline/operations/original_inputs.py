"""Reads a run's inputs again, and finds where they are no longer what the run says."""

import json
import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import InputError
from parsimony.core.scope import Scope
from pipeline.execution.measuring import Parsers
from pipeline.execution.planning import Plan, PlannedShard, plan_benchmark
from pipeline.io.config_files import config_from_manifest, load_config
from pipeline.model.benchmark import HUMAN, Attempt, Benchmark
from pipeline.model.row import INPUT_FIELDS, Unreadable
from pipeline.operations.base_sources import base_source
from pipeline.operations.history import benchmark_from_manifest
from pipeline.published.findings import DIFFERENT_INPUT, ONE_SIDE, Key, Row, Tally, Verdict
from pipeline.published.integrity import CheckedRun
from pipeline.published.rows import RowIndex, TheirAttempt, differences, key_of
from pipeline.published.settings import RANKING_SETTINGS, changed_input, other_settings
from pipeline.repos.bases import BaseSource
from pipeline.sources import load_benchmark
from pipeline.store.manifest import Manifest

Location = str | os.PathLike[str]

SOURCE_COLUMNS = [name for name, _ in INPUT_FIELDS if name != "reuse_key"]


@dataclass(frozen=True)
class InputOverrides:
    """Where a run's inputs are now, if not where its manifest says."""

    config: str | None = None
    repo_url: str | None = None
    cache: Path | None = None
    offline: bool = False

    @classmethod
    def of(cls, config: Location | None, repo_url: Location | None, cache: Location | None, offline: bool) -> Self:
        config, repo_url = (os.fspath(each) if each else None for each in (config, repo_url))
        return cls(config, repo_url, Path(cache) if cache else None, offline)


@dataclass(eq=False)
class OriginalInputs:
    """A run's inputs, read again."""

    stated: Manifest  # what the run says of them
    benchmark: Benchmark
    plan: Plan
    bases: BaseSource
    parsers: Parsers
    failed_downloads: int = 0  # of patches, as `matching_rows` met them


def measured_parts(manifest: Manifest) -> list[Manifest]:
    """The runs that measured a run's rows: itself, those that were merged into it, or none for an import."""
    if manifest.kind == "merge":
        return [manifest.model_copy(update=part | {"kind": "benchmark"}) for part in manifest.config.get("parts", [])]
    return [] if manifest.kind == "import" else [manifest]


def matching_rows(
    parts: Sequence[OriginalInputs], index: RowIndex, tally: Tally, *, is_merge: bool = False
) -> Iterator[tuple[OriginalInputs, PlannedShard, Attempt, Row]]:
    """Yield each attempt whose stored row has these very inputs, shard by shard. Count every other in `tally`."""
    # A history's `repo` is the name of its folder, which may have changed.
    columns = [name for name in SOURCE_COLUMNS if (parts[0].benchmark.kind, name) != ("history", "repo")]
    references: set[Key] = set()

    def was_replaced(row: Row) -> bool:
        """True for a reference row that a merge dropped: it keeps the first that has a patch."""
        key = key_of(row)
        stored = index.find(key, any_language=False)
        if key in references or (row["patch_sha256"] is None and (stored is None or stored[1]["patch_sha256"])):
            return True
        references.add(key)
        return False

    originals = (
        TheirAttempt(key_of(row), (part, shard, attempt, row))
        for part in parts
        for shard in part.plan.shards
        for attempt, row in zip(part.plan.attempts(shard), part.plan.inputs(shard).to_pylist(), strict=True)
        if not (is_merge and attempt.submission == HUMAN and was_replaced(row))
    )
    only_there = Verdict(DIFFERENT_INPUT, "in the inputs, but not in the run")
    only_here = Verdict(DIFFERENT_INPUT, "in the run, but not in its inputs")
    for stored, (key, (part, shard, attempt, original), _, _), _ in index.join(originals, tally, only_there, only_here):
        if stored["subject"] is None:  # as in every row of an older run
            original["subject"] = None
        if stored["status"] == "not_measured" and isinstance(attempt.unavailable, Unreadable):
            tally.add(key, Verdict(ONE_SIDE, "it cannot be replayed", detail=attempt.unavailable))
        elif (attempt.unavailable and attempt.patch is None) or stored["status"] == "patch_unavailable":
            part.failed_downloads += bool(attempt.unavailable)
            tally.add(key, Verdict(ONE_SIDE, "the patch's download failed", detail=attempt.unavailable))
        elif found := differences(stored, original, columns):
            tally.add(key, Verdict(DIFFERENT_INPUT, differences=found))
        else:
            yield part, shard, attempt, stored


@contextmanager
def original_inputs(manifest: Manifest, overrides: InputOverrides) -> Iterator[OriginalInputs]:
    """Read the inputs that the manifest or `overrides` names. Downloads are made afresh, unless it is offline."""
    with ExitStack() as stack:
        benchmark, bases, parsers = load_inputs(manifest, overrides, refresh=not overrides.offline)
        with _naming_the_flag(manifest, overrides):
            plan = stack.enter_context(plan_benchmark(benchmark, overrides.cache))
        yield OriginalInputs(manifest, benchmark, plan, bases, parsers)


def load_inputs(
    manifest: Manifest, overrides: InputOverrides, *, refresh: bool = False, task_ids: Collection[str] | None = None
) -> tuple[Benchmark, BaseSource, Parsers]:
    """A run's source of attempts and of base files. With `task_ids`, other tasks may be left out."""
    with _naming_the_flag(manifest, overrides):
        if manifest.kind == "history":
            return _load_history(manifest, overrides)
        config = load_config(overrides.config) if overrides.config else config_from_manifest(manifest.config)
        cache, repo_url, offline = overrides.cache, overrides.repo_url, overrides.offline
        benchmark = load_benchmark(
            config, cache=resolve_cache(cache), offline=offline, refresh=refresh, repo_url=repo_url, task_ids=task_ids
        )
        return benchmark, base_source(config, repo_url, cache, offline), Parsers(cache, config.parsers.typescript)


def _load_history(manifest: Manifest, overrides: InputOverrides) -> tuple[Benchmark, BaseSource, Parsers]:
    if overrides.config:
        raise InputError("a history is read from its repository alone. Give --repo-url, not --config.")
    config: Row = manifest.config | ({"repo": overrides.repo_url} if overrides.repo_url else {})
    return benchmark_from_manifest(manifest.model_copy(update={"config": config}), overrides.cache)


@contextmanager
def _naming_the_flag(manifest: Manifest, overrides: InputOverrides) -> Iterator[None]:
    """Add to an InputError the flag that finds inputs which have moved."""
    try:
        yield
    except InputError as error:
        if overrides.config:
            raise
        cause = str(error).partition("; correct")[0].rstrip(".")
        flag = "--repo-url" if manifest.kind == "history" else "--config"
        raise InputError(f"cannot read the run's inputs: {cause}. If they have moved, give {flag}.") from error


def changed_inputs(run: CheckedRun, inputs: OriginalInputs) -> list[Row]:
    """The files and settings that are not as the manifest has them, once the attempts have been read."""
    manifest, benchmark = inputs.stated, inputs.benchmark
    found = [
        (location, f"its SHA-256 was {sha256} and is now {benchmark.inputs[location]}")
        for location, sha256 in _stated_hashes(manifest, benchmark).items()
        if benchmark.inputs[location] != sha256
    ]
    stated, scope = (
        json.dumps(each, sort_keys=True) for each in (asdict(Scope()) | manifest.scope, asdict(benchmark.scope))
    )
    if stated != scope:
        found.append(("scope", f"the run states {stated}, and the config {scope}"))
    settings = {each.name: {key: getattr(each, key) for key in RANKING_SETTINGS} for each in benchmark.submissions}
    return [*(changed_input(*each) for each in found), *other_settings(run, settings, "in its inputs")]


def count_unread_inputs(manifest: Manifest, benchmark: Benchmark) -> int:
    return len(manifest.inputs) - len(_stated_hashes(manifest, benchmark))


def _stated_hashes(manifest: Manifest, benchmark: Benchmark) -> dict[str, str]:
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
