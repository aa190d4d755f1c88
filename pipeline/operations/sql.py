"""Answers a user's own SQL over a stored run."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb

from parsimony.core.errors import InputError
from pipeline.model.row import Row
from pipeline.query import querying
from pipeline.query.database import stream_rows
from pipeline.query.notices import incompleteness, run_notes

_COLUMNS = """
SELECT table_name AS view, column_name AS "column", data_type AS type FROM duckdb_columns()
WHERE NOT internal AND NOT starts_with(table_name, '_') ORDER BY view, column_index
"""
_MACROS = """
SELECT function_name || '(' || array_to_string(parameters, ', ') || ')' AS call
FROM duckdb_functions() WHERE function_type = 'table_macro' AND NOT internal AND NOT starts_with(function_name, '_')
ORDER BY call
"""


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: Iterable[Row]
    notes: list[str]


@contextmanager
def sql(url: str | os.PathLike[str], query: str | None = None) -> Iterator[Answer]:
    """The query's rows, which are fetched as they are read inside the block. With no query, each view's columns."""
    with querying(url) as run:
        notes = run_notes(run) + ([] if run.manifest.complete else [f"Warning: {incompleteness(run.manifest)}"])
        if query is None:
            query = _COLUMNS
            notes.append(
                "\n  ".join(["Table macros:", *(call for (call,) in run.connection.execute(_MACROS).fetchall())])
            )
        try:
            if not run.connection.extract_statements(query):
                raise InputError("the query is empty. Leave it out to list the views.")
            yield Answer(*stream_rows(run.connection.execute(query)), notes)
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:
            raise InputError(f"{error}\nLeave out the query to list the views and their columns.") from error
