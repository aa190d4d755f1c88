"""Measures how much code one change adds."""

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.measuring import measure

__all__ = ["BaseUnavailableError", "Measurement", "Scope", "measure"]
