"""Measures a sample of a run again from its original inputs, whole file by whole file."""

import hashlib
import heapq
import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from parsimony.core.errors import InputError
from pipeline.execution.isolation import measure_isolated
from pipeline.execution.jobs import Job, JobContext, Result, measure_jobs, timeouts_raise
from pipeline.execution.plan import PlannedShard
from pipeline.execution.progress import progress_bar
from pipeline.execution.versions import versions
from pipeline.model.row import RESULT_FIELDS, RETRIED_STATUSES
from pipeline.operations.original_inputs import (
    SOURCE_COLUMNS,
    InputOverrides,
    OriginalInputs,
    changed_inputs,
    count_unread_inputs,
    original_inputs,
)
from pipeline.published.results import (
    DIFFERENT_INPUT,
    MISMATCH,
    ONE_SIDE,
    Check,
    Key,
    Row,
    Tally,
    Verdict,
)
from pipeline.published.row_index import RowIndex, key_of
from pipeline.published.rows import FLAG_COLUMNS, RESULT_COLUMNS, compare_rows, differences
from pipeline.store.manifest import Manifest
from pipeline.store.shards import rows_to_table

_RESULTS = (*RESULT_COLUMNS, "touched_files", "excluded_files", "files")
_FLAGS = (*FLAG_COLUMNS, "flag_details")
_WORTH_PROCESSES = 200  # rows; for fewer, starting processes takes longer than measuring


@dataclass(frozen=True)
class Sampling:
    size: int | None  # None: every row
    seed: int = 0
    workers: int | None = None


@dataclass(frozen=True)
class _Batch:
    stored: list[Row]
    jobs: list[Job]
    context: JobContext


def refuse_imports(manifest: Manifest) -> None:
    if manifest.kind == "import":
        raise InputError("an imported run has no patches to measure again. Leave out --recompute.")


def recompute(index: RowIndex, manifest: Manifest, sampling: Sampling, where: InputOverrides, limit: int) -> Check:
    """Every row's inputs are compared, which is cheap. Only the sample is measured."""
    check = Check("recompute", "Rows against a new measurement of the original inputs")
    sample = _draw(index.keys(), manifest.digest, sampling)
    size = manifest.rows if sample is None else len(sample)
    workers = sampling.workers if sampling.workers is not None else (os.cpu_count() or 1) * (size >= _WORTH_PROCESSES)
    with original_inputs(manifest, where) as inputs, progress_bar(size) as advance:
        changed = check.tables["inputs"] = changed_inputs(manifest, inputs.benchmark)
        comparison = _Comparison(index, inputs, sample, manifest, bool(changed), limit)
        for batch, results in _measured(comparison.batches(), workers):
            comparison.add(batch, results)
            advance(len(results))
        chosen = "all" if sample is None else f"a sample (--seed {sampling.seed}) of {size:,} of its"
        check.sentences.append(f"The run's inputs were read again, to measure {chosen} {manifest.rows:,} rows.")
        if changed:
            check.fail(f"Different input: {len(changed):,} files or settings have changed since the run.")
        comparison.close(check)
        check.sentences += _caveats(manifest, inputs)
    return check


def _draw(keys: Iterable[Key], digest: str, sampling: Sampling) -> set[Key] | None:
    """The digest is part of the seed, so that changing a row also changes which rows are drawn."""

    def lot(key: Key) -> bytes:
        return hashlib.sha256(json.dumps([sampling.seed, digest, *key]).encode()).digest()

    return None if sampling.size is None else set(heapq.nsmallest(sampling.size, keys, key=lot))


