"""`parsimony import` and `parsimony merge`."""

from typing import Any, Literal

from pipeline.cli.output import note
from pipeline.cli.rank import show_run
from pipeline.io.locations import Folder
from pipeline.operations.import_and_merge import combine
from pipeline.query.notices import require_complete

_DONE = {"import": "Imported", "merge": "Merged"}


def command(
    kind: Literal["import", "merge"], files: tuple[str, ...], out: str, output_format: str, **options: Any
) -> None:
    manifest, notes = combine(kind, files, out, **options)
    attempts, submissions = sum(entry.rows for entry in manifest.submissions), len(manifest.submissions)
    note(*notes, f"{_DONE[kind]} {attempts:,} attempts of {submissions:,} submissions; the run is in {Folder(out)}")
    note(f"Digest: {manifest.digest}")
    show_run(out, output_format)
    require_complete(manifest)
