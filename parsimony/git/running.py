"""Runs git, in an environment that keeps it to the repository that is named and, unless asked, from fetching."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from parsimony.core.errors import MissingPrerequisiteError, ParsimonyError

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


class GitError(ParsimonyError):
    """git failed. The message is what it printed."""


@cache
def _require_git() -> None:
    """An older git ignores the settings that we pass in its environment, and fails in ways that do not say so."""
    try:
        said = subprocess.run(["git", "--version"], capture_output=True, text=True).stdout.strip()
    except FileNotFoundError as error:
        raise MissingPrerequisiteError("git is not installed. Install it, with `apt-get install git` say.") from error
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < (2, 32):
        raise MissingPrerequisiteError(f"git 2.32 or later is needed, and this is {said!r}. Install a newer one.")


def git_environment(settings: Mapping[str, str] | None = None, *, may_fetch: bool = False) -> dict[str, str]:
    """Returns git's environment. In it, `settings` are never options, and other users cannot list them."""
    _require_git()
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment.update(GIT_TERMINAL_PROMPT="0", GIT_OPTIONAL_LOCKS="0", GIT_NO_LAZY_FETCH="1", LC_ALL="C")
    environment["GIT_NO_REPLACE_OBJECTS"] = "1"  # an id means the same content in every clone
    if "HTTP_PROXY" in environment:  # git reads every other proxy variable in upper case too
        environment.setdefault("http_proxy", environment["HTTP_PROXY"])
    protocols = environment.get("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
    environment["GIT_ALLOW_PROTOCOL"] = protocols if may_fetch else ""  # an older git ignores GIT_NO_LAZY_FETCH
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
    may_fetch: bool = False,
    index: str | None = None,
) -> bytes:
    """Runs git in a folder and returns its output. Raises `GitError`."""
    command, environment = ["git", "-C", str(folder), *arguments], git_environment(settings, may_fetch=may_fetch)
    environment |= {"GIT_INDEX_FILE": index} if index else {}
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=timeout)
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git did not finish in {timeout:.0f} s") from error
    if done.returncode:
        raise GitError(" ".join(done.stderr.decode(errors="replace").split()) or f"git {arguments[0]} failed")
    return done.stdout