def _measured(batches: Iterable[_Batch], workers: int) -> Iterator[tuple[_Batch, Sequence[Result]]]:
    if not workers:
        for batch in batches:
            with timeouts_raise():
                results = list(measure_jobs(batch.jobs, batch.context))
            yield batch, results
        return
    pending: deque[tuple[_Batch, Future[list[Result]]]] = deque()
    pool = ThreadPoolExecutor(workers)  # each thread waits on a process
    try:
        for batch in batches:
            pending.append((batch, pool.submit(measure_isolated, batch.jobs, batch.context)))
            if len(pending) > 2 * workers:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((batch, future.result()) for batch, future in pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _caveats(manifest: Manifest, inputs: OriginalInputs) -> Iterator[str]:
    if unread := count_unread_inputs(manifest, inputs.benchmark):
        yield f"{unread:,} of the run's input files were not read again; each row's own inputs were compared."
    for part, version in versions(inputs.plan.languages_with_patches).items():
        if manifest.versions.get(part, version) != version:
            yield f"The run states {part} version {manifest.versions[part]}, and this is {version}."


class _Comparison:
    def __init__(
        self,
        index: RowIndex,
        inputs: OriginalInputs,
        sample: set[Key] | None,
        manifest: Manifest,
        files_changed: bool,
        limit: int,
    ) -> None:
        index.start_comparison()
        inputs.parsers.require(inputs.plan.languages_with_patches)
        self._index, self._inputs, self._sample, self._files_changed = index, inputs, sample, files_changed
        # A history's `repo` is the name of its folder, which may have changed.
        self._input_columns = [name for name in SOURCE_COLUMNS if (manifest.kind, name) != ("history", "repo")]
        self._tally = Tally(limit, other_side="from the inputs")
        self._unmeasured = 0

    def batches(self) -> Iterator[_Batch]:
        return (batch for batch in map(self._batch, self._inputs.plan.shards) if batch.jobs)

    def add(self, batch: _Batch, results: Sequence[Result]) -> None:
        names = [name for name, _ in RESULT_FIELDS]
        fresh_rows = rows_to_table(dict(zip(names, result, strict=True)) for result in results).select(names)
        for stored, fresh in zip(batch.stored, fresh_rows.to_pylist(), strict=True):
            self._unmeasured += fresh["status"] in RETRIED_STATUSES
            verdict = compare_rows(stored, stored | fresh, _RESULTS + _FLAGS * self._index.has_flags)
            if self._files_changed and verdict.result == MISMATCH and self._may_come_from_inputs(verdict):
                verdict = verdict._replace(result=DIFFERENT_INPUT, reason="the test patch may have changed")
            self._tally.add(key_of(stored), verdict)

    def close(self, check: Check) -> None:
        for key in self._index.untaken():
            self._tally.add(key, Verdict(DIFFERENT_INPUT, "in the run, but not in its inputs"))
        self._tally.close(check, "rows")
        if self._unmeasured:
            check.fail(f"{self._unmeasured:,} rows could not be measured again. Check --repo-url and --cache.")
        if not self._index.has_flags:
            check.sentences.append("Flags were not checked: the run has none.")

    @staticmethod
    def _may_come_from_inputs(verdict: Verdict) -> bool:
        """No column records the test patch, and only flags depend on it."""
        return all(difference.column in _FLAGS for difference in verdict.differences)

    def _batch(self, shard: PlannedShard) -> _Batch:
        plan, stored_rows, jobs = self._inputs.plan, [], []
        for staged in plan.rows(shard):
            if stored := self._stored_if_to_measure(self._inputs.row(staged), staged.unavailable):
                task = plan.staging.tasks[staged.task]
                stored_rows.append(stored)
                jobs.append(Job(plan.staging.patch(staged), task.base_commit, staged.language, task.test_patch))
        bases = self._inputs.bases.for_shard(shard.repo, {job.base_commit for job in jobs if job.base_commit})
        return _Batch(
            stored_rows, jobs, JobContext(shard.repo, bases, plan.scope, self._inputs.parsers, whole_file=True)
        )

    def _stored_if_to_measure(self, original: Row, unavailable: str | None) -> Row | None:
        key = key_of(original)
        stored, _ = self._index.take(key)
        if stored is None:
            self._tally.add(key, Verdict(DIFFERENT_INPUT, "in the inputs, but not in the run"))
        elif unavailable or stored["status"] == "patch_unavailable":
            self._unmeasured += bool(unavailable)
            self._tally.add(key, Verdict(ONE_SIDE, "the patch's download failed", detail=unavailable))
        elif found := differences(stored, original, self._input_columns):
            self._tally.add(key, Verdict(DIFFERENT_INPUT, differences=found))
        elif self._sample is None or key in self._sample:
            return stored
        return None
