"""Runs a benchmark: plan, reuse what holds, measure the rest, and seal the run."""

from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, dataclass, field

from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from pipeline.execution.measuring import measure_batch
from pipeline.execution.planning import Plan, PlannedShard, plan_benchmark
from pipeline.execution.reuse import EarlierWork
from pipeline.execution.scheduler import run_on_ray
from pipeline.execution.settings import Settings
from pipeline.execution.versions import versions
from pipeline.execution.worker import ShardWork, result_columns
from pipeline.io.locations import Folder
from pipeline.model.benchmark import Benchmark
from pipeline.model.progress import SILENT, Progress
from pipeline.model.row import Unreadable
from pipeline.store.lease import Lease
from pipeline.store.manifest import Description, Manifest, SubmissionEntry
from pipeline.store.replacing import OutputFolder
from pipeline.store.spool import Spool
from pipeline.store.writer import seal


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
    _checked_output(folder, benchmark, settings)  # before any patch is downloaded
    with plan_benchmark(benchmark, settings.cache) as plan, Spool[tuple[int, int]](key_width=1) as index:
        settings.parsers.require(plan.languages_with_patches)
        with Lease(folder, plan.row_count) as lease:
            notes = _checked_output(folder, benchmark, settings).notes_on_dropped_rows(map(plan.inputs, plan.shards))
            work = _Work(plan, EarlierWork(folder, plan, index), folder, settings)
            names = dict(work.earlier.whole_shards)
            done = kept = sum(shard.row_count for shard in plan.shards if shard.stem in names)
            lease.report(done, plan.row_count)
            progress.rows(0, plan.row_count - kept)
            with closing(work.finish_shards(progress)) as finished:
                for shard, name in finished:
                    names[shard.stem] = name
                    done += shard.row_count
                    lease.report(done, plan.row_count)
                    progress.rows(done - kept, plan.row_count - kept)
            manifest = seal(lease, _describe(benchmark, plan), [names[shard.stem] for shard in plan.shards], notes)
    tried = work.to_measure.total()
    measured, reused = tried - manifest.statuses.get("patch_unavailable", 0), plan.row_count - tried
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
        work = _Work(plan, EarlierWork(folder, plan, index), folder, settings)
        for shard in plan.shards:
            rows[shard.repo] += shard.row_count
            measure[shard.repo] += work.to_measure[shard]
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


class _Work:
    """The shards that are not finished yet."""

    def __init__(self, plan: Plan, earlier: EarlierWork, folder: Folder, settings: Settings) -> None:
        self._plan, self.earlier, self._folder, self._settings = plan, earlier, folder, settings
        self._open = [shard for shard in plan.shards if shard.stem not in earlier.whole_shards]
        self.to_measure = Counter({shard: shard.row_count - earlier.count(shard) for shard in self._open})

    def finish_shards(self, progress: Progress) -> Generator[tuple[PlannedShard, str], None, None]:
        for_ray = [shard for shard in self._open if self.to_measure[shard] and self._settings.workers != 0]
        for shard in self._open:
            if not (for_ray and self.to_measure[shard]):
                work = self._build(shard)
                yield shard, work.write(measure_batch(work.batch))
        if for_ray:
            yield from run_on_ray(for_ray, self._build, self._plan, self._settings, progress)

    def _build(self, shard: PlannedShard) -> ShardWork:
        plan, settings = self._plan, self._settings
        inputs, attempts = plan.inputs(shard), plan.attempts(shard)
        known = self.earlier.results(inputs)
        settled = {row for rows, _ in known for row in rows}
        faults = {row: each.unavailable for row, each in enumerate(attempts) if row not in settled}
        if unread := {row: _without_patch(why) for row, why in faults.items() if why is not None}:
            known.append((list(unread), result_columns(unread.values())))
            settled.update(unread)
        rest = {row: attempt for row, attempt in enumerate(attempts) if row not in settled}
        batch = plan.batch(
            shard, list(rest.values()), settings.bases, settings.parsers, attempt_seconds=settings.attempt_seconds
        )
        return ShardWork(self._folder.url, shard.stem, inputs, known, list(rest), batch)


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
