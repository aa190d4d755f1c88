"""The columns of a shard. Columns are only ever added; a shard that lacks one reads as null there."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

Row = Mapping[str, Any]
Digests = dict[str, str]  # of some rows: group of columns -> hex digest

KEY = ("submission", "task_id", "attempt", "language")
FIGURES = (
    "net_units",
    "units_added",
    "units_deleted",
    "churn",
    "structural_churn",
    "ast_delta",
    "complexity_delta",
    "files_changed",
)
FILE_FIGURES = FIGURES[:-1]
GUARD_FIGURES = ("moved_units", "churn_without_moves", "unrelated_deleted_units", "hidden_units", "net_units_guarded")

# A row with one of these leaves its run incomplete, and a rerun tries it again.
RETRIED_STATUSES = ("base_unavailable", "patch_unavailable", "worker_failed")

_TEXT, _INTEGER = pa.string(), pa.int64()
_TEXTS = pa.list_(_TEXT)
_FILE = pa.struct([("path", _TEXT), ("excluded_because", _TEXT), *((name, _INTEGER) for name in FILE_FIGURES)])
_FLAG = pa.struct([("flag", _TEXT), ("path", _TEXT), ("line", _INTEGER), ("reason", _TEXT)])
_DEFINITION = pa.struct(
    dict.fromkeys(("path", "name", "change"), _TEXT)
    | dict.fromkeys(("line", "units_added", "units_deleted", "net_units"), _INTEGER)
)
_ROLE = pa.struct([("role", _TEXT), ("net_units", _INTEGER)])

# What the source says about an attempt.
INPUT_FIELDS = (
    ("submission", _TEXT),
    ("task_id", _TEXT),
    ("attempt", _INTEGER),
    ("language", _TEXT),
    ("repo", _TEXT),
    ("base_commit", _TEXT),
    ("patch_sha256", _TEXT),
    ("outcome", _TEXT),
    ("cost_usd", pa.float64()),
    ("tool", _TEXT),
    ("model", _TEXT),
    ("date", pa.timestamp("us")),  # UTC
    ("subject", _TEXT),  # the first line of a commit's message
    ("reuse_key", _TEXT),  # hashes everything that the result depends on
)

# What measuring finds: attributes of `parsimony.Measurement`, under the same names.
MEASURED_FIELDS = (
    ("status", _TEXT),
    ("detail", _TEXT),
    ("repairs", _TEXTS),
    *((name, _INTEGER) for name in FIGURES),
    ("touched_files", _TEXTS),
    ("excluded_files", _TEXTS),
    ("files", pa.list_(_FILE)),
    *((name, _INTEGER) for name in GUARD_FIGURES),
    ("flags", _TEXTS),
    ("flags_unchecked", _TEXTS),
    ("flag_details", pa.list_(_FLAG)),
    ("reference_overlap", pa.float64()),  # to 3 decimals, so that a digest can spell it
    ("definitions", pa.list_(_DEFINITION)),
    ("roles", pa.list_(_ROLE)),  # every role, in the order of ROLES
    ("duplicated_units", _INTEGER),
)

RESULT_FIELDS = (*MEASURED_FIELDS, ("python_version", _TEXT))
SCHEMA = pa.schema([*INPUT_FIELDS, *RESULT_FIELDS])

STATUSES = {
    "out_of_scope": "every file that the patch touches is excluded",
    "missing_patch": "there is no patch",
    "invalid_patch": "the text holds no diff, or an unsafe path",
    "does_not_apply": "the patch does not fit its base",
    "syntax_error": "a file does not parse, before or after",
    "too_large": "past a limit of size or nesting",
    "unsupported_language": "the language has no unit rules",
    "not_measured": "imported without figures, or its patch is in a form that is not read",
    "base_unavailable": "the repository, commit or file could not be had",
    "patch_unavailable": "the patch's download failed",
    "worker_failed": "measuring crashed, or ran out of time or memory",
}


class Unreadable(str):
    """As an attempt's `unavailable`: why its patch will never be read. The row is `not_measured`, and not retried."""


def table_of(rows: Sequence[Sequence[Any]], fields: Sequence[tuple[str, pa.DataType]]) -> pa.Table:
    """A table of rows that each hold the values of `fields`, in order."""
    columns = list(zip(*rows, strict=True)) or [()] * len(fields)
    return pa.table({name: pa.array(values, kind) for values, (name, kind) in zip(columns, fields, strict=True)})
