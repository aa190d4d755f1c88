"""Measures a sample of a run again from its original inputs, whole file by whole file."""

import hashlib
import heapq
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

from parsimony.core.measurement import Measurement
from pipeline.execution.measuring import Batch, measure_batch, measure_in_child
from pipeline.execution.versions import versions
from pipeline.execution.worker import result_columns
from pipeline.model.progress import Progress
from pipeline.model.row import RETRIED_STATUSES
from pipeline.operations.base_sources import base_notes
from pipeline.operations.original_inputs import (
    InputOverrides,
    OriginalInputs,
    changed_inputs,
    count_unread_inputs,
    original_inputs,
)
from pipeline.published.findings import DIFFERENT_INPUT, MISMATCH, Check, Key, Row, Tally, Verdict
from pipeline.published.rows import FLAG_COLUMNS, RESULT_COLUMNS, RowIndex, compare_rows, key_of
from pipeline.store.manifest import Manifest

_RESULTS = (*RESULT_COLUMNS, "touched_files", "excluded_files", "files")
_FLAGS = (*FLAG_COLUMNS, "flag_details")
_WORTH_PROCESSES = 200  # rows; for fewer, starting processes takes longer than measuring
_T = TypeVar("_T")


@dataclass(frozen=True)
class Sampling:
    size: int | None  # None: every row
    seed: int = 0
    workers: int | None = None


def check_recomputed(
    index: RowIndex, manifest: Manifest, sampling: Sampling, overrides: InputOverrides, limit: int, progress: Progress
) -> Check:
    """Compare every row's inputs with the original ones, which is cheap, and measure the sample again."""
    check = Check("recompute", "Rows against a new measurement of the original inputs")
    sample = _draw(index.keys(), manifest.digest, sampling)
    size = manifest.rows if sample is None else len(sample)
    workers = sampling.workers if sampling.workers is not None else (os.cpu_count() or 1) * (size >= _WORTH_PROCESSES)
    tally, done, unmeasured = Tally(limit, other_side="from the inputs"), 0, 0
    with original_inputs(manifest, overrides) as inputs:
        inputs.parsers.require(inputs.plan.languages_with_patches)
        changed = check.tables["inputs"] = changed_inputs(manifest, inputs.benchmark)
        progress.rows(0, size)
        for stored_rows, measurements in _measured(_batches(index, inputs, sample, tally), workers):
            for stored, fresh in zip(stored_rows, result_columns(measurements).to_pylist(), strict=True):
                unmeasured += fresh["status"] in RETRIED_STATUSES
                tally.add(key_of(stored), _compare(stored, fresh, bool(changed)))
            progress.rows(done := done + len(stored_rows), size)
        chosen = "all" if sample is None else f"a sample (--seed {sampling.seed}) of {size:,} of its"
        check.sentences.append(f"The run's inputs were read again, to measure {chosen} {manifest.rows:,} rows.")
        if changed:
            check.fail(f"Different input: {len(changed):,} files or settings have changed since the run.")
        tally.write_to(check, "rows")
        if unmeasured := unmeasured + inputs.failed_downloads:
            check.fail(f"{unmeasured:,} rows could not be measured again. Check --repo-url and --cache.")
        check.sentences += [*_caveats(manifest, inputs), *base_notes(inputs.bases)]
    return check


def _draw(keys: Iterable[Key], digest: str, sampling: Sampling) -> set[Key] | None:
    """The sample's keys, or None for all. The digest is in the seed, so changing a row changes which are drawn."""

    def lot(key: Key) -> bytes:
        return hashlib.sha256(json.dumps([sampling.seed, digest, *key]).encode()).digest()

    return None if sampling.size is None else set(heapq.nsmallest(sampling.size, keys, key=lot))


def _batches(
    index: RowIndex, inputs: OriginalInputs, sample: set[Key] | None, tally: Tally
) -> Iterator[tuple[Sequence[Row], Batch]]:
    """For each shard, the sampled rows whose inputs are unchanged, and the batch that measures them again."""
    sampled = (match for match in inputs.matching_rows(index, tally) if sample is None or key_of(match[2]) in sample)
    for shard, matches in groupby(sampled, itemgetter(0)):
        _, attempts, stored = zip(*matches, strict=True)
        yield stored, inputs.plan.batch(shard, attempts, inputs.bases, inputs.parsers, whole_file=True)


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


def _compare(stored: Row, fresh: Row, files_changed: bool) -> Verdict:
    verdict = compare_rows(stored, stored | fresh, _RESULTS + _FLAGS)
    # No column records the test patch, and only flags depend on it.
    if files_changed and verdict.result == MISMATCH and all(side.column in _FLAGS for side in verdict.differences):
        return verdict._replace(result=DIFFERENT_INPUT, reason="the test patch may have changed")
    return verdict


def _caveats(manifest: Manifest, inputs: OriginalInputs) -> Iterator[str]:
    if unread := count_unread_inputs(manifest, inputs.benchmark):
        yield f"{unread:,} of the run's input files were not read again; each row's own inputs were compared."
    for part, version in versions(inputs.plan.languages_with_patches).items():
        if manifest.versions.get(part, version) != version:
            yield f"The run states {part} version {manifest.versions[part]}, and this is {version}."
