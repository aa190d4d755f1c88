"""Runs the user's test command on a throwaway copy of a commit's files, which has no .git and so no history."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from parsimony.core.errors import InputError
from parsimony.review.committed_files import EXECUTABLE, LINK, SUBMODULE, Snapshot
from parsimony.review.masking import mask_secrets

# A list of what may pass, not of what may not: CI systems put the branch's name and its messages in variables too.
_PASSED_VARIABLES = (
    *("PATH", "HOME", "USER", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_FILE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "PYENV_VERSION", "JAVA_HOME", "CARGO_HOME", "RUSTUP_HOME"),
    *("GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE"),
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # one between a name and its value would hide a password from the rules
_KEPT_BYTES = 1 << 17  # more than is shown, so that a secret is masked whole before the output is cut
_SHOWN_CHARACTERS = 8000
_NOT_STARTED = (126, 127)  # the shell's codes for a command that it cannot run or find
_SHELL_NAME = "test-command"  # starts our shell's complaints, and not those of a script that it runs


@dataclass(frozen=True)
class CommandResult:
    outcome: str
    output: str


def run_tests(command: str, head: Snapshot, timeout: int, phrases: Iterable[str]) -> CommandResult:
    with tempfile.TemporaryDirectory(prefix="parsimony-review-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve() / "checkout"
        _write_files(head, folder)
        exit_code, output = _run(command, folder, timeout)
    not_started = exit_code in _NOT_STARTED and f"{_SHELL_NAME}: " in output
    output = mask_secrets(_COLOURS.sub("", output).replace(str(folder), "."), phrases)
    if len(output) > _SHOWN_CHARACTERS:
        output = f"(Only the end is shown.)\n{output[-_SHOWN_CHARACTERS:]}"
    if not_started:
        raise InputError(
            f"--test-command could not run ({output.strip()[-300:]}). It starts in a copy of the committed files, "
            "so name any other program by its full path."
        )
    if exit_code is None:
        return CommandResult(f"were stopped after {timeout} s", output)
    return CommandResult(f"failed with exit code {exit_code}" if exit_code else "passed", output)


def _write_files(head: Snapshot, folder: Path) -> None:
    """Writes a commit's files. With `git archive`, attributes could drop some or paste commit messages into them."""
    folder.mkdir()
    links = {}
    for entry in head.entries.values():
        if {"", "..", ".git"} & set(entry.path.lower().split("/")):
            continue  # git itself refuses to check these out
        file = folder / entry.path
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.mode == LINK:
            links[file] = os.fsdecode(head.read(entry))
        elif entry.mode == SUBMODULE:
            file.mkdir(exist_ok=True)
        else:
            file.write_bytes(head.read(entry))
            file.chmod(0o755 if entry.mode == EXECUTABLE else 0o644)
    for link, target in links.items():  # last, so that nothing is written through one
        link.symlink_to(target)
    for link in [link for link in links if not Path(os.path.realpath(link)).is_relative_to(folder)]:
        link.unlink()


def _run(command: str, folder: Path, timeout: int) -> tuple[int | None, str]:
    environment = {name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ}
    process = subprocess.Popen(
        ["/bin/sh", "-c", command, _SHELL_NAME],
        cwd=folder,
        env=environment | {"GIT_CEILING_DIRECTORIES": str(folder.parent), "NO_COLOR": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )
    tail = bytearray()
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
    reader.start()
    try:
        exit_code = process.wait(timeout)
    except subprocess.TimeoutExpired:
        exit_code = None
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # whatever it left running, too
        process.wait()
    reader.join(5)
    return exit_code, bytes(tail).decode("utf-8", "replace")


def _keep_tail(stream: IO[bytes], tail: bytearray) -> None:
    with stream:
        while chunk := stream.read(65536):
            tail += chunk
            del tail[:-_KEPT_BYTES]
