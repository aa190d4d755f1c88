"""Chooses where a config's base files come from."""

from pathlib import Path

from pipeline.cli.output import note
from pipeline.model.config import Config
from pipeline.repos.bases import BaseSource
from pipeline.repos.bundle import CONFIG, BundledBases
from pipeline.repos.clones import CloneCache, checked_template


def base_source(config: Config, repo_url: str | None, cache: Path | None, offline: bool = False) -> BaseSource:
    """A bundle reaches for no repository, unless `repo_url` names one for the files that it lacks."""
    clones = CloneCache(checked_template(repo_url or config.repos.url), cache, offline)
    if not config.repos.bundle:
        return clones
    bundle = BundledBases(config.repos.bundle, clones if repo_url else None)
    if not bundle.has_original_config:
        note(f"The bundle's {CONFIG} was edited, so this run may differ from the one that was bundled.")
    return bundle
