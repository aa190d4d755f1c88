"""One writer for each run folder.

A writer leaves a mark and then looks for other marks, so of two writers at least one sees the other. This needs no
conditional create, which some object stores silently ignore.
"""

import json
import random
import socket
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock, Timeout

from parsimony.core.errors import InputError
from pipeline.io.locations import Folder, StorageError
from pipeline.store.heartbeats import Heartbeat, file_of, read_heartbeats

HEARTBEAT_SECONDS = 3.0
SILENCE_SECONDS = 30.0  # a mark from another machine that stays the same for this long is a dead writer's
_CLAIM_TRIES = 6


def erase(folder: Folder, name: str) -> None:
    """Remove a mark. Where deleting is not allowed, an empty one counts as none."""
    try:
        folder.remove(name)
    except StorageError:
        folder.write(name, b"")


def _life_lock(mark: Heartbeat) -> FileLock:
    """Held by the writer's process. The system frees it when that dies, which a process id cannot tell reliably."""
    return FileLock(Path(tempfile.gettempdir()) / f"parsimony-{uuid.uuid5(uuid.NAMESPACE_OID, mark.writer)}.lock")


class Lease:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._mark = Heartbeat(uuid.uuid4().hex, socket.gethostname())
        self.mark_name = file_of(self._mark)
        self._life = _life_lock(self._mark)
        self._progress = (0, 0)
        self._lost = False
        self._stopping = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)

    def __enter__(self) -> Self:
        self._life.acquire()
        try:
            self._claim()
        except BaseException:
            self._release()
            raise
        self._heart.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._stopping.set()
        self._heart.join(HEARTBEAT_SECONDS)
        self._release()

    def report(self, rows_done: int, rows_planned: int) -> None:
        self._progress = (rows_done, rows_planned)

    def confirm(self) -> None:
        """Fail if this process was silent for so long that another took the folder."""
        rivals = [mark for mark in self._other_marks() if mark.beat]
        if self._lost or rivals or not self.folder.read(self.mark_name):
            raise StorageError(f"another run took over {self.folder}. Let it finish, then run this command again.")

    def _claim(self) -> None:
        for _ in range(_CLAIM_TRIES):
            self._write_mark()
            rivals = [mark for mark in self._other_marks() if self._is_alive_else_remove(mark)]
            if not rivals:
                self._beat()
                return
            erase(self.folder, self.mark_name)
            if any(mark.beat for mark in rivals):
                break
            time.sleep(random.uniform(0.05, 0.5))  # both asked at once
        raise InputError(
            f"another run, on {rivals[0].host}, is writing to {self.folder}. Wait for it, or choose another --out."
        )

    def _other_marks(self) -> list[Heartbeat]:
        return [mark for mark in read_heartbeats(self.folder) if mark.writer != self._mark.writer]

    def _is_alive_else_remove(self, mark: Heartbeat) -> bool:
        lock = _life_lock(mark)
        if mark.host == self._mark.host and Path(lock.lock_file).exists():
            with suppress(PermissionError):  # another user's lock: watch the heartbeat
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    return True
                erase(self.folder, file_of(mark))
                _discard(lock)
                return False
        return self._heart_beats(mark)

    def _heart_beats(self, mark: Heartbeat) -> bool:
        """Watch the mark rather than compare times: clocks differ between machines."""
        deadline = time.monotonic() + SILENCE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(HEARTBEAT_SECONDS / 6)
            current = {other.writer: other for other in self._other_marks()}.get(mark.writer)
            if current != mark:
                return current is not None
        erase(self.folder, file_of(mark))
        return False

    def _keep_beating(self) -> None:
        while not self._stopping.wait(HEARTBEAT_SECONDS):
            with suppress(StorageError):  # an outage is the main thread's to report
                if not self.folder.read(self.mark_name):
                    self._lost = True
                    return
                if not self._stopping.is_set():
                    self._beat()

    def _beat(self) -> None:
        done, planned = self._progress
        self._mark = replace(self._mark, beat=self._mark.beat + 1, rows_done=done, rows_planned=planned)
        self._write_mark()

    def _write_mark(self) -> None:
        self.folder.write(self.mark_name, json.dumps(asdict(self._mark)).encode())

    def _release(self) -> None:
        try:
            erase(self.folder, self.mark_name)
        except StorageError:
            self._life.release()  # the free lock tells the next run that this mark is dead
        else:
            _discard(self._life)


def _discard(lock: FileLock) -> None:
    lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)
