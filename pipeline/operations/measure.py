"""Measures one change in a local repository, and holds it to a budget."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from parsimony.core.errors import InputError, RefusalError
from parsimony.core.exclusion import path_exclusion
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.measurement import Measurement, printable
from parsimony.core.scope import Scope
from parsimony.core.text import decode_text
from parsimony.explaining.lines import FileExplanation
from parsimony.git.branch import language_of_headers, measure_patch, team_change
from parsimony.git.budget import NewDefinition, largest_new_definitions
from parsimony.git.deltas import Delta, ReadEntry, entry_reader, list_deltas
from parsimony.git.patches import LanguagePatch, changed_lines, plain_patch, write_patch
from parsimony.git.repository import Repository
from parsimony.git.scope import NO_UNIT_RULES, check_paths, source_language, team_scope
from parsimony.git.team_config import TeamConfig, read_team_config
from parsimony.git.uncommitted import Uncommitted, from_the_root
from parsimony.languages import LANGUAGES, get_language, in_scope_by_path, language_of_path
from parsimony.languages.typescript.package import Location
from parsimony.languages.typescript.process import PARSER
from parsimony.measuring import prepare
from parsimony.patches.reading import Section, read_sections

Work = Literal["staged", "worktree"]

_OTHER_LANGUAGE = "other_language"


class UncountedFile(NamedTuple):
    language: str
    path: str
    lines_added: int | None  # None if the file is not at hand
    lines_deleted: int | None
    reason: str


class LanguageResult(NamedTuple):
    measurement: Measurement
    explanation: tuple[FileExplanation, ...]
    within_budget: bool


@dataclass(frozen=True)
class MeasuredChange:
    results: list[LanguageResult]
    uncounted: list[UncountedFile]  # every changed source file that does not count, the largest first
    verdict: list[str]  # sentences on the budget; none if there is no budget
    largest: list[NewDefinition]  # of the languages that are over the budget
    notes: list[str]

    @property
    def ok(self) -> bool:
        """True if every base file could be read, and every language is within the budget."""
        return all(each.within_budget and each.measurement.status != "base_unavailable" for each in self.results)


class _Request(NamedTuple):
    repository: Repository
    config: TeamConfig
    languages: Sequence[str]
    tests: str | None


class _Measured(NamedTuple):
    rows: list[tuple[LanguagePatch, Measurement]]
    scope: Scope
    uncounted: list[UncountedFile]
    noticed: Sequence[tuple[str, str]] = ()  # the language and path of each file that gains a generator's notice


def measure_change(
    repo: str,
    patch_file: BinaryIO | None,
    flags: TeamConfig,
    *,
    base: str | None = None,
    head: str | None = None,
    work: Work | None = None,
    languages: Sequence[str] = (),
    tests_file: BinaryIO | None = None,
    explain: bool = False,
    needs_budget: bool = False,
    cache: Path | None = None,
) -> MeasuredChange:
    """Returns a result for each language of a patch, of uncommitted `work`, or of the commits up to `head`.

    The budget and the scope are those of the base's config, with `flags` on top.
    """
    PARSER.look_in(Location(cache))  # a parser is required only once a file needs it
    tests = decode_text(tests_file.read(), getattr(tests_file, "name", "the test patch")) if tests_file else None
    with Repository(repo) as repository:
        if base is None and not (patch_file or work):
            base = repository.default_branch()
        tip = repository.commit(base) if base else repository.find_commit("HEAD") or repository.empty_tree()
        own = read_team_config(repository, tip)
        request = _Request(repository, own.with_flags(flags), languages, tests)
        if needs_budget and not request.config.budget.is_set:
            place = f"parsimony.toml in the root of {base or 'HEAD'}"
            raise InputError(f"a gate needs a budget. Give --max-net, or commit [budget] to {place}.")
        if patch_file:
            is_teams = request.config.budget.is_set or own.scope != Scope()
            start, notes = tip, []
            measured = _measure_piped(request, patch_file.read(MAX_PATCH_BYTES + 1), repo, tip, is_teams)
        else:
            start, deltas, read, note = (
                _uncommitted(repository, base, tip, work) if work else _commits(repository, base or tip, head or "HEAD")
            )
            measured, notes = _measure_team_change(request, tip, start, deltas, read), [note]
        return _held_to_budget(request, start, measured, explain, notes)


def measure_for_stop_hook(
    hook_input: bytes, repo: str, flags: TeamConfig, *, base: str | None, languages: Sequence[str], cache: Path | None
) -> MeasuredChange | None:
    """Measures all of an agent's work, committed or not. Returns None if a hook has already made the agent go on."""
    try:
        if json.loads(hook_input).get("stop_hook_active"):
            return None
    except (ValueError, AttributeError):
        raise InputError("--stop-hook needs the hook's JSON object on standard input.") from None
    with Repository(repo) as repository, suppress(InputError):  # with no default branch, HEAD will do
        base = base or repository.default_branch()
    return measure_change(
        repo, None, flags, base=base, work="worktree", languages=languages, needs_budget=True, cache=cache
    )


