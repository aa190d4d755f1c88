"""Turns the marks of a change into its row's submission, tool and model."""

from collections.abc import Sequence
from typing import NamedTuple

from parsimony.git.attribution import OTHER_TOOL, Attribution

MIXED, UNATTRIBUTED, BOT = "mixed", "unattributed", "bot"


class Label(NamedTuple):
    submission: str
    tool: str | None = None
    model: str | None = None


def label_of(attribution: Attribution) -> Label:
    if not attribution.marks:
        return Label(BOT, attribution.bot) if attribution.bot else Label(UNATTRIBUTED)
    tool, model = _one(attribution.tools), _one(attribution.models)
    if model and _has_silent_partner(attribution):
        model = MIXED
    return Label(model or tool or OTHER_TOOL, tool, model)


def _one(names: Sequence[str]) -> str | None:
    return MIXED if len(names) > 1 else next(iter(names), None)


def _has_silent_partner(attribution: Attribution) -> bool:
    """Whether a second tool took part without naming its model, which may well be another."""
    naming = {mark.tool for mark in attribution.marks if mark.model}
    return len(attribution.tools) > 1 and not naming.issuperset(attribution.tools)
