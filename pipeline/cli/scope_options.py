"""Moved to `pipeline.cli.options`."""

from pipeline.cli.options import exclude_option, include_option, language_option, path_option

__all__ = ["exclude_option", "include_option", "language_option", "path_option"]
