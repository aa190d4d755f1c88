"""`parsimony review` and `parsimony review init`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from parsimony.review.settings import FailOn, OpenAIApi, Provider, Settings
from pipeline.cli.output import note
from pipeline.cli.review_output import REVIEW_FORMATS, show
from pipeline.operations.review import init_reviewer, review

_FILE = click.Path(path_type=Path, readable=False)  # what is on disk does not matter if it is read from the base

_repo_option = click.option(
    "--repo", type=click.Path(path_type=Path), metavar="DIR", help="The repository.  [default: the current folder]"
)


def _limit(name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    """Returns the option for a limit. Its default is applied later, since a config comes in between."""
    default = Settings.model_fields[name.replace("-", "_")].default
    return click.option(f"--{name}", type=int, metavar=metavar, help=f"{help}  [default: {default}]")


@click.group(invoke_without_command=True, subcommand_metavar="[init]")
@_repo_option
@click.option("--base", metavar="REV", help="What the branch will be merged into.  [default: the default branch]")
@click.option("--provider", type=click.Choice(get_args(Provider)), help="Whose API to use. With none, nothing is sent.")
@click.option("--model", metavar="NAME", help="The reviewing model.")
@click.option("--base-url", metavar="URL", help="Another server, such as llama.cpp, vLLM or Ollama.")
@click.option(
    "--openai-api",
    type=click.Choice(get_args(OpenAIApi)),
    help="[default: responses for OpenAI's own service, else chat]",
)
@click.option("--config", type=_FILE, metavar="FILE", help="Settings, in TOML. In the repository, read from the base.")
@click.option(
    "--criteria",
    type=_FILE,
    metavar="FILE",
    help="Acceptance criteria, or - for standard input. If committed, read from the base.",
)
@click.option("--exclude", metavar="GLOB", multiple=True, help="Files that are not sent, as in .gitignore. Repeatable.")
@click.option("--state", type=_FILE, metavar="DIR", help="Where rounds are kept.  [default: under .git]")
@click.option("--test-command", metavar="COMMAND", help="Run this in a throwaway checkout, and pass on its result.")
@click.option(
    "--fail-on",
    type=click.Choice(get_args(FailOn)),
    help="The least severity that exits with 1.  [default: should-fix]",
)
@click.option("--reset", is_flag=True, help="Forget this branch's rounds and stored results first.")
@_limit("max-turns", "N", "Requests for each part of the diff.")
@_limit("max-tokens", "N", "Tokens in and out for the whole review.")
@_limit("max-answer-tokens", "N", "Tokens in one answer, with its thinking.")
@_limit("part-size", "N", "Characters of diff in one part.")
@_limit("timeout", "SECONDS", "For one request, and for the test command.")
@_limit("retries", "N", "For a request that fails.")
@click.option("--format", "output_format", type=click.Choice(REVIEW_FORMATS), default="table", show_default=True)
@click.pass_context
def command(context: click.Context, /, repo: Path | None, output_format: str, **options: Any) -> None:
    """Have a model review the current branch's diff, blind to what its author said."""
    if context.invoked_subcommand:
        context.obj = repo
        return
    if options["criteria"] == Path("-"):
        options["criteria"] = sys.stdin.buffer.read()
    options["exclude"] = list(options["exclude"])
    outcome = review(repo, progress=note, **options)
    show(outcome, output_format)
    context.exit(1 if outcome.failed else 0)


@command.command()
@_repo_option
@click.option("--force", is_flag=True, help="Replace a file that differs from the built-in reviewer.")
@click.pass_obj
def init(outer_repo: Path | None, repo: Path | None, force: bool) -> None:
    """Write the reviewer's definition, .claude/agents/diff-reviewer.md."""
    for line in init_reviewer(repo or outer_repo, force=force):
        note(line)
