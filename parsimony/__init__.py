"""Measures how much code one change adds."""

from parsimony.errors import BaseUnavailableError
from parsimony.measurement import Measurement
from parsimony.measuring import measure
from parsimony.scope import Scope

__all__ = ["BaseUnavailableError", "Measurement", "Scope", "measure"]
