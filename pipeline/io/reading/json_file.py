"""Reads JSON Lines, a JSON list or an object of records. The content decides which, never the file's name."""

import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns
from pipeline.io.reading.files import InputFile, first_text, open_bytes, text_chunks
from pipeline.io.reading.record import Record

# Between values there may be comments, a Markdown fence, and the byte-order marks of concatenated files.
_GAP = re.compile(r"(?:[\s,\ufeff\x1a\x1e]+|(?://|#|```).*\n)*+")
_START = re.compile(_GAP.pattern + r'(\{|\[\s*([\[\]{"/]|$))')
# What editing by hand leaves inside a value: a comma before a closing bracket, or a comment. Strings are kept.
_HAND_EDITS = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*[\]}])|//.*(?=\n)')


class _RepeatedKeys(dict[str, Any]):
    """An object that has a key twice. It lists both, so that neither is lost unseen."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def _as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return unique if len(unique := dict(pairs)) == len(pairs) else _RepeatedKeys(pairs)


def _pairs(value: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    return value.pairs if isinstance(value, _RepeatedKeys) else value.items()


# Streaming parsers refuse the NaN that Python writes, and lose the lone surrogates that stand for a patch's bytes.
_decode = json.JSONDecoder(object_pairs_hook=_as_object).raw_decode


def is_json(stream: BinaryIO, file: InputFile) -> bool:
    return _START.match(first_text(stream, file)) is not None


def read_json(file: str | InputFile) -> Any:
    """The one value of a JSON file. None for JSON Lines of several records, and for any other kind of file."""
    values = list(itertools.islice(json_values(InputFile.of(file)), 2))
    return values[0][0] if len(values) == 1 else None


def json_values(file: InputFile) -> Iterator[tuple[Any, int]]:
    """Each outermost value, with its line. A file of another kind has none."""
    with open_bytes(file) as stream:
        if is_json(stream, file):
            yield from ((value, line) for value, line, _ in _decoded(stream, file, split_lists=False))


def json_records(
    stream: BinaryIO, file: InputFile, columns: Columns, keyed: tuple[str, str] | None
) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for origin, key, value in _entries(stream, file, columns, keyed is not None):
        if isinstance(value, dict):
            names = tuple(value) if type(value) is dict else tuple(name for name, _ in _pairs(value))
            if (layout := layouts.get(names)) is None:
                if len(layouts) > 1000:
                    layouts.clear()
                layout = layouts[names] = [(field, names[at]) for field, at in columns.match(names, origin).items()]
            row = {field: value[name] for field, name in layout}
        elif keyed and key is not None and not isinstance(value, list):
            row = {keyed[1]: value}
        else:
            raise InputError(f"{origin}: expected an object with named fields, not {value!r:.40}")
        if keyed and key is not None:
            if row.setdefault(keyed[0], key) != key and not key.isdecimal():  # pandas files rows under their numbers
                raise InputError(f"{origin}: the entry {key!r} says that it is {row[keyed[0]]!r}; correct one")
            columns.found.update(row)
        yield Record(row, origin)


def _entries(stream: BinaryIO, file: InputFile, columns: Columns, keyed: bool) -> Iterator[tuple[str, str | None, Any]]:
    """Each record of the file, with its origin and the key that it is filed under."""
    is_json_lines = False
    for value, line, in_list in _decoded(stream, file, split_lists=True):
        origin = f"{file.name}, line {line}"
        if is_json_lines or in_list or not isinstance(value, dict):
            yield origin, None, value
        elif (entries := _table_entries(value, columns, keyed)) is None:
            is_json_lines = columns.count_known(value) > 0
            yield origin, None, value
        else:
            for number, (key, entry) in enumerate(entries, 1):
                yield f"{origin if line > 1 else file.name}, entry {number}", key, entry


def _table_entries(whole: dict[str, Any], columns: Columns, keyed: bool) -> Iterable[tuple[str | None, Any]] | None:
    """The keys and records of an object that holds a table. None if the object is itself one record."""
    match whole:
        case {"columns": [str(), *_] as names, "data": [*rows]} if all(isinstance(row, list) for row in rows):
            return _named_rows(names, rows, columns.file)  # as W&B writes, and pandas with orient="split"
    known, first = columns.count_known(whole), next(iter(whole.values()), None)
    if known and all(_rows_of(column) == _rows_of(first) is not None for column in whole.values()):  # as pandas writes
        cells = [column if isinstance(column, list) else column.values() for column in whole.values()]
        return ((None, dict(zip(whole, row, strict=True))) for row in zip(*cells, strict=True))
    lists = [
        (key, value)
        for key, value in _pairs(whole)
        if isinstance(value, list) and value and isinstance(value[0], dict) and columns.count_known(value[0])
    ]
    if lists and known < 2:
        if len(lists) > 1:
            raise InputError(f"{columns.file} has lists of records under {lists[0][0]!r} and {lists[1][0]!r}; keep one")
        return ((None, record) for record in lists[0][1])
    if not known and (keyed or all(isinstance(value, dict) for value in whole.values())):
        return _pairs(whole)
    return None


def _named_rows(names: list[Any], rows: list[list[Any]], file: str) -> Iterator[tuple[None, dict[str, Any]]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"{file}, entry {number}: {len(row)} cells for {len(names)} columns; write the file again")
        yield None, _as_object(list(zip(map(str, names), row, strict=True)))


def _rows_of(column: object) -> list[str] | int | None:
    return list(column) if isinstance(column, dict) else len(column) if isinstance(column, list) else None


def _decoded(stream: BinaryIO, file: InputFile, split_lists: bool) -> Iterator[tuple[Any, int, bool]]:
    """Streams each outermost value, or each element of an outermost list: with its line, and whether it is one."""
    chunks = map(io.IncrementalNewlineDecoder(None, True).decode, itertools.chain(text_chunks(stream, file), "\n"))
    text, start, line, in_list = "", 0, 1, False
    while True:
        at = _GAP.match(text, start).end()  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, at), at
        if split_lists and text.startswith("]" if in_list else "[", at):
            start, in_list = at + 1, not in_list
            continue
        try:
            value, start = _decode(text, at)
        except json.JSONDecodeError as error:
            fault, cause = error.pos, error.msg.removesuffix(" at").removesuffix(" starting")
        except (RecursionError, ValueError) as error:
            raise _invalid(file, line, "nested too deeply, or a number too long") from error
        else:
            yield value, line, in_list
            line += text.count("\n", at, start)
            continue
        rest, start = text[at:], 0
        if text.startswith((",", "]", "}", "/"), fault) and (tidy := _HAND_EDITS.sub(r"\1", rest)) != rest:
            text = tidy
        # Only a fault on the last line can come from the text ending too soon. Doubling keeps the retries few.
        elif text.find("\n", fault) < 0 and (more := list(itertools.islice(chunks, 1 + len(rest) // 2**19))):
            text = "".join([rest, *more])
        elif rest or in_list:
            last = line + text.count("\n", at, min(fault, len(text.rstrip())))
            raise _invalid(file, last, cause if rest else "the file ends before its list does")
        else:
            return


def _invalid(file: InputFile, line: int, cause: str) -> InputError:
    return InputError(f"{file.name}, line {line}: not valid JSON ({cause}); correct it, or write the file again")
