"""The Python functions that the SQL calls."""

from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType
from numpy.typing import NDArray

from pipeline.query.board_statistics import Cells, board_statistics
from pipeline.query.resampling import comparison_ranges

_CELLS = """STRUCT(
    submission INTEGER, task INTEGER, is_peer BOOLEAN, shared BOOLEAN, peers INTEGER,
    own DOUBLE, baseline DOUBLE, own_complexity DOUBLE, baseline_complexity DOUBLE, attempts INTEGER
)[]"""
_REPEATS = "STRUCT(submission BIGINT, task BIGINT, size BIGINT)[]"
_STATISTICS = """STRUCT(
    submission_number BIGINT, ratio_low DOUBLE, ratio_high DOUBLE, complexity_low DOUBLE, complexity_high DOUBLE,
    rank_low BIGINT, rank_high BIGINT, without_peer_low DOUBLE, without_peer_high DOUBLE, pivotal_peer_number BIGINT
)[]"""
_RANGES = "STRUCT(ratio_low DOUBLE, ratio_high DOUBLE, difference_low DOUBLE, difference_high DOUBLE)"


def register_functions(connection: duckdb.DuckDBPyConnection, keep_alive: object) -> None:
    """A connection takes no attributes, so `keep_alive` is tied to a function that the connection holds."""
    statistics_type = connection.sql(f"SELECT NULL::{_STATISTICS}").to_arrow_table().schema[0].type

    def statistics(boards: pa.ChunkedArray, repeats: pa.ChunkedArray, contenders: pa.ChunkedArray) -> pa.Array:
        cells = (_cells(board.values, attempts.values) for board, attempts in zip(boards, repeats, strict=True))
        return pa.array(map(board_statistics, cells, contenders.to_pylist()), statistics_type)

    vars(statistics)["keep_alive"] = keep_alive
    sqltype = connection.sqltype
    connection.create_function(
        "_board_statistics",
        statistics,
        [sqltype(_CELLS), sqltype(_REPEATS), sqltype("BIGINT[]")],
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


def _cells(board: pa.StructArray, repeats: pa.StructArray) -> Cells:
    """`repeats` are the attempts of the cells that have several. Both come in any order."""
    order = np.argsort(_cell_keys(board))
    columns = {field.name: _column(board, field.name)[order] for field in board.type}
    sizes, repeated = np.repeat(columns["own"], columns["attempts"]), _column(repeats, "size")
    by_size = np.argsort(repeated)
    by_cell = by_size[np.argsort(_cell_keys(repeats)[by_size], kind="stable")]
    sizes[np.repeat(columns["attempts"] > 1, columns["attempts"])] = repeated[by_cell]
    return Cells(**columns, sizes=sizes)


def _cell_keys(rows: pa.StructArray) -> NDArray[Any]:
    return np.asarray(_column(rows, "submission") << 32 | _column(rows, "task"))


def _column(rows: pa.StructArray, name: str) -> NDArray[Any]:
    column = np.asarray(rows.field(name).to_numpy(zero_copy_only=False))
    return column.astype(np.int64) if column.dtype == np.int32 else column


def _comparison_ranges(a: list[float], b: list[float]) -> dict[str, Any]:
    ratio, difference = comparison_ranges(np.array(a or []), np.array(b or []))
    return dict(zip(("ratio_low", "ratio_high", "difference_low", "difference_high"), ratio + difference, strict=True))
