"""Measures how much code one change adds."""

from typing import TYPE_CHECKING

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.lazy import imported_on_use

_HOMES = {
    "Measurement": "parsimony.core.measurement",
    "Scope": "parsimony.core.scope",
    "git_reader": "parsimony.git.repository",
    "measure": "parsimony.measuring",
}
__all__ = ["BaseUnavailableError", "Measurement", "Scope", "git_reader", "measure"]

if TYPE_CHECKING:
    from parsimony.core.measurement import Measurement
    from parsimony.core.scope import Scope
    from parsimony.git.repository import git_reader
    from parsimony.measuring import measure
else:
    __getattr__ = imported_on_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
