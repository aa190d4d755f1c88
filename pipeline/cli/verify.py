"""`parsimony verify`, and its report to read or publish."""

from importlib.metadata import version
from typing import Any

import click

from parsimony.core.errors import InputError
from pipeline.cli.output import FOR_READING, escape_markdown, print_rows, say
from pipeline.cli.progress import shown_progress
from pipeline.io.escaping import escape_terminal
from pipeline.operations.verify import Verification, verify
from pipeline.published.findings import Check, Row

_LIMITS = (
    "Matching hashes show that the files are those that the manifest describes, and no more. Agreement with another "
    "party's figures, or with a new measurement, shows that the figures follow from the patches. Outcomes are the "
    "benchmark's own and are taken on trust."
)
_SHORT_HEADERS = {"published_shared_tasks": "published_tasks", "shared_tasks": "tasks"}


def command(url: str, against: tuple[str, ...], output_format: str, **options: Any) -> None:
    more = click.get_current_context().args  # --against takes all that a shell's glob gives
    if more and not against:
        raise InputError(f"verify takes one RUN. To compare it with {more[0]}, put --against before that.")
    with shown_progress() as progress:
        report = verify(url, [*against, *more], progress=progress, **options)
    _print_report(report, output_format)
    if not report.ok:
        raise SystemExit(1)


def _print_report(report: Verification, output_format: str) -> None:
    if output_format not in FOR_READING:
        say([*_about(report), *(sentence for check in report.checks for sentence in check.sentences)], output_format)
        say([_verdict(report)], output_format)
        rows = report.findings
        print_rows(rows, output_format, columns=list(dict.fromkeys(column for row in rows for column in row)))
        return
    if output_format == "markdown":
        _heading(f"Replication report: {report.manifest.name}", 1, output_format)
        say([_verdict(report)], output_format)
    say(_about(report), output_format)
    for check in report.checks:
        _print_check(check, output_format)
    if output_format == "table":
        click.echo(_verdict(report))
        return
    if report.sources:
        _heading("Sources", 2, output_format)
        _print_table(report.sources, output_format)
    _heading("What this shows", 2, output_format)
    say([_LIMITS, f"Checked by parsimony-pipeline {version('parsimony-pipeline')}."], output_format)


def _about(report: Verification) -> list[str]:
    manifest = report.manifest
    sentences = [
        *(warning for check in report.checks for warning in check.warnings),
        f"Run {manifest.name}: {manifest.rows:,} rows, {len(manifest.submissions):,} submissions.",
        f"Digest of its rows: {manifest.digest}",
    ]
    if manifest.versions:
        sentences.append(f"Made with {', '.join(f'{part} {number}' for part, number in manifest.versions.items())}.")
    return [*sentences, *report.notes]


def _verdict(report: Verification) -> str:
    failed = dict.fromkeys(check.name for check in report.checks if not check.passed)
    if failed:
        return f"FAILED: {', '.join(failed)}."
    if gaps := dict.fromkeys(check.gap for check in report.checks if check.gap):
        return f"OK on what both sides state. The rankings may still differ: {'; '.join(gaps)}."
    return "OK: every check passed." if len(report.checks) > 1 else "OK: the run's files match its manifest."


def _print_check(check: Check, output_format: str) -> None:
    _heading(f"{check.title}: {'ok' if check.passed else 'FAILED'}", 2, output_format)
    say([*check.sentences, *([f"Compared with {check.against}"] if check.against else [])], output_format)
    for rows in filter(None, check.tables.values()):
        _print_table(rows, output_format)


def _heading(text: str, level: int, output_format: str) -> None:
    click.echo(f"{'#' * level} {escape_markdown(text)}\n" if output_format == "markdown" else escape_terminal(text))


def _print_table(rows: list[Row], output_format: str) -> None:
    """Print the rows without the columns that are empty, or that `detail` spells out."""
    shown = [name for name in rows[0] if any(row[name] not in (None, "", []) for row in rows)]
    if "detail" in shown and "columns" in shown:
        shown.remove("columns")
    headers = {name: _SHORT_HEADERS.get(name, name).replace("_", " ") for name in shown}
    print_rows([{header: row[name] for name, header in headers.items()} for row in rows], output_format)
    click.echo()
