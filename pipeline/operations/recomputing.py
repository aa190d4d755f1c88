"""Measures a sample of a run again from its original inputs, whole file by whole file."""

import hashlib
import heapq
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from parsimony.core.measurement import Measurement
from pipeline.execution.measuring import Batch, measure_batch, measure_in_child
from pipeline.execution.planning import PlannedShard
from pipeline.execution.versions import analyzer_version, versions
from pipeline.execution.worker import result_columns
from pipeline.model.benchmark import Attempt
from pipeline.model.names import first_names
from pipeline.model.progress import Progress
from pipeline.model.row import MEASURED_FIELDS, RETRIED_STATUSES
from pipeline.operations.base_sources import base_notes
from pipeline.operations.original_inputs import (
    InputOverrides,
    OriginalInputs,
    changed_inputs,
    count_unread_inputs,
    matching_rows,
    measured_parts,
    original_inputs,
)
from pipeline.published.findings import DIFFERENT_INPUT, MISMATCH, Check, Key, Row, Tally, Verdict
from pipeline.published.integrity import CheckedRun
from pipeline.published.rows import FLAG_COLUMNS, JUDGED, RESULT_COLUMNS, compare_rows, key_of
from pipeline.store.digests import GROUPS, JUDGED_GROUPS
from pipeline.store.manifest import Manifest

_RESULTS = (*RESULT_COLUMNS, "touched_files", "excluded_files", "files")
_FLAGS = (*FLAG_COLUMNS, "flag_details")
_EVERY_RESULT = [name for name, _ in MEASURED_FIELDS if name != "detail"]
_FIXED = {name for group, names in GROUPS.items() if group not in JUDGED_GROUPS for name in names}
_LATER = [name for name in _EVERY_RESULT if name in _FIXED and name not in _RESULTS]
_WORTH_PROCESSES = 200  # rows; for fewer, starting processes takes longer than measuring
_T = TypeVar("_T")


@dataclass(frozen=True)
class Sampling:
    size: int | None  # None: every row
    seed: int = 0
    workers: int | None = None


def check_recomputed(
    run: CheckedRun, sampling: Sampling, overrides: InputOverrides, limit: int, progress: Progress
) -> Check:
    """Compare every measured row's inputs with the original ones, which is cheap, and measure the sample again."""
    check, manifest = Check("recompute", "Rows against a new measurement of the original inputs"), run.located
    tally, done, unmeasured = Tally(limit, other_side="from the inputs"), 0, 0
    with ExitStack() as stack:
        parts = [stack.enter_context(original_inputs(part, overrides)) for part in _parts(manifest, overrides)]
        for part in parts:
            part.parsers.require(part.plan.languages_with_patches)
        changed = check.tables["inputs"] = [row for part in parts for row in changed_inputs(run, part)]
        index = stack.enter_context(run.index(with_imported=False))
        sample = _draw(index.keys(), manifest.digest, sampling)
        size = len(index if sample is None else sample)
        cores = (os.cpu_count() or 1) * (size >= _WORTH_PROCESSES)
        progress.rows(0, size)
        batches = _batches(matching_rows(parts, index, tally, is_merge=manifest.kind == "merge"), sample)
        for (part, rows), measurements in _measured(batches, cores if sampling.workers is None else sampling.workers):
            for stored, fresh in zip(rows, result_columns(measurements).to_pylist(), strict=True):
                unmeasured += fresh["status"] in RETRIED_STATUSES
                tally.add(key_of(stored), _compare(stored, fresh, part.stated, bool(changed)))
            progress.rows(done := done + len(rows), size)
        chosen = "all" if sample is None else f"a sample (--seed {sampling.seed}) of {size:,} of its"
        check.sentences.append(f"The run's inputs were read again, to measure {chosen} {len(index):,} rows.")
        if imported := manifest.rows - len(index):
            names = first_names(entry.name for entry in manifest.submissions if entry.imported) or "reference patches"
            check.warnings.append(f"{imported:,} rows are imported, so they were not recomputed ({names}).")
        if changed:
            check.fail(f"Different input: {len(changed):,} files or settings have changed since the run.")
        tally.write_to(check, "rows")
        if unmeasured := unmeasured + sum(part.failed_downloads for part in parts):
            check.fail(f"{unmeasured:,} rows could not be measured again. Check --repo-url and --cache.")
        check.sentences += dict.fromkeys(sentence for part in parts for sentence in _caveats(part))
    return check


