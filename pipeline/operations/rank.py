"""Ranks a stored run's submissions."""

import json
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from parsimony.core.errors import InputError
from pipeline.model.row import RETRIED_STATUSES, STATUSES
from pipeline.query import Run, Variant, querying
from pipeline.query.notices import incompleteness, run_notes
from pipeline.query.variants import check_language, check_variant, guard_notes
from pipeline.store.manifest import Manifest

ALL_LANGUAGES = "all"
_BOARDS = "FROM _ranked WHERE language = coalesce($language, language)"
_REFERENCES = "FROM _references WHERE language = coalesce($language, language)"
_COMMONEST_FAILURE = """
SELECT submission, task_id, status, detail FROM _stored WHERE list_contains($statuses, status) AND detail <> ''
ORDER BY count(*) OVER (PARTITION BY status) DESC, status, task_id, submission, attempt LIMIT 1
"""


@dataclass
class Ranking:
    """A ranking in its parts. A part that does not apply has no rows."""

    manifest: Manifest
    variant: Variant
    notes: list[str]
    boards: pa.Table
    overall: pa.Table = field(default_factory=lambda: pa.table({}))  # over all languages
    references: pa.Table = field(default_factory=lambda: pa.table({}))  # of a run that has no attempts
    closing_notes: list[str] = field(default_factory=list)  # from `summarize_run`

    def table(self) -> pa.Table:
        """All parts in one table. A column that a part lacks is null in its rows."""
        parts = [part for part in (self.boards, self.overall, self.references) if part.num_rows]
        return pa.concat_tables(parts or [self.boards], promote_options="permissive")


def rank(run: str | os.PathLike[str], **variant: Any) -> pa.Table:
    """The rows that `parsimony rank --format json` prints for the run at a path or URL.

    The keywords are the command's flags: `baseline`, `min_peers`, `min_tasks`, `strict`, `guarded`, `like_upstream`
    and `language`. Warns if the run is incomplete or has nothing to rank. The schema's metadata holds the run's
    `digest`, whether it is `complete`, and the command's `notes`, the last two as JSON.
    """
    ranking = rank_run(run, **variant)
    manifest = ranking.manifest
    if not manifest.complete:
        warnings.warn(f"{manifest.name}: {incompleteness(manifest)}", stacklevel=2)
    elif not (ranking.boards.num_rows or ranking.overall.num_rows):
        warnings.warn(" ".join([f"{manifest.name}: nothing is ranked.", *ranking.notes]), stacklevel=2)
    facts = {"digest": manifest.digest, "complete": json.dumps(manifest.complete), "notes": json.dumps(ranking.notes)}
    return ranking.table().replace_schema_metadata(facts)


def rank_run(url: str | os.PathLike[str], *, language: str | None = None, **choices: Any) -> Ranking:
    """The ranking of one board, of `all` together, or by default of each. `choices` are the fields of `Variant`."""
    if unknown := choices.keys() - vars(Variant()).keys():
        raise InputError(f"rank has no {min(unknown)!r}. Its keywords are {', '.join(vars(Variant()))} and language.")
    variant = Variant(**choices)
    with querying(url) as run:
        return _ranking(run, variant, None if language is None else str(language).lower())


def summarize_run(url: str | os.PathLike[str]) -> Ranking:
    """The default ranking of a run that was just written, with closing notes on what was not measured and why."""
    with querying(url) as run:
        ranking = _ranking(run, Variant(), None)
        ranking.closing_notes += _unmeasured(run)
        if not run.manifest.complete:
            ranking.closing_notes.append(f"Warning: {incompleteness(run.manifest)}")
            for row in run.rows(_COMMONEST_FAILURE, statuses=list(RETRIED_STATUSES)):
                example = "For example, {submission} at {task_id} is {status}: {detail}".format_map(row)
                ranking.closing_notes.append(" ".join(example.splitlines()))
        return ranking


def _ranking(run: Run, variant: Variant, language: str | None) -> Ranking:
    check_language(run, language, also=[ALL_LANGUAGES])
    one_board = None if language == ALL_LANGUAGES else language
    is_history = run.manifest.kind == "history"
    if not is_history:
        check_variant(run, variant)
    run.store_ranking(variant)
    ranking = Ranking(run.manifest, variant, run_notes(run), run.table(_BOARDS, language=language))
    if variant.guarded:
        ranking.notes += guard_notes(run, one_board).values()
    if is_history:
        ranking.notes.append("This run holds a repository's history, which has no peer ratio. See `parsimony history`.")
    elif not any(entry.rows for entry in run.manifest.submissions):
        ranking.notes.append("This run has no attempts to rank.")
        ranking.references = run.table(_REFERENCES, language=one_board)
    elif language == ALL_LANGUAGES or len(set(ranking.boards["language"].to_pylist())) > 1:
        ranking.overall = run.all_languages(variant)
    elif one_board and not ranking.boards.num_rows:
        ranking.notes.append(f"No submission has an attempt in {one_board}.")
    return ranking


def _unmeasured(run: Run) -> Iterator[str]:
    for view, noun in (("attempts", "attempts"), ("human", "reference patches")):
        counts = run.rows(f"SELECT status, count(*) AS rows FROM {view} GROUP BY status ORDER BY rows DESC, status")
        if not counts:
            continue
        missed = [row for row in counts if row["status"] != "measured"]
        total, unmeasured = (sum(row["rows"] for row in rows) for rows in (counts, missed))
        yield f"Measured {total - unmeasured:,} of {total:,} {noun}." + f" Not measured: {unmeasured:,}" * bool(missed)
        for row in missed:
            yield f"{row['rows']:>9,}  {row['status']}: {STATUSES.get(row['status'], 'see its detail')}"
    if found := run.rows("SELECT count(*) AS found FROM contradictions")[0]["found"]:
        yield f"Rows whose data contradicts itself: {found:,}. `parsimony status` lists them."
