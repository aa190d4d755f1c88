"""What `verify` and `bundle` share: the flags that say where a run's original inputs are now."""

from collections.abc import Callable
from typing import TypeVar

import click

from pipeline.cli.options import cache_option

_Command = TypeVar("_Command", bound=Callable[..., None])


def input_options(command: _Command) -> _Command:
    options = [
        click.option("--config", metavar="CONFIG", help="Where the inputs are now. [default: as the run recorded]"),
        click.option("--repo-url", metavar="TEMPLATE", help="Where repositories are, with {owner} and {name}."),
        cache_option,
        click.option("--offline", is_flag=True, help="Download and fetch nothing; use what the cache holds."),
    ]
    for option in reversed(options):
        command = option(command)
    return command
