"""Runs git, and reads a user's repository through its objects without ever writing to it."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from parsimony.core.errors import BaseUnavailableError, InputError, MissingPrerequisiteError, ParsimonyError

# Set inside hooks, these would point git at a repository other than the one that we name.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        "DIR",
        "WORK_TREE",
        "COMMON_DIR",
        "INDEX_FILE",
        "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES",
        "NAMESPACE",
        "DIFF_OPTS",
    )
)

# The same patch whatever the user's configuration, and no program of the repository's choosing is run.
DIFF_OPTIONS = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--no-relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--unified=3",
    "--inter-hunk-context=0",
    "--diff-algorithm=myers",
    "--submodule=short",
    "--find-renames",
)

# Reading the index would start the repository's file-system monitor, which may be any program.
_READING = {"diff.suppressBlankEmpty": "false", "core.fsmonitor": "false", "log.showSignature": "false"}
_PATHS_PER_CALL = 200  # a command line has a limited length


class GitError(ParsimonyError):
    """git failed. The message is what it printed."""


def git_environment(settings: Mapping[str, str] | None = None) -> dict[str, str]:
    """`settings` travel in the environment, where they are never options and other users cannot list them."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment.update(GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", GIT_NO_LAZY_FETCH="1", LC_ALL="C")
    environment["GIT_NO_REPLACE_OBJECTS"] = "1"  # an id means the same content in every clone
    environment.setdefault("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
    count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for key, value in (settings or {}).items():
        environment.update({f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value})
        count += 1
    environment["GIT_CONFIG_COUNT"] = str(count)
    return environment


def run_git(
    folder: Path,
    arguments: Sequence[str],
    *,
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> bytes:
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=git_environment(settings), timeout=timeout)
    except FileNotFoundError as error:
        raise MissingPrerequisiteError("git is not installed. Install it, with `apt-get install git` say.") from error
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git did not finish in {timeout:.0f} s") from error
    if done.returncode:
        raise GitError(" ".join(done.stderr.decode(errors="replace").split()) or f"git {arguments[0]} failed")
    return done.stdout


class Repository:
    """A local repository, bare or not."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self._reader: subprocess.Popen[bytes] | None = None
        try:
            if to_top := self.git("rev-parse", "--show-cdup").strip():
                self.folder = (self.folder / os.fsdecode(to_top)).resolve()
        except GitError as error:
            raise InputError(f"{folder} is not a git repository that can be read ({error})") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self.close()

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return run_git(self.folder, arguments, stdin=stdin, settings=_READING)

    def find_commit(self, revision: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        except GitError:
            return None

    def commit(self, revision: str) -> str:
        found = self.find_commit(revision)
        if found is None:
            raise InputError(f"{self.folder} has no commit {revision!r}. Fetch it, or name another.")
        return found

    def default_branch(self) -> str:
        local, remote = ("heads/main", "heads/master"), ("remotes/origin/main", "remotes/origin/master")
        for ref in ("remotes/origin/HEAD", *local, *remote):
            if self.find_commit(f"refs/{ref}"):  # in full, since a tag may have the same name
                return self.git("rev-parse", "--abbrev-ref", f"refs/{ref}").decode().strip()
        raise InputError(f"cannot tell the default branch of {self.folder}. Name it with --base.")

    def merge_base(self, base: str, head: str = "HEAD") -> str:
        try:
            return self.git("merge-base", self.commit(base), self.commit(head)).decode().strip()
        except GitError as error:
            raise InputError(
                f"{base} and {head} share no commit here. In a shallow clone, run `git fetch --unshallow` first."
            ) from error

    def diff(self, old_commit: str, new_commit: str) -> bytes:
        return self.git("diff", *DIFF_OPTIONS, "--end-of-options", old_commit, new_commit, "--")

    def paths(self, commit: str) -> list[str]:
        return os.fsdecode(self.git("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)).split("\0")[:-1]

    def read(self, commit: str, path: str, *, symlinks: bool = True) -> bytes | None:
        """A file as committed, or None where there is no such file."""
        blob = self.blob_ids(commit, [path], symlinks=symlinks).get(path)
        return None if blob is None else self.read_blob(blob, path)

    def read_blob(self, blob: str, path: str) -> bytes:
        if self._reader is None:
            command = ["git", "-C", str(self.folder), "cat-file", "--batch"]
            self._reader = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=git_environment()
            )
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{blob}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            self.close()  # in a partial clone, git exits at a blob that it lacks
            raise BaseUnavailableError(f"{path}: the repository lacks its content (blob {blob})")
        return self._reader.stdout.read(int(header[2]) + 1)[:-1]

    def close(self) -> None:
        if self._reader is not None:
            self._reader.communicate()
            self._reader = None

    def blob_ids(self, commit: str, paths: Iterable[str], *, symlinks: bool = False) -> dict[str, str]:
        """The ids of those paths that are files of the commit."""
        plain = [path for path in paths if "\0" not in path and not {"", ".", ".."} & set(path.split("/"))]
        found = {}
        for start in range(0, len(plain), _PATHS_PER_CALL):
            some = plain[start : start + _PATHS_PER_CALL]
            listing = self.git("--literal-pathspecs", "ls-tree", "-z", "--full-tree", commit, "--", *some)
            for entry in os.fsdecode(listing).split("\0")[:-1]:
                facts, _, path = entry.partition("\t")
                mode, kind, blob = facts.split()
                if kind == "blob" and (symlinks or mode != "120000"):
                    found[path] = blob
        return found
