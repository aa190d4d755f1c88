"""Puts a config's tasks and submissions together."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.model.addresses import is_http
from pipeline.model.benchmark import Attempt, Benchmark
from pipeline.model.config import Config
from pipeline.sources import deepswe, submissions, swebench, table
from pipeline.sources.context import Context
from pipeline.sources.tasks import load_tasks


def load_benchmark(
    config: Config, *, cache: Path, offline: bool = False, refresh: bool = False, dry_run: bool = False
) -> Benchmark:
    """Read the tasks and the outcomes. Patches are read, and downloaded, as `attempts` is consumed."""
    fetcher = Fetcher(cache, config.downloads, offline=offline, refresh=refresh, dry_run=dry_run)
    context = Context(config, fetcher)
    try:
        with _suggesting_refresh(fetcher):
            load_tasks(context)
            swebench.prefetch_indexes(context)
            streams = list(_streams(context))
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
        tasks=list(context.tasks.values()),
        attempts=attempts,
        submissions=context.submissions,
        scope=config.scope.as_scope(),
        config=config.for_manifest(),
        inputs=fetcher.inputs,
        notes=context.notes,
    )


@contextmanager
def _suggesting_refresh(fetcher: Fetcher) -> Iterator[None]:
    """A download that cannot be read stays in the cache, even after the server has been put right."""
    try:
        yield
    except InputError as error:
        if not fetcher.refresh and str(error).startswith(tuple(filter(is_http, list(fetcher.inputs)))):
            raise InputError(f"{error}. The download is cached: `parsimony run --refresh` gets it again") from error
        raise


def _streams(context: Context) -> Iterator[Iterator[Attempt]]:
    release = None
    for entry in context.config.submissions:
        if entry.deepswe:
            release = release or deepswe.Release(context)
            yield release.read_entry(entry)
        else:
            yield (table if entry.table else submissions).read_entry(entry, context)
