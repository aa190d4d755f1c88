"""The form of a reviewer's answer. What does not fit it is an error, and never an approval."""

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


def describe(error: ValidationError) -> str:
    """The faults, without the values."""
    faults = [(".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")) for each in error.errors()]
    return "; ".join(f"{place}: {fault}" if place else fault for place, fault in faults[:5])
