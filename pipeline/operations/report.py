"""Writes a stored run as one HTML page."""

import os
from dataclasses import dataclass

from parsimony.core.errors import InputError
from pipeline.io.locations import Folder
from pipeline.model.addresses import is_url, without_secrets
from pipeline.query import Variant, querying
from pipeline.query.notices import run_notes
from pipeline.report import Limits, page_contents, render
from pipeline.store.manifest import Manifest


@dataclass(frozen=True)
class Report:
    manifest: Manifest
    notes: list[str]


def report(url: str | os.PathLike[str], out: str, variant: Variant, limits: Limits) -> Report:
    """Write the page to `out`, a path or an object store's URL. An incomplete run's page says that it is."""
    folder, name = _destination(out)
    with querying(url) as run:
        page = render(page_contents(run, variant, limits))
        folder.write(name, page)
        return Report(run.manifest, [*run_notes(run), f"Wrote {without_secrets(out)} ({len(page) / 1e6:.1f} MB)."])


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
