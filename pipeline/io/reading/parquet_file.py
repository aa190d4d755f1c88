"""Reads the wanted columns of a Parquet file, a batch at a time."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from parsimony.core.errors import InputError
from pipeline.io.reading.columns import Columns

_BATCH_ROWS = 512


def parquet_rows(stream: BinaryIO, columns: Columns) -> Iterator[tuple[int, dict[str, Any]]]:
    try:
        # Without a buffer size, a whole row group is read at once, and that can be the whole file.
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        names = file.schema_arrow.names
        wanted = {field: names[position] for field, position in columns.match(names, columns.file).items()}
        columns.check_required()
        number = 0
        for batch in file.iter_batches(_BATCH_ROWS, columns=list(set(wanted.values())), use_threads=False):
            for values in zip(*(batch[name].to_pylist() for name in wanted.values()), strict=True):
                number += 1
                yield number, dict(zip(wanted, values, strict=True))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{columns.file} is damaged or cut short ({error}); get a whole copy") from error
