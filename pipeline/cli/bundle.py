"""`parsimony bundle`."""

import shlex
from typing import Any

import click

from pipeline.cli.options import input_options
from pipeline.cli.output import note
from pipeline.io.locations import Folder
from pipeline.operations.bundle import write_bundle
from pipeline.repos.bundle import CONFIG


@click.command()
@click.argument("url", metavar="RUN")
@click.option("--out", metavar="DIR", required=True, help="Where the bundle goes: a new folder, or a URL.")
@click.option("--overwrite", is_flag=True, help="Replace a bundle that was changed, or is of something else.")
@input_options
def command(url: str, out: str, **options: Any) -> None:
    """Write everything that is needed to repeat a run offline."""
    folder = Folder(out)
    index, size, notes = write_bundle(url, out, **options)
    note(*notes)
    note(
        f"Wrote {size / 1e6:,.1f} MB to {folder}. `parsimony run {shlex.quote(f'{folder}/{CONFIG}')}` repeats the run."
    )
    note(f"Digest: {index.digest}")
