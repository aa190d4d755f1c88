"""Labels each change with who wrote it: by the built-in marks, then the config's, then the overrides."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from parsimony.core.errors import InputError
from parsimony.git.attribution import OTHER_TOOL, AgentMark, Attribution, attribute, combine
from pipeline.sources.history.config import HistorySpec, Override
from pipeline.sources.history.log import Change, Commit, Log

MIXED, UNATTRIBUTED, BOT = "mixed", "unattributed", "bot"


class Label(NamedTuple):
    """A row's submission, tool and model."""

    submission: str
    tool: str | None = None
    model: str | None = None


class Authors:
    def __init__(self, spec: HistorySpec, log: Log) -> None:
        self._patterns = [mark.compiled() for mark in spec.marks]
        self._ignored = spec.ignore_marks
        self._bots = set(spec.bots)
        self._overrides, self.unmatched_overrides = match_overrides(spec.overrides, log.commits)

    def label(self, change: Change) -> Label:
        commits = [change.commit, *change.brought]
        whole = combine(
            merges=[self._of_commit(commit) for commit in commits if len(commit.parents) > 1],
            commits=[self._of_commit(commit) for commit in commits if len(commit.parents) <= 1],
        )
        return _label_of(_overridden(whole, self._overrides.get(change.commit.id)))

    def _of_commit(self, commit: Commit) -> Attribution:
        found = attribute(commit.author_name, commit.author_email, commit.message, self._patterns, self._ignored)
        if not found.marks and self._bots & {commit.author_name.lower(), commit.author_email.lower()}:
            found = Attribution(bot=commit.author_name.lower() or commit.author_email.lower())
        return _overridden(found, self._overrides.get(commit.id))


def match_overrides(overrides: Iterable[Override], commits: Iterable[str]) -> tuple[dict[str, Override], list[str]]:
    """Returns the override of each commit that has one, and where those that match no commit are written."""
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


def _overridden(found: Attribution, override: Override | None) -> Attribution:
    """Returns the attribution that an override gives. The tools that were found stay, unless it names one."""
    if override is None:
        return found
    if override.model == UNATTRIBUTED:
        return Attribution()
    if override.model == BOT:
        return Attribution(bot=override.tool or found.bot or BOT)
    tools = [override.tool] if override.tool else found.tools or [None]
    return Attribution(frozenset(AgentMark(tool, override.model) for tool in tools))


def _label_of(attribution: Attribution) -> Label:
    if not attribution.marks:
        return Label(BOT, attribution.bot) if attribution.bot else Label(UNATTRIBUTED)
    tool, model = _only_or_mixed(attribution.tools), _only_or_mixed(attribution.models)
    if model and _has_tool_without_model(attribution):
        model = MIXED
    return Label(model or tool or OTHER_TOOL, tool, model)


def _only_or_mixed(names: Sequence[str]) -> str | None:
    return MIXED if len(names) > 1 else next(iter(names), None)


def _has_tool_without_model(attribution: Attribution) -> bool:
    """True if a second tool took part without naming its model, which may well be another."""
    naming = {mark.tool for mark in attribution.marks if mark.model}
    return len(attribution.tools) > 1 and not naming.issuperset(attribution.tools)
