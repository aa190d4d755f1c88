"""Base files out of a bundle. Only the driver opens it: each shard takes its own files along to its node."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from pipeline.bundling.index import CONFIG, BrokenBundleError, read_checked, read_index
from pipeline.bundling.packs import Files, decode_pack
from pipeline.execution.bases import BaseFiles, BaseSource
from pipeline.locations import Folder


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
            read_checked(self._folder, self.index, name)
        self._pack_names = {(pack.repo, commit): pack.path for pack in self.index.packs for commit in pack.commits}
        self._pack = lru_cache(maxsize=4)(self._read_pack)

    @property
    def has_original_config(self) -> bool:
        with suppress(BrokenBundleError):
            return bool(read_checked(self._folder, self.index, CONFIG))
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
        return decode_pack(read_checked(self._folder, self.index, name))
