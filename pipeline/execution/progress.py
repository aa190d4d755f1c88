"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_LOG_SECONDS = 15.0


@contextmanager
def progress_bar(total: int, doing: str = "Measuring") -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each number of rows done."""
    if total and sys.stderr.isatty():
        with tqdm(total=total, desc=doing, unit=" rows", smoothing=0.05, miniters=1) as bar:
            yield bar.update
        return
    done, started = 0, time.monotonic()
    logged = started

    def log(rows: int) -> None:
        nonlocal done, logged
        done += rows
        if (now := time.monotonic()) - logged >= _LOG_SECONDS or done == total:
            logged = now
            print(tqdm.format_meter(done, total, now - started, ncols=0, prefix=doing, unit=" rows"), file=sys.stderr)

    yield log
