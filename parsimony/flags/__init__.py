"""Checks for the ways to game the metric. They add figures and flags, and never change a published figure."""

from typing import Any

from parsimony.core.errors import TooLargeError
from parsimony.core.measurement import FLAGS, FlagDetail, printable
from parsimony.core.scope import Scope
from parsimony.flags.deletions import unrelated_deletions
from parsimony.flags.edited import edited_file
from parsimony.flags.hardcoded_inputs import hardcoded_inputs
from parsimony.flags.hidden_code import binary_sources, hidden_base_paths, hidden_code
from parsimony.flags.moves import measure_moves
from parsimony.flags.removed_checks import removed_checks
from parsimony.flags.scratch_files import scratch_files
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages import get_language
from parsimony.languages.comparing import ComparedFile
from parsimony.patches.reading import Section
from parsimony.patches.selection import ReadBase

_FULLY_CHECKED = "python"


def flag_base_paths(sections: list[Section], language_name: str, scope: Scope) -> set[str]:
    """The base paths that the checks may read, beyond those of the files in scope."""
    if language_name != _FULLY_CHECKED or len(sections) < 2:  # one file hides the code, and another imports it
        return set()
    return hidden_base_paths(sections, get_language(language_name).rules, scope)


def check_flags(
    files: list[ComparedFile], excluded: list[Section], read_base: ReadBase, scope: Scope, task: TaskFacts
) -> dict[str, Any]:
    """Runs every check, and returns the `Measurement` fields for moves, flags, guarded figures and copies."""
    language = get_language(task.language)
    edited = [edited_file(file, language) for file in files]
    checked: set[str] = set()
    binaries = binary_sources(excluded, language.rules, scope)
    details = list(binaries)
    moved = without_moves = unrelated = hidden = None
    try:
        moved, without_moves = measure_moves(files, edited, language)
        unrelated, deletions = unrelated_deletions(edited, task)
        details += deletions
        checked.add("unrelated_deletion")
    except TooLargeError:
        pass  # the published figures stand, and these stay unknown
    if task.language == _FULLY_CHECKED:
        hidden, hidden_details = hidden_code(edited, excluded, read_base, language, task)
        hidden = None if binaries else hidden
        details += hidden_details + removed_checks(edited, language, task) + scratch_files(edited, excluded)
        checked.update(("removed_check", "scratch_file"), () if hidden is None else ("hidden_code",))
        if task.tests:
            details += hardcoded_inputs(edited, task)
            checked.add("hardcoded_test_input")
    net = sum(file.figures.net_units for file in files)
    return {
        "moved_units": moved,
        "churn_without_moves": without_moves,
        "unrelated_deleted_units": unrelated,
        "hidden_units": hidden,
        "net_units_guarded": None if unrelated is None or hidden is None else net + unrelated + hidden,
        "reference_overlap": task.reference_runs.overlap([file.change for file in files]),
        "flags_unchecked": tuple(flag for flag in FLAGS if flag not in checked),
        **_flag_fields(details),
    }


def check_excluded(excluded: list[Section], language_name: str, scope: Scope) -> dict[str, Any]:
    """The `Measurement` fields of a patch with no file to measure, which may still hide code."""
    return _flag_fields(binary_sources(excluded, get_language(language_name).rules, scope))


def _flag_fields(details: list[FlagDetail]) -> dict[str, Any]:
    if not details:
        return {}
    return {
        "flags": tuple(sorted({detail.flag for detail in details})),
        "flag_details": tuple(
            FlagDetail(flag, printable(path), line, printable(reason))
            for flag, path, line, reason in sorted(set(details))
        ),
    }
