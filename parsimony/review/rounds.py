"""Stores a branch's reviews and counts its rounds. A round is one commit reviewed, and a branch has two."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.core.measurement import Measurement
from parsimony.git.repository import GitError, Repository
from parsimony.review.committed_files import Document
from parsimony.review.findings import SEVERITIES, Finding
from parsimony.review.settings import FailOn

ROUNDS = 2


class Usage(BaseModel):
    """The turns and tokens that a review took. A count is None if the server left it out of any answer."""

    turns: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    def __str__(self) -> str:
        turns = f"{self.turns} turn{'s' * (self.turns != 1)}"
        if self.input_tokens is None or self.output_tokens is None:
            return f"{turns}, tokens not reported by the server"
        return f"{turns}, {self.input_tokens:,} tokens in and {self.output_tokens:,} out"


class Terms(BaseModel):
    """What a verdict depends on, besides the commit. One that passed stands only under equal terms."""

    merge_base: str
    provider: str
    model: str
    server: str
    part_size: int
    prompt_sha256: str
    criteria_sha256: str | None
    test_command_sha256: str | None
    test_timeout: int | None = None


class Review(BaseModel):
    commit: str
    terms: Terms
    prompt_source: str
    criteria: Document | None
    tests: str | None
    parts: int
    usage: Usage
    findings: list[Finding]
    checked: list[str]
    notes: list[str]

    def fails(self, fail_on: FailOn) -> bool:
        """True if a finding is grave enough. An unverified one counts: a wrong line does not undo a bug."""
        failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return any(finding.severity in failing for finding in self.findings)


_STORED = TypeAdapter(list[Review])


class Rounds:
    """The stored reviews of one branch."""

    def __init__(self, file: Path, reviews: list[Review]) -> None:
        self._file, self.reviews = file, reviews

    def round_of(self, commit: str) -> int:
        """Returns the round that this commit had, or would have."""
        commits = dict.fromkeys([*(review.commit for review in self.reviews), commit])
        return list(commits).index(commit) + 1

    def of_commit(self, commit: str) -> list[Review]:
        return [review for review in self.reviews if review.commit == commit]

    def stored_result(self, commit: str, terms: Terms, fail_on: FailOn) -> Review | None:
        """Returns the review that stands. A failure does under any terms, or asking again would escape the limit."""
        reviews = sorted(self.of_commit(commit), key=lambda review: (not review.fails(fail_on), review.terms != terms))
        return next((review for review in reviews if review.fails(fail_on) or review.terms == terms), None)

    def gravest_of_last_round(self) -> Review:
        last = max((review.commit for review in self.reviews), key=self.round_of)
        return max(reversed(self.of_commit(last)), key=lambda review: [review.fails(level) for level in SEVERITIES])

    def add(self, review: Review) -> None:
        self.reviews.append(review)
        staged = self._file.with_suffix(".new")
        staged.write_bytes(_STORED.dump_json(self.reviews, indent=1))
        staged.replace(self._file)


def current_branch(repository: Repository) -> str | None:
    return os.fsdecode(repository.git("branch", "--show-current")).strip() or None


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()


@contextmanager
def open_rounds(repository: Repository, head: str, *, reset: bool) -> Iterator[Rounds]:
    """Yields the branch's rounds, locked, so that two reviews at once cannot both be the second round."""
    branch = current_branch(repository)
    git_folder = repository.folder / os.fsdecode(repository.git("rev-parse", "--git-common-dir")).removesuffix("\n")
    file = git_folder / "parsimony" / "review" / f"{digest(branch or 'HEAD')[:32]}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(file.with_suffix(".lock"), timeout=0):
            if reset:
                file.unlink(missing_ok=True)
            yield Rounds(file, [review for review in _read(file) if _counts(repository, branch, head, review.commit)])
    except Timeout as error:
        raise ParsimonyError("another review of this branch is under way. Wait for it to end.") from error


def _read(file: Path) -> list[Review]:
    try:
        return _STORED.validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError as error:
        raise InputError(f"{file}, the record of this branch's rounds, is damaged. Give --reset.") from error


def _counts(repository: Repository, branch: str | None, head: str, reviewed: str) -> bool:
    """True if the reviewed commit is of the same piece of work. With a detached HEAD, only ancestors are."""
    try:
        return branch is not None or repository.git("merge-base", reviewed, head).decode().strip() == reviewed
    except GitError:
        return False


State = Literal["approved", "findings", "handed-over", "not-reviewed"]


@dataclass(frozen=True)
class Outcome:
    """The result of asking for a review, whether or not one took place."""

    base: str
    commit: str
    measurements: list[Measurement]
    fail_on: FailOn
    review: Review | None = None  # of an earlier commit, if the branch has used its rounds
    round: int | None = None
    stored: bool = False
    why_not_reviewed: str | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the working tree, and so no part of the result

    @property
    def findings(self) -> list[Finding]:
        return self.review.findings if self.review else []

    @property
    def out_of_rounds(self) -> bool:
        return self.review is not None and self.review.commit != self.commit

    @property
    def failed(self) -> bool:
        return self.out_of_rounds or (self.review is not None and self.review.fails(self.fail_on))

    @property
    def state(self) -> State:
        if self.review is None:
            return "not-reviewed"
        if self.failed and self.round == ROUNDS:
            return "handed-over"
        return "findings" if self.findings else "approved"
