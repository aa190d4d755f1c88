"""`parsimony report`."""

import os

import click

from parsimony.core.errors import InputError
from pipeline.cli.output import note
from pipeline.cli.showing import whole_run
from pipeline.cli.variant_options import LARGEST_COUNT, min_peers_option, min_tasks_option
from pipeline.io.locations import Folder
from pipeline.model.addresses import is_url, without_secrets
from pipeline.query import Variant
from pipeline.report import Limits, page_contents, render


@click.command()
@click.argument("url", metavar="RUN")
@click.option("--out", required=True, metavar="FILE.html", help="Where the page goes: a path or a URL.")
@min_peers_option
@min_tasks_option
@click.option(
    "--max-attempts",
    type=click.IntRange(0, LARGEST_COUNT),
    default=Limits.max_attempts,
    show_default=True,
    metavar="N",
    help="List tasks up to this many attempts. Rankings always use them all.",
)
@click.option(
    "--max-compared",
    type=click.IntRange(0, LARGEST_COUNT),
    default=Limits.max_compared,
    show_default=True,
    metavar="N",
    help="Compare the first N submissions of each board with each other.",
)
def command(url: str, out: str, min_peers: int, min_tasks: int, max_attempts: int, max_compared: int) -> None:
    """Write a run as one HTML page that loads nothing from the network."""
    folder, name = _destination(out)
    with whole_run(url) as run:
        variant = Variant(min_peers=min_peers, min_tasks=min_tasks)
        page = render(page_contents(run, variant, Limits(max_attempts, max_compared)))
        folder.write(name, page)
        note(f"Wrote {without_secrets(out)} ({len(page) / 1e6:.1f} MB).")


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
