"""A bundle's index, `bundle.json`, and its packs of base files, which a run reads in place of repositories.

The index's keys are only ever added, and every version stays readable.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, StringConstraints

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.locations import Folder
from pipeline.io.versioned_json import parse_versioned
from pipeline.repos.bases import BaseFiles, BaseSource

BUNDLE_VERSION = 1
INDEX = "bundle.json"
CONFIG = "config.toml"

_Name = Annotated[str, StringConstraints(pattern=re.compile(r"^(\w[\w-]*/)*\w[\w.-]*\Z", re.ASCII))]  # stays inside
_PACK_SCHEMA = pa.schema({"commit": pa.string(), "path": pa.binary(), "content": pa.large_binary()})

Files = dict[str, bytes | None]  # one commit's, by path; None where it has no such file


class BrokenBundleError(ParsimonyError):
    """A bundle's files are damaged, or disagree with its index."""


class Pack(BaseModel):
    """One file of base files. All of a commit's are in the same pack."""

    model_config = ConfigDict(extra="allow")

    path: _Name
    repo: str
    commits: list[str]


class BundleIndex(BaseModel):
    """What `bundle.json` holds."""

    model_config = ConfigDict(extra="allow")

    bundle_version: int
    name: str
    digest: str  # of the run that was bundled
    digests: dict[str, str]
    versions: dict[str, str]
    files: dict[_Name, str]  # the SHA-256 of each
    packs: list[Pack]


def read_index(folder: Folder) -> BundleIndex:
    data = folder.read(INDEX)
    if data is None:
        raise InputError(f"there is no bundle at {folder}: {INDEX} is missing. Correct `repos.bundle` in the config.")
    where = f"{folder}/{INDEX}"
    return parse_versioned(
        BundleIndex, data, where, key="bundle_version", newest=BUNDLE_VERSION, damaged=BrokenBundleError
    )


def _read_checked(folder: Folder, index: BundleIndex, name: str) -> bytes:
    """The bytes of one of the bundle's files, which must have the hash that the index lists."""
    data = folder.read(name)
    if data is None:
        raise BrokenBundleError(f"{folder}/{name} is missing, though {INDEX} lists it. Get a whole copy.")
    if hashlib.sha256(data).hexdigest() != index.files.get(name):
        raise BrokenBundleError(f"{folder}/{name} was changed: its SHA-256 is not that in {INDEX}. Get a whole copy.")
    return data


def encode_pack(commits: Mapping[str, Files]) -> bytes:
    """The commits' files as Parquet. Versions of a file share a page, so each costs little more than its changes."""
    rows = [
        {"commit": commit, "path": path.encode(errors="surrogateescape"), "content": content}
        for commit, files in commits.items()
        for path, content in files.items()
    ]
    table = pa.Table.from_pylist(rows, _PACK_SCHEMA).sort_by([("path", "ascending"), ("commit", "ascending")])
    sink = pa.BufferOutputStream()
    options = {"use_dictionary": False, "write_statistics": False, "data_page_size": 1 << 26}
    pq.write_table(table, sink, compression="zstd", compression_level=9, **options)
    return bytes(sink.getvalue())


def _decode_pack(data: bytes) -> dict[str, Files]:
    commits: dict[str, Files] = {}
    for row in pq.ParquetFile(pa.BufferReader(data)).read(_PACK_SCHEMA.names, use_threads=False).to_pylist():
        commits.setdefault(row["commit"], {})[row["path"].decode(errors="surrogateescape")] = row["content"]
    return commits


@dataclass
class PackedBases:
    """A BaseSource that holds the files of a few commits. `fallback` is asked for any other."""

    commits: dict[str, Files]
    fallback: BaseSource | None

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        held = self.for_shard(repo, wanted).commits
        lacking = {commit: rest for commit in wanted if (rest := set(wanted[commit]) - held.get(commit, {}).keys())}
        if self.fallback and lacking:
            found = self.fallback.read(repo, lacking)
        else:
            why = "is not in the bundle; give --repo-url to fetch it"
            found = {commit: BaseFiles({}, {path: f"{path} {why}" for path in lacking[commit]}) for commit in lacking}
        for commit, paths in wanted.items():
            contents = {path: held[commit][path] for path in paths if path not in lacking.get(commit, ())}
            found.setdefault(commit, BaseFiles()).contents.update(contents)
        return found

    def check_access(self, repo: str) -> None:
        """There is nothing to reach."""

    def has_cached(self, repo: str) -> bool:
        return True

    def for_shard(self, repo: str, commits: Collection[str]) -> "PackedBases":
        return self


class BundledBases(PackedBases):
    """A whole bundle, which unpacks commits as they are asked for. Opening it checks every file against its hash."""

    def __init__(self, location: str, fallback: BaseSource | None = None) -> None:
        super().__init__({}, fallback)
        self._folder = Folder(location)
        self.index = read_index(self._folder)
        for name in sorted(self.index.files.keys() - {CONFIG}):
            _read_checked(self._folder, self.index, name)
        self._pack_names = {(pack.repo, commit): pack.path for pack in self.index.packs for commit in pack.commits}
        self._pack = lru_cache(maxsize=4)(self._read_pack)

    @property
    def has_original_config(self) -> bool:
        with suppress(BrokenBundleError):
            return bool(_read_checked(self._folder, self.index, CONFIG))
        return False

    def for_shard(self, repo: str, commits: Collection[str]) -> PackedBases:
        held = sorted((name, commit) for commit in commits if (name := self._pack_names.get((repo, commit))))
        return PackedBases({commit: self._pack(name).get(commit, {}) for name, commit in held}, self.fallback)

    def _read_pack(self, name: str) -> dict[str, Files]:
        return _decode_pack(_read_checked(self._folder, self.index, name))
