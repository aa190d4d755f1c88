"""Reads delimited text. The header is the line that names the most wanted columns, and it shows the delimiter."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns, column_key
from pipeline.io.reading.files import with_line_feeds
from pipeline.io.reading.record import Record

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50
_ID_FIELDS = ("task_id", "submission", "commit")
_NO_ID = re.compile(r"\W*((grand |sub)?totals?\W*)?", re.IGNORECASE)
_FIGURES = re.compile(r"[\W\d]*((?P<label>(grand |sub)?totals?|usd)[\W\d]*)?", re.IGNORECASE)
_COMMENT = re.compile(r"#+(\s|$)|```")  # and not an id like #12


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
    ids = [position for field, position in positions if field in _ID_FIELDS] or [0]
    is_odd_id = lru_cache(4096)(lambda cell: bool(_NO_ID.fullmatch(cell) or columns.count_known([cell])))
    sums: Record | None = None  # a row of bare figures, which are totals only if no row follows
    has_rows = False
    try:
        for cells in reader:
            start, line = line, above + 2 + reader.line_num
            if not any(map(str.strip, cells)):
                continue
            if len(cells) != width:
                if len(cells) == 1 and _COMMENT.match(cells[0]):
                    continue
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{columns.file}, line {start}: the header has {named} cells, but this row has {len(cells)}; "
                        f"check that the file is whole, put quotes around a cell that holds {delimiter!r} or a line "
                        "break, and remove lines that are not rows"
                    )
            may_be_no_row = is_odd_id(cells[ids[0]])
            if may_be_no_row and _is_header(cells, header, columns, start):
                continue
            row = {field: cells[position] for field, position in positions}
            if line - start > 1 and "\r" in line_end:
                row = {field: with_line_feeds(cell, line_end) for field, cell in row.items()}
            record = Record(row, f"{columns.file}, line {start}", decimal_mark, is_csv=True)
            if sums:
                yield sums
                sums = None
            has_no_id = may_be_no_row and all(_NO_ID.fullmatch(cells[position]) for position in ids)
            figures = _FIGURES.fullmatch(text := " ".join(cells)) if has_no_id else None
            if figures and (figures["label"] or not re.search(r"\d", text)):  # a spreadsheet's totals, or its units
                continue
            if figures and has_rows:
                sums = record
            else:
                has_rows = True
                yield record
    except csv.Error as error:
        raise InputError(
            f"{columns.file}, line {line}: a quoted cell is not closed properly ({error}); "
            "double each quote inside a cell, and check that the file is whole"
        ) from error


def _is_header(cells: list[str], header: list[str], columns: Columns, line: int) -> bool:
    """True if a row repeats the header, as where files were joined. Another header is refused."""
    if columns.count_known(cells) < max(1, columns.count_known(header)):
        return False
    if list(map(column_key, cells)) != list(map(column_key, header)):
        raise InputError(f"{columns.file}, line {line}: a second header has other columns; keep the two tables apart")
    return True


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
