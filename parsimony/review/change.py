"""The change under review, and its diff as the reviewer sees it: with line numbers, and in parts if it is large."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import pygit2
from pygit2.enums import DiffOption

from parsimony.core.errors import MissingPrerequisiteError
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.git.attribution import attribute, same_model
from parsimony.git.branch import change_patches, measure_patch
from parsimony.git.deltas import Delta, changed_files
from parsimony.git.patches import LanguagePatch
from parsimony.git.repository import Repository
from parsimony.git.scope import team_scope
from parsimony.git.team_config import read_team_config
from parsimony.review.committed_files import (
    EXECUTABLE,
    LINK,
    SUBMODULE,
    BaseBranch,
    Document,
    Snapshot,
    as_document,
    lines_of,
    read_document,
    shown_path,
)
from parsimony.review.findings import Revision

_KINDS = {EXECUTABLE: "executable", LINK: "symbolic link", SUBMODULE: "submodule"}
_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME")


class Commit(NamedTuple):
    id: str
    parents: str
    date: str
    author: str
    address: str
    message: str

    @property
    def origin(self) -> str:
        """What stays the same when the commit is amended or rebased."""
        return "\n".join([self.address, self.date, self.message.partition("\n")[0]])


@dataclass(frozen=True)
class FileDiff:
    paths: Mapping[Revision, str]  # in each commit that has the file
    header: str
    texts: tuple[str, str]
    binary: bool
    shown_lines: Mapping[Revision, Sequence[str]] | None = None

    @property
    def path(self) -> str:
        return self.paths.get("head") or self.paths["base"]

    def with_lines(self, lines: Mapping[Revision, Sequence[str]]) -> Self:
        """Returns the same diff with other text for each line, so that a change to a masked value still shows."""
        return replace(self, shown_lines=lines)

    @property
    def hunks(self) -> Iterator[str]:
        old, new = (text.encode() for text in self.texts)  # the patch points into these
        patch = pygit2.Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC)
        shown = self.shown_lines or {"base": lines_of(self.texts[0]), "head": lines_of(self.texts[1])}
        for hunk in patch.hunks:
            lines = [f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@"]
            for line in hunk.lines:
                if line.origin == "-":
                    lines.append(f"{line.old_lineno:>4} -{shown['base'][line.old_lineno - 1]}")
                elif line.origin in " +":
                    lines.append(f"{line.new_lineno:>4} {line.origin}{shown['head'][line.new_lineno - 1]}")
                else:
                    lines.append("\\ No newline at end of file")
            yield "\n".join(lines) + "\n"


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
    def snapshots(self) -> Mapping[Revision, Snapshot]:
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
        scope = team_scope(read_team_config(self.repository, self.base.commit).scope)
        patches = change_patches(self.repository, self.merge_base, self.head, scope, self.base.commit)
        return [self._measure(patch, scope) for patch in patches]

    @cached_property
    def commits(self) -> list[Commit]:
        """The commits that the base lacks, the newest first."""
        options = ("-z", "--topo-order", "--encoding=UTF-8", "--format=%H%x00%P%x00%at%x00%an%x00%ae%x00%B")
        log = self.repository.git("log", "--no-show-signature", *options, f"{self.base.commit}..{self.head}", "--")
        fields = iter(log.decode("utf-8", "replace").split("\0"))
        return [Commit(*values) for values in zip(*[fields] * len(Commit._fields), strict=False)]

    @property
    def tip(self) -> Commit:
        """The newest commit that is no merge."""
        return next((commit for commit in self.commits if " " not in commit.parents), self.commits[0])

    @cached_property
    def branch(self) -> str | None:
        """The branch's name. With a detached HEAD it is the one that CI gives, or that of a branch at this commit."""
        names = [os.fsdecode(self.repository.git("branch", "--show-current")).strip()]
        names += [os.environ.get(variable, "") for variable in _BRANCH_VARIABLES]
        if self.commits and not any(names):
            options = ("--format=%(refname)", f"--points-at={self.head}", f"--points-at={self.tip.id}")
            refs = os.fsdecode(self.repository.git("for-each-ref", *options, "refs/heads", "refs/remotes")).split("\n")
            names = [ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs]
        return next((name for name in names if name not in ("", "HEAD")), None)

    def commits_path(self, file: Path) -> bool:
        """True if HEAD has this path, something under it, or a link or submodule on the way to it."""
        path = self.base.path_in_repository(file)
        if path is None:
            return False
        ours = f"{path}/".casefold()  # the file system may ignore case
        committed = (f"{entry.path}/".casefold() for entry in self.snapshots["head"].entries.values())
        return any(each.startswith(ours) or ours.startswith(each) for each in committed)

    def read_criteria(self, source: Path | bytes) -> Document:
        """Returns the criteria. A file that is committed is read from the base branch, and any other from the disk."""
        if isinstance(source, bytes):
            return as_document("standard input", source)
        path = self.base.path_in_repository(source)
        if path and (self.commits_path(source) or self.base.find(path)):
            return self.base.read_named(source, "--criteria")
        return read_document(source, "--criteria")

    def has_uncommitted_work(self, ignored: Sequence[Path]) -> bool:
        if self.repository.git("rev-parse", "--is-inside-work-tree").strip() != b"true":
            return False
        left_out = [f":(exclude,literal){path}" for path in map(self.base.path_in_repository, ignored) if path]
        return bool(self.repository.git("status", "--porcelain", "--untracked-files=all", "--", ".", *left_out))

    def was_written_by(self, model: str) -> bool:
        marks = (attribute(commit.author, commit.address, commit.message) for commit in self.commits)
        return any(same_model(author, model) for mark in marks for author in mark.models)

    def private_phrases(self) -> set[str]:
        """Returns the lines of the commits' messages, the branch's name, and the folder, which may be named for it."""
        phrases = {line.strip() for commit in self.commits for line in commit.message.splitlines()}
        return phrases | {self.branch or "", str(self.repository.folder)}

    def _measure(self, patch: LanguagePatch, scope: Scope) -> Measurement:
        """Measures one language. A missing parser leaves its size unknown, and the review goes on."""
        try:
            return measure_patch(self.repository, self.merge_base, patch, scope)
        except MissingPrerequisiteError as error:
            return replace(Measurement.unmeasured("parser_missing", str(error)), language=patch.language)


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
    sides: dict[Revision, str | None] = {"base": old_path, "head": new_path}
    paths = {revision: path for revision, path in sides.items() if path}
    return FileDiff(paths, "\n".join(header) + "\n", (old or "", new or ""), binary=new is None)


def _kind(snapshot: Snapshot, path: str | None) -> str:
    return _KINDS.get(snapshot.entries[path].mode, "ordinary file") if path else "absent"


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
