"""Says where a patch's units lie. It adds figures, and never changes a published one."""

from contextlib import suppress
from operator import sub
from typing import Any

from parsimony.core.caching import cache_last
from parsimony.core.errors import TooLargeError
from parsimony.core.measurement import ROLES, RoleMeasurement
from parsimony.explaining.definitions import changed_definitions
from parsimony.explaining.repeats import duplicated_units
from parsimony.languages.base import Language
from parsimony.languages.comparing import ComparedFile

_ROLES = range(len(ROLES))


def explaining_figures(files: list[ComparedFile], language: Language) -> dict[str, Any]:
    """The `Measurement` fields for roles, definitions and repeated code. One that is past a limit stays unknown."""
    before = b"".join([file.comparison.before.roles for file in files])
    after = b"".join([file.comparison.after.roles for file in files])
    figures: dict[str, Any] = {"roles": _roles(*map(sub, map(after.count, _ROLES), map(before.count, _ROLES)))}
    with suppress(TooLargeError):
        figures["definitions"] = tuple(sorted(row for file in files for row in changed_definitions(file, language)))
    with suppress(TooLargeError):
        figures["duplicated_units"] = duplicated_units(files, language)
    return figures


@cache_last(1024)
def _roles(*net_units: int) -> tuple[RoleMeasurement, ...]:
    return tuple(map(RoleMeasurement, ROLES, net_units))
