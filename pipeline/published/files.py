"""Finds the files that `import` and `verify` are given, tells what each holds, and reads tables of measurements."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from parsimony.core.errors import InputError
from parsimony.core.text import EncodingError, check_encoding
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.globs import data_files
from pipeline.io.reading import InputFile, Record, column_key, is_blank, read_records
from pipeline.io.reading.fields import ATTEMPT_FIELDS, attempt_number
from pipeline.model.addresses import without_secrets
from pipeline.model.config import DownloadsConfig
from pipeline.model.names import language_name
from pipeline.model.row import FIGURES, RETRIED_STATUSES, STATUSES
from pipeline.published.findings import Row
from pipeline.sources.upstream import figure, hexadecimal, stated

Kind = Literal["records", "table", "board", "manifest"]

_OPTIONAL = ("language", "repo", "base_commit", "patch_sha256", "status", "repairs", "label")
_TABLE_FIELDS = {name: ATTEMPT_FIELDS.get(name, []) for name in (*ATTEMPT_FIELDS, *FIGURES, *_OPTIONAL)}
_UPSTREAM_MARKS = {"analysis_status", "metrics", "provenance"}
_MARKS = {  # the fields that tell the kinds apart
    name: ATTEMPT_FIELDS.get(name, [])
    for name in ("submission", "task_id", "net_units", "ratio", "format_version", "digest", "shards", *_UPSTREAM_MARKS)
}
_STATUSES = {column_key(status): status for status in (*STATUSES, *RETRIED_STATUSES)}
_NEVER_NEGATIVE = ("units_added", "units_deleted", "churn", "structural_churn", "files_changed")


@dataclass(frozen=True)
class PublishedFile:
    file: InputFile
    location: str  # where it came from, with any secret
    sha256: str
    kind: Kind | None  # None: nothing that we know
    is_named: bool  # the user gave this very file; a folder of records may hold summaries too, which are no fault


@contextmanager
def fresh_fetcher(encoding: str | None) -> Iterator[Fetcher]:
    """A fetcher of files in this encoding that uses no earlier download, since published figures get corrected."""
    try:
        encoding = encoding and check_encoding(encoding)
    except ValueError as error:
        raise InputError(f"--encoding {error}") from error
    with tempfile.TemporaryDirectory() as cache, closing(Fetcher(Path(cache), DownloadsConfig())) as fetcher:
        yield fetcher.with_encoding(encoding, "--encoding")


def find_files(pattern: str, argument: str, fetcher: Fetcher, notes: list[str]) -> list[PublishedFile]:
    """The file at `pattern`, or the data files in that folder or glob. Errors name the command's `argument`."""
    try:
        files = {each: fetcher.require(each, argument) for each in data_files(pattern, argument, fetcher, notes)}
    except InputError as error:
        raise InputError(str(error).removesuffix(" in the config")) from error
    found = []
    for location, file in files.items():
        is_named = file.name == without_secrets(pattern)
        found.append(PublishedFile(file, location, fetcher.inputs[file.name], _kind(file, is_named), is_named))
    return found


def _kind(file: InputFile, is_named: bool) -> Kind | None:
    """What a file holds, by the fields of its first record."""
    try:
        first = next(read_records(file, _MARKS), None)
    except InputError as error:
        if is_named or isinstance(error, EncodingError) or not file.name.endswith(".json"):
            raise
        return None
    fields = set(first.values) if first else set()
    if "shards" in fields and fields & {"format_version", "digest"}:
        return "manifest"
    if "task_id" not in fields:
        return "board" if "ratio" in fields else None
    if "net_units" in fields:
        return "table"
    return "records" if fields & _UPSTREAM_MARKS else None


def read_table(file: InputFile) -> Iterator[Record]:
    """The records of a table of measurements, which has one for each attempt."""
    return read_records(file, _TABLE_FIELDS, required=["submission", "task_id", "resolved", "net_units"])


def table_row(record: Record, language: str) -> Row:
    """The shard columns that a table's record gives. `language` is used where it states none."""
    return {
        "submission": record.text("submission"),
        "task_id": record.text("task_id"),
        "attempt": attempt_number(record),
        "language": language_name(stated(record, "language") or language),
        "repo": stated(record, "repo"),
        "base_commit": hexadecimal(record, "base_commit"),
        "patch_sha256": hexadecimal(record, "patch_sha256"),
        "outcome": record.outcome("resolved"),
        "cost_usd": record.number("cost_usd"),
        "repairs": _repairs(record),
        **_result(record),
    }


def _repairs(record: Record) -> list[str]:
    value = record.values.get("repairs")
    return [] if is_blank(value) else sorted(set(re.findall(r"\w+", str(value))))


def _result(record: Record) -> Row:
    """The status and figures. A `status` column counts only where it holds our words: many tables have their own."""
    status = _STATUSES.get(column_key(record.optional_text("status") or ""))
    figures = {name: figure(record, name) for name in FIGURES if name in record.values}
    if status and (given := next((name for name, value in figures.items() if value), None)):  # 0 may stand for none
        raise record.error("status", f"does not go with a figure in `{given}`; write measured, or empty the figures")
    if status in RETRIED_STATUSES:  # no rerun can complete an import
        return {"status": "not_measured", "detail": f"the table says {status}"}
    if status:
        return {"status": status}
    for name in _NEVER_NEGATIVE:
        if (figures.get(name) or 0) < 0:
            raise record.error(name, "is a count, and cannot be negative")
    if figures.get("net_units") is None:
        return {"status": "not_measured", "detail": "the table has no net_units for it"}
    return {"status": "measured", **figures}
