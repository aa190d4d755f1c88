"""Reads JSON Lines, a JSON list or an object of records. The content decides which, never the file's name."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns
from pipeline.io.reading.files import InputFile, as_text, open_bytes, peek

_CHUNK = 1 << 20
# Between values there may be comments, a Markdown fence, and the byte-order marks of concatenated files.
_GAP = re.compile(r"(?:[\s,:\ufeff\x1a\x1e]+|(?://|#|```).*\n)*+")
_START = re.compile(_GAP.pattern + r'(\{|\[\s*([\[\]{"]|$))')
_decode = json.JSONDecoder().raw_decode

Row = tuple[int, dict[str, Any]]


def is_json(head: bytes) -> bool:
    return _START.match(head.decode(json.detect_encoding(head), "ignore")) is not None


def read_json(file: str | InputFile) -> Any:
    """The one value of a JSON file. None for JSON Lines of several records, and for any other kind of file."""
    value, is_last = next(json_values(InputFile.of(file)), (None, True))
    return value if is_last else None


def json_values(file: InputFile) -> Iterator[tuple[Any, bool]]:
    """Each outermost value, and whether it is the last. A file of another kind has none."""
    with open_bytes(file) as stream:
        if is_json(peek(stream, 4096)):
            scanner = _Scanner(as_text(stream), file.name)
            while scanner.next_character():
                yield scanner.value(), not scanner.next_character()


def json_rows(text: TextIO, columns: Columns, keyed: tuple[str, str] | None) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for line, key, value in _entries(_Scanner(text, columns.file), columns, keyed is not None):
        if isinstance(value, dict):
            names = tuple(value)
            if (layout := layouts.get(names)) is None:
                if len(layouts) > 1000:
                    layouts.clear()
                positions = columns.match(names, f"{columns.file}, line {line}")
                layout = layouts[names] = [(field, names[position]) for field, position in positions.items()]
            row = {field: value[name] for field, name in layout}
        elif keyed and key is not None and not isinstance(value, list):
            row = {keyed[1]: value}
        else:
            raise InputError(f"{columns.file}, line {line}: expected an object with named fields, not {value!r:.40}")
        if keyed and key is not None:
            if row.setdefault(keyed[0], key) != key and not key.isdecimal():  # pandas files rows under their numbers
                raise InputError(
                    f"{columns.file}, line {line}: the entry {key!r} says that it is {row[keyed[0]]!r}; correct one"
                )
            columns.note_found(row)
        yield line, row
    if layouts:
        columns.check_required()


def _entries(scanner: "_Scanner", columns: Columns, keyed: bool) -> Iterator[tuple[int, str | None, Any]]:
    """Each record of the file, with its line and the key that it is filed under."""
    is_json_lines = False
    while character := scanner.next_character():
        if character == "[":
            yield from scanner.elements()
            continue
        line, value = scanner.line, scanner.value()
        if is_json_lines or not isinstance(value, dict):
            yield line, None, value
        elif not columns.count_known(value):
            yield from _wrapped_entries(scanner.rescan(line), value, columns, keyed)
        elif _is_by_column(value):
            by_row = [column if isinstance(column, list) else column.values() for column in value.values()]
            yield from ((line, None, dict(zip(value, row, strict=True))) for row in zip(*by_row, strict=True))
        elif _wrapped_list(value, columns) and columns.count_known(value) < 2:
            yield from _wrapped_entries(scanner.rescan(line), value, columns, keyed)
        else:
            is_json_lines = True
            yield line, None, value


def _wrapped_entries(
    scanner: "_Scanner", whole: dict[str, Any], columns: Columns, keyed: bool
) -> Iterator[tuple[int, str | None, Any]]:
    """The records of `{"rows": [...]}` or `{"task": {...}}`. Scanning again keeps their lines and repeated keys."""
    wrapper = _wrapped_list(whole, columns)
    if wrapper is None and not keyed and not all(isinstance(value, dict) for value in whole.values()):
        yield scanner.line, None, whole
        return
    scanner.step()
    while scanner.next_character() != "}":
        line, key = scanner.line, scanner.value()
        scanner.next_character()
        if key == wrapper:
            yield from scanner.elements()
        elif wrapper is None:
            yield line, key, scanner.value()
        else:
            scanner.value()


def _wrapped_list(whole: dict[str, Any], columns: Columns) -> str | None:
    lists = [
        key
        for key, value in whole.items()
        if isinstance(value, list) and value and isinstance(value[0], dict) and columns.count_known(value[0])
    ]
    if len(lists) > 1:
        raise InputError(f"{columns.file} has lists of records under {lists[0]!r} and {lists[1]!r}; keep one list")
    return lists[0] if lists else None


def _is_by_column(whole: dict[str, Any]) -> bool:
    """Whether this is a table with one entry for each column, which is what pandas writes by default."""
    first = next(iter(whole.values()))
    if isinstance(first, dict):
        return all(isinstance(column, dict) and list(column) == list(first) for column in whole.values())
    return all(isinstance(column, list) and len(column) == len(first) for column in whole.values())


def _cause(error: json.JSONDecodeError) -> str:
    if error.doc.startswith(("}", "]"), error.pos) and error.doc[: error.pos].rstrip().endswith(","):
        return "a comma before a closing bracket"
    return error.msg.removesuffix(" at").removesuffix(" starting")


class _Scanner:
    """Decodes one JSON value at a time from a stream, and counts lines."""

    def __init__(self, text: TextIO, file: str, line: int = 1) -> None:
        self._text, self._file, self.line = text, file, line
        self._buffer, self._start, self._position = "", 0, 0

    def next_character(self) -> str:
        """Move to the next value or closing bracket, and give its first character: empty at the end."""
        while True:
            end = _GAP.match(self._buffer, self._position).end()  # type: ignore[union-attr]
            self.line += self._buffer.count("\n", self._position, end)
            self._position = end
            character = self._buffer[end : end + 1]
            if character not in "/#`" or self._buffer.find("\n", end) >= 0:
                return character
            if not self._read_more():  # nothing is left, or only a last comment
                return ""

    def step(self) -> None:
        self.next_character()
        self._position += 1

    def value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                # Only a fault on the buffer's last line can come from the buffer ending too soon.
                if self._buffer.find("\n", error.pos) < 0 and self._read_more():
                    continue
                line = self.line + self._buffer.count("\n", self._position, error.pos)
                raise self._invalid(line, _cause(error)) from error
            except (RecursionError, ValueError) as error:
                raise self._invalid(self.line, "nested too deeply, or a number too long") from error
            self.line += self._buffer.count("\n", self._position, end)
            self._start, self._position = self._position, end
            return value

    def elements(self) -> Iterator[tuple[int, None, Any]]:
        self.step()
        while (character := self.next_character()) != "]":
            if not character:
                raise self._invalid(self.line, "the file ends before its list does")
            yield self.line, None, self.value()
        self.step()

    def rescan(self, line: int) -> "_Scanner":
        """A scanner of the value that was just read, which began on `line`."""
        scanner = _Scanner(io.StringIO(), self._file, line)
        scanner._buffer = self._buffer[self._start : self._position]
        return scanner

    def _read_more(self) -> bool:
        more = self._text.read(max(_CHUNK, 3 * (len(self._buffer) - self._position)))
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)

    def _invalid(self, line: int, cause: str) -> InputError:
        return InputError(f"{self._file}, line {line}: not valid JSON ({cause}); correct it, or write the file again")
