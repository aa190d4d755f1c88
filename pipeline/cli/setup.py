from pathlib import Path

import click

from pipeline.cli.options import cache_option
from pipeline.cli.output import note
from pipeline.operations.setup import install_typescript


@click.command()
@click.argument("parser", type=click.Choice(["typescript"]))
@cache_option
def command(parser: str, cache: Path | None) -> None:
    """Install the pinned JavaScript and TypeScript parser with npm, and print its folder."""
    installed = install_typescript(cache)
    note(*installed.notes)
    click.echo(installed.folder)
