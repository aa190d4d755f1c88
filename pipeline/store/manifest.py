"""`manifest.json`: what a run holds and where it came from. Keys are only ever added."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.locations import Folder
from pipeline.io.versioned_json import parse_versioned
from pipeline.model.addresses import is_http
from pipeline.model.row import Digests
from pipeline.store.shards import SHARD_FOLDER, SPARE_FOLDER

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
LEASE_FOLDER = "running"


class BrokenRunError(ParsimonyError):
    """A run's files are damaged, or disagree with its manifest."""


class UnfinishedRunError(ParsimonyError):
    """A run was started here and has not written its manifest."""


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow")  # keys of a later release survive


class ShardEntry(_Record):
    path: str
    sha256: str
    rows: int
    digests: Digests

    @field_validator("path")
    @classmethod
    def _stays_inside_the_run(cls, path: str) -> str:
        first, *rest = path.split("/")
        # Besides "..", refuse what a filesystem, a URL or a glob would read as more than a name.
        plain = all(part.strip(".") and all(c.isalnum() or c in "._-" for c in part) for part in rest)
        if first != SHARD_FOLDER or not plain or not path.endswith(".parquet"):
            raise ValueError(f"{path!r} is not a Parquet file under {SHARD_FOLDER}/ of this run")
        return path


class PublishedRate(_Record):
    resolved: int
    attempts: int


class SubmissionEntry(_Record):
    name: str
    label: str | None = None
    harness: str | None = None
    ranked: bool = True
    tags: list[str] = []
    lists_resolved: bool = False
    published_rates: dict[str, PublishedRate] = {}  # by language; an import of upstream's records keeps these
    layout: str | None = None
    imported: bool = False  # in a merge: some of its rows are taken on trust
    rows: int = 0
    digests: Digests = {}


class Description(_Record):
    """What the writer of a run says about it."""

    name: str
    kind: Literal["benchmark", "import", "history", "merge"] = "benchmark"
    config: dict[str, Any] = {}
    scope: dict[str, Any] = {}  # empty for the published scope
    inputs: dict[str, str] = {}
    versions: dict[str, str] = {}  # package, analyzer, python and each parser
    notes: list[str] = []
    submissions: list[SubmissionEntry] = []


class Manifest(Description):
    """A description, and what was counted from the shards."""

    format_version: int
    digest: str
    digests: Digests
    complete: bool
    rows: int
    statuses: dict[str, int]  # of all rows, reference patches included
    human: SubmissionEntry | None = None
    shards: list[ShardEntry]


def parse_manifest(data: bytes, where: str) -> Manifest:
    return parse_versioned(Manifest, data, where, key="format_version", newest=FORMAT_VERSION, damaged=BrokenRunError)


def read_manifest(folder: Folder) -> Manifest:
    data = folder.read(MANIFEST)
    if data is not None:
        return parse_manifest(data, f"{folder}/{MANIFEST}")
    if not is_http(folder.url) and any(map(folder.names, (LEASE_FOLDER, SHARD_FOLDER, SPARE_FOLDER))):
        raise UnfinishedRunError(
            f"the run at {folder} is unfinished: it has no {MANIFEST} yet. "
            "If it is no longer running, repeat the command that started it."
        )
    raise InputError(f"there is no run at {folder}: {MANIFEST} is missing. Give the folder that `run --out` wrote.")
