"""Runs a benchmark: plan, reuse what holds, measure the rest, and seal the run."""

import sqlite3
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from itertools import chain

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.scope import Scope
from pipeline.execution.jobs import Job, JobContext, timeouts_raise, unmeasured
from pipeline.execution.plan import Plan, PlannedShard
from pipeline.execution.progress import progress_bar
from pipeline.execution.reuse import EarlierWork
from pipeline.execution.settings import Settings
from pipeline.execution.staging import StagedRow, Staging
from pipeline.execution.versions import versions
from pipeline.execution.worker import ShardWork, complete_shard, results_table
from pipeline.io.locations import Folder, StorageError
from pipeline.model.benchmark import HUMAN, Attempt, Benchmark, Outcome
from pipeline.store.lease import Lease
from pipeline.store.manifest import Description, Manifest, SubmissionEntry
from pipeline.store.writer import check_replaceable, seal


@dataclass(frozen=True)
class RunResult:
    manifest: Manifest
    measured: int
    reused: int


@dataclass(frozen=True)
class RepoForecast:
    repo: str
    rows: int
    reuse: int
    measure: int
    download: int  # patches that are not at hand yet; they are among those to measure
    clone: str


def run_benchmark(benchmark: Benchmark, settings: Settings) -> RunResult:
    folder = Folder(settings.output)
    check_replaceable(folder, benchmark.kind)
    with _planned(benchmark, settings) as plan:
        settings.parsers.require(plan.languages_with_patches)
        with Lease(folder, plan.staging.row_count) as lease:
            work = _Work(plan, folder, settings)
            names = dict(work.earlier.whole_shards)
            done = sum(shard.row_count for shard in plan.shards if shard.stem in names)
            total = plan.staging.row_count
            lease.report(done, total)
            with closing(work.finish_shards()) as finished, progress_bar(total - done) as advance:
                for shard, name in finished:
                    names[shard.stem] = name
                    done += shard.row_count
                    lease.report(done, total)
                    advance(shard.row_count)
            manifest = seal(lease, _describe(benchmark, plan), [names[shard.stem] for shard in plan.shards])
    tried = work.to_measure.total()
    return RunResult(manifest, tried - manifest.statuses.get("patch_unavailable", 0), total - tried)


def forecast(benchmark: Benchmark, settings: Settings) -> list[RepoForecast]:
    """What a run would do, for each repository. It writes nothing to the output and fetches no repository."""
    rows: Counter[str] = Counter()
    measure: Counter[str] = Counter()
    download: Counter[str] = Counter()
    with _planned(benchmark, settings) as plan:
        work = _Work(plan, Folder(settings.output), settings)
        for shard in plan.shards:
            rows[shard.repo] += shard.row_count
            measure[shard.repo] += work.to_measure[shard]
            download[shard.repo] += sum(row.unavailable is not None for row in plan.rows(shard))
    clones = {repo: "cached" if settings.bases.has_cached(repo) else "to fetch" for repo in +measure}
    return [
        RepoForecast(repo, count, count - measure[repo], measure[repo], download[repo], clones.get(repo, "not needed"))
        for repo, count in rows.items()
    ]


class _Work:
    """The shards that are not finished yet."""

    def __init__(self, plan: Plan, folder: Folder, settings: Settings) -> None:
        self._plan, self._folder, self._settings = plan, folder, settings
        self.earlier = EarlierWork(folder, plan)
        self._open = [shard for shard in plan.shards if shard.stem not in self.earlier.whole_shards]
        self.to_measure = Counter(
            {shard: shard.row_count - self.earlier.count(plan.reuse_keys(shard)) for shard in self._open}
        )

    def finish_shards(self) -> Generator[tuple[PlannedShard, str], None, None]:
        for_ray = [shard for shard in self._open if self.to_measure[shard] and self._settings.workers != 0]
        for shard in self._open:
            if not (for_ray and self.to_measure[shard]):
                with timeouts_raise():
                    name = complete_shard(self._build(shard))
                yield shard, name
        if for_ray:
            from pipeline.execution.scheduler import run_on_ray  # importing Ray takes a second

            yield from run_on_ray(for_ray, self._build, self._plan, self._settings)

    def _build(self, shard: PlannedShard) -> ShardWork:
        plan, settings = self._plan, self._settings
        rows = plan.rows(shard)
        inputs = [plan.input_values(row) for row in rows]
        known = self.earlier.results([values[-1] for values in inputs])
        if faults := {position: row.unavailable for position, row in enumerate(rows) if row.unavailable is not None}:
            known.append((list(faults), results_table(unmeasured("patch_unavailable", why) for why in faults.values())))
        settled = {position for positions, _ in known for position in positions}
        jobs = {position: self._job(row) for position, row in enumerate(rows) if position not in settled}
        bases = settings.bases.for_shard(shard.repo, {job.base_commit for job in jobs.values() if job.base_commit})
        context = JobContext(shard.repo, bases, plan.scope, settings.parsers, settings.attempt_seconds)
        return ShardWork(self._folder.url, shard.stem, inputs, known, jobs, context)

    def _job(self, row: StagedRow) -> Job:
        task = self._plan.staging.tasks[row.task]
        return Job(self._plan.staging.patch(row), task.base_commit, row.language, task.test_patch)


@contextmanager
def _planned(benchmark: Benchmark, settings: Settings) -> Iterator[Plan]:
    try:
        with closing(Staging(benchmark.tasks, resolve_cache(settings.cache))) as staging:
            staging.load(chain(reference_attempts(benchmark), benchmark.attempts()))
            yield Plan(staging, benchmark.scope)
    except sqlite3.OperationalError as error:
        raise StorageError(
            f"cannot keep the plan in the temporary folder: {error}. Free space or set TMPDIR."
        ) from error


def reference_attempts(benchmark: Benchmark) -> Iterator[Attempt]:
    """One for every task, even without a reference patch, so that a run always knows its tasks."""
    for task in benchmark.tasks if benchmark.kind == "benchmark" else ():
        outcome: Outcome = "unknown" if task.reference_patch is None else "resolved"
        yield Attempt(HUMAN, task.task_id, task.reference_patch, outcome, origin="the tasks")


def _describe(benchmark: Benchmark, plan: Plan) -> Description:
    published = asdict(Scope())
    return Description(
        name=benchmark.name,
        kind=benchmark.kind,
        config=benchmark.config,
        scope={key: value for key, value in asdict(benchmark.scope).items() if value != published[key]},
        inputs=dict(sorted(benchmark.inputs.items())),
        versions=versions(plan.languages_with_patches),
        notes=benchmark.notes,
        submissions=[SubmissionEntry(**asdict(submission)) for submission in benchmark.submissions],
    )
