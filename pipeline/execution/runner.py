"""Runs a benchmark: plan, reuse what holds, measure the rest, and seal the run."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from pipeline.execution.arrivals import plan_while_downloading
from pipeline.execution.measuring import measure_batch
from pipeline.execution.node_check import NodeCheck
from pipeline.execution.planning import Plan, PlannedShard, plan_benchmark
from pipeline.execution.reuse import EarlierWork
from pipeline.execution.scheduler import Scheduler, ray_scheduler
from pipeline.execution.settings import Settings
from pipeline.execution.versions import node_versions, versions
from pipeline.execution.worker import ShardWork, result_columns
from pipeline.io.locations import Folder
from pipeline.model.benchmark import Benchmark
from pipeline.model.progress import SILENT, Progress
from pipeline.model.row import Unreadable
from pipeline.store.lease import Lease
from pipeline.store.manifest import Description, Manifest, SubmissionEntry
from pipeline.store.replacing import OutputFolder
from pipeline.store.shards import SHARD_FOLDER, SPARE_FOLDER
from pipeline.store.spool import Spool
from pipeline.store.writer import RunTotals, seal

MANY_TASKS = 100


@dataclass(frozen=True)
class RunResult:
    """A run that was written."""

    out: str = field(repr=False)  # its folder or URL, which may hold a secret
    complete: bool  # False if some rows failed for a passing reason; running again measures just those
    digest: str
    measured: int  # rows
    reused: int
    notes: list[str]  # warnings about the inputs, the settings and what was replaced
    manifest: Manifest = field(repr=False)


@dataclass(frozen=True)
class RepoForecast:
    repo: str
    rows: int
    reuse: int
    measure: int
    download: int  # patches that are not at hand yet; they are among those to measure
    clone: str


def run_benchmark(benchmark: Benchmark, settings: Settings, progress: Progress = SILENT) -> RunResult:
    """Write the benchmark's run, and measure only the rows that the output does not hold yet."""
    folder = Folder(settings.output)
    output = _checked_output(folder, benchmark, settings)  # before any patch is downloaded
    # Where there is much to do and nothing to reuse, Ray starts while the attempts are read.
    needs_ray = settings.workers != 0 and len(benchmark.tasks) >= MANY_TASKS and not (output.shards or settings.address)
    with ExitStack() as stack:
        run = _Run(benchmark, folder, settings, progress, stack)
        with run.workers:
            at_once = run.scheduler if needs_ray else None
            plan = stack.enter_context(plan_while_downloading(benchmark, settings.cache, at_once, run.measure_early))
            settings.parsers.require(plan.languages_with_patches)
            notes = run.claimed.output.notes_on_dropped_rows(map(plan.inputs, plan.shards))
            for text in notes:
                progress.event(f"{text} To keep them, interrupt it.")
            names, reused = run.measure_all(plan)
        manifest = seal(run.claimed.lease, _describe(benchmark, plan), names, notes, run.totals)
    measured = plan.row_count - reused - manifest.statuses.get("patch_unavailable", 0)
    notes = [*benchmark.notes, *notes]
    return RunResult(settings.output, manifest.complete, manifest.digest, measured, reused, notes, manifest)


def forecast(benchmark: Benchmark, settings: Settings) -> tuple[list[RepoForecast], list[str]]:
    """What a run would do for each repository, and its notes. It writes no output and fetches no repository."""
    rows: Counter[str] = Counter()
    measure: Counter[str] = Counter()
    download: Counter[str] = Counter()
    folder = Folder(settings.output)
    output = _checked_output(folder, benchmark, settings)
    with plan_benchmark(benchmark, settings.cache) as plan, Spool[tuple[int, int]](key_width=1) as index:
        notes = output.notes_on_dropped_rows(map(plan.inputs, plan.shards))
        earlier = EarlierWork(folder, index, {shard.stem for shard in plan.shards})
        for shard in plan.shards:
            rows[shard.repo] += shard.row_count
            measure[shard.repo] += shard.row_count - earlier.count(plan, shard)
            download[shard.repo] += shard.unavailable
    clones = {repo: "cached" if settings.bases.has_cached(repo) else "to fetch" for repo in +measure}
    repos = [
        RepoForecast(repo, count, count - measure[repo], measure[repo], download[repo], clones.get(repo, "not needed"))
        for repo, count in rows.items()
    ]
    return repos, [*benchmark.notes, *notes]


def _checked_output(folder: Folder, benchmark: Benchmark, settings: Settings) -> OutputFolder:
    output = OutputFolder(folder)
    if not settings.overwrite:
        output.refuse_other_run(benchmark.kind, ((t.task_id, t.repo, t.base_commit) for t in benchmark.tasks))
    return output


class _Claim(NamedTuple):
    lease: Lease
    output: OutputFolder  # as it was when the lease began


