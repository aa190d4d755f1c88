"""Splits a patch into sections, one for each file header, without looking at the base."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from parsimony.core.errors import InvalidPatchError, TooLargeError
from parsimony.core.limits import MAX_PATCH_PARTS
from parsimony.patches import hunks
from parsimony.patches.context_diffs import CONTEXT_HEADER, read_context_hunks
from parsimony.patches.hunks import FILE_HEADER, Hunk, read_hunk
from parsimony.patches.paths import (
    NULL,
    RELATIVE_NULL,
    has_prefix,
    long_prefixes,
    read_git_paths,
    read_path,
    safe_path,
    without_prefixes,
)

_LANDMARK = re.compile(
    rb"^(?:diff --git |@@|--- .*\n\+\+\+ .*\n(?=@@)|Binary files .* differ\r?$|%b)" % CONTEXT_HEADER.pattern,
    re.MULTILINE,
)
_GIT_HEADER = re.compile(
    rb"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|index|(?:dis)?similarity index"
    rb"|Binary files|GIT binary|---|\+\+\+) (.*?)\r?\n"
)
# Two paths with no `@@` line after them: a file header that lost it, or one of a context diff.
_BROKEN_HEADER = re.compile(rb"^(?:---|\*\*\*) (.*)\n(?:\+\+\+|---) (.*)\n", re.MULTILINE)
_NEXT_SECTION = re.compile(rb"[\r\n]*+(?:--- |diff )")
_JOINED_LINES = re.compile(rb"(?:\\n| )(?:@@ -\d|index \w+\.\.\w|(?:new|deleted) file mode \d|similarity index \d)")
_SPREADSHEET_CELL = 32_767  # characters
_LOST_LINES = 10  # a hunk that lacks fewer added lines may only be miscounted
_SPECIAL_MODES = {b"120000": "symlink", b"160000": "submodule"}


@dataclass(slots=True)
class Section:
    """What a patch says about one file."""

    line: int
    old_path: str
    new_path: str
    action: str = "change"  # or create, delete, rename, copy
    unstripped: str | None = None  # the path with its first letter, if that may be a folder and not a prefix
    special: str | None = None  # binary, symlink or submodule
    hunks: list[Hunk] = field(default_factory=list)
    fault: str | None = None  # why it cannot apply, which matters only if it is in scope
    repairs: tuple[str, ...] = ()  # those that reading it took
    with_long_prefix: "Section | None" = None  # as it was written, if a first folder such as `old/` was stripped


def read_sections(patch: bytes) -> list[Section]:
    """The patch's sections, of which a blank patch has none. Raises `InvalidPatchError` and `TooLargeError`."""
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if not patch or patch.isspace():
        return []
    reader = _Reader(patch if patch.endswith(b"\n") else patch + b"\n")
    sections = reader.read()
    if not sections:
        raise InvalidPatchError(_why_no_diff(patch))
    if not patch.endswith(b"\n") and reader.position > len(patch):
        sections[-1].repairs += ("final_newline",)
    if reader.position >= len(patch) and sections[-1].hunks:
        _refuse_if_cut_off(patch, sections[-1].hunks[-1])
    return _without_long_prefixes(sections)


def _refuse_if_cut_off(patch: bytes, last: Hunk) -> None:
    """`last` is the hunk in which the text ends."""
    unfinished = last.old_owed > 0 or last.new_owed > 0 or not patch.endswith(b"\n")
    if (
        unfinished
        and len(patch) <= 4 * _SPREADSHEET_CELL
        and len(patch.decode("utf-8", "replace")) == _SPREADSHEET_CELL
    ):
        raise InvalidPatchError(f"the patch is cut off at {_SPREADSHEET_CELL:,} characters, the limit of a spreadsheet")
    if not patch.endswith(b"\n") and last.new_owed - max(last.old_owed, 0) >= _LOST_LINES:
        raise InvalidPatchError(f"the patch is cut off inside the hunk that starts at its line {last.line}")


def _without_long_prefixes(sections: list[Section]) -> list[Section]:
    """Strips `old/` and `new/`, as `patch -p1` does, once a header shows both. A new file's shows only one."""
    olds, news = set(), set()
    for section in sections:
        if section.action == "change" and (prefixes := long_prefixes(section.old_path, section.new_path)):
            olds.add(prefixes[0])
            news.add(prefixes[1])

    def stripped(section: Section) -> Section:
        (old, _, old_path), (new, _, new_path) = section.old_path.partition("/"), section.new_path.partition("/")
        has_prefixes = (old in olds or section.action == "create") and (new in news or section.action == "delete")
        if not (has_prefixes and old_path and new_path):
            return section
        repairs = (*section.repairs, "long_prefix")
        return replace(
            section, old_path=old_path, new_path=new_path, unstripped=None, repairs=repairs, with_long_prefix=section
        )

    return list(map(stripped, sections)) if olds else sections


