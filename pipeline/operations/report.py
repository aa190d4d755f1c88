"""Writes a stored run as one HTML page."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from parsimony.core.errors import InputError
from parsimony.explaining.lines import FileExplanation
from pipeline.io.locations import Folder
from pipeline.model.addresses import is_url, without_secrets
from pipeline.model.defaults import Limits
from pipeline.operations.changed_code import COLUMNS, ChangedCode, changed_code
from pipeline.operations.original_inputs import InputOverrides
from pipeline.published.findings import Key
from pipeline.published.rows import key_of
from pipeline.query import Variant, querying
from pipeline.query.notices import run_notes
from pipeline.report import Contents, page_contents, render
from pipeline.store.manifest import Manifest

_MOST_REASONS = 3


@dataclass(frozen=True)
class Report:
    manifest: Manifest
    notes: list[str]
    lacks_code: bool  # the run's inputs no longer give some code that it measured


def report(
    url: str | os.PathLike[str], out: str, variant: Variant, limits: Limits, code_from: InputOverrides | None = None
) -> Report:
    """Write the page to `out`, a path or an object store's URL. It holds changed lines only with `code_from`."""
    folder, name = _destination(out)
    code: dict[Key, ChangedCode] = {}

    def read_code(keys: Collection[Key]) -> dict[Key, tuple[Sequence[FileExplanation], str | None]]:
        query = f"SELECT {COLUMNS} FROM _rows WHERE task_id IN (SELECT unnest($task_ids::VARCHAR[]))"
        rows = [row for row in run.rows(query, task_ids=list({key[1] for key in keys})) if key_of(row) in keys]
        code.update(changed_code(run, rows, code_from or InputOverrides()))
        return {key: (each.files, each.why_not) for key, each in code.items()}

    with querying(url) as run:
        contents = page_contents(run, variant, limits, read_code if code_from else None)
        folder.write(name, page := render(contents))
        notes = run_notes(run)
    if code_from:
        notes += _code_notes(contents, code.values())
    notes.append(f"Wrote {without_secrets(out)} ({len(page) / 1e6:.1f} MB).")
    return Report(run.manifest, notes, any(each.is_fault for each in code.values()))


def _code_notes(contents: Contents, code: Collection[ChangedCode]) -> Iterator[str]:
    reasons = Counter(each.why_not for each in code if each.why_not)
    yield f"The page holds the changed lines of {len(code) - reasons.total():,} attempts."
    for reason, count in reasons.most_common(_MOST_REASONS):
        yield f"No code for {count:,} of the attempts. {reason}"
    if left_out := sum("has_code" not in task for board in contents.details for task in board["tasks"]):
        yield f"The code of {left_out:,} of its tasks is left out. A larger --max-code would hold it."


def _destination(out: str) -> tuple[Folder, str]:
    if out.startswith(("http://", "https://")):
        raise InputError(f"cannot write to {without_secrets(out)}. Give --out a path or an object store's URL.")
    parent, name = out.rsplit("/", 1) if is_url(out) and "/" in out else os.path.split(out)
    # The suffix keeps a slip of the hand from replacing a config or a run's manifest.
    if not name.lower().endswith((".html", ".htm")):
        raise InputError(f"--out must name an HTML file, such as index.html, not {without_secrets(out)!r}.")
    folder = Folder(parent + "/" if is_url(out) else parent)
    if folder.is_local and os.path.isdir(folder.path(name)):
        raise InputError(f"{out} is a folder. Give --out a file in it, such as {os.path.join(out, 'index.html')}.")
    return folder, name
