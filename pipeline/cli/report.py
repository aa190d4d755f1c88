"""`parsimony report`."""

import click

from pipeline.cli.options import count_option, min_peers_option, min_tasks_option
from pipeline.cli.output import note
from pipeline.operations.report import report
from pipeline.query import Variant
from pipeline.query.notices import require_complete
from pipeline.report import Limits


@click.command()
@click.argument("url", metavar="RUN")
@click.option("--out", required=True, metavar="FILE.html", help="Where the page goes: a path or a URL.")
@min_peers_option
@min_tasks_option
@count_option(
    "--max-attempts", Limits.max_attempts, "List tasks up to this many attempts. Rankings always use them all."
)
@count_option("--max-compared", Limits.max_compared, "Compare the first N submissions of each board with each other.")
def command(url: str, out: str, min_peers: int, min_tasks: int, max_attempts: int, max_compared: int) -> None:
    """Write a run as one HTML page that loads nothing from the network."""
    result = report(url, out, Variant(min_peers=min_peers, min_tasks=min_tasks), Limits(max_attempts, max_compared))
    note(*result.notes)
    require_complete(result.manifest)
