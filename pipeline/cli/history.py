import os
from datetime import datetime
from pathlib import Path

import click

from parsimony.core.errors import InputError, MissingPrerequisiteError
from parsimony.languages import LANGUAGES
from pipeline.cli.execution_options import announce, attempt_timeout_option, workers_option
from pipeline.cli.history_tables import show_history
from pipeline.cli.options import cache_option, format_option
from pipeline.cli.output import note
from pipeline.cli.scope_options import exclude_option, include_option, language_option, path_option
from pipeline.execution.runner import run_benchmark
from pipeline.execution.settings import Parsers, Settings
from pipeline.model.addresses import without_secrets
from pipeline.query import load_run
from pipeline.sources.history.config import HistoryConfig, HistorySpec, Override, load_history_config
from pipeline.sources.history.dates import period
from pipeline.sources.history.overrides import read_overrides
from pipeline.sources.history.source import History


def _period_end(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else period(text)[parameter.name == "until"]
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a date. Write 2026-03-31, 2026-03 or '90 days ago'.") from None


@click.command()
@click.argument("repo")
@click.option("--out", required=True, metavar="RUN", help="Where the run goes: a folder or a URL.")
@click.option("--branch", metavar="REV", help="The branch whose changes are measured.  [default: HEAD]")
@click.option("--since", callback=_period_end, metavar="DATE", help="Only changes accepted on or after this date.")
@click.option("--until", callback=_period_end, metavar="DATE", help="Only changes accepted on or before this date.")
@language_option
@path_option
@include_option
@exclude_option
@click.option("--config", "config_file", metavar="FILE", help="A TOML file with your own marks, bots and scope.")
@click.option("--overrides", metavar="FILE", help="A CSV of commit and model, which wins over any mark.")
@click.option("--trend", is_flag=True, help="Print every month's figures instead of the summary.")
@cache_option
@workers_option
@attempt_timeout_option
@format_option
def command(
    repo: str,
    out: str,
    branch: str | None,
    since: datetime | None,
    until: datetime | None,
    languages: tuple[str, ...],
    only: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    config_file: str | None,
    overrides: str | None,
    trend: bool,
    cache: Path | None,
    workers: int | None,
    attempt_timeout: float,
    output_format: str,
) -> None:
    """Measure the changes that a repository accepted, by the model that wrote them. REPO is a folder or a URL."""
    if since and until and since > until:
        raise InputError("--since is later than --until. Swap them.")
    config = load_history_config(config_file) if config_file else HistoryConfig()
    config.scope.only += only
    config.scope.include += include
    config.scope.exclude += exclude
    chosen = {"repo": repo, "branch": branch, "since": since, "until": until, "languages": sorted(set(languages))}
    spec = HistorySpec.model_validate(dict(config) | chosen | {"overrides": _overrides(overrides or config.overrides)})

    history = History(spec, cache)
    if os.path.isdir(repo) and not os.path.samefile(repo, history.location):
        note(f"Measuring all of {history.location}, which holds {repo}. To choose a part, give --path.")
    settings = Settings(out, history.bases, cache, _parsers(history, cache), workers, attempt_seconds=attempt_timeout)
    result = run_benchmark(history.benchmark(), settings)
    announce(result, without_secrets(out))
    run = load_run(out)
    with run.connection:
        show_history(run, output_format, trend)
    if not result.manifest.complete:
        raise SystemExit(1)


def _parsers(history: History, cache: Path | None) -> Parsers:
    """They are checked before any blob is fetched."""
    parsers = history.parsers(cache)
    try:
        parsers.require(LANGUAGES)
    except MissingPrerequisiteError as error:
        raise MissingPrerequisiteError(f"{error}\nOr choose other languages with --language.") from error
    return parsers


def _overrides(location: str | None) -> list[Override]:
    overrides = list(read_overrides(location)) if location else []
    if location and not overrides:
        note(f"{without_secrets(location)} has no row with a model or a tool, so it overrides nothing.")
    return overrides
