"""Measures one patch: read it, apply it to the base, and compare each file's units."""

import gc
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from parsimony.core.caching import cache_up_to, clear_caches
from parsimony.core.changes import FileChange
from parsimony.core.errors import BaseUnavailableError, RefusalError
from parsimony.core.exclusion import counted_base, with_verdicts
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.measurement import FileMeasurement, Measurement, printable
from parsimony.core.scope import JudgedScope, Scope
from parsimony.core.text import decode_text
from parsimony.explaining import explaining_figures
from parsimony.explaining.lines import FileExplanation, explain_file
from parsimony.flags import check_excluded, check_flags, flag_base_paths
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages import LANGUAGES, get_language, language_name
from parsimony.languages.comparing import ComparedFile, Figures, compare_file, without_lines
from parsimony.languages.python.parsing import without_warnings
from parsimony.patches.patched_files import patch_files
from parsimony.patches.reading import Section, read_sections
from parsimony.patches.selection import ReadBase, Selection, base_paths

__all__ = ["PreparedPatch", "ReadBase", "clear_caches", "measure", "patch_bytes", "prepare"]

_NO_FIGURES = (0,) * len(Figures._fields)


def measure(
    patch: bytes | str | None,
    read_base: ReadBase,
    language: str = "python",
    *,
    tests: bytes | str | None = None,
    scope: Scope | None = None,
    reference: bytes | str | None = None,
    problem_statement: str | None = None,
) -> Measurement:
    """Measure a unified diff. A bad patch gives a status, not an exception.

    `read_base` gives a path's bytes before the patch, or None if there is no such file.
    `tests` is the task's test patch, for the flag `hardcoded_test_input`. As bytes, it is UTF-8 or has a BOM.
    The task's `reference` patch and `problem_statement` spare the flags what it asks for, and give `reference_overlap`.
    """
    prepared = prepare(patch, language, scope, reference=reference)
    return prepared.measure(read_base, tests=tests, problem_statement=problem_statement)


def prepare(
    patch: bytes | str | None,
    language: str = "python",
    scope: Scope | None = None,
    *,
    reference: bytes | str | None = None,
) -> "PreparedPatch":
    """Reads a patch, and the task's reference patch, without their base."""
    language, scope = language_name(language), scope or Scope()
    known = _prepared_reference(patch_bytes(reference), language, scope) if reference else None
    return PreparedPatch(None if patch is None else patch_bytes(patch), language, scope, known)


@cache_up_to(16 * 2**20)
def _prepared_reference(patch: bytes, language: str, scope: Scope) -> tuple["PreparedPatch", int]:
    return PreparedPatch(patch, language, scope), 1000 + 3 * len(patch)


@cache_up_to(32 * 2**20)
def _task_facts(
    language: str,
    tests: str | None,
    problem_statement: str | None,
    whole_file: bool,
    reference: "PreparedPatch | None",
    bases: tuple[bytes | None, ...],
) -> tuple[TaskFacts, int]:
    """The facts, with the reference applied to its base files: one record for all attempts at a task."""
    changes: list[FileChange] = []
    if reference:
        with suppress(RefusalError):
            changes = reference.changes(dict(zip(reference.counted_paths, bases, strict=True)).get)
    size = 1000 + 8 * sum(len(text or "") for text in (tests, problem_statement, *bases))
    return TaskFacts(language, tests, problem_statement, changes, whole_file), size


def patch_bytes(patch: bytes | str) -> bytes:
    """The bytes that are measured and hashed."""
    if not isinstance(patch, str):
        return bytes(patch)
    try:
        return patch.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return patch.encode("utf-8", "surrogatepass")


