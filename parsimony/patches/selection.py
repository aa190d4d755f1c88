"""Decides which of a patch's sections count, and which files their headers mean."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from parsimony.core.exclusion import GENERATED, NEW_ROOT_FILE, content_exclusion, creation_exclusion, path_exclusion
from parsimony.core.scope import Scope, ScopeRules
from parsimony.patches.hunks import Hunk
from parsimony.patches.paths import RELATIVE_NULL
from parsimony.patches.reading import Section

ReadBase = Callable[[str], bytes | None]
NEW_PATH_ACTIONS = ("create", "rename", "copy")

_ADDED_LINE = re.compile(rb"^\+(.*)", re.MULTILINE)


def section_exclusion(section: Section, rules: ScopeRules, scope: Scope) -> str | None:
    """Why a section does not count, as far as its header tells."""
    return (
        section.special
        or path_exclusion(section.new_path, rules, scope)
        or (_origin_exclusion(section.old_path, rules, scope) if section.action == "rename" else None)
        or (creation_exclusion(section.new_path, rules, scope) if section.action in NEW_PATH_ACTIONS else None)
    )


def base_paths(sections: list[Section], rules: ScopeRules, scope: Scope) -> set[str]:
    """Every base path that selecting and applying the sections may read."""
    paths = {path for section in sections for path in paths_to_read(section, rules, scope)}
    return paths | _paths_of_renamed_files(sections, rules, scope)


def paths_to_read(section: Section, rules: ScopeRules, scope: Scope) -> set[str]:
    """The base paths that one section may read: none, unless some reading of its header is in scope."""
    readings = list(_readings(section))
    if section.with_long_prefix:
        readings += _readings(section.with_long_prefix)
    if all(section_exclusion(reading, rules, scope) for reading in readings):
        return set()
    return {path for reading in readings for path in (reading.old_path, reading.new_path)}


def added_lines(hunks: Iterable[Hunk]) -> list[bytes]:
    return [line for hunk in hunks for line in _ADDED_LINE.findall(hunk.body)]


def starts_from_nothing(section: Section) -> bool:
    return section.action == "change" and len(section.hunks) == 1 and section.hunks[0].old_start == 0


class Selection:
    """Sorts one patch's sections. A file is judged by its first and last path, as in the squashed diff of a series."""

    def __init__(self, read_base: ReadBase, rules: ScopeRules, scope: Scope) -> None:
        self.listing: dict[str, str | None] = {}  # each touched path, and why it is excluded
        self.excluded: list[Section] = []
        self.leaving: set[str] = set()  # the old paths of renames
        self.vacated: set[str] = set()  # where an excluded file makes room for one that counts
        self._read_base = read_base
        self._rules = rules
        self._scope = scope
        self._bases: dict[str, bytes | None] = {}

    def base(self, path: str) -> bytes | None:
        if path not in self._bases:
            self._bases[path] = self._read_base(path)
        return self._bases[path]

    def select(self, written: list[Section]) -> list[Section]:
        """The sections in scope, each with the paths that it turns out to mean."""
        if any(map(self._prefix_is_a_folder, written)):
            written = [section.with_long_prefix or section for section in written]
        sections = list(self._resolved(written))
        self.leaving.update(section.old_path for section in sections if section.action == "rename")
        readable = base_paths(sections, self._rules, self._scope) if len(sections) > 1 else ()
        counted: set[int] = set()
        for history in _histories(sections, lambda path: path in readable and self.base(path) is not None):
            if self._judge(history) is None:
                counted.update(map(id, history))
        self.excluded += [section for section in sections if id(section) not in counted]
        return [section for section in sections if id(section) in counted]

    def _prefix_is_a_folder(self, section: Section) -> bool:
        """True for `diff -r shop.orig shop`, run inside the repository."""
        whole = section.with_long_prefix
        if not whole or section.action != "change" or not paths_to_read(section, self._rules, self._scope):
            return False
        return self.base(section.new_path) is None and any(map(self.base, (whole.new_path, whole.old_path)))

    def _resolved(self, written: list[Section]) -> Iterator[Section]:
        touched: set[str] = set()
        for section in written:
            *others, last = _readings(section)
            if not others or paths_to_read(section, self._rules, self._scope):
                known = (one for one in others if one.old_path in touched or self.base(one.old_path) is not None)
                is_backup = section.action == "change" and section.old_path != section.new_path
                section = next(known, last)
                section = replace(section, repairs=(*section.repairs, "backup_name")) if is_backup else section
            touched.add(section.new_path)
            yield section

    def _judge(self, history: list[Section]) -> str | None:
        """Lists the paths of one file's sections, and returns why the file is excluded."""
        squashed, path = _squashed(history), history[-1].new_path
        reason = section_exclusion(squashed, self._rules, self._scope) or self._content_exclusion(squashed)
        if reason == NEW_ROOT_FILE and self.listing.get(path, reason) is None:  # it was deleted, and comes back
            reason = None
        if reason is None or path not in self.listing:
            self.listing[path] = reason
        for section in history[:-1]:
            self.listing.setdefault(section.new_path, reason or section_exclusion(section, self._rules, self._scope))
        makes_room = squashed.special or (reason == GENERATED and not self._scope.new_generated_files)
        if makes_room and squashed.action == "delete":
            self.vacated.add(squashed.old_path)
        return reason

    def _content_exclusion(self, section: Section) -> str | None:
        if section.action == "create" and not self._scope.new_generated_files:
            start = b"\n".join(added_lines(section.hunks[:1]))
            return content_exclusion(section.new_path, start, self._rules, self._scope)
        if section.action in ("create", "copy"):
            return None
        if (base := self.base(section.old_path)) is not None:
            return content_exclusion(section.old_path, base, self._rules, self._scope)
        return creation_exclusion(section.new_path, self._rules, self._scope) if starts_from_nothing(section) else None


