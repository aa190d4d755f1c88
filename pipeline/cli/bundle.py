"""`parsimony bundle`."""

import shlex
from typing import Any

from pipeline.cli.output import note
from pipeline.io.locations import Folder
from pipeline.operations.bundle import write_bundle
from pipeline.repos.bundle import CONFIG


def command(url: str, out: str, **options: Any) -> None:
    folder = Folder(out)
    index, size, notes = write_bundle(url, out, **options)
    note(*notes)
    note(
        f"Wrote {size / 1e6:,.1f} MB to {folder}. `parsimony run {shlex.quote(f'{folder}/{CONFIG}')}` repeats the run."
    )
    note(f"Digest: {index.digest}")
