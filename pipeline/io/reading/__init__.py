"""The one place that turns users' files into records, however they were saved.

for record in read_records(location, {"task_id": ["instance_id"], "resolved": []}, required=["task_id"]):
    print(record.origin, record.text("task_id"), record.outcome("resolved"))
"""

from pipeline.io.reading.cells import is_blank, parse_integer, parse_number, parse_outcome
from pipeline.io.reading.columns import MissingColumnError, column_key
from pipeline.io.reading.files import InputFile, decode_text, read_patch, read_text
from pipeline.io.reading.json_file import json_values, read_json
from pipeline.io.reading.records import Record, is_json_or_parquet, read_records

__all__ = [
    "InputFile",
    "MissingColumnError",
    "Record",
    "column_key",
    "decode_text",
    "is_blank",
    "is_json_or_parquet",
    "json_values",
    "parse_integer",
    "parse_number",
    "parse_outcome",
    "read_json",
    "read_patch",
    "read_records",
    "read_text",
]