class _Run:
    """A run under way. It takes the folder only when it first needs it."""

    def __init__(
        self, benchmark: Benchmark, folder: Folder, settings: Settings, progress: Progress, stack: ExitStack
    ) -> None:
        self._benchmark, self._folder, self._settings, self._progress = benchmark, folder, settings, progress
        self._stack = stack
        self.workers = ExitStack()  # ends Ray, so that no node waits for the sealing
        self.totals = RunTotals()  # counted while the workers go on
        self._scheduler: Scheduler | None = None
        self._found_at_first: EarlierWork | None = None

    @cached_property
    def claimed(self) -> _Claim:
        lease = self._stack.enter_context(Lease(self._folder))
        return _Claim(lease, _checked_output(self._folder, self._benchmark, self._settings))

    def scheduler(self, most_shards: int | None = None) -> Scheduler:
        """The first call starts or joins Ray."""
        self._scheduler = self._scheduler or self.workers.enter_context(
            ray_scheduler(self._settings.address, self._settings.workers, self._progress, most_shards)
        )
        return self._scheduler

    def measure_early(self, part: Plan) -> None:
        """Measure some of the attempts into spare shards, where `measure_all`, or a rerun, finds their results."""
        self._settings.parsers.require(part.languages_with_patches)
        earlier = self._found_at_first = self._found_at_first or self._earlier_work(())
        shards = [shard for shard in part.shards if earlier.count(part, shard) + shard.unavailable < shard.row_count]
        for _ in self._finish(shards, partial(self._build, part, earlier, SPARE_FOLDER), part, is_last=False):
            pass

    def measure_all(self, plan: Plan) -> tuple[list[str], int]:
        """Store all of the plan's shards. Returns their names, and how many rows earlier runs had measured."""
        earlier = self._earlier_work({shard.stem for shard in plan.shards})
        known = {shard: earlier.count(plan, shard) for shard in plan.shards}
        names = dict(earlier.whole_shards)
        done = kept = sum(shard.row_count for shard in plan.shards if shard.stem in names)
        self.claimed.lease.report(done, plan.row_count)
        self._progress.rows(0, plan.row_count - kept)

        build = partial(self._build, plan, earlier, SHARD_FOLDER)
        to_measure = [shard for shard, count in known.items() if count < shard.row_count]
        to_copy = [shard for shard, count in known.items() if count == shard.row_count and shard.stem not in names]
        copied = ((shard, build(shard).write([])) for shard in to_copy)
        for shard, name in chain(copied, self._finish(to_measure, build, plan, is_last=True)):
            names[shard.stem] = name
            self.totals.read_back(self._folder, name)
            done += shard.row_count
            self.claimed.lease.report(done, plan.row_count)
            self._progress.rows(done - kept, plan.row_count - kept)
        if self._found_at_first:
            known = {shard: self._found_at_first.count(plan, shard) for shard in plan.shards}
        return [names[shard.stem] for shard in plan.shards], sum(known.values())

    def _earlier_work(self, planned: Collection[str]) -> EarlierWork:
        return EarlierWork(self.claimed.lease.folder, self._stack.enter_context(Spool(key_width=1)), planned)

    def _finish(
        self, shards: Sequence[PlannedShard], build: Callable[[PlannedShard], ShardWork], plan: Plan, is_last: bool
    ) -> Iterator[tuple[PlannedShard, str]]:
        settings = self._settings
        if settings.workers == 0 or not shards:
            for shard in shards:
                work = build(shard)
                yield shard, work.write(measure_batch(work.batch))
            return
        scheduler = self.scheduler(len(shards) if is_last else None)
        check = self._node_check(plan) if settings.address else None
        yield from self.workers.enter_context(closing(scheduler.run(shards, build, check)))

    def _node_check(self, plan: Plan) -> NodeCheck:
        languages, repos = frozenset(plan.languages_with_patches), list(dict.fromkeys(s.repo for s in plan.shards))
        return NodeCheck(
            self._folder.url,
            self.claimed.lease.mark_name,
            self._settings.parsers,
            languages,
            tuple(node_versions(languages).items()),
            self._settings.bases.for_shard(repos[0], ()),
            repos,
        )

    def _build(self, plan: Plan, earlier: EarlierWork, subfolder: str, shard: PlannedShard) -> ShardWork:
        settings = self._settings
        inputs, attempts = plan.inputs(shard), plan.attempts(shard)
        known = earlier.results(inputs)
        settled = {row for rows, _ in known for row in rows}
        faults = {row: each.unavailable for row, each in enumerate(attempts) if row not in settled}
        if unread := {row: _without_patch(why) for row, why in faults.items() if why is not None}:
            known.append((list(unread), result_columns(unread.values())))
            settled.update(unread)
        rest = {row: attempt for row, attempt in enumerate(attempts) if row not in settled}
        batch = plan.batch(
            shard, list(rest.values()), settings.bases, settings.parsers, attempt_seconds=settings.attempt_seconds
        )
        return ShardWork(self._folder.url, subfolder, shard.stem, inputs, known, list(rest), batch)


def _without_patch(why: str) -> Measurement:
    return Measurement.unmeasured("not_measured" if isinstance(why, Unreadable) else "patch_unavailable", str(why))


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
