"""`parsimony history`."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import click

from parsimony.core.measurement import ROLES
from parsimony.core.scope import Scope
from pipeline.cli.output import FOR_READING, note, print_rows, say, span
from pipeline.cli.progress import announce, shown_progress
from pipeline.model.addresses import without_secrets
from pipeline.model.row import Row
from pipeline.operations.history import MeasuredHistory, measure_history
from pipeline.sources.history.authors import BOT
from pipeline.sources.history.config import parse_period

_RECENT_MONTHS = 6
_MOST_LEFT_OUT = 0.05


def _period_end(flag: str, text: str | None) -> datetime | None:
    try:
        return None if text is None else parse_period(text)[flag == "--until"]
    except (ValueError, OverflowError):
        fault = f"{text!r} is not a date. Write 2026-03-31, 2026-03 or '90 days ago'."
        raise click.BadParameter(fault, param_hint=[flag]) from None


def command(
    repo: str,
    out: str,
    overwrite: bool,
    branch: str | None,
    since: str | None,
    until: str | None,
    languages: tuple[str, ...],
    only: tuple[str, ...],
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    config_file: str | None,
    overrides: str | None,
    trend: bool,
    cache: Path | None,
    workers: int | None,
    attempt_timeout: float,
    output_format: str,
) -> None:
    with shown_progress() as progress:
        history = measure_history(
            repo,
            out,
            Scope(include=include, exclude=exclude, only=only),
            overwrite=overwrite,
            branch=branch,
            since=_period_end("--since", since),
            until=_period_end("--until", until),
            languages=languages,
            config_file=config_file,
            overrides_file=overrides,
            cache=cache,
            workers=workers,
            attempt_seconds=attempt_timeout,
            progress=progress,
        )
    note(*history.notes)
    announce(history.run, without_secrets(out))
    if trend or output_format not in FOR_READING:
        view = history.trend if trend else history.summary
        print_rows(view.rows, output_format, columns=view.columns)
    else:
        for language in sorted({row["language"] for row in history.summary.rows}):
            _show_language(history, language, output_format)
    say(history.caveats, output_format)
    if not history.run.complete:
        raise SystemExit(1)


def _show_language(history: MeasuredHistory, language: str, output_format: str) -> None:
    manifest = history.run.manifest
    summary = [row for row in history.summary.rows if row["language"] == language]
    authors = [row for row in summary if row["kind"] != BOT]
    bots = [row for row in summary if row["kind"] == BOT]
    title = f"{manifest.name}: {language}" + ("" if manifest.complete else " (INCOMPLETE)")
    for rows, subject in ((authors, "net units of each change"), (bots, "bots, set apart")):
        if rows:
            print_rows(map(_summary_line, rows), output_format, title=f"{title}, {subject}")
    if lines := list(_role_lines(authors, [row for row in history.roles if row["language"] == language])):
        print_rows(lines, output_format, title=f"{title}, net units by role, and added units that repeat other code")
    if largest := [row for row in history.definitions if row["language"] == language]:
        columns = [column for column in largest[0] if column != "language"]
        print_rows(largest, output_format, columns=columns, title=f"{title}, the largest new definitions")
    if months := [
        row for row in history.trend.rows if row["language"] == language and row["kind"] != BOT and row["measured"]
    ]:
        lines = list(_trend_lines([row["submission"] for row in authors], months))
        print_rows(lines, output_format, title=f"{title}, median net units (and changes) in the latest months")


def _summary_line(row: Row) -> Row:
    left_out = row["unmeasured"] / (row["measured"] + row["unmeasured"] or 1)
    return {
        "submission": row["submission"],
        "changes": row["changes"],
        "measured": f"{row['measured']} ({left_out:.0%} left out)" if left_out > _MOST_LEFT_OUT else row["measured"],
        "median": _figure(row["median_net"]),
        "95% range": span(row["median_low"], row["median_high"], digits=0),
        "quartiles": span(row["q1_net"], row["q3_net"], digits=0),
        "total": row["total_net"],
        "churn": row["total_churn"],
        "complexity": row["total_complexity"],
        "flagged": row["flagged"],
    }


def _role_lines(authors: Sequence[Row], rows: Sequence[Row]) -> Iterator[Row]:
    units = {(row["submission"], row["role"]): row["net_units"] for row in rows}
    for author in authors:
        if author["measured"]:
            roles = {role: units.get((author["submission"], role)) for role in ROLES}
            yield {"submission": author["submission"], **roles, "repeated": author["total_duplicated"]}


def _trend_lines(submissions: Sequence[str], rows: Sequence[Row]) -> Iterator[Row]:
    months = sorted({row["month"] for row in rows})[-_RECENT_MONTHS:]
    cells = {(row["submission"], row["month"]): f"{_figure(row['median_net'])} ({row['measured']})" for row in rows}
    for submission in submissions:
        if any((submission, month) in cells for month in months):
            yield {"submission": submission} | {month: cells.get((submission, month)) for month in months}


def _figure(median: float | None) -> str | None:
    return None if median is None else f"{median:.1f}".removesuffix(".0")
