"""The change under review, and its diff as the reviewer sees it: with line numbers, and in parts if it is large."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import pygit2
from pygit2.enums import DiffOption

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.core.measurement import Measurement
from parsimony.git.attribution import attribute, same_model
from parsimony.git.branch import change_patches, measure_patch, team_scope
from parsimony.git.deltas import Delta, changed_files
from parsimony.git.patches import LanguagePatch
from parsimony.git.repository import Repository
from parsimony.review.committed_files import EXECUTABLE, LINK, SUBMODULE, BaseBranch, Snapshot, shown_path
from parsimony.review.rounds import current_branch
from parsimony.review.tools import Snapshots

_KINDS = {EXECUTABLE: "executable", LINK: "symbolic link", SUBMODULE: "submodule"}
_SHORTEST_PHRASE = 6  # withholding "fix" or "test" would garble a test's output, and hide nothing


@dataclass(frozen=True)
class FileDiff:
    path: str
    header: str
    hunks: tuple[str, ...]
    binary: bool


@dataclass(frozen=True)
class Change:
    """What `git diff BASE...HEAD` covers. The commits are fixed at the start, so a later one changes nothing."""

    repository: Repository
    base: BaseBranch
    merge_base: str
    head: str

    @classmethod
    def of_current_branch(cls, repository: Repository, base: str | None) -> Self:
        base_files = BaseBranch(repository, base or repository.default_branch())
        return cls(repository, base_files, repository.merge_base(base_files.name), repository.commit("HEAD"))

    @cached_property
    def snapshots(self) -> Snapshots:
        return {"base": Snapshot(self.repository, self.merge_base), "head": Snapshot(self.repository, self.head)}

    @property
    def is_empty(self) -> bool:
        return self.snapshots["base"].entries == self.snapshots["head"].entries

    @cached_property
    def files(self) -> list[FileDiff]:
        """The diff of each file. Contents are compared here, where no attribute or diff driver has a say."""
        base, head = self.snapshots["base"], self.snapshots["head"]
        return [_diff_file(base, head, delta) for delta in changed_files(self.repository, self.merge_base, self.head)]

    @cached_property
    def measurements(self) -> list[Measurement]:
        return [self._measure(patch) for patch in change_patches(self.repository, self.merge_base, self.head)]

    def has_uncommitted_work(self) -> bool:
        if self.repository.git("rev-parse", "--is-inside-work-tree").strip() != b"true":
            return False
        return bool(self.repository.git("status", "--porcelain", "--untracked-files=normal"))

    def was_written_by(self, model: str) -> bool:
        return any(same_model(author, model) for commit in self._commits() for author in attribute(*commit).models)

    def private_phrases(self) -> list[str]:
        """Returns the lines of the commits' messages, the branch's name, and the folder, which may be named for it."""
        phrases = {line.strip() for _, _, message in self._commits() for line in message.splitlines()}
        phrases |= {current_branch(self.repository) or "", str(self.repository.folder)}
        return [phrase for phrase in phrases if len(phrase) >= _SHORTEST_PHRASE]

    def _measure(self, patch: LanguagePatch) -> Measurement:
        """Measures one language. A missing parser leaves its size unknown, and the review goes on."""
        try:
            return measure_patch(self.repository, self.merge_base, patch, team_scope())
        except MissingPrerequisiteError as error:
            return replace(Measurement.unmeasured("parser_missing", str(error)), language=patch.language)

    def _commits(self) -> list[tuple[str, str, str]]:
        """Returns each commit's author, address and message."""
        options = ("-z", "--no-show-signature", "--encoding=UTF-8", "--format=%an%x00%ae%x00%B")
        log = self.repository.git("log", *options, f"{self.base.commit}..{self.head}", "--")
        fields = log.decode("utf-8", "replace").split("\0")
        return list(zip(fields[0::3], fields[1::3], fields[2::3], strict=False))


def split_into_parts(files: Sequence[FileDiff], size: int) -> list[str]:
    """Returns parts of at most about `size` characters, broken between files, else hunks, else lines."""
    return _pack([piece for file in files for piece in _pieces(file, size)], size)


def _diff_file(base: Snapshot, head: Snapshot, delta: Delta) -> FileDiff:
    old_path, new_path = (shown_path(entry.path) if entry else None for entry in delta)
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
    """Splits one file's diff into pieces, each of which repeats the file's header."""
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
