"""`parsimony init`."""

import shlex
from pathlib import Path
from typing import Any

import click

from pipeline.cli.options import encoding_option
from pipeline.cli.output import note
from pipeline.model.benchmark import describe_layouts
from pipeline.operations.init import init


@click.command("init")
@click.argument("tasks", required=False)
@click.argument("submissions", required=False)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="benchmark.toml",
    show_default=True,
    help="The config file to write.",
)
@click.option("--repo-url", metavar="TEMPLATE", help="Where the repositories are, with {owner} and {name}.")
@encoding_option
@click.option("--threshold", type=float, metavar="REWARD", help="The least reward that counts as resolved.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(tasks: str | None, submissions: str | None, out: Path, **options: Any) -> None:
    """Write a config for a tasks file and a folder of submissions.

    SUBMISSIONS may also be one submission's folder, in any harness's layout, a predictions file, a table of attempts
    or a path like 'results/{task}/model.patch'. With no arguments, tasks.* and submissions/ of the working folder are
    used. A folder of upstream's records, in place of either, is measured again from the addresses in it. Nothing is
    written unless they can be read.
    """
    result = init(tasks, submissions, out, **options)
    note(*describe_layouts({each.name: each.layout for each in result.submissions}))
    for warning in result.notes:
        note(f"Warning: {warning}")
    note(f"Wrote {out}. Tasks: {result.tasks}, submissions: {len(result.submissions)}, attempts: {result.attempts}.")
    note(f"Next: parsimony run {shlex.quote(str(out))}")
