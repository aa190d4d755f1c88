"""`parsimony verify`."""

from typing import Any

import click

from parsimony.core.errors import InputError
from pipeline.cli.execution_options import workers_option
from pipeline.cli.input_options import input_options
from pipeline.cli.options import format_option
from pipeline.cli.verify_report import print_report
from pipeline.io.locations import Folder
from pipeline.operations.original_inputs import InputOverrides
from pipeline.operations.recomputing import Sampling
from pipeline.operations.verify import Request, check


@click.command(context_settings={"allow_extra_args": True})
@click.argument("url", metavar="RUN")
@click.option(
    "--against",
    multiple=True,
    metavar="REF...",
    help="Compare with runs, manifests, upstream's records, tables or boards: files, folders, globs or URLs.",
)
@click.option("--language", type=str.lower, metavar="L", help="The language of a board that names none.")
@click.option("--recompute", metavar="N|all", help="Measure this many rows again from the original inputs.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="N", help="Chooses the rows of --recompute.")
@input_options
@workers_option
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    default=Request.limit,
    show_default=True,
    metavar="N",
    help="Name at most N attempts of each kind; 0 names them all.",
)
@format_option
def command(
    url: str,
    against: tuple[str, ...],
    language: str | None,
    recompute: str | None,
    seed: int,
    workers: int | None,
    limit: int,
    output_format: str,
    **whereabouts: Any,
) -> None:
    """Check a run's hashes, and compare its figures with published ones or with a new measurement."""
    more = click.get_current_context().args  # --against takes all that a shell's glob gives
    if more and not against:
        raise InputError(f"verify takes one RUN. To compare it with {more[0]}, put --against before that.")
    sampling = None if recompute is None else Sampling(_sample_size(recompute), seed, workers)
    report = check(Folder(url), Request([*against, *more], language, sampling, InputOverrides(**whereabouts), limit))
    print_report(report, output_format)
    if not report.ok:
        raise SystemExit(1)


def _sample_size(text: str) -> int | None:
    if text.lower() == "all":
        return None
    if not text.isdecimal() or len(text) > 15 or not int(text):
        raise InputError(f"--recompute takes a number of rows from 1, or `all`, not {text!r}.")
    return int(text)
