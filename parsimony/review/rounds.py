"""A branch's reviews, kept under .git. A round is one commit reviewed, and a branch has two."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from parsimony.core.errors import InputError, ParsimonyError
from parsimony.git.repository import GitError, Repository
from parsimony.review.base_files import Document
from parsimony.review.budget import Usage
from parsimony.review.settings import FailOn
from parsimony.review.verdict import SEVERITIES, Finding

ROUNDS = 2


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
        """An unverified finding counts: a wrong line number does not make a bug go away."""
        failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        return any(finding.severity in failing for finding in self.findings)


_STORED = TypeAdapter(list[Review])


class Ledger:
    def __init__(self, file: Path, reviews: list[Review]) -> None:
        self._file, self.reviews = file, reviews

    def round_of(self, commit: str) -> int:
        """The round that this commit had, or would have."""
        commits = dict.fromkeys([*(review.commit for review in self.reviews), commit])
        return list(commits).index(commit) + 1

    def of_commit(self, commit: str) -> list[Review]:
        return [review for review in self.reviews if review.commit == commit]

    def standing(self, commit: str, terms: Terms, fail_on: FailOn) -> Review | None:
        """A failure stands under any terms, or asking again would be a way round the limit on rounds."""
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
def open_ledger(repository: Repository, head: str, *, reset: bool) -> Iterator[Ledger]:
    """Locked throughout, so that two reviews at once cannot both be the second round."""
    branch = current_branch(repository)
    git_folder = repository.folder / os.fsdecode(repository.git("rev-parse", "--git-common-dir")).removesuffix("\n")
    file = git_folder / "parsimony" / "review" / f"{digest(branch or 'HEAD')[:32]}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(file.with_suffix(".lock"), timeout=0):
            if reset:
                file.unlink(missing_ok=True)
            yield Ledger(file, [review for review in _read(file) if _counts(repository, branch, head, review.commit)])
    except Timeout as error:
        raise ParsimonyError("another review of this branch is under way. Wait for it to end.") from error


def _read(file: Path) -> list[Review]:
    try:
        return _STORED.validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError as error:
        raise InputError(f"{file}, the record of this branch's rounds, is damaged. Give --reset.") from error


def _counts(repository: Repository, branch: str | None, head: str, reviewed: str) -> bool:
    """With a detached HEAD, only this commit's ancestors are taken for the same piece of work."""
    try:
        return branch is not None or repository.git("merge-base", reviewed, head).decode().strip() == reviewed
    except GitError:
        return False
