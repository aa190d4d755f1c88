"""Reads a stored run through DuckDB. The views and rankings are the files of `views/`, run in the order of names."""

from pipeline.query.database import Run, Variant, load_run

__all__ = ["Run", "Variant", "load_run"]
