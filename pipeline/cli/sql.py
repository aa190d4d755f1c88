"""`parsimony sql`."""

import sys

import click
import duckdb

from parsimony.core.errors import InputError
from pipeline.cli.options import format_option
from pipeline.cli.output import note, print_rows
from pipeline.cli.showing import FOR_READING, opened
from pipeline.io.escaping import escape_terminal
from pipeline.query import Run
from pipeline.query.database import stream_rows
from pipeline.query.notices import incompleteness

_VIEWS = """
SELECT
    table_name AS view,
    list(column_name ORDER BY column_index) AS columns,
    list(data_type ORDER BY column_index) AS types
FROM duckdb_columns() WHERE NOT internal AND NOT starts_with(table_name, '_') GROUP BY view ORDER BY view
"""
_MACROS = """
SELECT function_name || '(' || array_to_string(parameters, ', ') || ')' AS call
FROM duckdb_functions() WHERE function_type = 'table_macro' AND NOT internal AND NOT starts_with(function_name, '_')
ORDER BY call
"""


@click.command()
@click.argument("url", metavar="RUN")
@click.argument("query", required=False)
@format_option
def command(url: str, query: str | None, output_format: str) -> None:
    """Query a run with DuckDB's SQL (`-` reads standard input). With no query, list the views and their columns."""
    with opened(url) as run:
        if not run.manifest.complete:
            note(f"Warning: {incompleteness(run.manifest)}")
        if query is None:
            _list_views(run, output_format)
        else:
            _answer(run, _text_of(query), output_format)


def _text_of(query: str) -> str:
    try:
        data = sys.stdin.buffer.read() if query == "-" else query.encode()
        return data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
    except UnicodeError as error:
        raise InputError("the query is not UTF-8 text. Save it as UTF-8.") from error


def _list_views(run: Run, output_format: str) -> None:
    views = run.rows(_VIEWS)
    if output_format in FOR_READING:
        print_rows(views, output_format, columns=["view", "columns"])
    else:
        pairs = ((view["view"], zip(view["columns"], view["types"], strict=True)) for view in views)
        rows = ({"view": view, "column": name, "type": kind} for view, columns in pairs for name, kind in columns)
        print_rows(rows, output_format)
    note("\n  ".join(["Table macros:", *(macro["call"] for macro in run.rows(_MACROS))]))


def _answer(run: Run, query: str, output_format: str) -> None:
    try:
        if not run.connection.extract_statements(query):
            raise InputError("the query is empty. Leave it out to list the views.")
        columns, rows = stream_rows(run.connection.execute(query))
        if columns == ["explain_key", "explain_value"] and output_format == "table":
            click.echo(escape_terminal("\n".join(row["explain_value"] for row in rows), keep="\n"))
        else:
            print_rows(rows, output_format, columns=columns)
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        raise InputError(f"{error}\nLeave out the query to list the views and their columns.") from error
