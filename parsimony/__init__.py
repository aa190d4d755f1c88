"""Measures how much code one change adds."""

from parsimony.core.errors import BaseUnavailableError
from parsimony.core.measurement import Measurement
from parsimony.core.scope import Scope
from parsimony.git.repository import git_reader
from parsimony.measuring import measure

__all__ = ["BaseUnavailableError", "Measurement", "Scope", "git_reader", "measure"]
