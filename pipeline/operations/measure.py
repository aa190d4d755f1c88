"""Measures one patch, or the commits of a branch, in a local repository, and holds it to a budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from parsimony.core.errors import InvalidPatchError
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.core.text import decode_text
from parsimony.explaining import FileExplanation
from parsimony.git.branch import change_patches, check_paths, measure_patch, team_scope
from parsimony.git.patches import LanguagePatch
from parsimony.git.repository import Repository
from parsimony.languages import in_scope_by_path, language_of_path
from parsimony.languages.typescript.package import Location
from parsimony.languages.typescript.process import PARSER
from parsimony.measuring import prepare
from parsimony.patches.reading import Section, read_sections


class LanguageResult(NamedTuple):
    measurement: Measurement
    explanation: tuple[FileExplanation, ...]
    within_budget: bool


@dataclass(frozen=True)
class MeasuredChange:
    results: list[LanguageResult]
    verdict: list[str]  # sentences on the budget; none if there is no budget
    notes: list[str]

    @property
    def ok(self) -> bool:
        """True if every base file could be read, and every language is within the budget."""
        return all(each.within_budget and each.measurement.status != "base_unavailable" for each in self.results)


class _Change(NamedTuple):
    """What is to be measured."""

    base_commit: str
    patches: list[LanguagePatch]
    scope: Scope
    notes: list[str]


def measure_change(
    repo: str,
    patch_file: BinaryIO | None,
    scope: Scope,
    *,
    base: str | None = None,
    languages: Sequence[str] = (),
    tests_file: BinaryIO | None = None,
    explain: bool = False,
    max_net: int | None = None,
    cache: Path | None = None,
) -> MeasuredChange:
    """Returns a result for each language of a patch or, without one, of the current branch since it left `base`."""
    PARSER.look_in(Location(cache))  # a parser is required only once a file needs it
    with Repository(repo) as repository:
        if patch_file is None:
            change = _branch_change(repository, base or repository.default_branch(), scope, languages)
        else:
            change = _patch_change(repository, patch_file.read(MAX_PATCH_BYTES + 1), base or "HEAD", scope, languages)
        tests = decode_text(tests_file.read(), getattr(tests_file, "name", "the test patch")) if tests_file else None
        read_base = partial(repository.read, change.base_commit)
        results = []
        for patch in change.patches:
            measurement = measure_patch(repository, change.base_commit, patch, change.scope, tests)
            explanation = prepare(patch.patch, patch.language, change.scope).explain(read_base) if explain else ()
            results.append(LanguageResult(measurement, explanation, _is_within_budget(measurement, max_net)))
    return MeasuredChange(results, list(_verdict(results, max_net)), change.notes)


def _branch_change(repository: Repository, base: str, scope: Scope, languages: Sequence[str]) -> _Change:
    scope = team_scope(scope)
    start, head = repository.merge_base(base), repository.commit("HEAD")
    check_paths(scope, repository, [start, head])
    if start == head:
        note = f"HEAD has no commit that {base} lacks. For uncommitted work: git diff HEAD | parsimony measure -"
    else:
        note = f"Measuring {start[:12]}..{head[:12]}, from the merge base with {base}."
    return _Change(start, change_patches(repository, start, head, scope, languages), scope, [note])


def _patch_change(repository: Repository, patch: bytes, base: str, scope: Scope, languages: Sequence[str]) -> _Change:
    commit = repository.commit(base)
    try:
        sections = read_sections(patch)
    except InvalidPatchError:
        sections = []  # measuring reports it
    paths = [path for section in sections for path in (section.new_path, section.old_path)]
    check_paths(scope, repository, [commit], paths)
    touched = [language for path in paths if (language := language_of_path(path))]
    # With no file in scope, any one language will do to report the patch's status.
    chosen = languages or _languages_in_scope(sections, scope) or touched[:1] or ["python"]
    patches = [LanguagePatch(language, patch) for language in dict.fromkeys(chosen)]
    has_no_rules = sections and not touched and not languages
    notes = ["No file of the patch is in a language that has unit rules."] if has_no_rules else []
    return _Change(commit, patches, replace(scope, own_extensions_only=len(patches) > 1), notes)  # no file counts twice


def _languages_in_scope(sections: list[Section], scope: Scope) -> list[str]:
    """Returns the languages that have a file in scope. A renamed or copied file has the language of its new path."""
    paths = {each.new_path for each in sections} | {each.old_path for each in sections if each.action == "change"}
    return sorted({name for path in paths if (name := language_of_path(path)) and in_scope_by_path(path, name, scope)})


def _is_within_budget(measurement: Measurement, max_net: int | None) -> bool:
    """True if it is known to fit: it was measured and does, or it changes only excluded files."""
    if max_net is None or measurement.status == "out_of_scope":
        return True
    return measurement.net_units is not None and measurement.net_units <= max_net


def _verdict(results: Sequence[LanguageResult], max_net: int | None) -> Iterator[str]:
    failed = [each.measurement for each in results if not each.within_budget]
    for row in failed:
        if row.net_units is None:
            yield f"Budget not met: {row.language} could not be measured."
        else:
            yield f"Over budget: {row.language} has {row.net_units:,} net units, and the limit is {max_net:,}."
    if max_net is not None and not failed:
        yield f"Within the budget of {max_net:,} net units for each language."
