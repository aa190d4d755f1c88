"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_LOG_SECONDS = 15.0


@contextmanager
def progress_bar(total: int, doing: str = "Measuring") -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each number of rows done."""
    on_terminal = sys.stderr.isatty()
    with tqdm(
        total=total,
        desc=doing,
        unit=" rows",
        file=sys.stderr,
        disable=not total,
        smoothing=0.05,
        miniters=1,
        mininterval=0.1 if on_terminal else _LOG_SECONDS,
        bar_format=None if on_terminal else "{desc}: {n}/{total} rows, {rate_noinv_fmt}, {remaining} left\n",
    ) as bar:
        yield bar.update
