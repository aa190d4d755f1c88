"""The one place that turns users' Parquet, JSON, JSON Lines and CSV files into records, however they were saved."""

from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns, Fields, MissingColumnError, column_key
from pipeline.io.reading.csv_file import csv_records
from pipeline.io.reading.files import InputFile, open_bytes, peek, read_patch, read_text, text_chunks
from pipeline.io.reading.json_file import is_json, json_records, json_values, read_json
from pipeline.io.reading.record import Record, is_blank

__all__ = [
    "InputFile",
    "MissingColumnError",
    "Record",
    "column_key",
    "is_blank",
    "is_json_or_parquet",
    "json_values",
    "read_json",
    "read_patch",
    "read_records",
    "read_text",
]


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
        if peek(stream, 4) == b"PAR1":
            yield from _parquet_records(stream, columns)
        elif is_json(stream, file):
            yield from json_records(stream, file, columns, keyed)
        else:
            yield from csv_records(text_chunks(stream, file), columns)


def is_json_or_parquet(file: InputFile) -> bool:
    with open_bytes(file) as stream:
        return peek(stream, 4) == b"PAR1" or is_json(stream, file)


def _parquet_records(stream: BinaryIO, columns: Columns) -> Iterator[Record]:
    import pyarrow as pa  # slow to import
    import pyarrow.parquet as pq

    try:
        # Without a buffer size, a whole row group is read at once, and that can be the whole file.
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        names = file.schema_arrow.names
        wanted = {field: names[position] for field, position in columns.match(names, columns.file).items()}
        columns.check_required()
        number = 0
        for batch in file.iter_batches(512, columns=list(set(wanted.values())), use_threads=False):
            for values in zip(*(batch[name].to_pylist() for name in wanted.values()), strict=True):
                number += 1
                yield Record(dict(zip(wanted, values, strict=True)), f"{columns.file}, row {number}")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{columns.file} is damaged or cut short ({error}); get a whole copy") from error
