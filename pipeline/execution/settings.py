"""What a run needs to know besides its benchmark."""

from dataclasses import dataclass, field
from pathlib import Path

from pipeline.execution.measuring import Parsers
from pipeline.model.defaults import ATTEMPT_SECONDS
from pipeline.repos.bases import BaseSource


@dataclass(frozen=True)
class Settings:
    output: str
    bases: BaseSource
    cache: Path | None = None
    parsers: Parsers = field(default_factory=Parsers)
    workers: int | None = None  # None: every core; 0: this process
    address: str | None = None
    attempt_seconds: float = ATTEMPT_SECONDS
    overwrite: bool = False  # replace a run of something else
