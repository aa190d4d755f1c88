"""Reads a repository's files from its objects, without writing to it or fetching."""

import hashlib
import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

from parsimony.core.errors import BaseUnavailableError, InputError
from parsimony.git.running import GitError, git_environment, run_git
from parsimony.measuring import ReadBase

# Reading the index would start the repository's file-system monitor, which may be any program.
_READING = {"core.fsmonitor": "false", "log.showSignature": "false"}
_DEFAULT_BRANCHES = (  # in full, as a tag may have the name
    ("refs/remotes/origin/HEAD",),
    ("refs/remotes/origin/main", "refs/heads/main"),
    ("refs/remotes/origin/master", "refs/heads/master"),
)
_CACHED_TREES = 512
_FOLDER_MODE = b"40000"


def hash_object(content: bytes, like: str, kind: str = "blob") -> str:
    """Returns the id that git gives to an object, by the hash that made the id `like`."""
    digest = hashlib.new("sha1" if len(like) == 40 else "sha256", f"{kind} {len(content)}\0".encode())
    digest.update(content)
    return digest.hexdigest()


class TreeEntry(NamedTuple):
    """A file, symlink or submodule of a commit. Bytes of its path that are not UTF-8 are surrogate escapes."""

    path: str
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        """False for a symlink or a submodule."""
        return self.mode.startswith("100")


