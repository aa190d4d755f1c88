"""Stores a branch's reviews and counts its rounds. A round is one commit that failed, and a branch has two."""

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
from parsimony.review.change import Change
from parsimony.review.choices import FailOn
from parsimony.review.committed_files import Document
from parsimony.review.findings import SEVERITIES, Finding, merged

ROUNDS = 2
_NAME_LENGTH = 32


class Usage(BaseModel):
    """The turns and tokens that a review took. A count is None if the server left it out of any answer."""

    turns: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0

    def __add__(self, other: "Usage") -> "Usage":
        pairs = {name: (count, getattr(other, name)) for name, count in self}
        return Usage.model_validate({name: None if None in pair else sum(pair) for name, pair in pairs.items()})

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
    exclude: list[str] = []


class Review(BaseModel):
    """One review of one commit, as it is stored. Older records lack the fields that have defaults."""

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
    tip: str | None = None  # the newest commit that is no merge
    origin: str | None = None  # the digest of what an amend or a rebase keeps of it
    time: float = 0
    withheld: dict[str, str] = {}  # the reason for each file
    masked: list[str] = []
    read: list[str] = []
    finished_parts: list[str] = []  # their digests
    unfinished: str | None = None  # why

    @property
    def authored_commit(self) -> str:
        """The commit whose round this is. CI makes a new merge of the same one whenever the base moves."""
        return self.tip or self.commit

    def fails(self, fail_on: FailOn) -> bool:
        return _fail(self.findings, fail_on)


def _fail(findings: list[Finding], fail_on: FailOn) -> bool:
    """True if a finding is grave enough. An unverified one counts: a wrong line does not undo a bug."""
    failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return any(finding.severity in failing for finding in findings)


_STORED = TypeAdapter(list[Review])


class Rounds:
    """The stored reviews of one piece of work, which is known by its branch's name and by its commits.

    Each name has a file, and a detached HEAD that has none uses the file of "HEAD". Reviews in other files count if
    they were of this work's commits, so neither a detached HEAD nor a new name starts afresh.
    """

    def __init__(self, file: Path, change: Change, *, reset: bool) -> None:
        self._file, self._change = file, change
        self.reviews: list[Review] = []
        for each in sorted(file.parent.glob("?" * _NAME_LENGTH + ".json")):
            stored = _read(each, reset)
            ours = self._of_this_work(each, stored)
            if not reset:
                self.reviews += ours
            elif ours or not stored:
                _write(each, [review for review in stored if review not in ours])
        self.reviews.sort(key=lambda review: review.time)

    def failed_commits(self, fail_on: FailOn) -> list[str]:
        """Returns the commits that have used a round, in order."""
        return list(dict.fromkeys(review.authored_commit for review in self.reviews if review.fails(fail_on)))

    def of_commit(self, commit: str) -> list[Review]:
        return [review for review in self.reviews if review.authored_commit == commit]

    def stored_result(self, terms: Terms, fail_on: FailOn) -> Review | None:
        """Returns the review that stands. A failure does under any terms, or asking again would escape the limit."""
        reviews = sorted(self.of_commit(self._change.tip.id), key=lambda review: review.terms != terms)
        standing = [review for review in reviews if review.fails(fail_on)] or [
            review for review in reviews if (review.commit, review.terms) == (self._change.head, terms)
        ]
        return next((review for review in standing if not review.unfinished), None)

    def gravest(self, commit: str) -> Review:
        return max(reversed(self.of_commit(commit)), key=lambda review: [review.fails(level) for level in SEVERITIES])

    def save(self, review: Review) -> None:
        """Stores a review, in place of the unfinished one that it carries on."""
        key = review.commit, review.terms
        kept = [each for each in _read(self._file) if not (each.unfinished and (each.commit, each.terms) == key)]
        _write(self._file, [*kept, review])

    def _of_this_work(self, file: Path, stored: list[Review]) -> list[Review]:
        nameless = file.name == _file_name(None)
        if file == self._file and not nameless:
            return stored
        ids = {self._change.head, *(commit.id for commit in self._change.commits)}
        # Two names are two pieces of work unless they share a commit. With no name, an amended one must do.
        lacks_name = nameless or self._change.branch is None
        origins = {digest(commit.origin) for commit in self._change.commits if lacks_name}
        ours = [review for review in stored if review.authored_commit in ids or review.origin in origins]
        return stored[: stored.index(ours[-1]) + 1] if ours and not nameless else ours


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()


@contextmanager
def open_rounds(change: Change, state: Path | None, *, reset: bool) -> Iterator[Rounds]:
    """Yields the change's rounds, locked, so that two reviews at once cannot both be the second round."""
    if state is None:
        git_folder = os.fsdecode(change.repository.git("rev-parse", "--git-common-dir")).removesuffix("\n")
        state = change.repository.folder / git_folder / "parsimony" / "review"
    elif change.commits_path(state) or state.resolve() == change.repository.folder.resolve():
        raise InputError(f"the branch commits files in {state}, so could forge its rounds. Give another --state.")
    file = state / _file_name(change.branch)
    lock = FileLock(file.with_suffix(".lock"), timeout=0)
    try:
        state.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise ParsimonyError("another review of this branch is under way. Wait for it to end.") from error
    except OSError as error:
        raise InputError(f"cannot keep rounds in {state}: {error.strerror}. Name a folder with --state.") from error
    try:
        yield Rounds(file, change, reset=reset)
    finally:
        lock.release()


def _file_name(branch: str | None) -> str:
    return f"{digest(branch or 'HEAD')[:_NAME_LENGTH]}.json"


def _read(file: Path, may_be_damaged: bool = False) -> list[Review]:
    try:
        return _STORED.validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError as error:
        if may_be_damaged:
            return []
        raise InputError(f"{file}, a record of rounds, is damaged. Give --reset, or delete it.") from error


def _write(file: Path, reviews: list[Review]) -> None:
    staged = file.with_suffix(".new")
    staged.write_bytes(_STORED.dump_json(reviews, indent=1))
    staged.replace(file)


State = Literal["approved", "findings", "incomplete", "handed-over", "not-reviewed"]


@dataclass(frozen=True)
class Outcome:
    """The result of asking for a review, whether or not one took place."""

    base: str
    commit: str
    measurements: list[Measurement]
    fail_on: FailOn
    review: Review | None = None  # of an earlier commit, if the branch is out of rounds
    new_secrets: list[Finding] = field(default_factory=list)  # found anew by each run, so they use no round
    round: int | None = None
    stored: bool = False
    out_of_rounds: bool = False
    why_not_reviewed: str | None = None
    withheld: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # about the working tree, and so no part of the result

    @property
    def findings(self) -> list[Finding]:
        return merged([*self.new_secrets, *(self.review.findings if self.review else ())])

    @property
    def failed(self) -> bool:
        return _fail(self.findings, self.fail_on) or bool(self.review and self.review.unfinished)

    @property
    def state(self) -> State:
        if self.review is None:
            return "findings" if self.failed else "not-reviewed"
        if self.review.unfinished and not self.out_of_rounds:
            return "incomplete"
        if self.review.fails(self.fail_on) and self.round == ROUNDS:
            return "handed-over"
        return "findings" if self.findings else "approved"
