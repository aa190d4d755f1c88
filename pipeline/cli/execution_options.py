"""What `run` and `history` share: the flags that say where work happens, progress, and the closing lines."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from tqdm import tqdm

from pipeline.cli.output import note
from pipeline.execution.measuring import ATTEMPT_SECONDS, LONGEST_ATTEMPT_SECONDS
from pipeline.execution.runner import RunResult
from pipeline.model.progress import Progress

_LOG_SECONDS = 15.0

workers_option = click.option(
    "--workers",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many shards are measured at once; 0 stays in this process. [default: every core]",
)
overwrite_option = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace a run of something else in --out. Other files are never touched.",
)
attempt_timeout_option = click.option(
    "--attempt-timeout",
    type=click.IntRange(min=1, max=LONGEST_ATTEMPT_SECONDS),
    default=ATTEMPT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="An attempt that takes longer gets the status worker_failed.",
)


class _ShownProgress(Progress):
    def __init__(self) -> None:
        self.bar: tqdm[Any] | None = None
        self._started = self._logged = time.monotonic()

    def rows(self, done: int, total: int) -> None:
        now = time.monotonic()
        if not done:
            self._started = self._logged = now
            if total and sys.stderr.isatty():
                self.bar = tqdm(total=total, desc="Measuring", unit=" rows", smoothing=0.05, miniters=1)
        elif self.bar is not None:
            self.bar.update(done - self.bar.n)
            if done == total:
                self.bar.close()
        elif now - self._logged >= _LOG_SECONDS or done == total:
            self._logged = now
            note(tqdm.format_meter(done, total, now - self._started, ncols=0, prefix="Measuring", unit=" rows"))

    def event(self, text: str) -> None:
        with tqdm.external_write_mode(sys.stderr):
            note(text)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Progress on standard error: a bar on a terminal, and a line now and then in a log."""
    progress = _ShownProgress()
    try:
        yield progress
    finally:
        if progress.bar is not None:
            progress.bar.close()


def announce(result: RunResult, output: str) -> None:
    note(f"Measured {result.measured:,} rows and reused {result.reused:,}; the run is in {output}")
    note(f"Digest: {result.digest}")
