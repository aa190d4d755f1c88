import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import click

from parsimony.core.errors import InvalidPatchError
from parsimony.core.limits import MAX_PATCH_BYTES
from parsimony.core.scope import Scope
from parsimony.git.branch import change_patches, check_paths, measure_patch, team_scope
from parsimony.git.patches import LanguagePatch
from parsimony.git.repository import Repository
from parsimony.languages import in_scope_by_path, language_of_path
from parsimony.measuring import prepare
from parsimony.patches.reading import Section, read_sections
from pipeline.cli.measure_output import Measured, show, within_budget
from pipeline.cli.options import cache_option, format_option
from pipeline.cli.output import note
from pipeline.cli.scope_options import exclude_option, include_option, language_option, path_option
from pipeline.execution.settings import Parsers


@click.command()
@click.argument("patch_file", metavar="[PATCH]", type=click.File("rb"), required=False)
@click.option("--repo", default=".", metavar="DIR", help="The repository.  [default: this folder]")
@click.option(
    "--base",
    metavar="REV",
    help="What PATCH applies to, or the branch to compare with.  [default: HEAD, or the default branch]",
)
@language_option
@click.option("--explain", is_flag=True, help="Show the added and deleted units beside their source lines.")
@click.option("--max-net", type=int, metavar="N", help="Exit with 1 if a language nets more, or cannot be measured.")
@click.option("--tests", type=click.File("rb"), metavar="FILE", help="The test patch, for hardcoded_test_input.")
@path_option
@include_option
@exclude_option
@cache_option
@format_option
def command(
    patch_file: BinaryIO | None,
    repo: str,
    base: str | None,
    languages: tuple[str, ...],
    explain: bool,
    max_net: int | None,
    tests: BinaryIO | None,
    only: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    cache: Path | None,
    output_format: str,
) -> None:
    """Measure one patch (- is standard input), or the commits of the current branch."""
    scope = Scope(include=include, exclude=exclude, only=only)
    with Repository(repo) as repository:
        if patch_file is None:
            scope = team_scope(scope)
            commit, patches = _of_branch(repository, base or repository.default_branch(), scope, languages)
        else:
            commit = repository.commit(base or "HEAD")
            text = patch_file.read(MAX_PATCH_BYTES + 1)
            sections = _sections_of(text)
            check_paths(scope, repository, [commit], _paths_of(sections))
            patches = [LanguagePatch(each, text) for each in dict.fromkeys(languages or _languages_of(sections, scope))]
            scope = replace(scope, own_extensions_only=len(patches) > 1)  # no file counts twice
        test_patch = tests.read().decode(errors="replace") if tests else None
        Parsers(cache).require(())  # says where to look; a parser is required only once a file needs it
        results = [_measured(repository, commit, patch, scope, test_patch, explain) for patch in patches]
    show(results, output_format, explain, max_net)
    rows = [result.measurement for result in results]
    if any(row.status == "base_unavailable" or not within_budget(row, max_net) for row in rows):
        sys.exit(1)


def _of_branch(
    repository: Repository, base: str, scope: Scope, languages: tuple[str, ...]
) -> tuple[str, list[LanguagePatch]]:
    start, head = repository.merge_base(base), repository.commit("HEAD")
    check_paths(scope, repository, [start, head])
    if start == head:
        note(f"HEAD has no commit that {base} lacks. For uncommitted work: git diff HEAD | parsimony measure -")
    else:
        note(f"Measuring {start[:12]}..{head[:12]}, from the merge base with {base}.")
    return start, change_patches(repository, start, head, scope, languages)


def _sections_of(patch: bytes) -> list[Section]:
    try:
        return read_sections(patch)
    except InvalidPatchError:
        return []


def _paths_of(sections: list[Section]) -> list[str]:
    return [path for section in sections for path in (section.new_path, section.old_path)]


def _languages_of(sections: list[Section], scope: Scope) -> list[str]:
    """Those with a file in scope. Failing that, any one will do to report the patch's status."""
    touched = [(language, path) for path in _paths_of(sections) if (language := language_of_path(path))]
    # A file that is renamed or copied counts in the language of its new path.
    own = {each.new_path for each in sections} | {each.old_path for each in sections if each.action == "change"}
    counted = sorted({name for name, path in touched if path in own and in_scope_by_path(path, name, scope)})
    if sections and not touched:
        note("No file of the patch is in a language that has unit rules.")
    return counted or [touched[0][0] if touched else "python"]


def _measured(
    repository: Repository, commit: str, patch: LanguagePatch, scope: Scope, tests: str | None, explain: bool
) -> Measured:
    measurement = measure_patch(repository, commit, patch, scope, tests)
    if not explain:
        return Measured(measurement)
    return Measured(measurement, prepare(patch.patch, patch.language, scope).explain(partial(repository.read, commit)))
