"""Downloads on disk. Content is filed under its SHA-256, and a small entry leads from each address to it.

Every write is a rename, so several processes can share the cache and a killed one leaves nothing half written.
"""

import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from pipeline.io.locations import PARTIAL_SUFFIX, sha256_of, write_atomically


class Entry(NamedTuple):
    """A host's last answer for an address."""

    content: str  # a SHA-256, or the status of an answer that had no file
    version: str = ""  # the host's mark for that content, such as an ETag


NOT_FOUND, FORBIDDEN = Entry("404"), Entry("403")


class DownloadCache:
    def __init__(self, cache: Path) -> None:
        self._root = Path(cache) / "downloads"

    def look_up(self, key: str) -> Entry | None:
        """The entry for `key`; None where there is none, or it or its content is damaged."""
        try:
            entry = Entry(*self._entry(key).read_text("utf-8", errors="replace").split(" ", 1))
            if entry in (NOT_FOUND, FORBIDDEN):
                return entry
            is_sound = re.fullmatch("[0-9a-f]{64}", entry.content) and sha256_of(self.path(entry)) == entry.content
        except FileNotFoundError:
            return None
        return entry if is_sound else None

    def path(self, entry: Entry) -> Path:
        return self._root / "content" / entry.content[:2] / entry.content

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        self._root.mkdir(parents=True, exist_ok=True)
        path = self._root / f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def keep_file(self, key: str, scratch_file: Path, version: str = "") -> Entry:
        entry = Entry(sha256_of(scratch_file), version if version.isascii() else "")
        self.path(entry).parent.mkdir(parents=True, exist_ok=True)
        scratch_file.replace(self.path(entry))
        return self.keep(key, entry)

    def keep(self, key: str, entry: Entry) -> Entry:
        write_atomically(self._entry(key), " ".join(entry).encode())
        return entry

    def _entry(self, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()  # an address may hold a secret
        return self._root / "addresses" / name[:2] / name