def _parts(manifest: Manifest, overrides: InputOverrides) -> list[Manifest]:
    """The measured parts. With --config, that one config stands for them all."""
    parts = measured_parts(manifest)
    if overrides.config and len(parts) > 1:
        return [parts[0].model_copy(update={"inputs": {}, "versions": manifest.versions})]
    return parts


def _draw(keys: Iterable[Key], digest: str, sampling: Sampling) -> set[Key] | None:
    """The sample's keys, or None for all. The digest is in the seed, so changing a row changes which are drawn."""

    def lot(key: Key) -> bytes:
        return hashlib.sha256(json.dumps([sampling.seed, digest, *key]).encode()).digest()

    return None if sampling.size is None else set(heapq.nsmallest(sampling.size, keys, key=lot))


def _batches(
    matches: Iterable[tuple[OriginalInputs, PlannedShard, Attempt, Row]], sample: set[Key] | None
) -> Iterator[tuple[tuple[OriginalInputs, Sequence[Row]], Batch]]:
    """For each shard, its part and its sampled rows, and the batch that measures them again."""
    sampled = (match for match in matches if sample is None or key_of(match[-1]) in sample)
    for (part, shard), group in groupby(sampled, itemgetter(0, 1)):
        _, _, attempts, stored = zip(*group, strict=True)
        yield (part, stored), part.plan.batch(shard, attempts, part.bases, part.parsers, whole_file=True)


def _measured(batches: Iterable[tuple[_T, Batch]], workers: int) -> Iterator[tuple[_T, list[Measurement]]]:
    """Each batch's measurements, in order. Only a few batches are held at once, so memory stays flat."""
    if not workers:
        yield from ((stored, measure_batch(batch)) for stored, batch in batches)
        return
    pending: deque[tuple[_T, Future[list[Measurement]]]] = deque()
    pool = ThreadPoolExecutor(workers)  # each thread waits on a process
    try:
        for stored, batch in batches:
            pending.append((stored, pool.submit(measure_in_child, batch)))
            if len(pending) > 2 * workers:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((stored, future.result()) for stored, future in pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _compare(stored: Row, fresh: Row, stated: Manifest, files_changed: bool) -> Verdict:
    older = [*_RESULTS, *(name for name in _LATER if stored[name] is not None)]
    verdict = compare_rows(stored, stored | fresh, older if _has_other_analyzer(stated) else _EVERY_RESULT)
    # No column records the test patch, and only flags depend on it.
    if files_changed and verdict.result == MISMATCH and all(side.column in _FLAGS for side in verdict.differences):
        return verdict._replace(result=DIFFERENT_INPUT, reason="the test patch may have changed")
    return verdict


def _has_other_analyzer(stated: Manifest) -> bool:
    return stated.versions.get("analyzer", analyzer_version()) != analyzer_version()


def _caveats(inputs: OriginalInputs) -> Iterator[str]:
    manifest = inputs.stated
    yield from base_notes(inputs.bases)
    if _has_other_analyzer(manifest):
        yield f"Not checked, as their rules change with the analyzer: {JUDGED}. A rerun renews them."
        if manifest.kind == "history":
            yield (
                "Which files count and who wrote a change were judged again, by this version's rules. "
                "A different input may be a rule that has changed since: run `history` again to renew those rows."
            )
    if unread := count_unread_inputs(manifest, inputs.benchmark):
        yield f"{unread:,} of the run's input files were not read again; each row's own inputs were compared."
    for part, version in versions(inputs.plan.languages_with_patches).items():
        if manifest.versions.get(part, version) != version:
            yield f"The run states {part} version {manifest.versions[part]}, and this is {version}."
