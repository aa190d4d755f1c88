"""What asking for a review comes to."""

from dataclasses import dataclass, field
from typing import Literal

from parsimony.core.measurement import Measurement
from parsimony.review.rounds import ROUNDS, Review
from parsimony.review.settings import FailOn
from parsimony.review.verdict import Finding

State = Literal["approved", "findings", "handed-over", "not-reviewed"]


@dataclass(frozen=True)
class Outcome:
    base: str
    commit: str
    measurements: list[Measurement]
    fail_on: FailOn
    review: Review | None = None  # of an earlier commit, if the branch has used its rounds
    round: int | None = None
    stored: bool = False
    why_not_reviewed: str | None = None
    notes: list[str] = field(default_factory=list)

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
