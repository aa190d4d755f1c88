"""The roles of units. Of those that the syntax around a unit gives it, the lowest is its own."""

import re

from parsimony.core.caching import cache_last
from parsimony.core.measurement import ROLES

IMPORTS, TYPES, LOGGING, CHECKS, ERRORS, DEFINITIONS, BRANCHING, LOGIC = range(len(ROLES))
_BYTE = [bytes([role]) for role in range(len(ROLES))]

_WRITES = "|".join(
    [
        r"[efp]?print(?:ln|f|_exc)?|printstacktrace|puts|perror|cout|cerr|clog",
        r"(?<!np\.)(?<!git\.)log[fv]?|(?:error_|sys|server)log",
        r"(?!clear|reset|filter|ignore|suppress)(?:\w+_)?warn(?:ings?)?(?:_\w+)?",
        r"std(?:out|err)\.(?:write|puts)|console\.(?:\w+\.)?write(?:line)?|debug\.write(?:line)?",
    ]
)
_LOGGERS = r"(?:\w*_|get|[gks]|spd)?log(?:ger|ging|rus)?|console"
_LEVELS = r"trace|debug|info|information|notice|warn|warning|error|exception|critical|fatal"
# Node reads both patterns too. A macro's name ends in `!`.
LOGGING_CALL = re.compile(
    rf"(?:^|\.)(?:(?:{_WRITES})!?|(?:{_LOGGERS})\.(?:\w+\.)*(?:log)?(?:{_LEVELS}|msg)(?:f|ln|w)?|(?:{_LEVELS}|dbg)!)$",
    re.IGNORECASE,
)
ASSERTING_CALL = re.compile(r"(?:^|\.)\w*assert(?:_\w+|\.\w+)?!?$", re.IGNORECASE)

Claim = tuple[int, int, int]  # a role, and the start and end of the units that it is given to


def claimed_roles(claims: list[Claim], size: int, highest: int = LOGIC) -> bytes:
    """The role of each of `size` units."""
    if not claims:
        return _BYTE[highest] * size
    roles = bytearray(_BYTE[highest] * size)
    for role, start, end in sorted(claims, reverse=True):
        if role < highest:
            roles[start:end] = _BYTE[role] * (end - start)
    return bytes(roles)


@cache_last(4096)
def is_logging(callee: str) -> bool:
    """True for what prints, logs or warns. `callee` is names joined by dots, as in `self.logger.info`."""
    return LOGGING_CALL.search(callee[-200:]) is not None


@cache_last(4096)
def role_of_call(callee: str) -> int:
    """The role of a statement that is only this call, in a language that asserts by calling."""
    return LOGGING if is_logging(callee) else CHECKS if ASSERTING_CALL.search(callee[-200:]) else LOGIC
