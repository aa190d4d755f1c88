"""Finds and installs the pinned `typescript` package."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from parsimony.core.cache_folder import resolve_cache
from parsimony.core.errors import MissingPrerequisiteError, ParsimonyError

VERSION = "5.9.3"
FOLDER_VARIABLE = "PARSIMONY_TYPESCRIPT"
LIBRARY = "lib/typescript.js"
_LIBRARY_SHA256 = "3ae902c92cc44dace175c0e69e13a4b0899f6983c6121d76b9ab8dd5795e7675"
_INSTALL_SECONDS = 600


class Location(NamedTuple):
    """Where the package is looked for: `folder`, or else the one in FOLDER_VARIABLE, or else the cache."""

    cache: Path | None = None
    folder: str | None = None

    def find(self) -> Path:
        """The package's own folder. Unlike Node, this never looks in the working folder, or above the named one."""
        named = self.folder or os.environ.get(FOLDER_VARIABLE)
        if not named:
            if _version_in(self.cached) != VERSION:
                raise MissingPrerequisiteError(
                    f"Measuring JavaScript and TypeScript needs the typescript {VERSION} parser. Run: {self.command}"
                )
            return self.cached
        folder = Path(named).expanduser().absolute()
        versions = {place: _version_in(place) for place in (folder, folder / "node_modules" / "typescript")}
        if right := next((place for place, version in versions.items() if version == VERSION), None):
            return right
        other = next(filter(None, versions.values()), None)
        found = f"typescript {other}, which may give other units" if other else "no typescript package"
        setting = "`typescript` under [parsers]" if self.folder else FOLDER_VARIABLE
        raise MissingPrerequisiteError(
            f"{setting} names {named}, which holds {found}. "
            f"Name a folder with typescript {VERSION}, or remove the setting and run: {self.command}"
        )

    @property
    def cached(self) -> Path:
        return resolve_cache(self.cache) / "parsers" / f"typescript-{VERSION}"

    @property
    def command(self) -> str:
        return "parsimony setup typescript" + (f" --cache {shlex.quote(str(self.cache))}" if self.cache else "")


def find_program(name: str) -> str:
    """`node` or `npm`, from the absolute folders on PATH: the working folder may be a measured repository."""
    program = shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    if program is None:
        raise MissingPrerequisiteError(
            f"JavaScript and TypeScript need `{name}`, which is not on PATH. Install Node.js 18 or later with npm "
            "(`apt install nodejs npm` or `brew install node`), then run: parsimony setup typescript"
        )
    return program


def install(cache: Path | None) -> Path:
    """Put the package in the cache, unless it is there and intact. It appears whole or not at all."""
    from filelock import FileLock

    folder = Location(cache).cached
    if _is_intact(folder):
        return folder
    find_program("node")
    npm = find_program("npm")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not _is_intact(folder):
            with tempfile.TemporaryDirectory(prefix=".installing-", dir=folder.parent) as scratch:
                fresh = _download(npm, Path(scratch))
                if os.path.lexists(folder):
                    folder.rename(Path(scratch, "damaged"))
                fresh.rename(folder)
    return folder


def _download(npm: str, scratch: Path) -> Path:
    (scratch / "package.json").write_text('{"private": true}')  # or npm would adopt a project further up
    flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--no-bin-links", "--no-global"]
    command = [npm, "install", *flags, "--prefix", str(scratch), f"typescript@{VERSION}"]
    try:
        done = subprocess.run(
            command, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, timeout=_INSTALL_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise _failure(f"npm did not finish in {_INSTALL_SECONDS} s") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[:600]
        raise _failure(f"npm failed with exit code {done.returncode}: {said}")
    fresh = scratch / "node_modules" / "typescript"
    if not _is_intact(fresh):
        raise _failure("what npm installed does not have the published checksum")
    return fresh


def _failure(cause: str) -> ParsimonyError:
    return ParsimonyError(
        f"typescript {VERSION} was not installed: {cause}. Check npm's registry and proxy settings, "
        f"or copy the package here and name its folder in {FOLDER_VARIABLE}."
    )


def _version_in(folder: Path) -> str | None:
    try:
        manifest = json.loads((folder / "package.json").read_bytes())
        return str(manifest["version"]) if manifest["name"] == "typescript" and (folder / LIBRARY).is_file() else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _is_intact(folder: Path) -> bool:
    return (
        _version_in(folder) == VERSION
        and hashlib.sha256((folder / LIBRARY).read_bytes()).hexdigest() == _LIBRARY_SHA256
    )