def _commits(repository: Repository, base: str, head: str) -> tuple[str, list[Delta], ReadEntry, str]:
    """Returns where the commits start, what they change, a reader of their files, and a note that says so."""
    start, end = repository.merge_base(base, head), repository.commit(head)
    note = f"Measuring {start[:12]}..{end[:12]}, from the merge base with {base}."
    if start == end:
        note = f"{head} has no commit that {base} lacks. For uncommitted work, give --worktree or --staged."
    return start, next(list_deltas(repository, [(start, end)])), entry_reader(repository), note


def _uncommitted(
    repository: Repository, base: str | None, tip: str, work: Work
) -> tuple[str, list[Delta], ReadEntry, str]:
    """As `_commits`. While a merge is under way, what it brings in is not this work."""
    merged = repository.find_commit("MERGE_HEAD")
    start = repository.merge_base(base, "HEAD", *filter(None, [merged])) if base else tip
    files = Uncommitted(repository, start)
    deltas: list[Delta] = getattr(files, work)()
    if merged and not base:
        start, deltas = _resolution({tip: deltas, merged: getattr(files, work)(merged)}, files.read)
    origin = f"{start[:12]}, the merge base with {base}" if base else "MERGE_HEAD" if start == merged else "HEAD"
    note = f"Measuring the {'index' if work == 'staged' else 'working tree'} against {origin}."
    return start, deltas, files.read, note


def _resolution(by_parent: dict[str, list[Delta]], read: ReadEntry) -> tuple[str, list[Delta]]:
    """Returns the nearer parent of a merge, and the files that differ from both parents, as changes to that one."""
    paths = set.intersection(*({delta.path for delta in deltas} for deltas in by_parent.values()))
    sides = ((parent, [delta for delta in deltas if delta.path in paths]) for parent, deltas in by_parent.items())
    return min(sides, key=lambda side: sum(sum(changed_lines(delta, read) or ()) for delta in side[1]))


def _measure_team_change(request: _Request, tip: str, start: str, deltas: list[Delta], read: ReadEntry) -> _Measured:
    """Measures from `start` in the team's scope, with the attributes that `tip` has."""
    repository, scope = request.repository, team_scope(request.config.scope)
    check_paths(scope, repository, {start, tip}, (delta.path for delta in deltas))
    change = team_change(repository, tip, deltas, scope)
    judged = change.judged(read, request.languages)
    patches = [write_patch(changes, read) for changes in judged]
    excluded = {changes.language: changes.excluded for changes in judged}
    for name in change.by_path.keys() - change.languages(request.languages):
        excluded[name] = change.by_path[name].excluded | dict.fromkeys(change.by_path[name].counted, _OTHER_LANGUAGE)
    uncounted = [_uncounted(name, delta, why, read) for name, files in excluded.items() for delta, why in files.items()]
    rows = [(each, measure_patch(repository, start, each, scope, request.tests)) for each in patches]
    return _Measured(rows, scope, uncounted, [(each.language, path) for each in judged for path in each.noticed])


def _measure_piped(request: _Request, patch: bytes, folder: str, base: str, is_teams: bool) -> _Measured:
    sections: list[Section] = []
    with suppress(RefusalError):  # measuring reports it
        sections = read_sections(patch) if len(patch) <= MAX_PATCH_BYTES else []
    rooted = from_the_root(request.repository, folder, base, sections)
    files = Uncommitted(request.repository, base)
    deltas = files.patched(patch, rooted or sections)
    if not (is_teams and sections):
        with suppress(RefusalError):  # then it does not apply as it is written, either
            patch = plain_patch(deltas, files.read) if rooted else patch
        return _measure_published(request, patch, base, rooted or sections, deltas, files.read)
    measured = _measure_team_change(request, base, base, deltas, files.read)
    rows, sha256 = [], hashlib.sha256(patch).hexdigest()
    for written, row in measured.rows:  # each is of a patch written anew, but reports on the one that was given
        needed = (files.repairs.get(file.path, ()) for file in row.files if not file.excluded_because)
        rows.append(
            (written, replace(row, repairs=tuple(sorted(set(row.repairs).union(*needed))), patch_sha256=sha256))
        )
    if not rows:  # a patch always has a row, which gives its status
        whole = LanguagePatch(next(iter(request.languages), "python"), patch)
        rows = [(whole, measure_patch(request.repository, base, whole, Scope(exclude=("*",))))]
    return measured._replace(rows=rows)


