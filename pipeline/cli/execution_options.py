"""What `run` and `history` share: the flags that say where work happens, and the closing lines."""

import click

from pipeline.cli.output import note
from pipeline.execution.runner import RunResult
from pipeline.execution.settings import ATTEMPT_SECONDS

workers_option = click.option(
    "--workers",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many shards are measured at once; 0 stays in this process. [default: every core]",
)
attempt_timeout_option = click.option(
    "--attempt-timeout",
    type=click.IntRange(min=1, max=86400),
    default=ATTEMPT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="An attempt that takes longer gets the status worker_failed.",
)


def announce(result: RunResult, output: str) -> None:
    note(f"Measured {result.measured:,} rows and reused {result.reused:,}; the run is in {output}")
    note(f"Digest: {result.manifest.digest}")
