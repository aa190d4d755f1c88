"""The roles of units. Of those that the syntax around a unit gives it, the lowest is its own."""

import re
from functools import lru_cache

from parsimony.core.measurement import ROLES

IMPORTS, TYPES, LOGGING, CHECKS, ERRORS, DEFINITIONS, BRANCHING, LOGIC = range(len(ROLES))

_WRITES = r"[efp]?print(?:ln|f)?|log|(?:\w+_)?warn(?:ings?)?(?:_\w+)?|std(?:out|err)\.write"
_LOGGERS = r"(?:\w*_|get)?log(?:ger|ging)?"
_LEVELS = r"trace|debug|info|error|exception|critical|fatal"
_LOGGING_CALL = re.compile(rf"(?:^|\.)(?:{_WRITES}|{_LOGGERS}\.(?:\w+\.)*(?:{_LEVELS}))$", re.IGNORECASE)

Claim = tuple[int, int, int]  # a role, and the start and end of the units that it is given to


def claimed_roles(claims: list[Claim], size: int, highest: int = LOGIC) -> bytes:
    """The role of each of `size` units."""
    roles = bytearray([highest]) * size
    for role, start, end in sorted(claims, reverse=True):
        if role < highest:
            roles[start:end] = bytes([role]) * (end - start)
    return bytes(roles)


@lru_cache(4096)
def is_logging(callee: str) -> bool:
    """True for what prints, logs or warns. `callee` is names joined by dots, as in `self.logger.info`."""
    return _LOGGING_CALL.search(callee[-200:]) is not None
