"""A bundle's index, `bundle.json`, and its packs of base files, which a run reads in place of repositories.

The index's keys are only ever added, and every version stays readable.
"""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.locations import Folder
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
    try:
        document = json.loads(data)
        version = document.get("bundle_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > BUNDLE_VERSION:
            raise InputError(
                f"{folder}/{INDEX} has version {version}; this release reads up to {BUNDLE_VERSION}. Upgrade it."
            )
        return BundleIndex.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise BrokenBundleError(f"{folder}/{INDEX} is damaged: {cause}. Get a whole copy.") from error
    except (ValueError, RecursionError) as error:
        raise BrokenBundleError(f"{folder}/{INDEX} is damaged or truncated: {error}. Get a whole copy.") from error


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


@dataclass(frozen=True)
class PackedBases:
    """A BaseSource that holds the files of a few commits. `fallback` is asked for any other."""

    commits: dict[str, Files]
    fallback: BaseSource | None

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        lacking = {commit: set(paths) - self.commits.get(commit, {}).keys() for commit, paths in wanted.items()}
        found = self._read_elsewhere(repo, {commit: paths for commit, paths in lacking.items() if paths})
        for commit, paths in wanted.items():
            held = {path: self.commits[commit][path] for path in paths if path not in lacking[commit]}
            found.setdefault(commit, BaseFiles()).contents.update(held)
        return found

    def check_access(self, repo: str) -> None:
        """There is nothing to reach."""

    def has_cached(self, repo: str) -> bool:
        return True

    def for_shard(self, repo: str, commits: Collection[str]) -> Self:
        return self

    def _read_elsewhere(self, repo: str, wanted: dict[str, set[str]]) -> dict[str, BaseFiles]:
        if self.fallback and wanted:
            return self.fallback.read(repo, wanted)
        why = "is not in the bundle; give --repo-url to fetch it"
        return {commit: BaseFiles({}, {path: f"{path} {why}" for path in paths}) for commit, paths in wanted.items()}


class BundledBases:
    """A BaseSource over a bundle, whose files it checks against their hashes on opening."""

    def __init__(self, location: str, fallback: BaseSource | None = None) -> None:
        self._folder, self._fallback = Folder(location), fallback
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

    def read(self, repo: str, wanted: Mapping[str, Collection[str]]) -> dict[str, BaseFiles]:
        return self.for_shard(repo, wanted).read(repo, wanted)

    def check_access(self, repo: str) -> None:
        """There is nothing to reach."""

    def has_cached(self, repo: str) -> bool:
        return True

    def for_shard(self, repo: str, commits: Collection[str]) -> PackedBases:
        held = sorted((name, commit) for commit in commits if (name := self._pack_names.get((repo, commit))))
        return PackedBases({commit: self._pack(name).get(commit, {}) for name, commit in held}, self._fallback)

    def _read_pack(self, name: str) -> dict[str, Files]:
        return _decode_pack(_read_checked(self._folder, self.index, name))
