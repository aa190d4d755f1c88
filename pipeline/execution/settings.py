"""What a run needs to know besides its benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from parsimony.languages import LANGUAGES, require
from parsimony.languages.typescript.package import Location
from parsimony.languages.typescript.process import PARSER
from pipeline.repos.bases import BaseSource

ATTEMPT_SECONDS = 120


@dataclass(frozen=True)
class Parsers:
    """Where parsers are looked for, on whichever node this is used."""

    cache: Path | None = None
    typescript: str | None = None

    def require(self, languages: Iterable[str]) -> None:
        """Make this process ready to measure the languages, or raise MissingPrerequisiteError."""
        PARSER.look_in(Location(self.cache, self.typescript))
        for language in sorted(set(languages) & set(LANGUAGES)):
            require(language)


@dataclass(frozen=True)
class Settings:
    output: str
    bases: BaseSource
    cache: Path | None = None
    parsers: Parsers = Parsers()
    workers: int | None = None  # None: every core; 0: this process
    address: str | None = None
    attempt_seconds: float = ATTEMPT_SECONDS
