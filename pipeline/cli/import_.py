"""`parsimony import`."""

from typing import Any

import click

from pipeline.cli.options import encoding_option, format_option
from pipeline.cli.output import note
from pipeline.cli.rank import show_run
from pipeline.io.locations import Folder
from pipeline.operations.import_ import import_files


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--out", metavar="RUN", required=True, help="Where the run goes: a folder or a URL.")
@click.option("--name", metavar="NAME", help="What to call the run. [default: the last part of RUN]")
@click.option("--language", metavar="L", default="python", show_default=True, help="Of table rows that state none.")
@encoding_option
@format_option
def command(files: tuple[str, ...], out: str, output_format: str, **options: Any) -> None:
    """Make a run from published records or a table of measurements."""
    manifest, notes = import_files(files, out, **options)
    note(*notes)
    attempts = sum(entry.rows for entry in manifest.submissions)
    note(f"Imported {attempts:,} attempts of {len(manifest.submissions):,} submissions; the run is in {Folder(out)}")
    note(f"Digest: {manifest.digest}")
    show_run(out, output_format)