def _measure_published(
    request: _Request, patch: bytes, base: str, sections: list[Section], deltas: list[Delta], read: ReadEntry
) -> _Measured:
    """Measures a patch as a benchmark would. A renamed or copied file has the language of its new path."""
    repository, scope = request.repository, request.config.scope
    paths = [path for each in sections for path in (each.new_path, *[each.old_path] * (each.action == "change"))]
    check_paths(scope, repository, [base], paths)
    header = language_of_headers(repository, base, paths)
    touched = {path: name for path in paths if (name := language_of_path(path, header))}
    in_scope = sorted({name for path, name in touched.items() if in_scope_by_path(path, name, scope)})
    # With no file in scope, any one language will do to report the patch's status.
    chosen = dict.fromkeys(request.languages or in_scope or [*touched.values(), "python"][:1])
    scope = replace(scope, own_extensions_only=len(chosen) > 1)  # no file counts twice
    patches = [LanguagePatch(language, patch) for language in chosen]
    rows = [(each, measure_patch(repository, base, each, scope, request.tests)) for each in patches]
    reasons = {(row.language, file.path): file.excluded_because for _, row in rows for file in row.files}
    counted = {path for (_, path), reason in reasons.items() if reason is None}
    uncounted = []
    for delta in deltas:
        if (name := source_language(delta.versions[-1], header)) and printable(delta.path) not in counted:
            reason = path_exclusion(delta.path, get_language(name).rules, scope) if name in LANGUAGES else NO_UNIT_RULES
            if reason := reason or (reasons.get((name, printable(delta.path))) if name in chosen else _OTHER_LANGUAGE):
                uncounted.append(_uncounted(name, delta, reason, read))
    return _Measured(rows, scope, uncounted)


def _uncounted(language: str, delta: Delta, reason: str, read: ReadEntry) -> UncountedFile:
    added, deleted = changed_lines(delta, read) or (None, None)
    return UncountedFile(language, printable(delta.path), added, deleted, reason)


def _held_to_budget(
    request: _Request, start: str, measured: _Measured, explain: bool, notes: list[str]
) -> MeasuredChange:
    budget, read_base = request.config.budget, partial(request.repository.read, start)
    breaches = budget.breaches([row for _, row in measured.rows])
    for language, path in measured.noticed if budget.is_set else ():
        cause = f"{printable(path)} gains a generator's notice, which would hide its later changes"
        breaches.append((f"Budget not met: {cause}. Mark it linguist-generated on the base first.", [language]))
    over = {language for _, languages in breaches for language in languages}
    results = []
    for patch, row in measured.rows:
        is_shown = explain and row.status == "measured"
        explanation = prepare(patch.patch, patch.language, measured.scope).explain(read_base) if is_shown else ()
        results.append(LanguageResult(row, explanation, row.language not in over))
    too_large = (row.definitions or () for _, row in measured.rows if row.language in over)
    largest = largest_new_definitions(each for definitions in too_large for each in definitions)
    uncounted = sorted(measured.uncounted, key=lambda file: (-(file.lines_added or 0), file.path))
    unknown = [file for file in uncounted if file.reason == NO_UNIT_RULES]
    results += [] if request.languages else _rows_without_rules(unknown)
    verdict = [sentence for sentence, _ in breaches] or ([f"Within the budget of {budget}."] if budget.is_set else [])
    if verdict and unknown:
        lines = sum(file.lines_added or 0 for file in unknown)
        verdict.append(f"The budget does not cover {lines:,} added lines in languages without unit rules.")
    return MeasuredChange(results, uncounted, verdict, largest, notes)


def _rows_without_rules(files: Sequence[UncountedFile]) -> Iterator[LanguageResult]:
    for language in sorted({file.language for file in files}):
        row = Measurement.unmeasured("unsupported_language", "it has no unit rules")
        yield LanguageResult(replace(row, language=language), (), within_budget=True)
