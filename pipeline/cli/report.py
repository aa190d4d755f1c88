"""`parsimony report`."""

from pathlib import Path

from pipeline.cli.output import note
from pipeline.model.defaults import Limits
from pipeline.operations.original_inputs import InputOverrides
from pipeline.operations.report import report
from pipeline.query import Variant
from pipeline.query.notices import require_complete


def command(
    url: str,
    out: str,
    min_peers: int,
    min_tasks: int,
    max_attempts: int,
    max_compared: int,
    code: bool,
    max_code: int,
    config: str | None,
    repo_url: str | None,
    cache: Path | None,
    offline: bool,
) -> None:
    variant, limits = Variant(min_peers=min_peers, min_tasks=min_tasks), Limits(max_attempts, max_compared, max_code)
    result = report(url, out, variant, limits, InputOverrides.of(config, repo_url, cache, offline) if code else None)
    note(*result.notes)
    require_complete(result.manifest)
    if result.lacks_code:
        raise SystemExit(1)
