"""Reads delimited text. The header is the line that names the most wanted columns, and it shows the delimiter."""

import csv
import itertools
from collections.abc import Iterator
from typing import Any, TextIO

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns
from pipeline.io.reading.files import with_line_feeds

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 50


class CsvFile:
    def __init__(self, text: TextIO, columns: Columns) -> None:
        head = list(itertools.islice(text, _LINES_ABOVE_HEADER))
        self._file = columns.file
        self._above, self._delimiter = _find_header(head, columns)
        header = head[self._above] if head else ""
        self._header = _split(header, self._delimiter)
        self._positions = columns.match(self._header, f"{self._file}, line {self._above + 1}")
        columns.check_required()
        self._line_end = header[len(header.rstrip("\r\n")) :]
        self._is_padded = f"{self._delimiter} " in header
        self._lines = itertools.chain(head[self._above + 1 :], text)
        self.decimal_mark = "," if self._delimiter == ";" else "."

    def rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(self._lines, delimiter=self._delimiter, skipinitialspace=self._is_padded, strict=True)
        positions, header, width = list(self._positions.items()), self._header, len(self._header)
        line = first = self._above + 2
        try:
            for cells in reader:
                start, line = line, first + reader.line_num
                if cells == header or not any(map(str.strip, cells)):
                    continue
                if len(cells) != width:
                    if len(cells) == 1 and cells[0].startswith(("#", "```")):
                        continue
                    cells = self._fit(cells, start)
                row = {field: cells[position] for field, position in positions}
                yield start, self._with_line_feeds(row) if line - start > 1 and "\r" in self._line_end else row
        except csv.Error as error:
            raise InputError(
                f"{self._file}, line {line}: a quoted cell is not closed properly ({error}); "
                "double each quote inside a cell, and check that the file is whole"
            ) from error

    def _with_line_feeds(self, row: dict[str, str]) -> dict[str, str]:
        return {field: with_line_feeds(cell, self._line_end) for field, cell in row.items()}

    def _fit(self, cells: list[str], line: int) -> list[str]:
        """Some programs leave out a row's empty last cells, and some add more."""
        width = len(self._header)
        if any(map(str.strip, cells[width:])) or len(cells) == 1:
            raise InputError(
                f"{self._file}, line {line}: the header has {width} cells, but this row has {len(cells)}; put quotes "
                f"around a cell that holds {self._delimiter!r} or a line break, and remove lines that are not rows"
            )
        return cells + [""] * (width - len(cells))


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
