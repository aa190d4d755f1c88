"""Compares two submissions of a stored run."""

import os
from dataclasses import dataclass
from typing import Any

from parsimony.core.errors import InputError
from pipeline.model.benchmark import HUMAN
from pipeline.model.defaults import HEAVIEST_TASKS
from pipeline.query import Variant, querying
from pipeline.query.comparison import compare_pairs, coverage_warnings, pair_warnings
from pipeline.query.database import PEERS
from pipeline.query.notices import run_notes
from pipeline.query.variants import check_language, check_variant, find_submission, guard_notes, has_references
from pipeline.store.manifest import Manifest, SubmissionEntry

_NOTHING_SHARED = "They solved no task in common that was measured, so they cannot be compared."
_NO_PEERS = f"No measured task was also solved by {Variant.min_peers} other ranked submissions, so there are no peers."


@dataclass(frozen=True)
class Comparison:
    manifest: Manifest
    a: SubmissionEntry
    b: SubmissionEntry
    rows: list[dict[str, Any]]  # one for each board on which they share a task
    warnings: list[str]  # why the rows say less than they seem to
    notes: list[str]


def compare(
    url: str | os.PathLike[str],
    a: str,
    b: str,
    variant: Variant,
    *,
    language: str | None = None,
    top: int = HEAVIEST_TASKS,
) -> Comparison:
    """Two submissions, given by name or label, compared on the tasks that both solved."""
    with querying(url) as run:
        if run.manifest.kind == "history":
            raise InputError(f"{run.folder} holds a history, whose changes share no tasks. See `parsimony history`.")
        first, second = find_submission(run, a), find_submission(run, b)
        if first.name == second.name:
            raise InputError(f"A and B are both {first.name!r}. Name two different submissions.")
        check_language(run, language)
        check_variant(run, variant)
        if HUMAN in (first.name, second.name) and not has_references(run):
            raise InputError(f"{run.folder} has no measured reference patch, so {HUMAN} cannot be a side.")
        notes = [*run_notes(run), *(guard_notes(run, language).values() if variant.guarded else [])]
        rows = compare_pairs(run, [first.name], [second.name], variant, language, top)
        warnings = [] if rows else [_NO_PEERS if PEERS in (first.name, second.name) else _NOTHING_SHARED]
        warnings += coverage_warnings(run, first.name, second.name, variant, language) + pair_warnings(first, second)
        return Comparison(run.manifest, first, second, rows, warnings, notes)
