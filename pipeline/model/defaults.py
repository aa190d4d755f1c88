"""The defaults of the commands' flags and of the operations' arguments."""

from dataclasses import dataclass

ATTEMPT_SECONDS, LONGEST_ATTEMPT_SECONDS = 120, 86400
HEAVIEST_TASKS = 5  # listed in a comparison or an explanation
NAMED_ATTEMPTS = 100  # of each kind of finding


@dataclass(frozen=True)
class Limits:
    """What keeps the page of a very large run small. Rankings always rest on the whole run."""

    max_attempts: int = 50_000
    max_compared: int = 40
    max_code: int = 1_000_000  # units added and deleted
