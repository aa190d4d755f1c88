"""What a model reported before its final answer. Asked for a correction, it may resend only what it corrected."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import ValidationError

from parsimony.review.verdict import Claim, Finding, ReviewError

_FLAT_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*+")*+\}')
_MENTIONS_FINDINGS = re.compile(r'"verdict"\s*:\s*"(?!approve")|"findings"\s*:\s*(?!\s|\[\s*\]|null)|"severity"\s*:')
_KEYS = [re.compile(rf'"{key}"\s*:') for key in ("severity", "problem")]


def claims_in(text: str) -> list[Claim]:
    """The well-formed findings, whatever is wrong around them."""
    claims = []
    for candidate in _FLAT_OBJECT.findall(text):
        with suppress(ValidationError):
            claims.append(Claim.model_validate_json(candidate))
    return claims


class EarlierFindings:
    def __init__(self, locate: Callable[[Claim], Finding]) -> None:
        self._locate = locate
        self._sound: dict[tuple[str, ...], Finding] = {}
        self._had_malformed = False
        self._owed = 0  # findings that could not be kept, which the next verdict must replace
        self.sent_back = 0  # findings whose location did not exist

    def salvage(self, text: str) -> None:
        """From an answer that was not a usable verdict."""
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
    """One line can have two faults. A reworded finding then shows twice, which is better than losing one."""
    return finding.location, finding.severity, finding.problem
