"""Runs the checks that `parsimony verify` was asked for."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import cached_property

from parsimony.core.errors import InputError
from pipeline.io.downloads.places import base_name, is_data_file, parent
from pipeline.io.locations import Folder, StorageError
from pipeline.io.reading import InputFile, read_text
from pipeline.model.addresses import without_secrets
from pipeline.operations.original_inputs import InputOverrides
from pipeline.operations.recomputing import Sampling, recompute, refuse_imports
from pipeline.published.against_board import Rankings, check_board, rankings_of
from pipeline.published.against_records import check_records
from pipeline.published.against_run import check_run
from pipeline.published.against_table import check_table
from pipeline.published.files import PublishedFile, find_files, fresh_fetcher, is_named
from pipeline.published.integrity import CheckedRun
from pipeline.published.results import Check, Row
from pipeline.published.row_index import RowIndex
from pipeline.query import Run, load_run
from pipeline.store.manifest import MANIFEST, BrokenRunError, Manifest, parse_manifest
from pipeline.store.shards import SHARD_FOLDER, stem_of


@dataclass(frozen=True)
class Request:
    against: Sequence[str] = ()
    language: str | None = None
    sampling: Sampling | None = None
    where: InputOverrides = field(default_factory=InputOverrides)
    limit: int = 100


@dataclass
class Report:
    manifest: Manifest  # with digests counted from the rows
    checks: list[Check]
    sources: list[Row]  # each file that the run was compared with, and its hash
    notes: list[str]

    @property
    def ok(self) -> bool:
        return all(check.passed for check in self.checks)


def verify(run: str | os.PathLike[str], against: str | os.PathLike[str] | Sequence[str] = ()) -> Report:
    """Check a run's files against its manifest, and compare it with whatever `against` names."""
    references = [against] if isinstance(against, str | os.PathLike) else against
    return check(Folder(run), Request([os.fspath(each) for each in references]))


def check(folder: Folder, request: Request) -> Report:
    try:
        with ExitStack() as stack:
            return _Verifier(CheckedRun(folder), request, stack).report()
    except sqlite3.OperationalError as error:
        raise StorageError(f"cannot compare in the temporary folder: {error}. Free space or set TMPDIR.") from error


class _Verifier:
    def __init__(self, run: CheckedRun, request: Request, stack: ExitStack) -> None:
        self._run, self._request, self._stack = run, request, stack
        self._fetcher = stack.enter_context(fresh_fetcher())
        self._files: dict[str, PublishedFile] = {}
        self._notes: list[str] = []

    def report(self) -> Report:
        run, request = self._run, self._request
        if request.sampling:
            refuse_imports(run.manifest)
        checks = [run.report()]
        if run.has_all_rows:
            checks += self._comparisons()
            if request.sampling:
                checks.append(recompute(self._index, run.counted, request.sampling, request.where, request.limit))
        elif request.against or request.sampling:
            checks[0].fail("Some shards cannot be read, so the run was not compared with anything else.")
        sources = [{"file": name, "sha256": found.sha256} for name, found in self._files.items()]
        return Report(run.counted, checks, sources, self._notes)

    @cached_property
    def _index(self) -> RowIndex:
        return self._stack.enter_context(closing(RowIndex(self._run)))

    @cached_property
    def _queries(self) -> Run:
        run = load_run(self._run.folder.url)
        self._stack.enter_context(run.connection)
        return run

    @cached_property
    def _rankings(self) -> Rankings:
        return rankings_of(self._queries)

    def _comparisons(self) -> Iterator[Check]:
        references = dict.fromkeys(self._request.against)
        runs = [reference for reference in references if _is_run(reference)]
        for reference in references:
            if reference not in runs:
                self._find(reference)
        for reference in runs:
            other = CheckedRun(Folder(reference))
            yield self._against_run(other.manifest, other, without_secrets(reference))
        if records := [found for found in self._files.values() if found.kind == "records"]:
            yield check_records(self._index, self._run.counted, records, self._request.limit)
        for found in self._files.values():
            yield from self._against_file(found)

    def _find(self, reference: str) -> None:
        files = find_files(reference, "--against", self._fetcher)
        known = [found for found in files if found.kind]
        if not known and all(is_named(found.file, reference) and not read_text(found.file).strip() for found in files):
            raise BrokenRunError(f"{files[0].file.name} is empty, so there is nothing to compare.")
        if not known:
            raise InputError(
                f"{without_secrets(reference)} is not a run, a manifest, upstream's records (agent, task_id, metrics), "
                "a table (submission, task_id, resolved, net_units) or a board (submission, ratio). Check --against."
            )
        self._files |= {found.file.name: found for found in known}
        self._notes += [f"{found.file.name} was skipped: it holds no figures." for found in files if not found.kind]

    def _against_file(self, found: PublishedFile) -> Iterator[Check]:
        file = found.file
        if found.kind == "manifest":
            manifest = parse_manifest(read_text(file).encode(), file.name)
            differs = manifest.digests != self._run.counted.digests
            yield self._against_run(manifest, self._run_around(file) if differs else None, file.name)
        elif found.kind == "table":
            yield check_table(self._index, self._run.counted, file, self._request.limit)
        elif found.kind == "board":
            try:
                yield from check_board(self._queries, self._rankings, file, self._request.language)
            except BrokenRunError:
                sentence = "A damaged run is not ranked."
                yield Check("board", "Strict ranking against a published board", file.name, False, [sentence])

    def _against_run(self, manifest: Manifest, other: CheckedRun | None, name: str) -> Check:
        if other and not other.has_any_shard:  # its manifest was published alone
            other = None
        return check_run(self._run.counted, lambda: self._index, manifest, other, name, self._request.limit)

    def _run_around(self, manifest: InputFile) -> CheckedRun | None:
        location = next((given for given in self._request.against if is_named(manifest, given)), manifest.name)
        with suppress(StorageError, BrokenRunError):  # a host may serve the manifest and refuse the rest
            return CheckedRun(Folder(parent(location) or ".")) if base_name(location) == MANIFEST else None
        return None


def _is_run(reference: str) -> bool:
    if not os.path.isdir(reference) and (is_data_file(reference) or "*" in without_secrets(reference)):
        return False
    folder = Folder(reference)
    if reference.startswith(("http://", "https://")):
        with suppress(StorageError):
            return folder.read(MANIFEST) is not None
        return False
    return folder.read(MANIFEST) is not None or any(map(stem_of, folder.names(SHARD_FOLDER)))
