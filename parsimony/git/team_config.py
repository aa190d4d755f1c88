"""Reads a team's budget and scope from a commit's parsimony.toml or pyproject.toml."""

import re
from dataclasses import replace
from typing import NamedTuple

from parsimony.core.scope import Scope
from parsimony.core.text import decode_text
from parsimony.git.budget import Budget
from parsimony.git.repository import Repository

_FILES = {"pyproject.toml": "tool.parsimony", "parsimony.toml": ""}  # and where the sections are; the last wins
_MAY_HAVE_SECTIONS = re.compile(rb"parsimony[\"']?\s*(?:[].]|=\s*\{)")


class TeamConfig(NamedTuple):
    budget: Budget = Budget()
    scope: Scope = Scope()

    def with_flags(self, flags: "TeamConfig") -> "TeamConfig":
        """A limit replaces the config's, as does `only`. Other globs are added."""
        budget, scope = flags
        limits = (own if given is None else given for given, own in zip(budget, self.budget, strict=True))
        include, exclude = self.scope.include + scope.include, self.scope.exclude + scope.exclude
        return TeamConfig(
            Budget(*limits), replace(scope, include=include, exclude=exclude, only=scope.only or self.scope.only)
        )


def config_blobs(repository: Repository, commit: str) -> list[str]:
    """Returns the ids of the blobs that `read_team_config` reads."""
    return [blob for name in _FILES if (blob := repository.blob_id(commit, name))]


def read_team_config(repository: Repository, commit: str) -> TeamConfig:
    config, present = TeamConfig(), repository.names_in(commit, "")
    for name, section in _FILES.items():
        content = name in present and repository.read_through_links(commit, name)
        if content and (not section or _MAY_HAVE_SECTIONS.search(content.replace(b"\0", b""))):
            from parsimony.git.team_config_keys import parse_sections  # pydantic takes as long to load as all the rest

            file = f"{name} at {commit[:12]}"
            budget, scope = parse_sections(decode_text(content, file), file, section)
            config = TeamConfig(config.budget if budget is None else Budget(**budget), scope or config.scope)
    return config
