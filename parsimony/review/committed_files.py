"""Reads the files of a commit, and the settings, prompt and criteria of the base branch.

All comes from git objects, so neither the working tree nor a link leads anywhere.
"""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path

from parsimony.core.errors import InputError
from parsimony.core.text import decode_text
from parsimony.git.conventions import LANGUAGES_WITHOUT_RULES
from parsimony.git.repository import Repository, TreeEntry
from parsimony.languages import language_of_path

LINK, SUBMODULE, EXECUTABLE = "120000", "160000", "100755"

# Controls and invisible marks, which can make code read as something that it is not. A line's final CR may stay.
_HIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]|\r(?!\n)")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd]")


class Snapshot:
    """The files of one commit, by their paths as shown."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self.repository, self.commit = repository, commit
        self.entries = {shown_path(entry.path): entry for entry in repository.entries(commit)}

    def read(self, entry: TreeEntry) -> bytes:
        """Returns a file's bytes. A link's are the path that it names, and a submodule's its commit, as in a diff."""
        if entry.mode == SUBMODULE:
            return f"Subproject commit {entry.blob}\n".encode()
        return self.repository.read_blob(entry.blob, entry.path)

    def text(self, path: str) -> str | None:
        """Returns a file as text, or None if it is binary: by its content, since a branch can edit .gitattributes."""
        content = self.read(self.entries[path])
        if b"\0" in content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return _spell_out(content.decode("utf-16", "backslashreplace"))
        if _looks_binary(content) and not (language(path) or content.startswith(b"#!")):
            return None
        return _spell_out(content.decode("utf-8", "backslashreplace"))

    def has_line(self, path: str, line: int) -> bool:
        """True if the line exists. An empty or binary file has a line 1, so that a finding can point at it."""
        return path in self.entries and 1 <= line <= max(len(lines_of(self.text(path) or "")), 1)


def language(path: str) -> str | None:
    """Returns the language of a source file, by its name, and None for any other file."""
    return language_of_path(path) or LANGUAGES_WITHOUT_RULES.get(os.path.splitext(path)[1].lower())


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def shown_path(path: str) -> str:
    """Returns a path as one line of valid text, which is different for each path."""
    path = _spell_out(os.fsencode(path).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace"))
    return path.replace("\r", "\\r").replace("\n", "\\n")


def _spell_out(text: str) -> str:
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def _looks_binary(content: bytes) -> bool:
    """True if it has a NUL and much else that is no text. For git, one NUL in a comment hides a whole script."""
    sample = content[:65536].decode("utf-8", "replace")
    return b"\0" in content[:8000] and len(_NOT_TEXT.findall(sample)) > len(sample) / 10


@dataclass(frozen=True)
class Document:
    source: str
    text: str


class BaseBranch:
    """The files at the tip of the base branch."""

    def __init__(self, repository: Repository, base: str) -> None:
        self.repository, self.name, self.commit = repository, base, repository.commit(base)

    def find(self, path: str) -> Document | None:
        content = self.repository.read_through_links(self.commit, path)
        return None if content is None else as_document(f"{path} on {self.name}", content)

    def read_named(self, file: Path, option: str) -> Document:
        """Returns a file that the user named: from the base branch if it is in the repository, else from the disk."""
        path = self.path_in_repository(file)
        if path is None:
            return read_document(file, option)
        document = self.find(path)
        if document is None:
            raise InputError(
                f"{path} is not on {self.name}. A file inside the repository is read from the base branch, so that a "
                f"change cannot set its own terms. Commit it there, or give {option} a file outside the repository."
            )
        return document

    def path_in_repository(self, file: Path) -> str | None:
        """Returns the path from the root, or None outside it. Links inside are the branch's, so are not followed."""
        top = self.repository.folder.resolve()
        file = Path(os.path.abspath(file))
        for _ in range(40):  # the system's own limit on links
            for folder in reversed(file.parents):
                if folder.is_dir() and folder.samefile(top):
                    return file.relative_to(folder).as_posix()
            link = next((step for step in (*reversed(file.parents), file) if step.is_symlink()), None)
            if link is None:
                return None
            file = Path(os.path.normpath(link.parent / link.readlink() / file.relative_to(link)))
        return None


def read_document(file: Path, option: str) -> Document:
    try:
        return as_document(str(file), file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {file}, given as {option}: {error.strerror}.") from error


def as_document(source: str, content: bytes) -> Document:
    return Document(source, decode_text(content, source).replace("\r\n", "\n"))
