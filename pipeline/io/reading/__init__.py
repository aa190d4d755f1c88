"""The one place that turns users' Parquet, Arrow, JSON and CSV files into records, however they were saved."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from parsimony.core.errors import InputError
from parsimony.core.text import EncodingError
from pipeline.io.reading.columns import Columns, Fields, MissingColumnError, Renamed, column_key
from pipeline.io.reading.csv_file import csv_records
from pipeline.io.reading.files import InputFile, open_bytes, peek, read_patch, read_text, text_chunks
from pipeline.io.reading.json_file import is_json, json_records, json_values, read_json
from pipeline.io.reading.record import Record, UnclearOutcomeError, is_blank

__all__ = [
    "InputFile",
    "MissingColumnError",
    "Record",
    "UnclearOutcomeError",
    "as_record",
    "column_key",
    "first_fields",
    "is_blank",
    "is_json_or_parquet",
    "json_values",
    "read_json",
    "read_patch",
    "read_record",
    "read_records",
    "read_text",
]

_PARQUET, _ARROW_FILE, _ARROW_STREAM = _COLUMNAR = (b"PAR1", b"ARROW1\0\0", b"\xff\xff\xff\xff")


def read_records(
    file: str | InputFile,
    fields: Fields,
    *,
    required: Sequence[str] = (),
    renamed: Renamed | None = None,
    keyed: tuple[str, str] | None = None,
    is_partitioned: bool = False,
) -> Iterator[Record]:
    """The records of the file at a path or URL.

    `fields` lists the wanted fields, or maps each to its other names. Case, spaces and punctuation do not matter,
    and a dotted name reaches into a nested column.
    `required` fields must be columns of the file; in JSON, one record that has the field is enough.
    `renamed` maps a field to the names that replace its usual ones, as the user says.
    `keyed` names two fields, for a JSON object of records: the one that its keys give, and the one of a bare value.
    `is_partitioned` makes columns of the file's folders that are called `name=value`.
    """
    file = InputFile.of(file)
    columns = Columns(file.name, fields, required, renamed or {}, is_partitioned)
    with open_bytes(file) as stream:
        if peek(stream, 8).startswith(_COLUMNAR):
            records = _columnar_records(stream, columns)
        elif is_json(stream, file):
            records = json_records(stream, file, columns, keyed)
        else:
            records = csv_records(text_chunks(stream, file), columns)
        record = None
        for record in records:
            yield columns.finish(record)
    if record:
        columns.check_required()


def first_fields(file: InputFile, fields: Fields, is_named: bool = True) -> set[str]:
    """The fields that the file's first record has. Unless the user named the file, a .json may hold anything."""
    try:
        return next((set(record.values) for record in read_records(file, fields, is_partitioned=True)), set())
    except InputError as error:
        if is_named or isinstance(error, EncodingError) or not file.name.endswith(".json"):
            raise
        return set()


def read_record(file: InputFile, fields: Fields, renamed: Renamed | None = None) -> Record:
    """The record of a file that is one JSON object."""
    return as_record(read_json(file), file.name, fields, renamed)


def as_record(value: Any, origin: str, fields: Fields, renamed: Renamed | None = None) -> Record:
    """The wanted fields of a JSON object."""
    if not isinstance(value, dict):
        raise InputError(f"{origin} is not a JSON object")
    columns, cells = Columns(origin, fields, (), renamed or {}), list(value.values())
    return columns.finish(Record({cell: cells[at] for cell, at in columns.match(list(value), origin).items()}, origin))


def is_json_or_parquet(file: InputFile) -> bool:
    with open_bytes(file) as stream:
        return peek(stream, 8).startswith(_COLUMNAR) or is_json(stream, file)


def _columnar_records(stream: BinaryIO, columns: Columns) -> Iterator[Record]:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    def match(names: list[str]) -> dict[str, str]:
        wanted = {cell: names[position] for cell, position in columns.match(names, columns.file).items()}
        columns.check_header()
        return wanted

    try:
        if (head := peek(stream, 8)).startswith(_PARQUET):
            # Without a buffer size, a whole row group is read at once, and that can be the whole file.
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            wanted = match(file.schema_arrow.names)
            batches = file.iter_batches(512, columns=list(set(wanted.values())), use_threads=False)
        else:
            options = pa.ipc.IpcReadOptions(use_threads=False)
            if head == _ARROW_FILE:
                reader = pa.ipc.open_file(stream, options=options)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = reader = pa.ipc.open_stream(stream, options=options)
            wanted = match(reader.schema.names)
        number = 0
        for batch in batches:
            for values in zip(*(batch[name].to_pylist() for name in wanted.values()), strict=True):
                number += 1
                yield Record(dict(zip(wanted, values, strict=True)), f"{columns.file}, row {number}")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{columns.file} is damaged or cut short ({error}); get a whole copy") from error
