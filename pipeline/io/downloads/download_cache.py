"""Downloads on disk. Content is filed under its SHA-256, and a small entry leads from each address to its content."""

import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.io.locations import PARTIAL_SUFFIX, write_atomically

ABSENT = "absent"
FORBIDDEN = "forbidden"


def sha256_of(path: str | Path) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class DownloadCache:
    """Every write is a rename, so several processes can share it and a killed one leaves nothing half written."""

    def __init__(self, cache: Path) -> None:
        self._root = Path(cache) / "downloads"

    def look_up(self, key: str) -> str | None:
        """The SHA-256 of what `key` held, the answer ABSENT or FORBIDDEN, or None where nothing is known."""
        try:
            entry = self._entry(key).read_text(errors="replace")
            if entry in (ABSENT, FORBIDDEN):
                return entry
            is_sound = re.fullmatch("[0-9a-f]{64}", entry) and sha256_of(self.path(entry)) == entry
        except FileNotFoundError:
            return None
        return entry if is_sound else None

    def path(self, sha256: str) -> Path:
        return self._root / "content" / sha256[:2] / sha256

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        self._root.mkdir(parents=True, exist_ok=True)
        path = self._root / f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def keep(self, key: str, scratch_file: Path) -> str:
        sha256 = sha256_of(scratch_file)
        self.path(sha256).parent.mkdir(parents=True, exist_ok=True)
        scratch_file.replace(self.path(sha256))
        write_atomically(self._entry(key), sha256.encode())
        return sha256

    def keep_answer(self, key: str, answer: str) -> str:
        write_atomically(self._entry(key), answer.encode())
        return answer

    def _entry(self, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()  # an address may hold a secret
        return self._root / "addresses" / name[:2] / name
