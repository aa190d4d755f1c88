"""What `run` and `history` share: progress, and the closing lines."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from tqdm import tqdm

from pipeline.cli.output import note
from pipeline.execution.runner import RunResult
from pipeline.model.progress import Progress

LOG_SECONDS = 15.0


class _ShownProgress(Progress):
    def __init__(self) -> None:
        self.bar: tqdm[Any] | None = None
        self._started = time.monotonic()
        self._rows: tuple[int, int] | None = None

    def rows(self, done: int, total: int) -> None:
        self._rows = done, total
        if not done and total and sys.stderr.isatty():
            self.bar = tqdm(total=total, desc="Measuring", unit=" rows", smoothing=0.05, miniters=1)
        elif self.bar is not None:
            self.bar.update(done - self.bar.n)
            if done == total:
                self.bar.close()
        elif done and done == total:
            self._log()

    def event(self, text: str) -> None:
        with tqdm.external_write_mode(sys.stderr):
            note(text)

    def log_until(self, ended: threading.Event) -> None:
        """By the clock, so that a run that waits for a download or a node is heard of too."""
        while not ended.wait(LOG_SECONDS):
            if self.bar is None:
                self._log()

    def _log(self) -> None:
        doing = "Measuring: {:,} of {:,} rows".format(*self._rows) if self._rows else "Reading the inputs"
        note(f"[{tqdm.format_interval(time.monotonic() - self._started)}] {doing}")


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Progress on standard error: a bar on a terminal, and a plain line now and then where there is no bar."""
    progress, ended = _ShownProgress(), threading.Event()
    threading.Thread(target=progress.log_until, args=[ended], daemon=True).start()
    try:
        with redirect_stdout(sys.stderr):  # Ray prints its news of a lost worker there, where the results will go
            yield progress
    finally:
        ended.set()
        if progress.bar is not None:
            progress.bar.close()


def announce(result: RunResult, output: str) -> None:
    note(f"Measured {result.measured:,} rows and reused {result.reused:,}; the run is in {output}")
    note(f"Digest: {result.digest}")
