"""Chooses where a config's base files come from."""

from pathlib import Path

from pipeline.config import Config
from pipeline.execution.bases import BaseSource
from pipeline.execution.clones import CloneCache, checked_template


def base_source(config: Config, repo_url: str | None, cache: Path | None, offline: bool = False) -> BaseSource:
    return CloneCache(checked_template(repo_url or config.repos.url), cache, offline)
