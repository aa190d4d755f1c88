"""Finds the files that a command line names, and tells by their content what each holds."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from parsimony.core.errors import InputError
from pipeline.cli.output import note
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.places import data_files
from pipeline.io.reading import InputFile, read_records
from pipeline.io.reading.fields import TASK_ID_NAMES
from pipeline.model.addresses import without_secrets
from pipeline.model.config import DownloadsConfig

Kind = Literal["records", "table", "board", "manifest"]

SUBMISSION_NAMES = ["agent", "model_name_or_path"]
_TELLING_FIELDS = {
    "submission": SUBMISSION_NAMES,
    "task_id": TASK_ID_NAMES,
    "analysis_status": [],
    "metrics": [],
    "provenance": [],
    "net_units": [],
    "ratio": [],
    "format_version": [],
    "digest": [],
    "shards": [],
}


@dataclass(frozen=True)
class PublishedFile:
    file: InputFile
    sha256: str
    kind: Kind | None  # None: nothing that we know


@contextmanager
def fresh_fetcher() -> Iterator[Fetcher]:
    """Published figures get corrected, so no earlier download is used."""
    with tempfile.TemporaryDirectory() as cache, closing(Fetcher(Path(cache), DownloadsConfig())) as fetcher:
        yield fetcher


def find_files(pattern: str, argument: str, fetcher: Fetcher) -> list[PublishedFile]:
    """The file at `pattern`, or the data files in that folder or glob."""
    notes: list[str] = []
    try:
        files = [fetcher.require(location, argument) for location in data_files(pattern, argument, fetcher, notes)]
    except InputError as error:
        raise InputError(str(error).removesuffix(" in the config")) from error
    for text in notes:
        note(text)
    return [PublishedFile(file, fetcher.inputs[file.name], _kind(file, pattern)) for file in files]


def is_named(file: InputFile, pattern: str) -> bool:
    """Whether the user gave this very file. A folder of records may hold summaries too, which are no fault."""
    return file.name == without_secrets(pattern)


def _kind(file: InputFile, pattern: str) -> Kind | None:
    try:
        first = next(read_records(file, _TELLING_FIELDS), None)
    except InputError:
        if is_named(file, pattern) or not file.name.endswith(".json"):
            raise
        return None
    fields = set(first.values) if first else set()
    if "shards" in fields and fields & {"format_version", "digest"}:
        return "manifest"
    if "task_id" not in fields:
        return "board" if "ratio" in fields else None
    if "net_units" in fields:
        return "table"
    return "records" if fields & {"analysis_status", "metrics", "provenance"} else None
