"""Reads delimited text. The header is the line that names the most wanted columns, and it shows the delimiter."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns
from pipeline.io.reading.files import with_line_feeds
from pipeline.io.reading.record import Record

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
# A spreadsheet's totals, or its units. Such a row is skipped only if it lacks a required cell, as no record does.
_TOTALS_OR_UNITS = re.compile(r"\s*(grand )?totals?[\W\d]*|\W*(usd\W*)?", re.IGNORECASE)


def csv_records(chunks: Iterable[str], columns: Columns) -> Iterator[Record]:
    lines = _lines(chunks)
    head = list(itertools.islice(lines, _LINES_ABOVE_HEADER))
    if not any(map(str.strip, head)) and len(head) < _LINES_ABOVE_HEADER:
        return
    above, delimiter = _find_header(head, columns)
    header, line_end = _split(head[above], delimiter), head[above][len(head[above].rstrip("\r\n")) :]
    positions = columns.match(header, f"{columns.file}, line {above + 1}").items()
    columns.check_header()
    width = len(header)
    named = max((number for number, name in enumerate(header, 1) if name.strip()), default=0)
    csv.field_size_limit(2**31 - 1)
    body = itertools.chain(head[above + 1 :], lines)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=f"{delimiter} " in head[above], strict=True)
    line, decimal_mark = above + 2, "," if delimiter == ";" else "."
    try:
        for cells in reader:
            start, line = line, above + 2 + reader.line_num
            if cells == header or not any(map(str.strip, cells)):
                continue
            if len(cells) != width:
                if len(cells) == 1 and cells[0].startswith(("#", "```")):
                    continue
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{columns.file}, line {start}: the header has {named} cells, but this row has {len(cells)}; "
                        f"check that the file is whole, put quotes around a cell that holds {delimiter!r} or a line "
                        "break, and remove lines that are not rows"
                    )
            row = {field: cells[position] for field, position in positions}
            if not all(map(row.get, columns.required)) and _TOTALS_OR_UNITS.fullmatch(" ".join(cells)):
                continue
            if line - start > 1 and "\r" in line_end:
                row = {field: with_line_feeds(cell, line_end) for field, cell in row.items()}
            yield Record(row, f"{columns.file}, line {start}", decimal_mark, is_csv=True)
    except csv.Error as error:
        raise InputError(
            f"{columns.file}, line {line}: a quoted cell is not closed properly ({error}); "
            "double each quote inside a cell, and check that the file is whole"
        ) from error


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    last = ""
    for chunk in chunks:
        *whole, last = io.StringIO(last + chunk, newline="")
        yield from whole
    yield last


def _find_header(head: list[str], columns: Columns) -> tuple[int, str]:
    first = next((number for number, line in enumerate(head) if line.strip()), 0)
    best, found = (False, 0, False), (first, ",")
    is_in_quotes = False  # a quoted cell below a possible header holds any text, such as code that names columns
    for number, line in enumerate(head):
        for delimiter in "" if is_in_quotes else _DELIMITERS:
            cells = _split(line, delimiter)
            score = (columns.has_required(cells), columns.count_known(cells), len(cells) > 1)
            if score[1] and score > best:
                best, found = score, (number, delimiter)
        if best[1] and number > found[0] and line.count('"') % 2:
            is_in_quotes = not is_in_quotes
    return found


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
