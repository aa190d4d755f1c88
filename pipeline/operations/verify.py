"""Checks a run's files, compares it with what others published, and measures it again."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from parsimony.core.errors import InputError
from parsimony.languages import language_name
from pipeline.io.reading import read_text
from pipeline.model.addresses import without_secrets
from pipeline.model.defaults import NAMED_ATTEMPTS
from pipeline.model.progress import SILENT, Progress
from pipeline.operations.original_inputs import InputOverrides, Location, measured_parts
from pipeline.operations.recomputing import Sampling, check_recomputed
from pipeline.published.against_board import Rankings, check_board, rankings_of
from pipeline.published.against_checksums import check_checksums, check_digest, digest_in, listed_run_files
from pipeline.published.against_records import check_records
from pipeline.published.against_run import check_run, check_table
from pipeline.published.files import PublishedFile, find_files, fresh_fetcher, is_run, run_around
from pipeline.published.findings import Check, Row
from pipeline.published.integrity import CheckedRun
from pipeline.published.rows import RowIndex
from pipeline.query import Run, querying
from pipeline.query.notices import provenance
from pipeline.store.manifest import MANIFEST, BrokenRunError, Manifest, parse_manifest


@dataclass(frozen=True)
class Verification:
    """What `verify` found."""

    manifest: Manifest = field(repr=False)  # with digests counted from the rows
    checks: list[Check]
    sources: list[Row]  # each file that the run was compared with, and its hash
    notes: list[str]

    @property
    def ok(self) -> bool:
        """True if every check passed."""
        return all(check.passed for check in self.checks)

    @property
    def findings(self) -> list[Row]:
        """The rows that `parsimony verify --format json` prints, each with only the columns of its `part`."""
        return [row for check in self.checks for row in check.findings()]

    def __bool__(self) -> bool:
        return self.ok  # so that `assert verify(run)` cannot pass on a failed run


def verify(
    run: Location,
    against: Location | Iterable[Location] = (),
    *,
    language: str | None = None,
    encoding: str | None = None,
    threshold: float | None = None,
    recompute: int | Literal["all"] | None = None,
    seed: int = 0,
    workers: int | None = None,
    config: Location | None = None,
    repo_url: Location | None = None,
    cache: Location | None = None,
    offline: bool = False,
    limit: int = NAMED_ATTEMPTS,
    progress: Progress = SILENT,
) -> Verification:
    """Check the run at a path or URL against its own manifest, and against each of `against`.

    Those are runs, manifests, digests, SHA256SUMS files, upstream's records, tables or boards. The keywords are the
    flags of `parsimony verify`. A check that fails makes `ok` false; unreadable input raises ParsimonyError.
    """
    given = [against] if isinstance(against, str | os.PathLike) else against
    references = list(dict.fromkeys(os.fspath(each) for each in given))
    sampling = None if recompute is None else Sampling(_sample_size(recompute), seed, workers)
    checked = CheckedRun.at(run)
    if sampling and not measured_parts(checked.manifest):
        raise InputError("an imported run has no patches to measure again. Leave out --recompute.")
    checks = [checked.as_check()]
    with ExitStack() as stack:
        comparisons = _Comparisons(checked, stack, language and language_name(language), encoding, threshold, limit)
        if checked.has_all_rows:
            checks += comparisons.against(references)
            if sampling:
                overrides = InputOverrides.of(config, repo_url, cache, offline)
                checks.append(check_recomputed(checked, sampling, overrides, limit, progress))
        elif references or sampling:
            checks[0].fail("Some shards cannot be read, so the run was not compared with anything else.")
    sources = [{"file": name, "sha256": found.sha256} for name, found in comparisons.files.items()]
    return Verification(checked.counted, checks, sources, [*provenance(checked.counted), *comparisons.notes])


def _sample_size(recompute: int | str) -> int | None:
    """The number of rows to measure again, or None for all."""
    text = str(recompute)
    if text.lower() == "all":
        return None
    if not text.isdecimal() or len(text) > 15 or not int(text):
        raise InputError(f"--recompute takes a number of rows from 1, or `all`, not {text!r}.")
    return int(text)


class _Comparisons:
    """Compares one run with each reference, and indexes or ranks it only once, when a comparison needs that."""

    def __init__(
        self,
        run: CheckedRun,
        stack: ExitStack,
        language: str | None,
        encoding: str | None,
        threshold: float | None,
        limit: int,
    ) -> None:
        self._run, self._stack, self._language, self._limit = run, stack, language, limit
        self._threshold = threshold
        self._fetcher = stack.enter_context(fresh_fetcher(encoding))
        self.files: dict[str, PublishedFile] = {}
        self.notes: list[str] = []

    @cached_property
    def index(self) -> RowIndex:
        return self._stack.enter_context(self._run.index())

    @cached_property
    def _ranked(self) -> tuple[Run, Rankings]:
        run = self._stack.enter_context(querying(self._run.folder.url))
        return run, rankings_of(run)

    def against(self, references: list[str]) -> Iterator[Check]:
        for reference in references:
            if (digest := digest_in(reference)) and not os.path.exists(reference):
                yield check_digest(self._run, digest, reference)
            elif is_run(reference):
                other = CheckedRun.at(reference)
                yield self._against_run(other.manifest, other, without_secrets(reference))
            else:
                self._find(reference)
        if records := [found.file for found in self.files.values() if found.kind == "records"]:
            yield check_records(self.index, self._run, records, self._limit)
        for found in self.files.values():
            yield from self._against_file(found)

    def _find(self, reference: str) -> None:
        files = find_files(reference, "--against", self._fetcher, self.notes)
        known = [found for found in files if found.kind]
        if not known and all(found.is_named and not read_text(found.file).strip() for found in files):
            raise BrokenRunError(f"{files[0].file.name} is empty, so there is nothing to compare.")
        if not known:
            raise InputError(
                f"{without_secrets(reference)} is not a run, a manifest, upstream's records (agent, task_id, metrics), "
                "a table (submission, task_id, resolved, net_units), a board (submission, ratio), a digest or a "
                "SHA256SUMS file. Check --against."
            )
        self.files |= {found.file.name: found for found in known}
        self.notes += [f"{found.file.name} was skipped: it holds no figures." for found in files if not found.kind]

    def _against_file(self, found: PublishedFile) -> Iterator[Check]:
        file = found.file
        if found.kind == "manifest":
            manifest = parse_manifest(read_text(file).encode(), file.name)
            yield self._against_run(manifest, run_around(found) if self._differs(found.sha256) else None, file.name)
        elif found.kind == "checksums":
            yield self._against_checksums(found)
        elif found.kind == "table":
            yield check_table(self.index, self._run, file, self._threshold, self._limit)
        elif found.kind == "board":
            try:
                yield from check_board(*self._ranked, file, self._language)
            except BrokenRunError:
                sentence = "A damaged run is not ranked."
                yield Check("board", "Strict ranking against a published board", file.name, True, [sentence])

    def _differs(self, manifest_sha256: str | None) -> bool:
        return manifest_sha256 != self._run.sha256 or bool(self._run.problems)

    def _against_checksums(self, found: PublishedFile) -> Check:
        """Compare bytes. Where they differ and the listed manifest lies beside the list, its digests decide."""
        name, listed = found.file.name, listed_run_files(found.file)
        if digest := digest_in(read_text(found.file)):
            return check_digest(self._run, digest, name)
        other = run_around(found) if self._differs(listed.get(MANIFEST)) else None
        if other and other.sha256 == listed.get(MANIFEST):
            return self._against_run(other.manifest, other, name)
        return check_checksums(self._run, listed, name)

    def _against_run(self, manifest: Manifest, other: CheckedRun | None, name: str) -> Check:
        if other and not other.has_any_shard:  # its manifest was published alone
            other = None
        return check_run(self._run, lambda: self.index, manifest, other, name, self._limit)