def _why_no_diff(patch: bytes) -> str:
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "the patch is UTF-16 text: save it as UTF-8"
    if b"\x1b[" in patch:
        return "the text holds colour codes, and no plain diff: make it with --no-color"
    return "the text holds no diff: no `diff --git` line, and no `---`, `+++` and `@@` lines"


class _Reader:
    def __init__(self, patch: bytes) -> None:
        self.patch = patch
        self.position = 0
        self.sections: list[Section] = []
        self._parts = 0
        self._line = 1
        self._counted = 0
        self._unread: list[Section] = []  # files whose plain header has no hunk
        self._bare: Section | None = None  # the last section, if it lacks its hunks and has nothing in their place

    def read(self) -> list[Section]:
        while landmark := _LANDMARK.search(self.patch, self.position):
            self._count_part()
            start = landmark.start()
            self._note_broken_headers(self.position, start)
            line = self._line_at(start)
            self.position = self.patch.index(b"\n", start) + 1
            if landmark[0] == b"@@":
                self._read_hunk(start, line)
            elif landmark[0] == b"diff --git ":
                self._read_git_header(self.patch[landmark.end() : self.position].rstrip(b"\r\n"), line)
            elif header := FILE_HEADER.match(self.patch, start):
                self.position = header.end()
                self._add(_section(line, read_path(header[1]), read_path(header[2])))
            elif header := CONTEXT_HEADER.match(self.patch, start):
                self._read_context_diff(header, line)
            else:
                self._read_binary_notice(landmark[0], line)
        self._note_broken_headers(self.position, len(self.patch))
        return self.sections and self._unread + self.sections

    def _count_part(self) -> None:
        self._parts += 1
        if self._parts > MAX_PATCH_PARTS:
            raise TooLargeError(f"the patch has more than {MAX_PATCH_PARTS:,} headers and hunks")

    def _add(self, section: Section) -> None:
        if self._bare and self._bare.new_path == section.new_path:  # one header, split or written twice
            self._bare.fault = None
        self._bare = None
        self.sections.append(section)

    def _gap(self, start: int) -> bytes:
        following = _LANDMARK.search(self.patch, start)
        return self.patch[start : following.start() if following else len(self.patch)]

    def _line_at(self, position: int) -> int:
        self._line += self.patch.count(b"\n", self._counted, position) - self.patch.count(
            b"\n", position, self._counted
        )
        self._counted = position
        return self._line

    def _read_hunk(self, start: int, line: int) -> None:
        found = read_hunk(self.patch, start, line)
        if not self.sections:
            if found and hunks.has_edits(found[0]):
                raise InvalidPatchError(f"line {line} of the patch starts a hunk, but no file header comes before it")
            return
        section = self.sections[-1]
        if found is None:
            section.fault = section.fault or f"line {line} of the patch is not a readable @@ line"
            return
        hunk, self.position = found
        if hunk.old_owed < 0 and hunk.new_owed < 0:  # it may have run on into another file
            self._note_broken_headers(start, self.position)
        if hunk.old_owed or hunk.new_owed:
            hunk = hunk._replace(fault=self._miscounted_fault(hunk))
        section.hunks.append(hunk)

    def _read_context_diff(self, header: re.Match[bytes], line: int) -> None:
        section = _section(line, read_path(header[1]), read_path(header[2]))
        section.repairs = ("context_diff",)
        self._add(section)
        for hunk, end in read_context_hunks(self.patch, header.end(), self._line_at):
            self.position = end
            self._count_part()
            section.hunks.append(hunk)

    def _miscounted_fault(self, hunk: Hunk) -> str | None:
        after_blank_line = self.patch.endswith((b"\n\n", b"\n\r\n"), 0, self.position)
        stray = hunks.stray_line(hunk, self._gap(self.position), after_blank_line=after_blank_line)
        if stray is not None:
            return f"line {self._line_at(self.position + stray)} of the patch follows a hunk that was cut short"
        if hunks.lost_its_edits(hunk):
            return f"the hunk at line {hunk.line} of the patch ends before any + or - line"
        return None

    def _note_broken_headers(self, start: int, end: int) -> None:
        for header in _BROKEN_HEADER.finditer(self.patch, start, end):
            old, new = read_path(header[1]), read_path(header[2])
            if old == NULL and _NEXT_SECTION.match(self.patch, header.end()):
                continue  # a new, empty file
            if NULL in (old, new) or len(set(without_prefixes(old, new))) == 1:
                with suppress(InvalidPatchError):  # prose may name any path
                    section = _section(self._line_at(header.start()), old, new)
                    section.fault = None if section.action == "delete" else _no_hunk(section)
                    self._unread.append(section)

    def _read_git_header(self, paths: bytes, line: int) -> None:
        if b"\r" in paths:
            raise InvalidPatchError(f"line {line} of the patch ends with a lone CR: save it with LF line endings")
        if _JOINED_LINES.search(paths):
            raise InvalidPatchError(f"line {line} of the patch holds several lines: their LFs are escaped or lost")
        headers: dict[bytes, bytes] = {}
        while (header := _GIT_HEADER.match(self.patch, self.position)) and b"+++" not in headers:
            if header[1] == b"---" and _is_of_another_file(header[2], paths, headers):
                break
            headers[header[1]] = header[2]
            self.position = header.end()
        section = _git_section(line, paths, headers)
        self._add(section)
        gap = self._gap(self.position)
        has_hunks = self.patch.startswith(b"@@", self.position + len(gap))
        if not has_hunks and hunks.needs_hunks(section.action, headers, gap):
            section.fault = _no_hunk(section)
            self._bare = None if hunks.starts_like_a_body(gap) else section

    def _read_binary_notice(self, notice: bytes, line: int) -> None:
        names = notice.rstrip(b"\r").removeprefix(b"Binary files ").removesuffix(b" differ")
        old, separator, new = names.partition(b" and ")
        if separator:
            self._add(_section(line, read_path(old), read_path(new)))
            self.sections[-1].special = "binary"


