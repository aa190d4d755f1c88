"""Reads a stored run through DuckDB. The views and rankings are the files of `views/`, in the order of their names."""

from pipeline.model.variant import Variant
from pipeline.query.database import Run, load_run, querying

__all__ = ["Run", "Variant", "load_run", "querying"]
