"""`parsimony review` and `parsimony review init`."""

import sys
from pathlib import Path
from typing import Any

import click

from pipeline.cli.output import note
from pipeline.cli.review_output import show
from pipeline.operations.review import init_reviewer, review


@click.pass_context
def command(context: click.Context, /, repo: Path | None, output_format: str, **options: Any) -> None:
    if context.invoked_subcommand:
        context.obj = repo
        return
    if options["criteria"] == Path("-"):
        options["criteria"] = sys.stdin.buffer.read()
    options["exclude"] = list(options["exclude"])
    outcome = review(repo, progress=note, **options)
    show(outcome, output_format)
    context.exit(1 if outcome.failed else 0)


@click.pass_obj
def init(outer_repo: Path | None, repo: Path | None, force: bool) -> None:
    for line in init_reviewer(repo or outer_repo, force=force):
        note(line)
