"""The files of one commit. All comes from git objects, so neither the working tree nor a link leads anywhere."""

import codecs
import re
from typing import NamedTuple

from parsimony.git.repository import Repository

LINK, SUBMODULE, EXECUTABLE = "120000", "160000", "100755"

# Controls and invisible marks, which can make code read as something that it is not. A line's final CR may stay.
_HIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]|\r(?!\n)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")
_SOURCE = re.compile(r".*\.(pyi?|[cm]?[jt]sx?|go|rs|java|kt|php|rb|pl|lua|cs|cc|[ch](pp)?|(ba|z)?sh|ps1|sql|html?)")


class Entry(NamedTuple):
    mode: str
    object_id: str
    raw_path: bytes


class Snapshot:
    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository, self.commit = repository, commit
        self.entries: dict[str, Entry] = {}
        for record in repository.git("ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")[:-1]:
            facts, raw_path = record.split(b"\t", 1)
            mode, _, object_id = facts.decode().split()
            self.entries[shown_path(raw_path)] = Entry(mode, object_id, raw_path)

    def content(self, path: str) -> bytes:
        """A link's content is the path that it names, and a submodule's is its commit, as in a diff."""
        entry = self.entries[path]
        if entry.mode == SUBMODULE:
            return f"Subproject commit {entry.object_id}\n".encode()
        return self.repository.read_blob(entry.object_id, path)

    def text(self, path: str) -> str | None:
        """None for a binary file. The content decides that, and never .gitattributes, which a branch can edit."""
        content = self.content(path)
        if b"\0" in content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return _spell_out(content.decode("utf-16", "backslashreplace"))
        if _looks_binary(content) and not (_SOURCE.fullmatch(path.lower()) or content.startswith(b"#!")):
            return None
        return _spell_out(content.decode("utf-8", "backslashreplace"))

    def has_line(self, path: str, line: int) -> bool:
        """An empty or binary file has a line 1, so that a finding can point at it."""
        return path in self.entries and 1 <= line <= max(len(lines_of(self.text(path) or "")), 1)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def shown_path(raw_path: bytes) -> str:
    """One line of valid text, and a different one for each path."""
    path = _spell_out(raw_path.replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace"))
    return path.replace("\r", "\\r").replace("\n", "\\n")


def _spell_out(text: str) -> str:
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def _looks_binary(content: bytes) -> bool:
    """Stricter than git, for which one NUL in a comment hides a whole script. With no NUL, any encoding is text."""
    sample = content[:65536].decode("utf-8", "replace")
    return b"\0" in content[:8000] and len(_NOT_TEXT.findall(sample)) > len(sample) / 10
