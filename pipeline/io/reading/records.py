"""Streams the records of a Parquet, JSON, JSON Lines or CSV file, each with the place that it came from."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from parsimony.core.errors import InputError
from pipeline.io.reading.cells import is_blank, parse_integer, parse_number, parse_outcome
from pipeline.io.reading.columns import Columns, Fields
from pipeline.io.reading.csv_file import CsvFile
from pipeline.io.reading.files import InputFile, as_text, open_bytes, peek
from pipeline.io.reading.json_file import is_json, json_rows
from pipeline.model.benchmark import Outcome
from pipeline.model.names import composed


@dataclass(slots=True)
class Record:
    """One row. `values` has the wanted fields that the row has, as the file gives them."""

    values: dict[str, Any]
    origin: str  # such as "preds.jsonl, line 3"
    decimal_mark: str = "."
    is_csv: bool = False

    def text(self, field: str) -> str:
        text = self.optional_text(field)
        if text is None:
            raise InputError(f"{self.origin}: `{field}` is missing or empty; fill it in, or remove the row")
        return text

    def optional_text(self, field: str) -> str | None:
        value = self.values.get(field)
        if isinstance(value, str):
            if value.isascii():
                return value.strip() or None
            if any("\ud800" <= character <= "\udfff" for character in value):
                raise self.error(field, "is not valid Unicode")
            return composed(value).replace("\ufeff", "").replace("\u200b", "").strip() or None
        if isinstance(value, bytes):
            return value.decode(errors="replace").strip() or None
        if isinstance(value, dict | list):
            raise self.error(field, "should be text")
        return None if is_blank(value) else str(value)

    def patch(self, field: str) -> bytes | None:
        """A value that is not text is kept as JSON: it becomes one invalid patch, and does not stop the run."""
        value = self.values.get(field)
        if isinstance(value, bytes):
            return value
        if not isinstance(value, str):
            return None if is_blank(value) else json.dumps(value, default=str).encode()
        if self.is_csv and len(value) < 9 and is_blank(value):  # CSV has no null, and unknown is never zero
            return None
        try:
            return value.encode(errors="surrogateescape")
        except UnicodeEncodeError:
            return value.encode(errors="surrogatepass")

    def outcome(self, field: str) -> Outcome:
        try:
            return parse_outcome(self.values.get(field))
        except ValueError as error:
            raise self.error(field, str(error)) from error

    def integer(self, field: str) -> int | None:
        value = self.values.get(field)
        try:
            return None if value is None else parse_integer(value, self.decimal_mark)
        except ValueError as error:
            raise self.error(field, str(error)) from error

    def number(self, field: str) -> float | None:
        value = self.values.get(field)
        try:
            return None if value is None else parse_number(value, self.decimal_mark)
        except ValueError as error:
            raise self.error(field, str(error)) from error

    def error(self, field: str, problem: str) -> InputError:
        return InputError(f"{self.origin}: `{field}` {self.values.get(field)!r:.80} {problem}")


def is_json_or_parquet(file: InputFile) -> bool:
    with open_bytes(file) as stream:
        head = peek(stream, 4096)
    return head.startswith(b"PAR1") or is_json(head)


def read_records(
    file: str | InputFile,
    fields: Fields,
    *,
    required: Sequence[str] = (),
    renamed: Mapping[str, str] | None = None,
    keyed: tuple[str, str] | None = None,
) -> Iterator[Record]:
    """The records of the file at a path or URL.

    `fields` lists the wanted fields, or maps each to its other names. Case, spaces and punctuation do not matter.
    `required` fields must be columns of the file; in JSON, one record that has the field is enough.
    `renamed` maps a field to the one column that holds it, as the user says.
    `keyed` names two fields, for a JSON object of records: the one that its keys give, and the one of a bare value.
    """
    file = InputFile.of(file)
    columns = Columns(file.name, fields, required, renamed or {})
    with open_bytes(file) as stream:
        head, place, decimal_mark = peek(stream, 4096), f"{file.name}, line ", "."
        is_csv = False
        if not head.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n") and len(head) < 4096:
            return
        if head.startswith(b"PAR1"):
            from pipeline.io.reading.parquet_file import parquet_rows  # pyarrow is slow to import

            rows, place = parquet_rows(stream, columns), f"{file.name}, row "
        elif is_json(head):
            rows = json_rows(as_text(stream), columns, keyed)
        else:
            table = CsvFile(as_text(stream, newline=""), columns)
            rows, decimal_mark, is_csv = table.rows(), table.decimal_mark, True
        for number, values in rows:
            yield Record(values, f"{place}{number}", decimal_mark, is_csv)
