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

from pipeline.io.escaping import escape_terminal

FORMATS = ("table", "csv", "json", "markdown")
FOR_READING = ("table", "markdown")  # the other formats hold one list of rows, and nothing else
UNKNOWN = "-"

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_MARKDOWN_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+]))")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\t")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_FIGURE = re.compile(rf"{_NUMBER.pattern}%?|{UNKNOWN}")
_GAP = 2  # between columns
_NARROWEST_COLUMN = 10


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


def note(*texts: str) -> None:
    """Print each text on standard error."""
    for text in texts:
        click.echo(escape_terminal(text, keep="\n"), err=True)


def say(sentences: Iterable[str], output_format: str) -> None:
    """Print prose that belongs with the rows. Beside CSV and JSON it goes to standard error."""
    sentences = list(sentences)
    for sentence in sentences:
        if output_format == "markdown":
            click.echo(escape_markdown_paragraph(sentence) + "\n")
        elif output_format != "table":
            note(escape_terminal(sentence))
        elif sys.stdout.isatty():
            width = shutil.get_terminal_size().columns
            click.echo(textwrap.fill(escape_terminal(sentence), width, subsequent_indent="  ", break_on_hyphens=False))
        else:
            click.echo(escape_terminal(sentence))
    if sentences and output_format == "table":
        click.echo()


def span(low: float | None, high: float | None, digits: int = 3) -> str | None:
    """A range as text, or None if either end is unknown."""
    if low is None or high is None:
        return None
    return f"{low:.{digits}f} to {high:.{digits}f}"


def tenths(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1f}"


def percent(share: float | None) -> str:
    if share is not None and 0 < share < 0.0005:
        return f"{share * 100:.1g}%"
    return UNKNOWN if share is None else f"{share:.1%}"


def by_role(roles: Iterable[tuple[str, int]]) -> str:
    """The roles whose net units are not 0, the largest first."""
    return ", ".join(f"{role} {units:+,}" for role, units in sorted(roles, key=lambda each: -abs(each[1])) if units)


def print_rows(
    rows: Iterable[Mapping[str, Any]], format: str, *, columns: Sequence[str] | None = None, title: str | None = None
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
    """The lines of a table. Nothing is cut: in a pipe a row is one line, and a narrow terminal gets several blocks."""
    if not columns:
        return
    texts = ([escape_terminal(_readable(value)) for value in row] for row in chain([list(columns)], rows))
    table = list(zip(*texts, strict=True))  # each column, with its header first
    blocks = (
        _blocks(table, shutil.get_terminal_size().columns)
        if sys.stdout.isatty()
        else [dict.fromkeys(range(len(table)))]
    )
    for number, block in enumerate(blocks):
        if number:
            yield ""
        for cells in zip(*(_laid_out(table[at], room) for at, room in block.items()), strict=True):
            blanks = [" " * _width(cell[0]) for cell in cells]
            for line in zip_longest(*cells):
                yield (" " * _GAP).join(text or blank for text, blank in zip(line, blanks, strict=True)).rstrip()


def _laid_out(column: Sequence[str], room: int | None) -> list[list[str]]:
    """The lines of a column's header, rule and cells, all of one width."""
    cells = [[text] if room is None or _width(text) <= room else _wrapped(text, room) for text in column]
    width = max(_width(line) for cell in cells for line in cell)
    cells.insert(1, ["-" * width])
    pad = str.rjust if _holds_figures(column[1:]) else str.ljust
    return [[pad(line, width + len(line) - _width(line)) for line in cell] for cell in cells]


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # slow to load, and most tables do without

    return wcswidth(text)


def _wrapped(text: str, room: int) -> list[str]:
    from wcwidth import wrap

    return wrap(text, room, break_on_hyphens=False) or [""]


def _blocks(table: Sequence[Sequence[str]], room: int) -> list[dict[int, int | None]]:
    """Groups of columns that each fit in `room`, as each column's number and the width at which it wraps.

    Every group repeats the first column of text, which names the row.
    """
    widths = [max(map(_width, column)) for column in table]
    if sum(widths) + _GAP * (len(table) - 1) <= room:
        return [dict.fromkeys(range(len(table)))]
    is_text = [not _holds_figures(column[1:]) for column in table]
    name = is_text.index(True) if any(is_text[:2]) else 0
    for at in sorted(range(len(table)), key=lambda at: at != name):
        most = room * 2 // 3 if at == name else room - widths[name] - _GAP
        widths[at] = max(min(widths[at], max(most, _NARROWEST_COLUMN)) if is_text[at] else widths[at], 1)
    blocks: list[list[int]] = [[]]
    for at in range(len(table)):
        if at > name and len(blocks[-1]) > 1 and sum(widths[i] + _GAP for i in blocks[-1]) + widths[at] > room:
            blocks.append([name])
        blocks[-1].append(at)
    return [{at: widths[at] for at in block} for block in blocks]
