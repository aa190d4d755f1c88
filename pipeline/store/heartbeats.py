"""The marks that writers keep in a run's folder, which readers look at too."""

import json
from contextlib import suppress
from dataclasses import dataclass

from pipeline.io.locations import Folder
from pipeline.store.manifest import LEASE_FOLDER


@dataclass(frozen=True)
class Heartbeat:
    """A writer's sign of life, and its progress."""

    writer: str
    host: str
    beat: int = 0  # 0 while it is only asking for the folder
    rows_planned: int = 0
    rows_done: int = 0


def read_heartbeats(folder: Folder) -> list[Heartbeat]:
    """The marks of runs that are under way here, or that were stopped before they finished."""
    marks = []
    for name in folder.names(LEASE_FOLDER):
        with suppress(ValueError, TypeError):
            mark = Heartbeat(**json.loads(folder.read(name) or b""))
            if name == file_of(mark):
                marks.append(mark)
    return marks


def file_of(mark: Heartbeat) -> str:
    return f"{LEASE_FOLDER}/{mark.writer}.json"