def _no_hunk(section: Section) -> str:
    return f"no @@ line follows its header at line {section.line} of the patch, so its change is not known"


def _is_of_another_file(old: bytes, paths: bytes, headers: dict[bytes, bytes]) -> bool:
    """Whether a `---` line starts the next section.

    A git section without hunks may be followed at once by a plain one.
    """
    path = read_path(old)
    name = path.rpartition("/")[2]
    needs_no_hunks = any(key != b"index" for key in headers)
    return needs_no_hunks and path != NULL and not read_git_paths(paths)[0].endswith(name) and old[2:] not in paths


def _git_section(line: int, paths: bytes, headers: dict[bytes, bytes]) -> Section:
    named = read_git_paths(paths)
    old = read_path(headers[b"---"]) if b"---" in headers else named[0]
    new = read_path(headers[b"+++"]) if b"+++" in headers else named[1]
    for path in (*without_prefixes(*named), old, new):
        if path != NULL:
            safe_path(path, line)
    if b"new file mode" in headers:
        old = NULL
    elif b"deleted file mode" in headers:
        new = NULL
    section = _section(line, old, new, named)
    if section.action != "change" and not all(map(has_prefix, named)) and long_prefixes(*named):
        path = safe_path(named[1].partition("/")[2], line)  # from --src-prefix and --dst-prefix
        section = Section(line, path, path, section.action, repairs=("long_prefix",))
    for action in (b"rename", b"copy"):
        if action + b" from" in headers and action + b" to" in headers:
            old, new = (safe_path(read_path(headers[action + end]), line) for end in (b" from", b" to"))
            section = Section(line, old, new, action.decode())
    if b"Binary files" in headers or b"GIT binary" in headers:
        section.special = "binary"
    for key, value in headers.items():
        if key.endswith(b"mode") or (key == b"index" and b" " in value):
            section.special = _SPECIAL_MODES.get(value[-6:], section.special)
    return section


def _section(line: int, old: str, new: str, named: tuple[str, str] | None = None) -> Section:
    """The section for a header's paths.

    `named` are the paths of the `diff --git` line, which has two even where one side is /dev/null.
    """
    if old == RELATIVE_NULL and has_prefix(new):
        old = f"a/{old}"
    action = "create" if old == NULL else "delete" if new == NULL else "change"
    if action == "change":
        named = (old, new)
    else:
        old = new = new if action == "create" else old
    section = Section(line, old, new, action)
    if has_prefix(old) and has_prefix(new) and (named is None or all(map(has_prefix, named))):
        section.old_path, section.new_path = old[2:], new[2:]
        if named[0] == named[1] if named else not old.startswith(("a/", "b/")):
            section.unstripped = safe_path(old, line)
    section.old_path, section.new_path = safe_path(section.old_path, line), safe_path(section.new_path, line)
    return section
