"""`parsimony init`."""

import shlex
from pathlib import Path

import click

from pipeline.cli.output import note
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
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(tasks: str | None, submissions: str | None, out: Path, repo_url: str | None, force: bool) -> None:
    """Write a config for a tasks file and a folder of submissions.

    SUBMISSIONS may also be one submission's folder, a predictions file or a table of attempts. With no arguments,
    tasks.* and submissions/ of the working folder are used. Nothing is written unless they can be read.
    """
    result = init(tasks, submissions, out, repo_url=repo_url, force=force)
    for warning in result.notes:
        note(f"Warning: {warning}")
    note(f"Wrote {out}. Tasks: {result.tasks}, submissions: {result.submissions}, attempts: {result.attempts}.")
    note(f"Next: parsimony run {shlex.quote(str(out))}")
