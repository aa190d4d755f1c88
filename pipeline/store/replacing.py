"""What an output folder holds already: which files a run wrote, and what a new run would take away."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from parsimony.core.errors import InputError
from pipeline.io.locations import PARTIAL_SUFFIX, Folder, is_hidden
from pipeline.model.addresses import is_http
from pipeline.model.names import first_names
from pipeline.model.row import KEY
from pipeline.store.manifest import CHECKSUMS, LEASE_FOLDER, MANIFEST, BrokenRunError, Manifest, parse_manifest
from pipeline.store.shards import SHARD_FOLDER, SHARD_NAME, SPARE_FOLDER, decode_shard, is_shard, read_intact

TASK_COLUMNS = ("task_id", "repo", "base_commit")
TaskIdentity = tuple[str, str | None, str | None]

_LEASE_FILE = rf"{LEASE_FOLDER}/([0-9a-f]{{32}}\.json|probe(-[0-9a-f]{{32}})?)"
_HALF_WRITTEN = re.compile(rf"({SHARD_NAME}|{_LEASE_FILE}|{MANIFEST}|{CHECKSUMS})\.[0-9a-f]{{8}}{PARTIAL_SUFFIX}")
_HASH = r"[0-9a-f]{64} [ *]"
_OUR_CHECKSUMS = re.compile(rf"({_HASH}({SHARD_NAME})\r?\n)*{_HASH}{MANIFEST}\r?\n".encode())
_OUR_MANIFEST_STARTS = re.compile(rb'\{\s*"name": ".*",\s*"kind": "\w+",\s*"config": ')


class OutputFolder:
    """A folder that a run may be written to, as it is now. Raises InputError for one that holds something else.

    A file is a run's by its content or by the manifest, never by its name alone. Other files may lie beside a run,
    but not where it writes.
    """

    def __init__(self, folder: Folder, just_written: Iterable[str] = ()) -> None:
        if is_http(folder.url):
            raise InputError(f"cannot write a run to {folder}. Give --out a folder or an object store's URL.")
        if folder.is_local and os.path.isfile(folder.root):
            raise InputError(f"{folder} is a file. Give --out a folder.")
        self._folder = folder
        self._manifest = self._read_manifest()
        checksums = folder.read(CHECKSUMS)
        if checksums is not None and not _OUR_CHECKSUMS.fullmatch(checksums):
            raise self._foreign(CHECKSUMS)
        listed = {shard.path for shard in self._manifest.shards} if self._manifest else set()
        known = {*listed, *just_written}
        self.shards: list[str] = []  # spare ones too
        self.half_written: list[str] = []
        for name in (*folder.names(SHARD_FOLDER), *folder.names(SPARE_FOLDER)):
            if _HALF_WRITTEN.fullmatch(name):
                self.half_written.append(name)
            elif name in known or is_shard(folder, name):
                self.shards.append(name)
            elif not _is_litter(name):
                raise self._foreign(name)
        self._rows_in = [name for name in self.shards if name in listed or not self._manifest]
        if not (self._manifest or self.shards or any(map(_is_from_a_writer, folder.names(LEASE_FOLDER)))):
            for name in _files_in(folder):
                if name not in (MANIFEST, CHECKSUMS) and not _is_from_a_writer(name):
                    raise self._foreign(name)

    def refuse_other_run(self, kind: str, tasks: Iterable[TaskIdentity]) -> None:
        """Raise InputError if the run here, finished or not, is of another kind or shares none of these tasks."""
        earlier = Counter(task for rows in self._earlier(TASK_COLUMNS) for task in tuples(rows, TASK_COLUMNS))
        if self._manifest and self._manifest.kind != kind:
            what = f"a run of another kind ({self._manifest.kind})"
        elif earlier and not _are_related(earlier, tasks):
            examples = first_names(repo or task_id for task_id, repo, _ in earlier)
            what = f"a run of something else ({examples}), with no task in common"
        else:
            return
        raise InputError(
            f"{self._folder} holds {what}. Choose another --out, or give --overwrite to drop its "
            f"{earlier.total():,} rows."
        )

    def notes_on_dropped_rows(self, new_rows: Iterable[pa.Table]) -> list[str]:
        """Say how many of the rows here have no successor among the new ones, if any."""
        if not self._rows_in:
            return []
        staying = np.sort(np.concatenate([np.empty(0, np.int64), *map(_key_hashes, new_rows)]))
        dropped: set[tuple[object, ...]] = set()
        for rows in self._earlier(KEY):
            hashes = _key_hashes(rows)
            is_gone = np.searchsorted(staying, hashes, "left") == np.searchsorted(staying, hashes, "right")
            dropped.update(tuples(rows.filter(is_gone), KEY))
        if not dropped:
            return []
        submissions = first_names(str(key[0]) for key in dropped)
        return [f"This run drops {len(dropped):,} rows that the earlier one in {self._folder} had, of {submissions}."]

    def _earlier(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        for name in self._rows_in:
            if data := read_intact(self._folder, name):
                yield decode_shard(data, columns)

    def _read_manifest(self) -> Manifest | None:
        data = self._folder.read(MANIFEST)
        if data is None:
            return None
        with suppress(BrokenRunError):
            return parse_manifest(data, f"{self._folder}/{MANIFEST}")
        if not _OUR_MANIFEST_STARTS.match(data):
            raise self._foreign(MANIFEST)
        return None

    def _foreign(self, name: str) -> InputError:
        return InputError(
            f"{self._folder} holds {name}, which does not belong to a run. Move it away, or choose another --out."
        )


def tuples(rows: pa.Table, columns: Sequence[str]) -> Iterator[Any]:
    """Each row's values of these columns."""
    return zip(*(rows[name].to_pylist() for name in columns), strict=True)


def _key_hashes(rows: pa.Table) -> "np.ndarray[Any, Any]":
    return np.fromiter(map(hash, tuples(rows, KEY)), np.int64, rows.num_rows)


def _are_related(earlier: Iterable[TaskIdentity], tasks: Iterable[TaskIdentity]) -> bool:
    """True if a task is in both, in one repository, or if every earlier task is still there under a new name for it."""
    new = {task_id: (repo, commit) for task_id, repo, commit in tasks}
    all_remain = True
    for task_id, repo, commit in earlier:
        if task_id in new and (None in (repo, new[task_id][0]) or repo == new[task_id][0]):
            return True
        all_remain = all_remain and task_id in new and commit == new[task_id][1]
    return all_remain


def _is_from_a_writer(name: str) -> bool:
    return bool(re.fullmatch(_LEASE_FILE, name) or _HALF_WRITTEN.fullmatch(name))


def _is_litter(name: str) -> bool:
    """True for what systems leave in any folder, and for an object store's mark of a folder."""
    return is_hidden(name) or name.endswith(("/", "Thumbs.db"))


def _files_in(folder: Folder) -> Iterator[str]:
    """The folder's files, found one by one, since it may be a whole disk."""
    for parent, subfolders, files in folder.filesystem.walk(folder.root):
        subfolders[:] = [name for name in subfolders if not is_hidden(name)]
        names = (f"{parent}/{name}".removeprefix(f"{folder.root}/") for name in files if name)
        yield from (name for name in names if not _is_litter(name))
