"""Measures and ranks a whole benchmark."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb

__all__ = ["open_run"]


def open_run(url: str | os.PathLike[str]) -> "duckdb.DuckDBPyConnection":
    """A DuckDB connection with the views of the run at a path or URL. Warns if the run is incomplete."""
    # Imported here, so that a worker does not load DuckDB.
    import warnings

    from pipeline.query import load_run
    from pipeline.query.notices import incompleteness

    run = load_run(url)
    if not run.manifest.complete:
        warnings.warn(incompleteness(run.manifest), stacklevel=2)
    return run.connection
