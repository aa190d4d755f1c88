from dataclasses import asdict
from typing import Any

from pipeline.cli.output import note, print_rows
from pipeline.cli.progress import announce, shown_progress
from pipeline.cli.rank import show_run
from pipeline.execution.runner import RepoForecast
from pipeline.model.addresses import without_secrets
from pipeline.model.benchmark import describe_layouts
from pipeline.operations import run as operation


def command(config_location: str, output_format: str, dry_run: bool, **options: Any) -> None:
    if dry_run:
        for name in ("workers", "address", "attempt_timeout"):
            del options[name]
        _show_forecast(*operation.dry_run(config_location, **options), output_format)
        return
    with shown_progress() as progress:
        result = operation.run(config_location, progress=progress, **options)
    announce(result, without_secrets(result.out))
    note(*describe_layouts({each.name: each.layout for each in result.manifest.submissions}), *result.notes)
    show_run(result.out, output_format)
    if not result.complete:
        raise SystemExit(1)


def _show_forecast(repos: list[RepoForecast], notes: list[str], output_format: str) -> None:
    print_rows(map(asdict, repos), output_format)
    for warning in notes:
        note(warning)
    note(
        f"Would download {sum(repo.download for repo in repos):,} patches, "
        f"fetch {sum(repo.clone == 'to fetch' for repo in repos):,} repositories, "
        f"measure {sum(repo.measure for repo in repos):,} rows and reuse {sum(repo.reuse for repo in repos):,}."
    )
