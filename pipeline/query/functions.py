"""The Python functions that the SQL calls."""

from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb.func import FunctionNullHandling, PythonUDFType

from pipeline.query.board_statistics import Cells, board_statistics
from pipeline.query.resampling import comparison_ranges

_CELLS = """STRUCT(
    submission BIGINT, task BIGINT, is_peer BOOLEAN, shared BOOLEAN, peers BIGINT,
    own DOUBLE, baseline DOUBLE, own_complexity DOUBLE, baseline_complexity DOUBLE, sizes BIGINT[]
)[]"""
_STATISTICS = """STRUCT(
    submission_number BIGINT, ratio_low DOUBLE, ratio_high DOUBLE, complexity_low DOUBLE, complexity_high DOUBLE,
    rank_low BIGINT, rank_high BIGINT, without_peer_low DOUBLE, without_peer_high DOUBLE, pivotal_peer_number BIGINT
)[]"""
_RANGES = "STRUCT(ratio_low DOUBLE, ratio_high DOUBLE, difference_low DOUBLE, difference_high DOUBLE)"


def register_functions(connection: duckdb.DuckDBPyConnection, keep_alive: object) -> None:
    """A connection takes no attributes, so `keep_alive` is tied to a function that the connection holds."""
    statistics_type = connection.sql(f"SELECT NULL::{_STATISTICS}").to_arrow_table().schema[0].type

    def statistics(boards: pa.ChunkedArray, contenders: pa.ChunkedArray, min_peers: pa.ChunkedArray) -> pa.Array:
        cells = (_cells(board.values) for board in boards)
        return pa.array(map(board_statistics, cells, contenders.to_pylist(), min_peers.to_pylist()), statistics_type)

    vars(statistics)["keep_alive"] = keep_alive
    sqltype = connection.sqltype
    connection.create_function(
        "_board_statistics",
        statistics,
        [sqltype(_CELLS), sqltype("BIGINT[]"), sqltype("BIGINT")],
        sqltype(_STATISTICS),
        type=PythonUDFType.ARROW,
    )
    connection.create_function(
        "_comparison_ranges",
        _comparison_ranges,
        [sqltype("DOUBLE[]")] * 2,
        sqltype(_RANGES),
        null_handling=FunctionNullHandling.SPECIAL,
    )


def _cells(unordered: pa.StructArray) -> Cells:
    ordered = unordered.take(np.lexsort([unordered.field(name).to_numpy() for name in ("task", "submission")]))
    columns = {field.name: ordered.field(field.name) for field in ordered.type}
    columns["attempts"] = pc.list_value_length(columns["sizes"]).cast(pa.int64())
    columns["sizes"] = columns["sizes"].flatten().cast(pa.float64(), safe=False)
    return Cells(**{name: column.to_numpy(zero_copy_only=False) for name, column in columns.items()})


def _comparison_ranges(a: list[float], b: list[float]) -> dict[str, Any]:
    ratio, difference = comparison_ranges(np.array(a or []), np.array(b or []))
    return dict(zip(("ratio_low", "ratio_high", "difference_low", "difference_high"), ratio + difference, strict=True))
