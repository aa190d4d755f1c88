"""The reviewer's tools: read, list and search the files of two commits, and give its verdict."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from parsimony.core.errors import BaseUnavailableError
from parsimony.git.running import GitError, run_git
from parsimony.review.committed_files import LINK, Snapshot, lines_of, shown_path
from parsimony.review.findings import Revision, Verdict, describe_faults
from parsimony.review.withholding import VisibleFiles

SUBMIT = "submit_review"

_RESULT_SIZE = 16_000
_MATCH_SIZE = 300
_SEARCH_SECONDS = 30
_GREP = ("grep", "-z", "-n", "-E", "--text", "--no-color", "--no-column", "--no-textconv", "--no-recurse-submodules")
_MATCH = re.compile(rb"[0-9a-f]+:([^\0]*)\0(\d+)\0[^\n]*\n")


class ToolError(Exception):
    """The model asked for something that it cannot have. It is told, and goes on."""


class _Tool(BaseModel):
    revision: Revision = "head"

    def run(self, snapshot: Snapshot, files: VisibleFiles) -> str:
        raise NotImplementedError


class ReadFile(_Tool):
    """Read a committed file, with line numbers."""

    path: str
    start_line: int = Field(1, ge=1)
    end_line: int | None = Field(None, ge=1)

    def run(self, snapshot: Snapshot, files: VisibleFiles) -> str:
        path = posixpath.normpath(self.path)
        if path not in snapshot.entries:
            raise ToolError(f"There is no such file at {self.revision}.")
        if reason := files.reason(self.revision, path):
            files.withheld[path] = reason
            raise ToolError(f"That file is withheld ({reason}).")
        if snapshot.text(path) is None:
            raise ToolError("That is a binary file.")
        files.read.add(path)
        lines = files.lines(self.revision, path)
        if snapshot.entries[path].mode == LINK:
            return f"A symbolic link, which is not followed, to: {' '.join(lines)}"
        wanted = enumerate(lines[self.start_line - 1 : self.end_line], self.start_line)
        shown = _limited((f"{number:>4} {line}" for number, line in wanted), "Read on with start_line.")
        return shown or f"The file has {len(lines)} lines."


class ListFiles(_Tool):
    """List one folder. A name that ends in / is a folder."""

    path: str = "."

    def run(self, snapshot: Snapshot, files: VisibleFiles) -> str:
        folder = posixpath.normpath(self.path)
        prefix = "" if folder in (".", "/") else f"{folder}/"
        inside = (path.removeprefix(prefix).partition("/") for path in snapshot.entries if path.startswith(prefix))
        names = dict.fromkeys(prefix + name + slash for name, slash, _ in inside)
        if not names:
            raise ToolError(f"There is no such folder at {self.revision}.")
        return _limited(names, "Use search to find a file.")


class Search(_Tool):
    """Find the lines of committed files that match a POSIX extended regular expression. Masked lines are skipped."""

    pattern: str = Field(min_length=1)
    path: str = Field(".", description="A file or folder to search in")

    def run(self, snapshot: Snapshot, files: VisibleFiles) -> str:
        path = posixpath.normpath(self.path).replace("//", "/")
        path = "." if path == "/" else path
        pathspec = "." if path == "." else self._pathspec(snapshot, path)
        return _limited(self._matches(snapshot, files, pathspec), "Narrow the search.") or "No line matches."

    def _matches(self, snapshot: Snapshot, files: VisibleFiles, pathspec: str) -> Iterator[str]:
        """Yields no masked line, since whether it matches would give its secret away, a character at a time."""
        for raw_path, matches in groupby(_MATCH.finditer(self._grep(snapshot, pathspec)), lambda match: match[1]):
            path = shown_path(os.fsdecode(raw_path))
            if files.reason(self.revision, path):
                continue
            shown, committed = files.lines(self.revision, path), lines_of(snapshot.text(path) or "")
            for number in (int(match[2]) for match in matches):
                if number <= len(shown) and shown[number - 1] == committed[number - 1]:
                    files.read.add(path)
                    yield f"{path}:{number}: {_shortened(shown[number - 1], _MATCH_SIZE)}"

    def _pathspec(self, snapshot: Snapshot, path: str) -> str:
        """Returns a path as git stores it, from the path as the model was shown it."""
        for name, entry in snapshot.entries.items():
            if f"{name}/".startswith(f"{path}/"):
                return ":(literal)" + "/".join(entry.path.split("/")[: path.count("/") + 1])
        raise ToolError(f"There is no such file or folder at {self.revision}.")

    def _grep(self, snapshot: Snapshot, pathspec: str) -> bytes:
        arguments = (*_GREP, "-e", self.pattern, snapshot.commit, "--", pathspec)
        try:
            return run_git(snapshot.repository.folder, arguments, timeout=_SEARCH_SECONDS)
        except (GitError, ValueError, OSError) as error:
            if str(error) == "git grep failed":  # it exits with 1, saying nothing, when nothing matches
                return b""
            # git's own words could name the repository's folder, and a worktree is often named for its branch.
            raise ToolError("The search failed. Check the pattern, or search a smaller folder.") from error


_READING_TOOLS: dict[str, type[_Tool]] = {"read_file": ReadFile, "list_files": ListFiles, "search": Search}


def tool_schemas() -> dict[str, dict[str, Any]]:
    """Returns each tool's JSON schema, which holds its description."""
    forms: dict[str, type[BaseModel]] = {**_READING_TOOLS, SUBMIT: Verdict}
    schemas = {name: form.model_json_schema() for name, form in forms.items()}
    return {name: _inlined(schema, schema.pop("$defs", {})) for name, schema in schemas.items()}


def use_tool(name: str, arguments: str, files: VisibleFiles) -> str:
    if name not in _READING_TOOLS:
        raise ToolError(f"There is no such tool. The tools are {', '.join(_READING_TOOLS)} and {SUBMIT}.")
    try:
        tool = _READING_TOOLS[name].model_validate_json(arguments or "{}")
        return tool.run(files.snapshots[tool.revision], files)
    except ValidationError as error:
        raise ToolError(describe_faults(error)) from error
    except BaseUnavailableError as error:
        raise ToolError("This clone lacks that file's content.") from error


def _inlined(schema: Any, definitions: Mapping[str, Any]) -> Any:
    """Returns a schema without references, which some local servers drop, or titles, which only cost tokens."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in schema.items() if key != "title"}


def _limited(lines: Iterable[str], advice: str) -> str:
    kept: list[str] = []
    size = 0
    for line in lines:
        size += len(line) + 1
        if kept and size > _RESULT_SIZE:
            return "\n".join([*kept, f"(There is more. {advice})"])
        kept.append(_shortened(line, _RESULT_SIZE))
    return "\n".join(kept)


def _shortened(line: str, size: int) -> str:
    return line if len(line) <= size else f"{line[:size]} ({len(line) - size} more characters on this line)"
