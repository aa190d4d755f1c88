"""Measures, ranks and verifies a whole benchmark."""

import os
from typing import TYPE_CHECKING

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.core.lazy import imported_on_use

_HOMES = {
    "BrokenRunError": "pipeline.store.manifest",
    "Progress": "pipeline.model.progress",
    "UnfinishedRunError": "pipeline.store.manifest",
    "rank": "pipeline.operations.rank",
    "run": "pipeline.operations.run",
    "verify": "pipeline.operations.verify",
}
__all__ = [
    "BrokenRunError",
    "InputError",
    "ParsimonyError",
    "Progress",
    "UnfinishedRunError",
    "open_run",
    "rank",
    "run",
    "verify",
]

if TYPE_CHECKING:
    import duckdb

    from pipeline.model.progress import Progress
    from pipeline.operations.rank import rank
    from pipeline.operations.run import run
    from pipeline.operations.verify import verify
    from pipeline.store.manifest import BrokenRunError, UnfinishedRunError
else:
    __getattr__ = imported_on_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def open_run(url: str | os.PathLike[str]) -> "duckdb.DuckDBPyConnection":
    """A DuckDB connection with the views of the run at a path or URL. Warns if the run is incomplete."""
    import warnings

    from pipeline.query import load_run
    from pipeline.query.notices import incompleteness

    opened = load_run(url)
    if not opened.manifest.complete:
        warnings.warn(incompleteness(opened.manifest), stacklevel=2)
    return opened.connection
