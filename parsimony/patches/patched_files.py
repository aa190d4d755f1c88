"""Applies the sections that count to the base, in memory."""

from dataclasses import dataclass, replace

from parsimony.core.alignment import edits_between
from parsimony.core.caching import cache_up_to
from parsimony.core.changes import Edit, FileChange
from parsimony.core.errors import DoesNotApplyError, RefusalError, TooLargeError
from parsimony.core.limits import MAX_HUNK_BYTES, MAX_HUNKS, MAX_REPEATED_BYTES, MAX_SOURCE_BYTES
from parsimony.patches.applying import FileText, apply_section
from parsimony.patches.reading import Section
from parsimony.patches.selection import NEW_PATH_ACTIONS, Selection, starts_from_nothing

_EMPTY = FileText(b"")


def patch_files(sections: list[Section], selection: Selection, *, cached: bool) -> list[FileChange]:
    """Applies the sections that `selection` chose, and returns each file before and after.

    Raises `DoesNotApplyError` and `TooLargeError`.
    """
    hunks = [hunk for section in sections for hunk in section.hunks]
    if len(hunks) > MAX_HUNKS:
        raise TooLargeError(f"the files in scope have more than {MAX_HUNKS:,} hunks")
    if sum(len(hunk.body) for hunk in hunks) > MAX_HUNK_BYTES:
        raise TooLargeError(f"the hunks of the files in scope have more than {MAX_HUNK_BYTES:,} bytes")
    changes = _PatchedFiles(selection, cached).apply(sections)
    if not any(hunk.without_trailing_text() for hunk in hunks):
        return changes
    try:
        shorter = _PatchedFiles(selection, cached).apply(list(map(_without_trailing_text, sections)))
    except RefusalError:
        return changes
    by_path = {change.path: change for change in shorter if "trailing_text" in change.repairs}
    return [change._replace(without_trailing_text=by_path.get(change.path)) for change in changes]


def _without_trailing_text(section: Section) -> Section:
    hunks = [hunk.without_trailing_text() or hunk for hunk in section.hunks]
    return (
        section
        if hunks == section.hunks
        else replace(section, hunks=hunks, repairs=(*section.repairs, "trailing_text"))
    )


@dataclass(slots=True)
class _File:
    old_path: str | None
    before: FileText
    after: FileText | None  # None once it is deleted
    edits: tuple[Edit, ...] | None  # None if they are not known
    repairs: set[str]


class _PatchedFiles:
    def __init__(self, selection: Selection, cached: bool) -> None:
        self._selection = selection
        self._cached = cached
        self._files: dict[str, _File] = {}
        self._vacated = set(selection.vacated)
        self._leaving = set(selection.leaving)  # the old paths of the renames that are not applied yet
        self._displaced: set[str] = set()  # those of them where another file has already arrived
        self._size = self._repeated_size = 0

    def apply(self, sections: list[Section]) -> list[FileChange]:
        for section in sections:
            try:
                self._apply(section)
            except (DoesNotApplyError, TooLargeError) as error:
                raise type(error)(f"{section.new_path}: {error}") from None
        return [_change(path, file) for path, file in self._files.items()]

    def _apply(self, section: Section) -> None:
        repairs: set[str] = set()
        if section.new_path in self._files or self._follows_earlier(section):
            repairs.add("repeated_file")
        if section.action in NEW_PATH_ACTIONS:
            self._make_room(section)
        source = self._source(section)
        if source is None and section.action != "create":
            repairs.add("implicit_new_file")
        after, edits = apply_section(section, source or _EMPTY, repairs)
        self._count_bytes(section, len((source or _EMPTY).data), len(after.data))
        if section.action == "delete" and section.hunks and after.data:
            raise _misfit(section, "the patch deletes it, but its hunks leave text")
        self._record(section, source, None if section.action == "delete" else after, edits, repairs)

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
        if source is None and not starts_from_nothing(section):
            missing = "it" if section.old_path == section.new_path else section.old_path
            raise _misfit(section, f"the base does not have {missing}")
        return source

    def _record(
        self,
        section: Section,
        source: FileText | None,
        after: FileText | None,
        edits: tuple[Edit, ...],
        repairs: set[str],
    ) -> None:
        earlier = self._files.pop(section.new_path if self._reads_base(section) else section.old_path, None)
        if earlier:
            file = _File(earlier.old_path, earlier.before, after, None, earlier.repairs | repairs)
        elif source is None or section.action == "copy":
            file = _File(None, _EMPTY, after, None, repairs)
        else:
            file = _File(section.old_path, source, after, edits if after else None, repairs)
        if section.action == "rename":
            self._vacated.add(section.old_path)
            self._leaving.discard(section.old_path)
            self._displaced.discard(section.old_path)
            if replaced := self._files.get(section.new_path):  # deleted earlier, and its units still count
                self._files[section.old_path] = replaced
                self._selection.listing.setdefault(section.old_path, None)
        self._files[section.new_path] = file

    def _current(self, path: str) -> FileText | None:
        if path in self._files:
            return self._files[path].after
        return None if path in self._vacated else self._base_text(path)

    def _base_text(self, path: str) -> FileText | None:
        data = self._selection.base(path)
        if data is None:
            return None
        return _cached_text(data) if self._cached else FileText(data)


@cache_up_to(64 * 2**20)
def _cached_text(data: bytes) -> tuple[FileText, int]:
    text = FileText(data)
    return text, 1000 + 2 * len(data) + 200 * len(text.lines)


def _misfit(section: Section, cause: str) -> DoesNotApplyError:
    return DoesNotApplyError(f"{cause} (line {section.line} of the patch)")


def _change(path: str, file: _File) -> FileChange:
    before, after = file.before, file.after or _EMPTY
    edits = edits_between(before.lines, after.lines) if file.edits is None else file.edits
    return FileChange(
        path,
        file.old_path,
        before.data,
        after.data,
        before.lines,
        after.lines,
        edits,
        not file.after,
        frozenset(file.repairs),
    )
