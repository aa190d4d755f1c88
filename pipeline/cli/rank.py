"""`parsimony rank`."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import click

from parsimony.core.errors import InputError
from pipeline.cli.options import format_option
from pipeline.cli.output import note, print_rows
from pipeline.cli.rank_tables import print_all_languages, print_board
from pipeline.cli.showing import (
    FOR_READING,
    check_guardable,
    check_language,
    guarded_option,
    opened,
    strict_option,
    titled,
    whole_run,
)
from pipeline.cli.variant_options import min_peers_option, min_tasks_option
from pipeline.io.escaping import escape_terminal
from pipeline.model.row import RETRIED_STATUSES, STATUSES, Row
from pipeline.query import Run, Variant
from pipeline.query.notices import incompleteness

ALL_LANGUAGES = "all"
_COMMONEST_FAILURE = """
SELECT submission, task_id, status, detail FROM _stored WHERE list_contains($statuses, status) AND detail <> ''
ORDER BY count(*) OVER (PARTITION BY status) DESC, status, task_id, submission, attempt LIMIT 1
"""


@click.command()
@click.argument("url", metavar="RUN")
@click.option(
    "--baseline",
    type=click.Choice(["peers", "human"]),
    default=Variant.baseline,
    show_default=True,
    help="Compare with the other submissions, or with the reference patches.",
)
@min_peers_option
@min_tasks_option
@strict_option
@guarded_option
@click.option("--language", type=str.lower, metavar="L", help="Show one board, or with `all` the ranking over all.")
@format_option
def command(url: str, language: str | None, output_format: str, **variant: Any) -> None:
    """Rank a run's submissions by the code that they add."""
    with whole_run(url) as run:
        check_language(run, language, also=[ALL_LANGUAGES])
        _show(run, Variant(**variant), language, output_format, brief=False)


def show_run(url: str, output_format: str) -> None:
    """What `run` ends with. An incomplete run is marked so; the exit code is the caller's."""
    with opened(url) as run:
        _show(run, Variant(), None, output_format, brief=True)
        _count_unmeasured(run)
        if not run.manifest.complete:
            _explain_incompleteness(run)


def _show(run: Run, variant: Variant, language: str | None, output_format: str, *, brief: bool) -> None:
    one_board = None if language == ALL_LANGUAGES else language
    if run.manifest.kind == "history":
        note("This run holds a repository's history, which has no peer ratio. See `parsimony history`.")
        print_rows([], output_format)
        return
    if variant.guarded:
        check_guardable(run, one_board)
    if variant.baseline == "human" and not run.rows("SELECT 1 FROM human WHERE status = 'measured' LIMIT 1"):
        raise InputError(f"the run at {run.folder} has no measured reference patch. Leave out --baseline human.")
    if not any(entry.rows for entry in run.manifest.submissions):
        note("This run has no attempts to rank.")
        summary = run.rows("FROM _references WHERE language = coalesce($language, language)", language=one_board)
        print_rows(summary, output_format, title=titled(run, "net units of the reference patches"))
        return
    boards, overall = run.rankings(variant)
    wants_overall = language == ALL_LANGUAGES or (language is None and len({row["language"] for row in boards}) > 1)
    boards = [row for row in boards if language in (None, row["language"])]
    if one_board and not boards:
        note(f"No submission has an attempt in {one_board}.")
    _print(run, boards, overall if wants_overall else [], variant, output_format, brief=brief)


def _print(
    run: Run, boards: Sequence[Row], overall: Sequence[Row], variant: Variant, output_format: str, *, brief: bool
) -> None:
    if output_format not in FOR_READING:
        rows = [*boards, *overall]
        print_rows(rows, output_format, columns=list(dict.fromkeys(column for row in rows for column in row)))
        return
    for _, board in groupby(boards, itemgetter("language")):
        print_board(run, list(board), variant, output_format, brief=brief)
    if overall:
        print_all_languages(run, overall, variant, output_format)


def _count_unmeasured(run: Run) -> None:
    for view, noun in (("attempts", "attempts"), ("human", "reference patches")):
        counts = run.rows(f"SELECT status, count(*) AS rows FROM {view} GROUP BY status ORDER BY rows DESC, status")
        if not counts:
            continue
        missed = [row for row in counts if row["status"] != "measured"]
        total, unmeasured = (sum(row["rows"] for row in rows) for rows in (counts, missed))
        note(f"Measured {total - unmeasured:,} of {total:,} {noun}." + f" Not measured: {unmeasured:,}" * bool(missed))
        for row in missed:
            note(f"{row['rows']:>9,}  {row['status']}: {STATUSES.get(row['status'], 'see its detail')}")
    if found := run.rows("SELECT count(*) AS found FROM contradictions")[0]["found"]:
        note(f"Rows whose data contradicts itself: {found:,}. `parsimony status` lists them.")


def _explain_incompleteness(run: Run) -> None:
    note(f"Warning: {incompleteness(run.manifest)}")
    for row in run.rows(_COMMONEST_FAILURE, statuses=list(RETRIED_STATUSES)):
        note(escape_terminal("For example, {submission} at {task_id} is {status}: {detail}".format_map(row)))