class Repository:
    """A local repository: bare, partial, SHA-1 or SHA-256. Reading starts one git process, which `close` ends."""

    def __init__(self, folder: str | os.PathLike[str], *, is_git_dir: bool = False) -> None:
        """Opens the repository that holds `folder`. With `is_git_dir`, git never looks in the folders above it."""
        self.folder = Path(folder).absolute()
        self.is_git_dir = is_git_dir
        self._options = ["--git-dir=."] if is_git_dir else []
        self._reader: subprocess.Popen[bytes] | None = None
        self._tree = lru_cache(_CACHED_TREES)(self._read_tree)
        try:
            if not is_git_dir and (to_top := self.git("rev-parse", "--show-cdup").strip()):
                self.folder = (self.folder / os.fsdecode(to_top)).resolve()
        except GitError as error:
            raise InputError(f"{folder} is not a git repository that can be read ({error})") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the git process. A later read starts another."""
        self._tree.cache_clear()
        self._stop_reader()

    def git(self, *arguments: str, stdin: bytes = b"", index: str | None = None) -> bytes:
        return run_git(self.folder, [*self._options, *arguments], stdin=stdin, settings=_READING, index=index)

    @property
    def git_dir(self) -> str:
        return os.fsdecode(self.git("rev-parse", "--absolute-git-dir")).removesuffix("\n")

    def find_commit(self, revision: str) -> str | None:
        """Returns the id of the commit that a revision names, or None."""
        try:
            return self.git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        except GitError:
            return None

    def commit(self, revision: str) -> str:
        """Returns the id of the commit that a revision names. Raises `InputError` if there is none."""
        found = self.find_commit(revision)
        if found is None:
            raise InputError(f"{self.folder} has no commit {revision!r}. Fetch it, or name another.")
        return found

    def empty_tree(self) -> str:
        """Returns an id that can stand for the commit before the first."""
        return self.git("hash-object", "-t", "tree", "--stdin").decode().strip()

    def default_branch(self) -> str:
        """Returns the branch that work is merged into. Of `main` and `origin/main`, it is the one that is ahead."""
        held = os.fsdecode(self.git("for-each-ref", "--format=%(refname)", *chain(*_DEFAULT_BRANCHES))).split("\n")
        for candidates in _DEFAULT_BRANCHES:
            if refs := [ref for ref in candidates if ref in held]:
                lags = len(refs) > 1 and self.git("rev-list", "-1", f"{refs[1]}..{refs[0]}")
                return self.git("rev-parse", "--abbrev-ref", refs[0 if lags else -1]).decode().strip()
        raise InputError(f"cannot tell the default branch of {self.folder}. Name it with --base.")

    def merge_base(self, base: str, head: str = "HEAD", *merged: str) -> str:
        """Returns the last commit that `base` shares with `head`, once that has taken in the commits of `merged`."""
        try:
            return self.git("merge-base", "--end-of-options", base, head, *merged).decode().strip()
        except GitError as error:
            for revision in (base, head):
                self.commit(revision)  # a name that is wrong has a message of its own
            raise InputError(
                f"{base} and {head} share no commit here. In a shallow clone, run `git fetch --unshallow` first."
            ) from error

    def entries(self, commit: str) -> list[TreeEntry]:
        """Returns every file, symlink and submodule of a commit."""
        listing = self.git("ls-tree", "-r", "-z", "--full-tree", commit).decode("utf-8", "surrogateescape")
        return [TreeEntry(path, mode, blob) for mode, blob, path in re.findall(r"(\d+) \w+ (\w+)\t([^\0]+)\0", listing)]

    def read(self, commit: str, path: str) -> bytes | None:
        """Returns a file as committed, or None if there is none. Raises `BaseUnavailableError` if it is not fetched."""
        blob = self.blob_id(commit, path)
        return None if blob is None else self.read_blob(blob, path)

    def blob_id(self, commit: str, path: str) -> str | None:
        """Returns the id of a file, or None. A symlink is no file, so a patch may create one where it was."""
        mode, object_id = self._find(commit, path)
        return object_id if mode.startswith(b"100") else None

    def names_in(self, commit: str, folder: str) -> list[str]:
        """Returns the names in one of a commit's folders, or none if it has no such folder."""
        mode, object_id = self._find(commit, folder.removesuffix("/")) if folder else (_FOLDER_MODE, commit)
        return list(map(os.fsdecode, self._tree(object_id))) if mode == _FOLDER_MODE else []

    def read_blob(self, blob: str, path: str) -> bytes:
        """Returns a blob. Raises `BaseUnavailableError`, which names `path`, if the repository lacks it."""
        found = self._read_object(blob)
        if found is None:
            raise BaseUnavailableError(f"{path}: the repository lacks its content (blob {blob})")
        return found.content

    def read_through_links(self, commit: str, path: str) -> bytes | None:
        """Like `read`, but follows symlinks within the commit. Raises `InputError` if the path leads to no file."""
        request = os.fsencode(f"{commit}:{path}\n")
        with suppress(GitError):  # in a partial clone, git exits at a blob that it lacks
            answer = self.git("cat-file", "--batch=%(objecttype)", "--follow-symlinks", stdin=request)
            header, _, content = answer.partition(b"\n")
            if header == b"blob":
                return content[:-1]
            if not header.endswith(b" missing"):
                raise InputError(f"{path} is not a file, nor a link to a file of that branch.")
            if not self.git("--literal-pathspecs", "ls-tree", "--full-tree", commit, "--", path):
                return None
        raise BaseUnavailableError(f"this clone lacks the content of {path}. Fetch it, or use a full clone.")

    def missing_blobs(self, blobs: Collection[str]) -> list[str]:
        """Returns those of the blobs that the repository lacks, sorted."""
        options = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
        held = self.git("rev-list", *options, stdin="".join(f"{blob}\n" for blob in blobs).encode()) if blobs else b""
        return sorted(set(blobs).difference(held.decode().split()))

    def _find(self, commit: str, path: str) -> tuple[bytes, str]:
        """Returns the mode and the id of what is at a path. Both are empty if nothing is."""
        mode, object_id = _FOLDER_MODE, commit
        for name in path.encode("utf-8", "surrogateescape").split(b"/"):
            if mode != _FOLDER_MODE or name not in (tree := self._tree(object_id)):
                return b"", ""
            mode, raw_id = tree[name]
            object_id = raw_id.hex()
        return mode, object_id

    def _read_tree(self, object_id: str) -> dict[bytes, tuple[bytes, bytes]]:
        """Returns the mode and the raw id of each name in a tree, or in a commit's root."""
        found = self._read_object(object_id)
        if found is None:
            raise BaseUnavailableError(f"the repository lacks the commit or tree {object_id}")
        if found.kind != "tree":  # a commit's first line names its tree, and a tag's its commit
            return self._tree(found.content.split(maxsplit=2)[1].decode())
        entries = re.findall(rb"(?s)0*(\d+) ([^\0]+)\0(.{%d})" % (len(found.id) // 2), found.content)
        return {name: (mode, raw_id) for mode, name, raw_id in entries}

    def _read_object(self, name: str) -> "_GitObject | None":
        """Returns an object, or None if it is absent or does not hash to its id, which git itself does not check."""
        if self._reader is None:
            command = ["git", "-C", str(self.folder), *self._options, "cat-file", "--batch"]
            self._reader = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=git_environment()
            )
        assert self._reader.stdin and self._reader.stdout
        with suppress(BrokenPipeError):
            os.write(self._reader.stdin.fileno(), f"{name}\n".encode())
        header = self._reader.stdout.readline().decode().split()
        if len(header) == 3:
            object_id, kind, size = header
            content = self._reader.stdout.read(int(size) + 1)[:-1]
            if hash_object(content, object_id, kind) == object_id:
                return _GitObject(object_id, kind, content)
        self._stop_reader()  # in a partial clone, git exits at an object that it lacks
        return None

    def _stop_reader(self) -> None:
        if self._reader is not None:
            with self._reader:
                self._reader.kill()  # a forked child may hold its input open
            self._reader = None


class _GitObject(NamedTuple):
    id: str
    kind: str
    content: bytes


def git_reader(repo: str | os.PathLike[str], revision: str) -> ReadBase:
    """Returns the `read_base` function that `measure` takes, for a revision of a local repository.

    The revision is resolved at once. The function gives a path's bytes, or None where the commit has no regular file,
    and raises `BaseUnavailableError` for a file that a partial clone has not fetched. It needs no closing, and threads
    and processes may share it.
    """
    repository = Repository(repo)
    return partial(_read_once, repository.git_dir, repository.commit(revision))


def _read_once(git_dir: str, commit: str, path: str) -> bytes | None:
    with Repository(git_dir, is_git_dir=True) as repository:
        return repository.read(commit, path)
