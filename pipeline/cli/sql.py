"""`parsimony sql`."""

import os
import sys
from itertools import groupby
from operator import itemgetter

import click

from parsimony.core.text import decode_text
from pipeline.cli.output import FOR_READING, note, print_rows
from pipeline.io.escaping import escape_terminal
from pipeline.operations.sql import sql


def command(url: str, query: str | None, output_format: str) -> None:
    if query is not None:
        query = decode_text(sys.stdin.buffer.read() if query == "-" else os.fsencode(query), "the query")
    with sql(url, query) as answer:
        note(*answer.notes)
        if query is None and output_format in FOR_READING:
            views = groupby(answer.rows, itemgetter("view"))
            print_rows(
                ({"view": view, "columns": [row["column"] for row in rows]} for view, rows in views), output_format
            )
        elif answer.columns == ["explain_key", "explain_value"] and output_format == "table":
            click.echo(escape_terminal("\n".join(row["explain_value"] for row in answer.rows), keep="\n"))
        else:
            print_rows(answer.rows, output_format, columns=answer.columns)
