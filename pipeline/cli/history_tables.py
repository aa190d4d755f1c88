"""How `history` prints a stored run."""

from collections.abc import Iterator, Sequence

from pipeline.cli.output import print_rows
from pipeline.cli.showing import FOR_READING, languages_of, say, span
from pipeline.model.row import Row
from pipeline.query import Run
from pipeline.query.database import stream_rows
from pipeline.query.notices import CAUTION
from pipeline.sources.history.labels import BOT

_RECENT_MONTHS = 6


def show_history(run: Run, output_format: str, trend: bool) -> None:
    if trend or output_format not in FOR_READING:
        columns, rows = stream_rows(run.connection.execute("FROM history_trend" if trend else "FROM history_summary"))
        print_rows(rows, output_format, columns=columns)
    else:
        for language in languages_of(run):
            _show_language(run, language, output_format)
    say([*run.manifest.notes, *_gaps(run), CAUTION], output_format)


def _show_language(run: Run, language: str, output_format: str) -> None:
    summary = run.rows("FROM history_summary WHERE language = $language", language=language)
    authors = [row for row in summary if row["kind"] != BOT]
    bots = [row for row in summary if row["kind"] == BOT]
    title = f"{run.manifest.name}: {language}" + ("" if run.manifest.complete else " (INCOMPLETE)")
    for rows, subject in ((authors, "net units of each change"), (bots, "bots, set apart")):
        if rows:
            print_rows(map(_summary_line, rows), output_format, title=f"{title}, {subject}")
    query = "FROM history_trend WHERE language = $language AND kind <> 'bot' AND measured > 0"
    if months := run.rows(query, language=language):
        lines = _trend_lines([row["submission"] for row in authors], months)
        print_rows(lines, output_format, title=f"{title}, median net units (and changes) in the latest months")


def _summary_line(row: Row) -> Row:
    return {
        "submission": row["submission"],
        "changes": row["changes"],
        "measured": row["measured"],
        "median": _figure(row["median_net"]),
        "95% range": span(row["median_low"], row["median_high"], digits=0),
        "quartiles": span(row["q1_net"], row["q3_net"], digits=0),
        "total": row["total_net"],
        "churn": row["total_churn"],
        "complexity": row["total_complexity"],
        "flagged": row["flagged"],
    }


def _trend_lines(submissions: Sequence[str], rows: Sequence[Row]) -> Iterator[Row]:
    months = sorted({row["month"] for row in rows})[-_RECENT_MONTHS:]
    cells = {(row["submission"], row["month"]): f"{_figure(row['median_net'])} ({row['measured']})" for row in rows}
    for submission in submissions:
        if any((submission, month) in cells for month in months):
            yield {"submission": submission} | {month: cells.get((submission, month)) for month in months}


def _figure(median: float | None) -> str | None:
    return None if median is None else f"{median:.1f}".removesuffix(".0")


def _gaps(run: Run) -> Iterator[str]:
    """What the figures leave out."""
    statuses = {status: count for status, count in run.manifest.statuses.items() if status != "measured"}
    if statuses:
        yield f"Rows without figures: {_listed(statuses)}. The status command says why."
    if "patch_unavailable" in statuses:
        yield "The repository lacks the content of some files, as a partial clone does. Give a whole clone, or its URL."
    flags = run.rows("SELECT flag, sum(flagged) AS flagged, sum(unchecked) AS unchecked FROM _flag_counts GROUP BY 1")
    for column, heading in (("flagged", "Rows flagged"), ("unchecked", "Rows on which a check could not be made")):
        if counts := {row["flag"]: row[column] for row in flags if row[column]}:
            yield f"{heading}: {_listed(counts)}."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
