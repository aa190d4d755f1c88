"""Makes a run out of rows that are already measured: other runs, upstream's records, or tables."""

import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Literal

import pyarrow as pa

from parsimony.core.errors import InputError
from pipeline.io.locations import Folder, base_name
from pipeline.model.addresses import is_url, without_secrets
from pipeline.published.combining import Combination, RowAndOrigin
from pipeline.published.files import fresh_fetcher
from pipeline.store.manifest import Manifest
from pipeline.store.replacing import OutputFolder
from pipeline.store.shards import rows_to_table
from pipeline.store.spool import Spool
from pipeline.store.writer import write_run

_SHARD_ROWS = 16384
_shard_order = itemgetter("language", "task_id", "submission", "attempt")


def combine(
    kind: Literal["import", "merge"],
    sources: Sequence[str],
    out: str | os.PathLike[str],
    *,
    name: str | None = None,
    language: str = "python",
    encoding: str | None = None,
    threshold: float | None = None,
    overwrite: bool = False,
) -> tuple[Manifest, list[str]]:
    """Write the run, and return its manifest and notes. `language` is that of table rows that state none.

    An import takes every row on trust. A merge keeps measured rows measured, and each submission to one source.
    """
    folder, notes = Folder(out), list[str]()
    OutputFolder(folder)  # refuses a folder of other files before anything is read
    sources = [each if is_url(each) else os.path.abspath(os.path.expanduser(each)) for each in sources]
    with fresh_fetcher(encoding) as fetcher, Spool[RowAndOrigin](key_width=4) as spool:
        combination = Combination(kind, fetcher, language, threshold)
        spool.extend((_shard_order(row), (row, origin)) for row, origin in combination.rows(sources))
        if not len(spool):
            names = ", ".join(map(without_secrets, sources))
            raise InputError(f"there are no attempts in {names}. Give published records or a table of them.")
        _refuse_repeats(spool)
        description = combination.describe(name or base_name(str(folder)), sources)
        manifest = write_run(folder, description, _shards(spool), overwrite=overwrite, notes=notes)
    return manifest, description.notes + notes


def _refuse_repeats(spool: Spool[RowAndOrigin]) -> None:
    for (key, (_, first)), (next_key, (row, second)) in pairwise(spool.items()):
        if key == next_key:
            raise InputError(
                f"{second}: submission {row['submission']!r} already has attempt {row['attempt']} at task "
                f"{row['task_id']!r}, from {first}. Remove one of them, or number them in an `attempt` column."
            )


def _shards(spool: Spool[RowAndOrigin]) -> Iterator[pa.Table]:
    """The rows in key order, so that shards do not depend on the order of the files."""
    for start in range(0, len(spool), _SHARD_ROWS):
        yield rows_to_table(row for _, (row, _) in spool.items(start, start + _SHARD_ROWS))