@contextmanager
def _parsing_much() -> Iterator[None]:
    """Turns warnings off, once for all parses, and the garbage collector.

    Syntax trees hold no cycles, and looking for some would double the time that parsing takes.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with without_warnings():
            yield
    finally:
        if was_enabled:
            gc.enable()


class PreparedPatch:
    """A patch that has been read, so that the base files it needs can be fetched together before it is measured."""

    def __init__(
        self, patch: bytes | None, language: str, scope: Scope, reference: "PreparedPatch | None" = None
    ) -> None:
        self._reference = reference
        self.language = language
        self.scope = with_verdicts(scope, patch or b"")
        self.patch_sha256 = None if patch is None else hashlib.sha256(patch).hexdigest()
        self._sections: list[Section] = []
        self._refusal = self._read(patch)

    @cached_property
    def base_paths(self) -> tuple[str, ...]:
        """Every path that `read_base` may be asked for."""
        if self._refusal:
            return ()
        paths = flag_base_paths(self._sections, self.language, self.scope)
        return tuple(sorted(paths.union(self.counted_paths, self._reference.counted_paths if self._reference else ())))

    @cached_property
    def counted_paths(self) -> tuple[str, ...]:
        """The base paths that applying the files in scope may read."""
        return () if self._refusal else tuple(base_paths(self._sections, get_language(self.language).rules, self.scope))

    @_parsing_much()
    def measure(
        self,
        read_base: ReadBase,
        *,
        tests: bytes | str | None = None,
        problem_statement: str | None = None,
        whole_file: bool = False,
        flags: bool = True,
    ) -> Measurement:
        """Applies the patch to the base, compares the units of each file in scope, and checks for gaming.

        `whole_file` parses both sides of every file, with no cache: slow, plain, and with the same result.
        Without `flags`, the checks for gaming are left unmade.
        """
        tests = decode_text(tests, "the test patch") if isinstance(tests, bytes) else tests
        if self._refusal:
            return replace(self._refusal, patch_sha256=self.patch_sha256, language=self.language)
        language = get_language(self.language)
        selection = Selection(counted_base(read_base, self.scope), language.rules, self.scope)
        changes: list[FileChange] = []
        try:
            sections = selection.select(self._sections)
            if self._sections and not sections:
                hidden = check_excluded(selection.excluded, self.language, self.scope) if flags else {}
                return self._result(
                    selection, "out_of_scope", "every file that the patch touches is excluded", **hidden
                )
            changes = patch_files(sections, selection, cached=not whole_file)
            files = [self._compare(change, whole_file) for change in changes]
            figures: dict[str, Any] = _totals(files) | explaining_figures(files, language)
            if flags:
                bases = tuple(map(selection.base, self._reference.counted_paths if self._reference else ()))
                task = _task_facts(self.language, tests, problem_statement, whole_file, self._reference, bases)
                figures |= check_flags(
                    files, selection.excluded, partial(self._read_listed, selection), self.scope, task
                )
        except RefusalError as error:
            return self._result(selection, error.status, str(error), changes)
        except BaseUnavailableError as error:
            return self._result(selection, "base_unavailable", str(error))
        except MemoryError as error:  # it says nothing about the patch, which another machine may measure
            clear_caches()
            return self._result(selection, "worker_failed", str(error) or "measuring ran out of memory")
        return self._result(selection, "measured", None, [file.change for file in files], files, **figures)

    @_parsing_much()
    def explain(self, read_base: ReadBase) -> tuple[FileExplanation, ...]:
        """Each in-scope file's added and deleted units. Raises `RefusalError` if the patch cannot be measured."""
        language = get_language(self.language)
        return tuple(explain_file(self._compare(each, whole_file=False), language) for each in self.changes(read_base))

    def changes(self, read_base: ReadBase) -> list[FileChange]:
        """Both sides of each in-scope file. Raises `RefusalError` if the patch does not apply."""
        if self._refusal:
            return []
        selection = Selection(counted_base(read_base, self.scope), get_language(self.language).rules, self.scope)
        return patch_files(selection.select(self._sections), selection, cached=False)

    def _compare(self, change: FileChange, whole_file: bool) -> ComparedFile:
        """Code that a team's change moves out of scope is no deletion."""
        language = get_language(self.language)
        left = self.scope.left.get(change.old_path or change.path) if isinstance(self.scope, JudgedScope) else None
        if left:
            return without_lines(change, language, set(left))
        return compare_file(change, language, whole_file=whole_file)

    def _read(self, patch: bytes | None) -> Measurement | None:
        if patch is None:
            return Measurement.unmeasured("missing_patch", "there is no patch")
        if self.language not in LANGUAGES:
            return Measurement.unmeasured("unsupported_language", f"there are no unit rules for {self.language!r}")
        if len(patch) > MAX_PATCH_BYTES:
            return Measurement.unmeasured("too_large", f"the patch has more than {MAX_PATCH_BYTES:,} bytes")
        try:
            self._sections = read_sections(patch)
        except RefusalError as error:
            return Measurement.unmeasured(error.status, str(error))
        return None

    def _read_listed(self, selection: Selection, path: str) -> bytes | None:
        if path not in self.base_paths:
            raise BaseUnavailableError(f"{path} is not among the base paths")
        return selection.base(path)

    def _result(
        self,
        selection: Selection,
        status: str,
        detail: str | None,
        changes: Sequence[FileChange] = (),
        files: list[ComparedFile] | None = None,
        **figures: Any,
    ) -> Measurement:
        by_path = {file.change.path: file.figures for file in files or ()}
        listed = [
            FileMeasurement(printable(path), reason, *by_path.get(path, ()))
            for path, reason in sorted(selection.listing.items())
        ]
        return Measurement(
            status,
            detail and printable(detail),
            tuple(sorted({repair for change in changes for repair in change.repairs})),
            touched_files=tuple([file.path for file in listed]),
            excluded_files=tuple([file.path for file in listed if file.excluded_because]),
            files=tuple(listed),
            patch_sha256=self.patch_sha256,
            language=self.language,
            **figures,
        )


def _totals(files: list[ComparedFile]) -> dict[str, int]:
    figures = [file.figures for file in files]
    sums = figures[0] if len(figures) == 1 else map(sum, zip(_NO_FIGURES, *figures, strict=True))
    return dict(zip(Figures._fields, sums, strict=True), files_changed=len([each for each in figures if each.churn]))
