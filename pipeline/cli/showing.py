"""To be deleted: import these from `pipeline.cli.output`."""

from pipeline.cli.output import FOR_READING, say, span
from pipeline.query import Run

__all__ = ["FOR_READING", "languages_of", "say", "span"]


def languages_of(run: Run) -> list[str]:
    return run.languages()
