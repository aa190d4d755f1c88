"""Finds what `import`, `merge` and `verify` are given, tells what each file holds, and reads tables."""

import math
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from parsimony.core.errors import InputError
from parsimony.core.text import check_encoding
from parsimony.languages import language_name
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.globs import data_files
from pipeline.io.locations import Folder, StorageError, base_name, is_data_file, parent
from pipeline.io.reading import InputFile, Record, column_key, first_fields, is_blank, read_records
from pipeline.io.reading.fields import ATTEMPT_FIELDS, attempt_number, plain_id
from pipeline.io.reading.files import first_text, open_bytes
from pipeline.model.addresses import is_http, without_secrets
from pipeline.model.config import DownloadsConfig
from pipeline.model.row import FIGURES, RETRIED_STATUSES, STATUSES
from pipeline.published.against_checksums import digest_in
from pipeline.published.findings import Row
from pipeline.published.integrity import CheckedRun, parse_checksums
from pipeline.sources.upstream import figure, hexadecimal, holds_records, stated
from pipeline.store.manifest import CHECKSUMS, MANIFEST, BrokenRunError
from pipeline.store.shards import SHARD_FOLDER, SPARE_FOLDER, stem_of

Kind = Literal["records", "table", "board", "manifest", "checksums"]

_OPTIONAL = ("language", "repo", "base_commit", "patch_sha256", "status", "repairs", "label")
_TABLE_FIELDS = {name: ATTEMPT_FIELDS.get(name, []) for name in (*ATTEMPT_FIELDS, *FIGURES, *_OPTIONAL)}
_MARKS = {  # the fields that tell the kinds apart
    name: ATTEMPT_FIELDS.get(name, [])
    for name in ("submission", "task_id", "net_units", "ratio", "format_version", "digest", "shards")
}
_STATUSES = {column_key(status): status for status in (*STATUSES, *RETRIED_STATUSES)}
_SPREADSHEET_GUARD = re.compile(r"^'(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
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
        is_named = location == pattern or file.name == without_secrets(pattern)
        found.append(PublishedFile(file, location, fetcher.inputs[file.name], _kind(file, is_named), is_named))
    return found


def is_run(location: str) -> bool:
    """True if the location is a run's folder, and not a file or a folder of files."""
    if not os.path.isdir(location) and (is_data_file(location) or "*" in without_secrets(location)):
        return False
    folder = Folder(location)
    if is_http(location):
        with suppress(StorageError):  # a server may ignore the rest of a file's address
            return b'"shards"' in (folder.read(MANIFEST) or b"")
        return False
    return b'"shards"' in (folder.read(MANIFEST) or b"") or any(map(stem_of, folder.names(SHARD_FOLDER)))


def run_around(found: PublishedFile, opened: Mapping[str, CheckedRun] = {}) -> CheckedRun | None:
    """The run that a manifest, SHA256SUMS or shard lies in, if it can be read. `opened` has runs by their URL."""
    folder, name = parent(found.location), base_name(found.location)
    if base_name(folder) in (SHARD_FOLDER, SPARE_FOLDER) and stem_of(f"{SHARD_FOLDER}/{name}"):
        folder = parent(folder)
    elif (name, found.kind) not in ((MANIFEST, "manifest"), (CHECKSUMS, "checksums")):
        return None
    with suppress(StorageError, BrokenRunError):  # a host may serve one file and refuse the rest
        run = Folder(folder or ".")
        return opened.get(run.url) or (CheckedRun(run) if run.read(MANIFEST) else None)
    return None


def _kind(file: InputFile, is_named: bool) -> Kind | None:
    """What a file holds, by the fields of its first record."""
    if is_named:
        with open_bytes(file) as stream:
            start = first_text(stream, file)
        if parse_checksums(start) or digest_in(start):
            return "checksums"
    fields = first_fields(file, _MARKS, is_named)
    if "shards" in fields and fields & {"format_version", "digest"}:
        return "manifest"
    if "task_id" not in fields:
        return "board" if "ratio" in fields else None
    if "net_units" in fields:
        return "table"
    return "records" if holds_records(file) else None


def read_table(file: InputFile) -> Iterator[Record]:
    """The records of a table of measurements, which has one for each attempt."""
    required = ["submission", "task_id", "resolved", "net_units"]
    return map(as_typed, read_records(file, _TABLE_FIELDS, required=required, is_partitioned=True))


def as_typed(record: Record) -> Record:
    """The record without the apostrophes that keep a CSV's cells from running as formulas, as in `'@cf/llama`."""
    if not record.is_csv:
        return record
    cells = {field: cell and _SPREADSHEET_GUARD.sub("", cell) for field, cell in record.values.items()}
    return replace(record, values=cells)


def settings_in(record: Record) -> dict[str, Any]:
    """What a table's record says of its submission."""
    settings = {key: stated(record, key) for key in ("label", "harness")} | {"ranked": record.flag("ranked")}
    return {key: value for key, value in settings.items() if value is not None}


def table_row(record: Record, language: str, threshold: float | None) -> Row:
    """The shard columns that a table's record gives. `language` is used where it states none."""
    if not math.isfinite(threshold or 0):
        raise InputError(f"--threshold is {threshold}; give a finite number")
    return {
        "submission": record.text("submission"),
        "task_id": plain_id(record.text("task_id")),
        "attempt": attempt_number(record),
        "language": language_name(stated(record, "language") or language),
        "repo": stated(record, "repo"),
        "base_commit": hexadecimal(record, "base_commit"),
        "patch_sha256": hexadecimal(record, "patch_sha256"),
        "outcome": record.outcome("resolved", threshold),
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
