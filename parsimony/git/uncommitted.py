"""Lists changes that are in no commit: those of the index, of the working tree, and of a patch."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from parsimony.core.errors import BaseUnavailableError, DoesNotApplyError, InputError, RefusalError
from parsimony.core.limits import MAX_FILE_BYTES
from parsimony.core.scope import Scope, ScopeRules
from parsimony.git.deltas import Delta, parse_listings
from parsimony.git.repository import Repository, TreeEntry, hash_object
from parsimony.git.running import GitError
from parsimony.git.scope import source_language
from parsimony.languages import language_of_path
from parsimony.patches.patched_files import patch_files
from parsimony.patches.reading import Section
from parsimony.patches.selection import Selection

_FILE, _EXECUTABLE, _LINK, _SUBMODULE = "100644", "100755", "120000", "160000"
_DIFF_INDEX = ("diff-index", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=all")
_ANY_FILE = ScopeRules(extensions=("",))


class Uncommitted:
    """Lists what differs from the commit `base`. New content is held in memory, so the repository is not written to."""

    def __init__(self, repository: Repository, base: str) -> None:
        self.repairs: dict[str, frozenset[str]] = {}  # that a patch needed, by path
        self._repository, self._base = repository, base
        self._held: dict[str, bytes | Exception] = {}
        self._stored = cache(repository.read_blob)

    def read(self, entry: TreeEntry) -> bytes:
        """Returns an entry's content. Raises `RefusalError` or `BaseUnavailableError` if it is not known."""
        held = self._held.get(entry.blob)
        if isinstance(held, Exception):
            raise held
        return self._stored(entry.blob, entry.path) if held is None else held

    def staged(self, base: str | None = None) -> list[Delta]:
        if self._in_work_tree("ls-files", "--unmerged"):
            raise InputError(
                "the index has unresolved conflicts. Resolve them and `git add` the files, or use --worktree."
            )
        return self._diff_index(base, "--cached", "--ita-invisible-in-index")

    def worktree(self, base: str | None = None) -> list[Delta]:
        """Untracked files count, and ignored ones do not."""
        listed = self._diff_index(base)
        untracked = os.fsdecode(self._in_work_tree("ls-files", "-z", "--others", "--exclude-standard")).split("\0")
        olds = {old.path: old for old, _ in listed if old}
        paths = sorted({*(delta.path for delta in listed), *filter(None, untracked)})
        # Any file may be what a deleted source file became. Else only source files need reading.
        reads_all = any(old and not new and source_language(old) for old, new in listed)
        # git gives an id where the index has the content, which a sparse checkout may not have on disk.
        indexed = {new.path: new for _, new in listed if new and new.blob.strip("0")}
        news = {path: indexed.get(path) or self._on_disk(path, olds.get(path), reads_all) for path in paths}
        return [delta for path in paths for delta in _deltas(olds.get(path), news[path])]

    def patched(self, patch: bytes, sections: list[Section]) -> list[Delta]:
        """Applies each file's sections on their own, so that one which fails costs only its own language."""
        missing: dict[str, BaseUnavailableError] = {}

        def read_base(path: str) -> bytes | None:
            try:
                return self._repository.read(self._base, path)
            except BaseUnavailableError as error:
                missing[path] = error
                return None

        selection = Selection(read_base, _ANY_FILE, Scope())
        news: dict[str, TreeEntry | None] = {}
        for group in _by_file(selection.select(sections)):
            paths = [path for section in group for path in (section.old_path, section.new_path)]
            try:
                for change in patch_files(group, selection, cached=False):
                    if change.old_path:
                        news.setdefault(change.old_path, None)
                    news[change.path] = None if change.is_deleted else self._hold(change.path, change.after)
                    self.repairs[change.path] = change.repairs
            except RefusalError as error:
                news |= {path: self._hold(path, missing.get(path, error)) for path in paths}
        for section in selection.excluded:
            if section.special == "binary":
                news |= {section.old_path: None} if section.action in ("rename", "delete") else {}
                news |= {section.new_path: self._binary(section.new_path, patch)} if section.action != "delete" else {}
        olds = {path: self._repository.blob_id(self._base, path) for path in sorted(news)}
        return [
            each
            for path, blob in olds.items()
            for each in _deltas(TreeEntry(path, _FILE, blob) if blob else None, news[path])
        ]

    def _binary(self, path: str, patch: bytes) -> TreeEntry:
        """git leaves the text of a file with a NUL out of a diff. The working tree has it, if the id is the same."""
        entry = self._on_disk(path, None, reads_all=False)
        if entry and f"..{entry.blob[:7]}".encode() in patch:
            return entry
        return self._hold(path, DoesNotApplyError(f"{path}: the patch calls it binary. Make it with `git diff --text`"))

    def _on_disk(self, path: str, old: TreeEntry | None, reads_all: bool) -> TreeEntry | None:
        file = self._repository.folder / path
        if file.is_symlink():
            return self._hold(path, os.fsencode(os.readlink(file)), _LINK)
        if path.endswith("/"):  # an untracked repository
            return self._hold(path, DoesNotApplyError(f"{path} was not read"), _SUBMODULE)
        if not file.is_file():
            return None
        status = file.stat()
        entry = TreeEntry(path, _EXECUTABLE if status.st_mode & 0o100 else _FILE, path)
        is_wanted = (reads_all or source_language(entry)) and status.st_size <= MAX_FILE_BYTES
        if not (is_wanted or language_of_path(path)):
            return self._hold(path, DoesNotApplyError(f"{path} was not read"), entry.mode)
        content = file.read_bytes()
        if old and old.is_file and b"\r\n" in content and b"\r\n" not in self.read(old):  # as core.autocrlf checks out
            content = content.replace(b"\r\n", b"\n")
        return self._hold(path, content, old.mode if old and old.is_file else entry.mode)

    def _hold(self, path: str, content: bytes | Exception, mode: str = _FILE) -> TreeEntry:
        blob = (
            hash_object(content, self._base)
            if isinstance(content, bytes)
            else hash_object(os.fsencode(path), self._base, "unknown")
        )
        self._held[blob] = content
        return TreeEntry(path, mode, blob)

    def _diff_index(self, base: str | None, *options: str) -> list[Delta]:
        return parse_listings(b"base\0" + self._in_work_tree(*_DIFF_INDEX, *options, base or self._base, "--"))[0]

    def _in_work_tree(self, *arguments: str) -> bytes:
        if self._repository.git("rev-parse", "--is-inside-work-tree").strip() != b"true":
            raise InputError(f"{self._repository.folder} has no working tree. Measure its commits, with --head.")
        # `git commit -a` gives its hooks an index of their own.
        index = os.path.realpath(os.environ.get("GIT_INDEX_FILE") or os.devnull)
        is_ours = os.path.dirname(index) == os.path.realpath(self._repository.git_dir)
        return self._repository.git(*arguments, index=index if is_ours else None)


