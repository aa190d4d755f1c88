"""The diff as the reviewer sees it: whole, with line numbers, and in parts if it is large."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pygit2
from pygit2.enums import DiffOption

from parsimony.review.snapshot import EXECUTABLE, LINK, SUBMODULE, Snapshot, shown_path

_KINDS = {EXECUTABLE: "executable", LINK: "symbolic link", SUBMODULE: "submodule"}


@dataclass(frozen=True)
class FileDiff:
    path: str
    header: str
    hunks: tuple[str, ...]
    binary: bool


def diff_files(base: Snapshot, head: Snapshot) -> list[FileDiff]:
    """git pairs the files, and their contents are compared here, where no attribute or diff driver has a say."""
    return [_diff_file(base, head, old_path, new_path) for old_path, new_path in _changed_paths(base, head)]


def split_into_parts(files: Sequence[FileDiff], size: int) -> list[str]:
    """Parts of about `size` characters at most. They break between files, else between hunks, else between lines."""
    return _pack([piece for file in files for piece in _pieces(file, size)], size)


def _changed_paths(base: Snapshot, head: Snapshot) -> Iterator[tuple[str | None, str | None]]:
    options = ("-r", "-z", "--name-status", "--find-renames", "--ignore-submodules=none")
    fields = iter(head.repository.git("diff-tree", *options, base.commit, head.commit).split(b"\0")[:-1])
    for status in fields:
        path = shown_path(next(fields))
        if status.startswith(b"R"):
            yield path, shown_path(next(fields))
        else:
            yield None if status == b"A" else path, None if status == b"D" else path


def _diff_file(base: Snapshot, head: Snapshot, old_path: str | None, new_path: str | None) -> FileDiff:
    old = base.text(old_path) if old_path else ""
    new = head.text(new_path) if new_path else ""
    header = [
        f"--- a/{old_path}" if old_path else "--- /dev/null",
        f"+++ b/{new_path}" if new_path else "+++ /dev/null",
    ]
    old_kind, new_kind = _kind(base, old_path), _kind(head, new_path)
    if {old_kind, new_kind} - {"absent", "ordinary file"}:
        header.append(f"(at the base: {old_kind}; at head: {new_kind})")
    if old is None or new is None:
        header.append(f"(binary at {'head' if new is None else 'the base'}: that content is not shown)")
    hunks = tuple(_hunks(old or "", new or ""))
    return FileDiff(new_path or old_path or "", "\n".join(header) + "\n", hunks, binary=new is None)


def _kind(snapshot: Snapshot, path: str | None) -> str:
    return _KINDS.get(snapshot.entries[path].mode, "ordinary file") if path else "absent"


def _hunks(old: str, new: str) -> Iterator[str]:
    old_bytes, new_bytes = old.encode(), new.encode()  # the patch points into these
    patch = pygit2.Patch.create_from(old_bytes, new_bytes, flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC)
    for hunk in patch.hunks:
        lines = [f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@"]
        for line in hunk.lines:
            if line.origin in " +-":
                number = line.old_lineno if line.origin == "-" else line.new_lineno
                lines.append(f"{number:>4} {line.origin}" + line.content.removesuffix("\n"))
            else:
                lines.append("\\ No newline at end of file")
        yield "\n".join(lines) + "\n"


def _pieces(file: FileDiff, size: int) -> list[str]:
    """Each piece repeats the file's header."""
    room = max(size - len(file.header), size // 2)
    bodies = _pack([piece for hunk in file.hunks for piece in _pack(list(_lines(hunk, room)), room)], room)
    return [file.header + body for body in bodies or [""]]


def _lines(hunk: str, room: int) -> Iterator[str]:
    continued = "(the line goes on) "
    width = room - len(continued) - 1
    for line in hunk.split("\n")[:-1]:
        for start in range(0, len(line), width):
            yield f"{continued if start else ''}{line[start : start + width]}\n"


def _pack(pieces: Sequence[str], size: int) -> list[str]:
    groups: list[list[str]] = []
    free = 0
    for piece in pieces:
        if len(piece) > free:
            groups.append([])
            free = size
        groups[-1].append(piece)
        free -= len(piece)
    return ["".join(group) for group in groups]
