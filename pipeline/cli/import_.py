"""`parsimony import`, and the flags and printing that `merge` shares with it."""

from typing import Any, Literal

import click

from pipeline.cli.execution_options import overwrite_option
from pipeline.cli.options import encoding_option, format_option
from pipeline.cli.output import note
from pipeline.cli.rank import show_run
from pipeline.io.locations import Folder
from pipeline.operations.import_and_merge import combine
from pipeline.query.notices import require_complete

threshold_option = click.option(
    "--threshold", type=float, metavar="REWARD", help="The least reward in a table that counts as resolved."
)


def combining_command(kind: Literal["import", "merge"], metavar: str, done: str, help: str) -> click.Command:
    @click.command(help=help)
    @click.argument("files", metavar=metavar, nargs=-1, required=True)
    @click.option("--out", metavar="RUN", required=True, help="Where the run goes: a folder or a URL.")
    @click.option("--name", metavar="NAME", help="What to call the run. [default: the last part of RUN]")
    @click.option("--language", metavar="L", default="python", show_default=True, help="Of table rows that state none.")
    @encoding_option
    @threshold_option
    @overwrite_option
    @format_option
    def command(files: tuple[str, ...], out: str, output_format: str, **options: Any) -> None:
        manifest, notes = combine(kind, files, out, **options)
        attempts, submissions = sum(entry.rows for entry in manifest.submissions), len(manifest.submissions)
        note(*notes, f"{done} {attempts:,} attempts of {submissions:,} submissions; the run is in {Folder(out)}")
        note(f"Digest: {manifest.digest}")
        show_run(out, output_format)
        require_complete(manifest)

    return command


command = combining_command(
    "import", "FILE...", "Imported", "Make a run from published records or a table of measurements."
)
