"""Prints rows and notes. Names and paths come from other people's data, so they stay text wherever they land."""

import csv
import io
import json
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain, zip_longest
from typing import Any

import click
from rich.cells import cell_len, chop_cells

from pipeline.io.escaping import escape_terminal
from pipeline.model.row import Row

FORMATS = ("table", "csv", "json", "markdown")
UNKNOWN = "-"


_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MARKDOWN_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+]))")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\t")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_FIGURE = re.compile(rf"{_NUMBER.pattern}%?|{UNKNOWN}")
_GAP = "  "
_LONGEST_RULE = 60


def escape_markdown(text: str) -> str:
    """One line that renders as itself, also in a table's cell."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_terminal(text))


def escape_markdown_paragraph(text: str) -> str:
    """As `escape_markdown`, for the start of a line, where a list, a rule or indented code could begin."""
    return _MARKDOWN_LIST_MARKER.sub(r"\1\\", escape_markdown(text).lstrip(" "))


def escape_spreadsheet(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    text = escape_terminal(text, keep="\n\t")
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def note(text: str) -> None:
    """Say something on standard error."""
    click.echo(escape_terminal(text, keep="\n"), err=True)


def print_rows(
    rows: Iterable[Row], format: str, *, columns: Sequence[str] | None = None, title: str | None = None
) -> None:
    """Print rows on standard output. `columns` defaults to the first row's keys; CSV and JSON have no title."""
    rows = iter(rows)
    if columns is None:
        first = next(rows, None)
        columns, rows = ([], rows) if first is None else (list(first), chain([first], rows))
    values = ([row.get(column) for column in columns] for row in rows)
    lines = {"table": _table, "csv": _csv, "json": _json, "markdown": _markdown}[format](columns, values)
    if title and format == "table":
        lines = chain([escape_terminal(title)], lines, [""])
    elif title and format == "markdown":
        lines = chain([f"### {escape_markdown(title)}", ""], lines, [""])
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        sys.stdout.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    sys.stdout.flush()


def _plain(value: Any) -> Any:
    """The value in JSON's types."""
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float):
        return None if math.isnan(value) else str(value) if math.isinf(value) else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, str | int) else str(value)


def _exact(value: Any, separator: str = ";") -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return separator.join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _readable(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    return UNKNOWN if value is None else _exact(value, ", ")


def _json(columns: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[str]:
    held = None
    for row in rows:
        yield "[" if held is None else f"{held},"
        held = " " + json.dumps(dict(zip(columns, _plain(row), strict=True)))
    yield "[]" if held is None else f"{held}\n]"


def _csv(columns: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[str]:
    for row in chain([list(columns)], rows) if columns else []:
        line = io.StringIO()
        cells = ["" if value is None else escape_spreadsheet(_exact(value)) for value in _plain(row)]
        csv.writer(line).writerow(cells)
        yield line.getvalue().removesuffix("\r\n")


def _markdown(columns: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[str]:
    if not columns:
        return
    cells = [[escape_markdown(_readable(value)) for value in row] for row in rows]
    rule = ["---:" if _holds_figures([row[index] for row in cells]) else "---" for index in range(len(columns))]
    for row in ([escape_markdown(column) for column in columns], rule, *cells):
        yield f"| {' | '.join(row)} |"


def _holds_figures(cells: Sequence[str]) -> bool:
    return bool(cells) and all(_FIGURE.fullmatch(cell) for cell in cells)


def _table(columns: Sequence[str], rows: Iterable[list[Any]]) -> Iterator[str]:
    """Nothing is ever cut. In a pipe a row is one line; a narrow terminal gets the columns in several blocks."""
    texts = [[escape_terminal(_readable(value)) for value in row] for row in chain([list(columns)], rows)]
    table = [_Column(header, cells) for header, *cells in zip(*texts, strict=True)]
    blocks = _fit(table, shutil.get_terminal_size().columns) if table and sys.stdout.isatty() else [table]
    for number, block in enumerate(filter(None, blocks)):
        if number:
            yield ""
        for row in zip(*(column.lines() for column in block), strict=True):
            for parts in zip_longest(*row, fillvalue=""):
                yield _GAP.join(column.pad(part) for column, part in zip(block, parts, strict=True)).rstrip()


class _Column:
    def __init__(self, header: str, cells: list[str]) -> None:
        self.header, self.cells = header, cells
        self.holds_figures = _holds_figures(cells)
        self.width = max(map(cell_len, [header, *cells]))

    def lines(self) -> Iterator[list[str]]:
        for cell in chain([self.header, "-" * min(self.width, _LONGEST_RULE)], self.cells):
            yield [cell] if cell_len(cell) <= self.width else self._wrapped(cell)

    def _wrapped(self, cell: str) -> list[str]:
        lines = textwrap.wrap(cell, self.width, break_on_hyphens=False)
        return [part for line in lines for part in chop_cells(line, self.width)]  # some characters are two cells wide

    def pad(self, text: str) -> str:
        spaces = " " * (self.width - cell_len(text))
        return spaces + text if self.holds_figures else text + spaces


def _width(columns: Sequence[_Column]) -> int:
    return sum(column.width for column in columns) + len(_GAP) * (len(columns) - 1)


def _fit(table: list[_Column], width: int) -> list[list[_Column]]:
    """Blocks that each fit in `width` and repeat the first column of text, which names the row."""
    if _width(table) <= width:
        return [table]
    name = next((column for column in table[:2] if not column.holds_figures), table[0])
    if not name.holds_figures:
        name.width = min(name.width, max(width * 2 // 3, 10))
    blocks: list[list[_Column]] = [[]]
    for column in table:
        if column is not name and not column.holds_figures:
            column.width = min(column.width, max(width - name.width - len(_GAP), 10))
        if name in blocks[-1] and len(blocks[-1]) > 1 and _width([*blocks[-1], column]) > width:
            blocks.append([name])
        blocks[-1].append(column)
    return blocks
