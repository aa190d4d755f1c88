"""Options that several commands share."""

from pathlib import Path

import click

from pipeline.cli.output import FORMATS

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(FORMATS),
    default="table",
    show_default=True,
    help="How to print the rows.",
)

cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where clones, downloads and parsers are kept.  [default: $PARSIMONY_CACHE, or your user cache folder]",
)
