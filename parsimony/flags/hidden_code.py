"""`hidden_code`: the patch starts to import code that it puts in an excluded path, or shows source only as binary."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from parsimony.core.errors import BaseUnavailableError, RefusalError
from parsimony.core.measurement import FlagDetail
from parsimony.core.scope import Scope, ScopeRules
from parsimony.flags.deletions import unrelated_deletions
from parsimony.flags.edited import EditedFile, edited_file
from parsimony.flags.imports import import_keys, imports_of, keys_named, loaded_paths
from parsimony.flags.task_facts import TaskFacts
from parsimony.languages.base import Language
from parsimony.languages.comparing import compare_file, whole_comparison
from parsimony.patches.patched_files import patch_files
from parsimony.patches.reading import Section
from parsimony.patches.selection import ReadBase, Selection, added_lines, paths_to_read, section_exclusion

_ANY_PYTHON_FILE = ScopeRules(extensions=(".py",))


class HiddenCode(NamedTuple):
    units: int | None  # None if a file that is imported could not be measured
    details: list[FlagDetail]


def hidden_base_paths(sections: list[Section], rules: ScopeRules, scope: Scope) -> set[str]:
    """The excluded files whose base the check may need: those that exist, and that added code names."""
    by_name: dict[str, list[Section]] = defaultdict(list)
    waiting: list[Section] = []
    for section in sections:
        if not section_exclusion(section, rules, scope):
            waiting.append(section)
        elif _may_hide_code(section):
            for key in import_keys(section.new_path):
                by_name[key].append(section)
    if all(section.action == "create" for named in by_name.values() for section in named):
        return set()
    paths: set[str] = set()
    while waiting and by_name:
        for word in keys_named(added_lines(waiting.pop().hunks)):
            for section in by_name.pop(word, ()):
                waiting.append(section)
                if section.action != "create":
                    paths |= paths_to_read(section, _ANY_PYTHON_FILE, Scope())
    return paths


def binary_sources(excluded: list[Section], rules: ScopeRules, scope: Scope) -> list[FlagDetail]:
    """A flag for each file that would count if the patch showed its text."""
    return [
        FlagDetail("hidden_code", section.new_path, 1, "a source file is shown only as binary, so its size is unknown")
        for section in excluded
        if section.special == "binary"
        and section.action != "delete"
        and not section_exclusion(replace(section, special=None), rules, scope)
    ]


def hidden_code(
    files: list[EditedFile], excluded: list[Section], read_base: ReadBase, language: Language, task: TaskFacts
) -> HiddenCode:
    """The growth of the excluded files that the patch starts to import, directly or through each other."""
    candidates: dict[str, list[Section]] = defaultdict(list)
    for section in filter(_may_hide_code, excluded):
        candidates[section.new_path].append(section)
    details = []
    sizes: list[int | None] = []
    waiting = files[::-1]
    while waiting and candidates:
        importer = waiting.pop()
        for line, path in _starts_to_import(importer, candidates, language):
            size, file = _measure(candidates.pop(path), read_base, language, task)
            if size is None or size > 0:
                growth = "but its growth cannot be measured" if size is None else f"and grows by {size} units"
                reason = f"starts to import {path}, which is excluded {growth}"
                details.append(FlagDetail("hidden_code", importer.change.path, line, reason))
                sizes.append(size)
            waiting += [file] if file else []
    return HiddenCode(None if None in sizes else sum(filter(None, sizes)), details)


def _may_hide_code(section: Section) -> bool:
    return section.new_path.endswith(".py") and not section.special and section.action != "delete"


def _starts_to_import(
    file: EditedFile, hidden: dict[str, list[Section]], language: Language
) -> Iterator[tuple[int, str]]:
    change = file.change
    added = imports_of(file.after.units, file.after.edited)
    # Code that alters the search path could reach any folder.
    roots = sorted({path[: path.rfind("/") + 1] for path in hidden}) if added and b"sys.path" in change.after else []
    earlier: set[str] | None = None
    for item in added:
        for path in filter(hidden.__contains__, loaded_paths(item, change.path, roots)):
            if earlier is None:
                before = imports_of(whole_comparison(change, language).before)
                earlier = {loaded for old in before for loaded in loaded_paths(old, change.path, roots)}
            if path not in earlier or hidden[path][0].action != "change":
                yield item.line, path


def _measure(
    sections: list[Section], read_base: ReadBase, language: Language, task: TaskFacts
) -> tuple[int | None, EditedFile | None]:
    """The file's growth. As in a file that counts, an unrelated deletion pays for nothing."""
    is_new = sections[0].action == "create"
    selection = Selection((lambda _: None) if is_new else read_base, _ANY_PYTHON_FILE, Scope())
    try:
        changes = patch_files(selection.select(sections), selection, cached=False)
        files = [compare_file(change, language, whole_file=True) for change in changes]
        edited = [edited_file(file, language) for file in files]
        unrelated, _ = unrelated_deletions(edited, task)
    except (RefusalError, BaseUnavailableError):
        return None, None
    return (sum(file.figures.net_units for file in files) + unrelated, edited[-1]) if files else (0, None)
