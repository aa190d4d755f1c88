"""Reads what governs a review from the base branch, where the change under review cannot alter it."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path

from parsimony.core.errors import InputError
from parsimony.git.repository import Repository


@dataclass(frozen=True)
class Document:
    source: str
    text: str


class BaseFiles:
    """The files at the tip of the base branch."""

    def __init__(self, repository: Repository, base: str) -> None:
        self.repository, self.name, self.commit = repository, base, repository.commit(base)

    def find(self, path: str) -> Document | None:
        source = f"{path} on {self.name}"
        request = os.fsencode(f"{self.commit}:{path}\n")
        answer = self.repository.git("cat-file", "--batch=%(objecttype)", "--follow-symlinks", stdin=request)
        header, _, content = answer.partition(b"\n")
        if header == b"blob":
            return Document(source, _decode(content[:-1], source))
        if not header.endswith(b" missing"):
            raise InputError(f"{source} is not a file, nor a link to a file of that branch.")
        if self.repository.git("--literal-pathspecs", "ls-tree", "--full-tree", self.commit, "--", path):
            raise InputError(f"this clone lacks the content of {source}. Fetch it, or use a full clone.")
        return None

    def read_named(self, file: Path, option: str) -> Document:
        """A file that the user named: from the base branch if it is in the repository, else from the disk."""
        path = self._path_in_repository(file)
        if path is None:
            try:
                return Document(str(file), _decode(file.read_bytes(), str(file)))
            except OSError as error:
                raise InputError(f"cannot read {file}, given as {option}: {error.strerror}.") from error
        document = self.find(path)
        if document is None:
            raise InputError(
                f"{path} is not on {self.name}. A file inside the repository is read from the base branch, so that a "
                f"change cannot set its own terms. Commit it there, or give {option} a file outside the repository."
            )
        return document

    def _path_in_repository(self, file: Path) -> str | None:
        """Links are followed until they reach the repository and no further, since those in it are the branch's."""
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


def _decode(content: bytes, source: str) -> str:
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return content.decode(encoding).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8. Save the file as UTF-8 text.") from error
