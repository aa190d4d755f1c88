"""What the commands that show a run have in common."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches

import click
import duckdb

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.cli.output import UNKNOWN, escape_markdown_paragraph, note
from pipeline.io.escaping import escape_terminal
from pipeline.io.locations import StorageError
from pipeline.model.addresses import is_http
from pipeline.query import Run, load_run
from pipeline.query.notices import incompleteness, provenance, qualifiers
from pipeline.store.lease import Heartbeat, read_heartbeats
from pipeline.store.manifest import SubmissionEntry

FOR_READING = ("table", "markdown")  # the other formats hold one list of rows, and nothing else

strict_option = click.option(
    "--strict", is_flag=True, help="Leave out attempts that needed any repair but final_newline or offset."
)
guarded_option = click.option(
    "--guarded", is_flag=True, help="Count net_units_guarded, and leave out attempts flagged hardcoded_test_input."
)


@contextmanager
def opened(url: str) -> Iterator[Run]:
    """The run, after telling the user where its figures come from."""
    try:
        run = load_run(url)
        with run.connection:
            for sentence in provenance(run.manifest, languages_of(run)):
                note(sentence)
            yield run
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error, duckdb.InterruptException) or "KeyboardInterrupt" in f"{error} {error.__cause__!r}":
            raise KeyboardInterrupt from error
        if isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise ParsimonyError(f"cannot query {url}: {error}") from error
        raise


@contextmanager
def whole_run(url: str) -> Iterator[Run]:
    """As `opened`, and the command then fails if the run is incomplete."""
    with opened(url) as run:
        for mark in _marks(run):
            note(
                f"A later run into this folder, on {mark.host}, is under way or was stopped "
                f"({mark.rows_done:,} of {mark.rows_planned:,} rows). This is the last one that finished."
            )
        yield run
    if not run.manifest.complete:
        raise ParsimonyError(incompleteness(run.manifest))


def _marks(run: Run) -> list[Heartbeat]:
    with suppress(StorageError):  # a bucket may allow reading but not listing
        return [] if is_http(run.folder.url) else read_heartbeats(run.folder)
    return []


def languages_of(run: Run) -> list[str]:
    return [row["language"] for row in run.rows("SELECT DISTINCT language FROM _stored ORDER BY language")]


def check_language(run: Run, language: str | None, also: Iterable[str] = ()) -> None:
    if language is not None and language not in (known := [*languages_of(run), *also]):
        raise InputError(f"{run.folder} has no board for {language!r}. Give --language one of: {', '.join(known)}.")


def check_guardable(run: Run, language: str | None) -> None:
    """Refuse a run that has no flags, and report the attempts that were left out or not checked."""
    if not run.rows("SELECT _has_flags() AS found")[0]["found"]:
        raise InputError(
            f"--guarded needs flags, and the run at {run.folder} has none: it is imported, was stored without them, "
            "or holds no language that gets every check. Measure it with `parsimony run`, or leave out --guarded."
        )
    for board in run.rows("FROM _guard_counts WHERE language = coalesce($language, language)", language=language):
        lines = [f"{board['hardcoded']:,} left out, as flagged hardcoded_test_input"]
        if board["unguarded"]:
            lines.append(f"{board['unguarded']:,} left out, as their net_units_guarded is unknown")
        lines += [f"{count:,} unchecked for {checks}" for checks, count in (board["unchecked"] or {}).items()]
        note(
            "\n  ".join([f"Guarded, of {board['resolved']:,} resolved, measured {board['language']} attempts:", *lines])
        )


def find_submission(run: Run, wanted: str) -> SubmissionEntry:
    """The submission that has this name, or else this label."""
    entries, folded = run.manifest.submissions, wanted.casefold()
    matches = [entry for entry in entries if entry.name == wanted]
    matches = matches or [e for e in entries if folded in (e.name.casefold(), (e.label or e.name).casefold())]
    if len(matches) == 1:
        return matches[0]
    names = [entry.name for entry in entries]
    alike = matches or [entry for entry in entries if folded in f"{entry.name} {entry.label or ''}".casefold()]
    choices = ", ".join([entry.name for entry in alike] or get_close_matches(wanted, names) or names)
    problem = f"{run.folder} has {'several submissions' if matches else 'no submission'} called {wanted!r}."
    raise InputError(f"{problem} Give one of: {choices}" if choices else f"{problem} It holds only reference patches.")


def titled(run: Run, subject: str, *details: str) -> str:
    said = [*details, *qualifiers(run.manifest)]
    return f"{run.manifest.name}: {subject}" + (f" ({'; '.join(said)})" if said else "")


def say(sentences: Iterable[str], output_format: str) -> None:
    """Prose that belongs with the rows. Beside CSV and JSON it goes to standard error."""
    sentences = list(sentences)
    for sentence in sentences:
        if output_format == "markdown":
            click.echo(escape_markdown_paragraph(sentence) + "\n")
        elif output_format != "table":
            note(escape_terminal(sentence))
        elif sys.stdout.isatty():
            width = shutil.get_terminal_size().columns
            click.echo(textwrap.fill(escape_terminal(sentence), width, subsequent_indent="  ", break_on_hyphens=False))
        else:
            click.echo(escape_terminal(sentence))
    if sentences and output_format == "table":
        click.echo()


def span(low: float | None, high: float | None, digits: int = 3) -> str | None:
    if low is None or high is None:
        return None
    return f"{low:.{digits}f} to {high:.{digits}f}"


def tenths(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1f}"


def percent(share: float | None) -> str:
    if share is not None and 0 < share < 0.0005:
        return f"{share * 100:.1g}%"
    return UNKNOWN if share is None else f"{share:.1%}"
