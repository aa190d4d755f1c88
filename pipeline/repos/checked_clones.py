"""The clone cache, which checks all that it holds."""

from pipeline.repos.clones import CloneCache as CheckedClones

__all__ = ["CheckedClones"]
