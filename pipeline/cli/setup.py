from pathlib import Path

import click

from parsimony.languages.typescript.package import VERSION, install
from pipeline.cli.options import cache_option
from pipeline.cli.output import note


@click.command()
@click.argument("parser", type=click.Choice(["typescript"]))
@cache_option
def command(parser: str, cache: Path | None) -> None:
    """Install the pinned JavaScript and TypeScript parser with npm, and print its folder."""
    folder = install(cache)
    note(f"{parser} {VERSION} is installed.")
    click.echo(folder)
