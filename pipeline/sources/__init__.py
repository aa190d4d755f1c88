"""Turns a config into tasks, submissions and a stream of attempts."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

from pipeline.io.downloads.fetcher import Fetcher
from pipeline.model.benchmark import Attempt, Benchmark, similar_names
from pipeline.model.config import Config
from pipeline.repos.clones import CloneCache
from pipeline.sources import deepswe, replay, submissions, table
from pipeline.sources.context import Context, Roster
from pipeline.sources.swesmith import with_swesmith_bases
from pipeline.sources.tasks import load_tasks


def load_benchmark(
    config: Config,
    *,
    cache: Path,
    offline: bool = False,
    refresh: bool = False,
    dry_run: bool = False,
    repo_url: str | None = None,
    task_ids: Collection[str] | None = None,
) -> Benchmark:
    """Read the tasks and the outcomes. Patches are read, and downloaded, as `attempts` is consumed."""
    fetcher = Fetcher(cache, config.downloads, offline=offline, refresh=refresh, dry_run=dry_run)
    notes, roster = list[str](), Roster()
    try:
        key = "`encoding` in its [[submissions]]"
        entries = [(entry, fetcher.with_encoding(entry.encoding, key)) for entry in config.submissions]
        # First, so that an unlisted host stops the run before any request.
        records = [replay.read_checked(entry, its, notes) if entry.records else [] for entry, its in entries]
        if config.tasks:
            for_tasks = fetcher.with_encoding(config.tasks.encoding, "`encoding` under [tasks]")
            tasks, known_ids = load_tasks(config.tasks, for_tasks, notes)
            tasks = with_swesmith_bases(tasks, CloneCache(repo_url or config.repos.url, cache, offline))
        else:
            tasks = replay.tasks_in(chain(*records))
            known_ids = set(tasks)
        if task_ids is not None:
            tasks = {task_id: task for task_id, task in tasks.items() if task_id in task_ids}
        submissions.prefetch_indexes(config, fetcher)
        streams, releases = [], dict[str | None, deepswe.Release]()
        for (entry, for_entry), its_records in zip(entries, records, strict=True):
            context = Context(config, entry, for_entry, tasks, known_ids, notes, roster)
            streams.append(replay.read_entry(context, its_records) if entry.records else _read_entry(context, releases))
    except BaseException:
        fetcher.close()
        raise

    def attempts() -> Iterator[Attempt]:
        try:
            for stream in streams:
                yield from stream
        finally:
            fetcher.close()
        notes[:] = dict.fromkeys([*notes, *similar_names(submission.name for submission in roster.submissions)])
        for location in sorted(fetcher.inputs):  # downloads end in any order
            fetcher.inputs[location] = fetcher.inputs.pop(location)

    return Benchmark(
        name=config.name,
        tasks=list(tasks.values()),
        attempts=attempts,
        submissions=roster.submissions,
        scope=config.scope.as_scope(),
        config=config.for_manifest(),
        inputs=fetcher.inputs,
        notes=notes,
    )


def _read_entry(context: Context, releases: dict[str | None, deepswe.Release]) -> Iterator[Attempt]:
    """The attempts of one [[submissions]] entry. DeepSWE's long list of trials is read once for each encoding."""
    entry = context.entry
    if entry.table:
        return table.read_entry(context)
    if not entry.deepswe:
        return submissions.read_entry(context)
    if entry.encoding not in releases:
        releases[entry.encoding] = deepswe.Release(context)
    return releases[entry.encoding].read_entry(context)
