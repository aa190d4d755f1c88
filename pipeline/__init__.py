"""Measures, ranks and verifies a whole benchmark."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Each name's module is imported on first use, so that a worker, or `parsimony measure`, never loads DuckDB.
_HOMES = {
    "BrokenRunError": "pipeline.store.manifest",
    "InputError": "parsimony.core.errors",
    "ParsimonyError": "parsimony.core.errors",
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

    from parsimony.core.errors import InputError, ParsimonyError
    from pipeline.model.progress import Progress
    from pipeline.operations.rank import rank
    from pipeline.operations.run import run
    from pipeline.operations.verify import verify
    from pipeline.store.manifest import BrokenRunError, UnfinishedRunError
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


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
