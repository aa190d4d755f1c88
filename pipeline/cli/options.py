"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pipeline.cli.output import FORMATS
from pipeline.model.variant import LARGEST_COUNT, Variant

_Command = Callable[..., Any]


def count_option(flag: str, default: int, help: str, least: int = 0) -> Callable[[_Command], _Command]:
    """An option that takes a whole number."""
    counts = click.IntRange(least, LARGEST_COUNT)
    return click.option(flag, type=counts, default=default, show_default=True, metavar="N", help=help)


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

min_peers_option = count_option(
    "--min-peers", Variant.min_peers, "Count a task only if N other ranked submissions solved it.", least=1
)
min_tasks_option = count_option(
    "--min-tasks", Variant.min_tasks, "Give no rank to a submission with fewer shared tasks."
)
strict_option = click.option(
    "--strict", is_flag=True, help="Leave out attempts that needed any repair but final_newline or offset."
)
guarded_option = click.option(
    "--guarded", is_flag=True, help="Count net_units_guarded, and leave out attempts flagged hardcoded_test_input."
)
