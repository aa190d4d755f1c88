"""`parsimony init`."""

import os
import shlex
from pathlib import Path

import click

from parsimony.core.cache_folder import default_cache
from parsimony.core.errors import InputError
from pipeline.cli.output import note
from pipeline.io.config_files import parse_config
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.locations import write_atomically
from pipeline.model.config import DownloadsConfig
from pipeline.sources import load_benchmark
from pipeline.sources.starter import draft_config, find_tasks_here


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
    if out.exists() and not force:
        raise InputError(f"{out} exists; choose another --out, or replace it with --force")
    if tasks is None:
        tasks, submissions = find_tasks_here(), "submissions" if os.path.isdir("submissions") else None
    text = draft_config(tasks, submissions, repo_url, out, Fetcher(default_cache(), DownloadsConfig()))
    benchmark = load_benchmark(parse_config(text, str(out)), cache=default_cache(), dry_run=True)
    attempts = sum(1 for _ in benchmark.attempts())
    write_atomically(out, text.encode())
    for warning in benchmark.notes:
        note(f"Warning: {warning}")
    note(
        f"Wrote {out}. Tasks: {len(benchmark.tasks)}, submissions: {len(benchmark.submissions)}, attempts: {attempts}."
    )
    note(f"Next: parsimony run {shlex.quote(str(out))}")
