"""Moved to `pipeline.cli.options`."""

from pipeline.cli.options import encoding_option, input_options

__all__ = ["encoding_option", "input_options"]
