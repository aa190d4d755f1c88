"""Decides which of a patch's files count, and applies their sections to the base, in memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from parsimony.core.alignment import KeptRun, kept_runs
from parsimony.core.caching import cache_up_to
from parsimony.core.changes import Edit, FileChange
from parsimony.core.errors import DoesNotApplyError, TooLargeError
from parsimony.core.exclusion import GENERATED, content_exclusion, creation_exclusion, path_exclusion
from parsimony.core.limits import MAX_HUNKS, MAX_REPEATED_BYTES, MAX_SOURCE_BYTES
from parsimony.core.scope import Scope, ScopeRules
from parsimony.patches.applying import FileText, apply_section
from parsimony.patches.hunks import Hunk
from parsimony.patches.paths import RELATIVE_NULL
from parsimony.patches.reading import Section

ReadBase = Callable[[str], bytes | None]

_EMPTY = FileText(b"")
_ADDED_LINE = re.compile(rb"^\+(.*)", re.MULTILINE)
_NEW_PATH_ACTIONS = ("create", "rename", "copy")


def section_exclusion(section: Section, rules: ScopeRules, scope: Scope) -> str | None:
    """Why a section does not count, as far as its header tells."""
    return (
        section.special
        or path_exclusion(section.new_path, rules, scope)
        or (_origin_exclusion(section.old_path, rules, scope) if section.action == "rename" else None)
        or (creation_exclusion(section.new_path, rules, scope) if section.action in _NEW_PATH_ACTIONS else None)
    )


def paths_to_read(section: Section, rules: ScopeRules, scope: Scope) -> set[str]:
    """The base paths that applying a section may read: none, unless some reading of its header is in scope."""
    readings = list(_readings(section))
    if all(section_exclusion(reading, rules, scope) for reading in readings):
        return set()
    return {path for reading in readings for path in (reading.old_path, reading.new_path)}


def added_lines(hunks: Iterable[Hunk]) -> list[bytes]:
    return [line for hunk in hunks for line in _ADDED_LINE.findall(hunk.body)]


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


@dataclass(slots=True)
class _File:
    old_path: str | None
    before: FileText
    after: FileText | None  # None once it is deleted
    edits: tuple[Edit, ...] | None  # None if they are not known


class PatchedFiles:
    """The files of one patch, in memory. `select` picks the sections in scope, then `apply` patches them."""

    def __init__(self, read_base: ReadBase, rules: ScopeRules, scope: Scope, *, cached: bool) -> None:
        self.listing: dict[str, str | None] = {}  # each touched path, and why it is excluded
        self.excluded: list[Section] = []
        self.repairs: set[str] = set()
        self._read_base = read_base
        self._rules = rules
        self._scope = scope
        self._cached = cached
        self._bases: dict[str, bytes | None] = {}
        self._files: dict[str, _File] = {}
        self._vacated: set[str] = set()
        self._leaving: set[str] = set()  # the old paths of the renames that are not applied yet
        self._displaced: set[str] = set()  # those of them where another file has already arrived
        self._size = self._repeated_size = 0

    def base(self, path: str) -> bytes | None:
        if path not in self._bases:
            self._bases[path] = self._read_base(path)
        return self._bases[path]

    def select(self, sections: list[Section]) -> list[Section]:
        """The sections in scope, each with the paths that it turns out to mean."""
        selected = []
        for written in sections:
            section, reason = self._resolve(written)
            if section.action == "rename":
                self._leaving.add(section.old_path)
            if reason is None or section.new_path not in self.listing:
                self.listing[section.new_path] = reason
            if reason:
                self.excluded.append(section)
                if (reason, section.action) == (GENERATED, "delete") and not self._scope.new_generated_files:
                    self._vacated.add(section.old_path)  # a hand-written file may take its place
                continue
            if written.action == "change" and written.old_path != written.new_path:
                self.repairs.add("backup_name")
            selected.append(section)
        return selected

    def apply(self, sections: list[Section]) -> list[FileChange]:
        """Applies the sections, and returns each file before and after.

        Raises `DoesNotApplyError` and `TooLargeError`.
        """
        if sum(len(section.hunks) for section in sections) > MAX_HUNKS:
            raise TooLargeError(f"the files in scope have more than {MAX_HUNKS:,} hunks")
        for section in sections:
            try:
                self._apply(section)
            except (DoesNotApplyError, TooLargeError) as error:
                raise type(error)(f"{section.new_path}: {error}") from None
        return [_change(path, file) for path, file in self._files.items()]

    def _resolve(self, written: Section) -> tuple[Section, str | None]:
        *others, section = _readings(written)
        if others:
            if not paths_to_read(written, self._rules, self._scope):
                return written, section_exclusion(written, self._rules, self._scope)
            section = next((other for other in others if self._is_known(other.old_path)), section)
        return section, section_exclusion(section, self._rules, self._scope) or self._content_exclusion(section)

    def _is_known(self, path: str) -> bool:
        return path in self.listing or self.base(path) is not None

    def _content_exclusion(self, section: Section) -> str | None:
        if section.action == "create" and not self._scope.new_generated_files:
            start = b"\n".join(added_lines(section.hunks[:1]))
            return content_exclusion(section.new_path, start, self._rules, self._scope)
        if section.action in ("create", "copy"):
            return None
        path = section.old_path
        base = self.base(path)
        if base is not None:
            return content_exclusion(path, base, self._rules, self._scope)
        if path in self.listing:  # an earlier section made it
            return self.listing[path]
        return creation_exclusion(path, self._rules, self._scope) if _starts_from_nothing(section) else None

    def _apply(self, section: Section) -> None:
        if section.new_path in self._files or self._follows_earlier(section):
            self.repairs.add("repeated_file")
        if section.action in _NEW_PATH_ACTIONS:
            self._make_room(section)
        source = self._source(section)
        after, edits = apply_section(section, source or _EMPTY, self.repairs)
        self._count_bytes(section, len((source or _EMPTY).data), len(after.data))
        if section.action == "delete" and section.hunks and after.data:
            raise _misfit(section, "the patch deletes it, but its hunks leave text")
        self._record(section, source, None if section.action == "delete" else after, edits)

    def _reads_base(self, section: Section) -> bool:
        """Whether the section applies to the base's text.

        git writes a copy or a rename against the base, even if an earlier section puts other text at its source.
        """
        return section.action == "copy" or (section.action == "rename" and section.old_path in self._displaced)

    def _follows_earlier(self, section: Section) -> bool:
        return section.old_path in self._files and not self._reads_base(section)

    def _make_room(self, section: Section) -> None:
        path = section.new_path
        existing = self._current(path)
        if existing and path in self._leaving and path not in self._files:
            self._displaced.add(path)
        elif existing and existing.data:
            raise _misfit(section, "the patch creates it, but it exists")
        elif path in self._files and section.action == "rename" and self._reads_base(section):
            raise _misfit(section, "the patch both changes it and renames another file to it")

    def _count_bytes(self, section: Section, before: int, after: int) -> None:
        is_repeated = self._follows_earlier(section)
        self._size += after - before if is_repeated else after + before
        self._repeated_size += before if is_repeated else 0
        if self._size > MAX_SOURCE_BYTES:
            raise TooLargeError(f"with it, the files in scope have more than {MAX_SOURCE_BYTES:,} bytes")
        if self._repeated_size > MAX_REPEATED_BYTES:
            raise TooLargeError("too many sections change it: give each file one section")

    def _source(self, section: Section) -> FileText | None:
        """What the hunks apply to. None for a new file."""
        if section.action == "create":
            return None
        source = (self._reads_base(section) and self._base_text(section.old_path)) or self._current(section.old_path)
        if source is None:
            if not _starts_from_nothing(section):
                missing = "it" if section.old_path == section.new_path else section.old_path
                raise _misfit(section, f"the base does not have {missing}")
            self.repairs.add("implicit_new_file")
        return source

    def _record(
        self, section: Section, source: FileText | None, after: FileText | None, edits: tuple[Edit, ...]
    ) -> None:
        earlier = self._files.pop(section.new_path if self._reads_base(section) else section.old_path, None)
        if earlier:
            file = _File(earlier.old_path, earlier.before, after, None)
        elif source is None or section.action == "copy":
            file = _File(None, _EMPTY, after, None)
        else:
            file = _File(section.old_path, source, after, edits if after else None)
        if section.action == "rename":
            self._vacated.add(section.old_path)
            self._leaving.discard(section.old_path)
            self._displaced.discard(section.old_path)
            if replaced := self._files.get(section.new_path):  # deleted earlier, and its units still count
                self._files[section.old_path] = replaced
                self.listing.setdefault(section.old_path, None)
        self._files[section.new_path] = file

    def _current(self, path: str) -> FileText | None:
        if path in self._files:
            return self._files[path].after
        return None if path in self._vacated else self._base_text(path)

    def _base_text(self, path: str) -> FileText | None:
        data = self.base(path)
        if data is None:
            return None
        return _cached_text(data) if self._cached else FileText(data)


@cache_up_to(64 * 2**20)
def _cached_text(data: bytes) -> tuple[FileText, int]:
    text = FileText(data)
    return text, 1000 + 2 * len(data) + 200 * len(text.lines)


def _misfit(section: Section, cause: str) -> DoesNotApplyError:
    return DoesNotApplyError(f"{cause} (line {section.line} of the patch)")


def _starts_from_nothing(section: Section) -> bool:
    if section.action != "change" or len(section.hunks) != 1:
        return False
    return section.hunks[0].old_start == 0


def _change(path: str, file: _File) -> FileChange:
    before, after = file.before, file.after or _EMPTY
    edits = _edits_between(before.lines, after.lines) if file.edits is None else file.edits
    return FileChange(path, file.old_path, before.data, after.data, before.lines, after.lines, edits)


def _edits_between(before: list[bytes], after: list[bytes]) -> tuple[Edit, ...]:
    edits = []
    old = new = 0
    for run in [*kept_runs(before, after), KeptRun(len(before), len(after), 0)]:
        if (old, new) != (run.before, run.after):
            edits.append(Edit(old, run.before, new, run.after))
        old, new = run.before + run.size, run.after + run.size
    return tuple(edits)