def from_the_root(repository: Repository, folder: str, base: str, sections: list[Section]) -> list[Section] | None:
    """Returns the sections with whole paths, if theirs start from `folder`, as under `diff.relative`. Else None."""
    prefix = Path(os.path.relpath(os.path.realpath(folder), repository.folder.resolve())).as_posix()
    if prefix == ".":
        return None

    def found(start: str) -> int:
        paths = [start + section.old_path for section in sections]
        return sum(bool(repository.blob_id(base, path)) or os.path.lexists(repository.folder / path) for path in paths)

    lead = found(f"{prefix}/") - found("")
    with suppress(GitError):  # it is not set
        lead = lead or repository.git("config", "--type=bool", "diff.relative").strip() == b"true"
    if lead <= 0:
        return None
    return [
        replace(
            each,
            old_path=f"{prefix}/{each.old_path}",
            new_path=f"{prefix}/{each.new_path}",
            unstripped=each.unstripped and f"{prefix}/{each.unstripped}",
        )
        for each in sections
    ]


def _deltas(old: TreeEntry | None, new: TreeEntry | None) -> list[Delta]:
    if old and new and old.is_file != new.is_file:
        return [Delta(old, None), Delta(None, new)]
    return [] if old == new else [Delta(old, new)]


def _by_file(sections: list[Section]) -> Iterator[list[Section]]:
    """Groups the sections that share a path, in their order."""
    groups: dict[str, list[Section]] = {}
    for section in sections:
        old, new = (groups.setdefault(path, []) for path in (section.old_path, section.new_path))
        if old is not new:
            old += new
            groups |= {path: old for each in (*new, section) for path in (each.old_path, each.new_path)}
        old.append(section)
    for group in {id(group): group for group in groups.values()}.values():
        yield sorted(group, key=lambda section: section.line)
