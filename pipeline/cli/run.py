from dataclasses import asdict
from pathlib import Path

import click

from parsimony.core.cache_folder import default_cache
from parsimony.core.errors import InputError
from pipeline.cli.execution_options import announce, attempt_timeout_option, workers_option
from pipeline.cli.options import cache_option, format_option
from pipeline.cli.output import note, print_rows
from pipeline.cli.rank import show_run
from pipeline.execution.ray_session import address_of_enclosing_job
from pipeline.execution.runner import forecast, run_benchmark
from pipeline.execution.settings import Parsers, Settings
from pipeline.execution.versions import PYTHON_MINOR
from pipeline.io.config_files import load_config
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import Benchmark
from pipeline.operations.base_sources import base_source
from pipeline.sources import load_benchmark


@click.command()
@click.argument("config_location", metavar="CONFIG")
@click.option("--out", metavar="RUN", help="Where the run goes: a folder or a URL. [default: the config's output]")
@click.option("--repo-url", metavar="TEMPLATE", help="Where repositories are, with {owner} and {name}.")
@cache_option
@workers_option
@click.option("--address", metavar="RAY", help="Join this Ray cluster: HOST:PORT, or auto.")
@click.option("--dry-run", is_flag=True, help="Only print what would be fetched, measured and reused.")
@click.option("--offline", is_flag=True, help="Download and fetch nothing; use what the cache holds.")
@click.option("--refresh", is_flag=True, help="Download again what the cache holds.")
@attempt_timeout_option
@format_option
def command(
    config_location: str,
    out: str | None,
    repo_url: str | None,
    cache: Path | None,
    workers: int | None,
    address: str | None,
    dry_run: bool,
    offline: bool,
    refresh: bool,
    attempt_timeout: float,
    output_format: str,
) -> None:
    """Measure a benchmark, resuming if possible, and print its ranking."""
    if offline and refresh:
        raise InputError("--refresh downloads and --offline forbids it. Leave one out.")
    if address and workers == 0:
        raise InputError("--workers 0 stays in this process and --address joins a cluster. Leave one out.")
    cache = cache and cache.expanduser().absolute()  # a cluster's nodes have other working folders
    config = load_config(config_location)
    output = out or config.output
    if not output:
        raise InputError(f"{config_location} has no `output`. Add one, or give --out.")
    if config.python and config.python.split(".")[:2] != PYTHON_MINOR.split("."):
        note(
            f"The config asks for Python {config.python} and this is {PYTHON_MINOR}: some files may parse on only one."
        )

    settings = Settings(
        output=output,
        bases=base_source(config, repo_url, cache, offline),
        cache=cache,
        parsers=Parsers(cache, config.parsers.typescript),
        workers=workers,
        address=address or address_of_enclosing_job(),
        attempt_seconds=attempt_timeout,
    )
    benchmark = load_benchmark(
        config, cache=cache or default_cache(), offline=offline, refresh=refresh, dry_run=dry_run
    )
    if dry_run:
        _show_forecast(benchmark, settings, output_format)
        return
    result = run_benchmark(benchmark, settings)
    announce(result, without_secrets(output))
    show_run(output, output_format)
    if not result.manifest.complete:
        raise SystemExit(1)


def _show_forecast(benchmark: Benchmark, settings: Settings, output_format: str) -> None:
    repos = forecast(benchmark, settings)
    print_rows(map(asdict, repos), output_format)
    for warning in benchmark.notes:
        note(warning)
    note(
        f"Would download {sum(repo.download for repo in repos):,} patches, "
        f"fetch {sum(repo.clone == 'to fetch' for repo in repos):,} repositories, "
        f"measure {sum(repo.measure for repo in repos):,} rows and reuse {sum(repo.reuse for repo in repos):,}."
    )