def _origin_exclusion(path: str, rules: ScopeRules, scope: Scope) -> str | None:
    """Why the old path of a rename is out of scope.

    The new path alone picks the language, or a file renamed from .js to .ts would count in neither.
    """
    return path_exclusion(path, rules, replace(scope, own_extensions_only=False))


def _readings(section: Section) -> Iterator[Section]:
    """Each file that a header may mean. It means the first that the base has, or else the last."""
    if section.unstripped:
        yield replace(section, old_path=section.unstripped, new_path=section.unstripped)
    if section.action == "change" and section.old_path != section.new_path:
        yield replace(section, old_path=section.new_path)
        if section.old_path != RELATIVE_NULL:
            yield replace(section, new_path=section.old_path)
    else:
        yield section


def _histories(sections: list[Section], is_in_base: Callable[[str], bool]) -> list[list[Section]]:
    """Groups the sections by the file that they change, following it through its renames."""
    histories: list[list[Section]] = []
    by_path: dict[str, list[Section]] = {}
    taken: set[str] = set()  # the base's files that have a history
    for section in sections:
        path, history = section.old_path, []
        if section.action not in ("create", "copy"):
            # In one diff, a file may arrive at a path before the base's own file leaves it.
            may_be_base = path in by_path and path not in taken and section.action != "change"
            if path in by_path and not (
                may_be_base and (section.special != by_path[path][-1].special or is_in_base(path))
            ):
                history = by_path.pop(path)
            else:
                taken.add(path)
        if not history:
            histories.append(history)
        history.append(section)
        if section.action != "delete":
            by_path[section.new_path] = history
    return histories


def _squashed(history: list[Section]) -> Section:
    """The header that one diff would give the file, with the hunks of its first section."""
    first, last = history[0], history[-1]
    if first is last:
        return first
    first = replace(first, special=next((section.special for section in history if section.special), None))
    if first.action in ("create", "copy"):
        return replace(first, new_path=last.new_path)
    if last.action == "delete":
        return replace(first, new_path=first.old_path, action="delete")
    return replace(first, new_path=last.new_path, action="change" if first.old_path == last.new_path else "rename")


def _paths_of_renamed_files(sections: list[Section], rules: ScopeRules, scope: Scope) -> set[str]:
    """The paths of the files that several sections move, if they are ever in scope on their way."""
    found: set[str] = set()
    if any(section.action == "rename" for section in sections):
        for history in _histories(sections, lambda _: False):
            paths = {path for section in history for path in (section.old_path, section.new_path)}
            if len(history) > 1 and len(paths) > 1 and not all(path_exclusion(path, rules, scope) for path in paths):
                found |= paths
    return found
