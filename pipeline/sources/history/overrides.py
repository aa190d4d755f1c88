"""A table of commit and model, which has the last word on who wrote a change."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from parsimony.core.errors import InputError
from parsimony.git.attribution import AgentMark, Attribution
from parsimony.git.model_names import model_name
from pipeline.io.reading import Record, is_blank, read_records
from pipeline.sources.history.config import Override
from pipeline.sources.history.labels import BOT, UNATTRIBUTED

_FIELDS = {"commit": ["sha", "hash", "commit_sha", "commit_hash", "commit_id", "task_id"], "model": [], "tool": []}
_COMMIT = re.compile(r"(?:\S*/commits?/|')?([0-9a-f]{7,64})")  # a link, or the apostrophe that keeps a cell as text


def read_overrides(location: str) -> Iterator[Override]:
    """A row with neither a model nor a tool overrides nothing, so a list of all commits can be filled in in part."""
    for record in read_records(location, _FIELDS, required=["commit", "model"]):
        model, tool = _name(record, "model"), _name(record, "tool")
        if model or tool:
            commit = _COMMIT.fullmatch(record.text("commit").lower())
            if commit is None:
                raise record.error("commit", "is not a commit id; give 7 or more of its hex digits, saved as text")
            yield Override(commit=commit[1], model=model, tool=tool, origin=record.origin)


def match_overrides(overrides: Iterable[Override], commits: Iterable[str]) -> tuple[dict[str, Override], list[str]]:
    """The override of each commit that has one, and where those that match no commit are written."""
    ids = sorted(commits)
    matched: dict[str, Override] = {}
    unmatched = []
    for override in overrides:
        start = bisect_left(ids, override.commit)
        found = [commit for commit in ids[start : start + 2] if commit.startswith(override.commit)]
        if len(found) > 1:
            raise InputError(f"{override.origin}: several commits start with {override.commit}; give more digits")
        if not found:
            unmatched.append(f"{override.origin} ({override.commit})")
            continue
        first = matched.setdefault(found[0], override)
        if (first.model, first.tool) != (override.model, override.tool):
            raise InputError(
                f"{override.origin}: commit {override.commit} has another model or tool at {first.origin}; "
                "remove one of the rows, or write `mixed`"
            )
    return matched, unmatched


def overridden(found: Attribution, override: Override | None) -> Attribution:
    """The tools that were found stay, unless the override names one."""
    if override is None:
        return found
    if override.model == UNATTRIBUTED:
        return Attribution()
    if override.model == BOT:
        return Attribution(bot=override.tool or found.bot or BOT)
    tools = [override.tool] if override.tool else found.tools or [None]
    return Attribution(frozenset(AgentMark(tool, override.model) for tool in tools))


def _name(record: Record, field: str) -> str | None:
    text = record.optional_text(field)
    if text is None or is_blank(text):
        return None
    return (model_name(text) if field == "model" else "-".join(text.lower().split())) or None
