"""Has a branch reviewed, and writes the reviewer's definition into a repository."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from parsimony.git.repository import Repository
from parsimony.review.change import Change
from parsimony.review.prompt import REVIEWER_FILE, write_definition
from parsimony.review.reviewer import Request, review_change
from parsimony.review.rounds import Outcome
from parsimony.review.settings import load_settings


def review(
    repo: Path | None = None,
    *,
    base: str | None = None,
    config: Path | None = None,
    criteria: Path | bytes | None = None,
    test_command: str | None = None,
    reset: bool = False,
    state: Path | None = None,
    progress: Callable[[str], None] = lambda step: None,
    **options: Any,
) -> Outcome:
    """Returns the review of the current branch. `options` are keys of the config, and win over it."""
    with Repository(repo or ".") as repository:
        change = Change.of_current_branch(repository, base)
        settings = load_settings(change.base, config, options)
        document = None if criteria is None else change.read_criteria(criteria)
        outcome = review_change(change, Request(settings, document, test_command, reset, state), progress)
        if change.has_uncommitted_work([path for path in (criteria, state) if isinstance(path, Path)]):
            warning = "there are uncommitted changes or untracked files. Only what is committed is reviewed."
            return replace(outcome, warnings=[warning])
        return outcome


def init_reviewer(repo: Path | None = None, *, force: bool = False) -> list[str]:
    """Writes the built-in definition into the working tree, and returns the notes."""
    with Repository(repo or ".") as repository:
        done = "is written" if write_definition(repository.folder, force=force) else "is there already"
    return [f"{REVIEWER_FILE} {done}. It counts once it is on the base branch."]
