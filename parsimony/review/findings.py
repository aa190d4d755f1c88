"""The form of a reviewer's findings and verdict. What does not fit it is an error, and never an approval."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from parsimony.core.errors import ParsimonyError

Severity = Literal["blocker", "should-fix", "nit"]
Revision = Literal["head", "base"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class ReviewError(ParsimonyError):
    """The model gave no usable verdict."""


class Claim(BaseModel):
    severity: Severity
    file: Text = Field(description="Path from the repository's root, without a/ or b/")
    line: int = Field(strict=True)
    revision: Revision = Field("head", description="base only for a line that the change removed")
    problem: Text = Field(description="What breaks, in one or two sentences")
    trigger: Text = Field(description="The input or sequence of events that breaks it")

    @property
    def location(self) -> str:
        return f"{self.file}:{self.line}" + (" (base)" if self.revision == "base" else "")


class Finding(Claim):
    verified: bool  # that the location exists, not that the claim is true


class Verdict(BaseModel):
    """Give your verdict, which ends the review."""

    model_config = ConfigDict(extra="forbid")  # findings under a misspelt key must not pass for none

    verdict: Literal["approve", "findings"]
    findings: list[Claim] = []
    checked: list[Text] = Field([], description="What you checked, a short phrase each. An approval needs this")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.verdict == "findings" and not self.findings:
            raise ValueError('the verdict is "findings", but there are none')
        if self.verdict == "approve" and any(claim.severity != "nit" for claim in self.findings):
            raise ValueError("an approval cannot have a blocker or a should-fix")
        if not self.findings and not self.checked:
            raise ValueError("an approval must list what was checked")
        return self


def describe_faults(error: ValidationError) -> str:
    """Returns the faults, without the values."""
    faults = [(".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")) for each in error.errors()]
    return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults[:5])


_FLAT_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*+")*+\}')
_MENTIONS_FINDINGS = re.compile(r'"verdict"\s*:\s*"(?!approve")|"findings"\s*:\s*(?!\s|\[\s*\]|null)|"severity"\s*:')
_KEYS = [re.compile(rf'"{key}"\s*:') for key in ("severity", "problem")]


def claims_in(text: str) -> list[Claim]:
    """Returns the well-formed findings in a text, whatever is wrong around them."""
    claims = []
    for candidate in _FLAT_OBJECT.findall(text):
        with suppress(ValidationError):
            claims.append(Claim.model_validate_json(candidate))
    return claims


class EarlierFindings:
    """Keeps what a model reported before its final answer, in which it may resend only what it corrected."""

    def __init__(self, locate: Callable[[Claim], Finding]) -> None:
        self._locate = locate
        self._sound: dict[tuple[str, ...], Finding] = {}
        self._had_malformed = False
        self._owed = 0  # findings that could not be kept, which the next verdict must replace
        self.sent_back = 0  # findings whose location did not exist

    def salvage(self, text: str) -> None:
        """Keeps the sound findings of an answer that was not a usable verdict."""
        if _MENTIONS_FINDINGS.search(text):
            self._had_malformed = True
            reported = max(1, *(len(key.findall(text)) for key in _KEYS))
            self._owed = max(self._owed, reported - self._keep([self._locate(claim) for claim in claims_in(text)]))

    def require_corrections(self, findings: Sequence[Finding]) -> None:
        if self._had_malformed and not findings:
            raise ReviewError("the model sent malformed findings, and then an approval.")
        if self._count_new(findings) < self._owed:
            raise ReviewError("the model sent a malformed finding, and then left it out.")
        self._owed = 0

    def send_back(self, findings: Sequence[Finding]) -> None:
        self.sent_back = len(findings) - self._keep(findings)

    def left_out_of(self, findings: Sequence[Finding]) -> list[Finding]:
        repeated = set(map(_identity, findings))
        return [finding for identity, finding in self._sound.items() if identity not in repeated]

    def count_withdrawn(self, findings: Sequence[Finding]) -> int:
        return max(self.sent_back - self._count_new(findings), 0)

    def _keep(self, findings: Sequence[Finding]) -> int:
        sound = [finding for finding in findings if finding.verified]
        self._sound |= {_identity(finding): finding for finding in sound}
        return len(sound)

    def _count_new(self, findings: Sequence[Finding]) -> int:
        return sum(_identity(finding) not in self._sound for finding in findings)


def _identity(finding: Finding) -> tuple[str, ...]:
    """Returns what tells findings apart. One line can have two faults, so a reworded finding shows twice."""
    return finding.location, finding.severity, finding.problem


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Returns each finding once, the gravest first."""
    distinct = {finding.model_dump_json(): finding for finding in findings}
    return sorted(distinct.values(), key=lambda each: (SEVERITIES.index(each.severity), each.file, each.line))
