"""`parsimony report`."""

from pathlib import Path

import click

from pipeline.cli.options import count_option, input_options, min_peers_option, min_tasks_option
from pipeline.cli.output import note
from pipeline.operations.original_inputs import InputOverrides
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
@click.option("--code", is_flag=True, help="Also put in the changed lines, read again from the run's inputs.")
@count_option("--max-code", Limits.max_code, "With --code, put in tasks up to this many added and deleted units.")
@input_options
def command(
    url: str,
    out: str,
    min_peers: int,
    min_tasks: int,
    max_attempts: int,
    max_compared: int,
    code: bool,
    max_code: int,
    config: str | None,
    repo_url: str | None,
    cache: Path | None,
    offline: bool,
) -> None:
    """Write a run as one HTML page that loads nothing from the network."""
    variant, limits = Variant(min_peers=min_peers, min_tasks=min_tasks), Limits(max_attempts, max_compared, max_code)
    result = report(url, out, variant, limits, InputOverrides.of(config, repo_url, cache, offline) if code else None)
    note(*result.notes)
    require_complete(result.manifest)
    if result.lacks_code:
        raise SystemExit(1)
