"""Turns a config into tasks, submissions and a stream of attempts."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.model.benchmark import Attempt, Benchmark
from pipeline.model.config import Config
from pipeline.sources import deepswe, submissions, table
from pipeline.sources.context import Context, Roster
from pipeline.sources.tasks import load_tasks


def load_benchmark(
    config: Config, *, cache: Path, offline: bool = False, refresh: bool = False, dry_run: bool = False
) -> Benchmark:
    """Read the tasks and the outcomes. Patches are read, and downloaded, as `attempts` is consumed."""
    fetcher = Fetcher(cache, config.downloads, offline=offline, refresh=refresh, dry_run=dry_run)
    notes, roster = list[str](), Roster()
    try:
        with _suggesting_refresh(fetcher):
            tasks, known_ids = load_tasks(config.tasks, fetcher.with_encoding(config.tasks.encoding), notes)
            submissions.prefetch_indexes(config, fetcher)
            streams = _streams(
                Context(config, entry, fetcher.with_encoding(entry.encoding), tasks, known_ids, notes, roster)
                for entry in config.submissions
            )
    except BaseException:
        fetcher.close()
        raise

    def attempts() -> Iterator[Attempt]:
        try:
            with _suggesting_refresh(fetcher):
                for stream in streams:
                    yield from stream
        finally:
            fetcher.close()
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


@contextmanager
def _suggesting_refresh(fetcher: Fetcher) -> Iterator[None]:
    """Add a hint to input errors: a bad or absent download stays cached after its server has been put right."""
    try:
        yield
    except InputError as error:
        if fetcher.web_hosts and not fetcher.refresh:
            raise InputError(f"{error}. Downloads are cached: `parsimony run --refresh` gets them again") from error
        raise


def _streams(contexts: Iterable[Context]) -> list[Iterator[Attempt]]:
    """The attempts of each [[submissions]] entry."""
    streams, releases = [], dict[str | None, deepswe.Release]()
    for context in contexts:
        if context.entry.deepswe:
            if (encoding := context.entry.encoding) not in releases:
                releases[encoding] = deepswe.Release(context)
            streams.append(releases[encoding].read_entry(context))
        else:
            streams.append((table if context.entry.table else submissions).read_entry(context))
    return streams
