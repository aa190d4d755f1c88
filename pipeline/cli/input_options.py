"""Flags that `verify` shares with `import` and `bundle`: where input files are, and how they are encoded."""

from collections.abc import Callable
from typing import TypeVar

import click

from pipeline.cli.options import cache_option

_Command = TypeVar("_Command", bound=Callable[..., None])

encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of text files that have no byte-order mark, such as cp1252. [default: UTF-8]"
)


def input_options(command: _Command) -> _Command:
    """Add the flags that say where a run's original inputs are now."""
    options = [
        click.option("--config", metavar="CONFIG", help="Where the inputs are now. [default: as the run recorded]"),
        click.option("--repo-url", metavar="TEMPLATE", help="Where repositories are, with {owner} and {name}."),
        cache_option,
        click.option("--offline", is_flag=True, help="Download and fetch nothing; use what the cache holds."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
