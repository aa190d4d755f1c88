from pathlib import Path

import click

from pipeline.cli.output import note
from pipeline.operations.setup import install_typescript


def command(parser: str, cache: Path | None) -> None:
    installed = install_typescript(cache)
    note(*installed.notes)
    click.echo(installed.folder)
