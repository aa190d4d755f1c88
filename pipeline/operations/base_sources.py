"""Chooses where a config's base files come from."""

from pathlib import Path

from pipeline.model.config import Config
from pipeline.repos.bases import BaseSource
from pipeline.repos.bundle import CONFIG, BundledBases
from pipeline.repos.clones import CloneCache, checked_template


def base_source(config: Config, repo_url: str | None, cache: Path | None, offline: bool = False) -> BaseSource:
    """A bundle reaches for no repository, unless `repo_url` names one for the files that it lacks."""
    clones = CloneCache(checked_template(repo_url or config.repos.url), cache, offline)
    if not config.repos.bundle:
        return clones
    return BundledBases(config.repos.bundle, clones if repo_url else None)


def base_notes(bases: BaseSource) -> list[str]:
    """What a user should know about a source that `base_source` gave."""
    if isinstance(bases, BundledBases) and not bases.has_original_config:
        return [f"The bundle's {CONFIG} was edited, so this run may differ from the one that was bundled."]
    return []
