"""`parsimony compare`."""

import click

from parsimony.core.errors import InputError
from pipeline.cli.options import format_option
from pipeline.cli.output import print_rows
from pipeline.cli.showing import (
    FOR_READING,
    check_guardable,
    check_language,
    find_submission,
    guarded_option,
    percent,
    say,
    span,
    strict_option,
    tenths,
    titled,
    whole_run,
)
from pipeline.cli.variant_options import LARGEST_COUNT
from pipeline.model.row import Row
from pipeline.query.comparison import compare, coverage_warnings
from pipeline.query.notices import pair_warnings


@click.command()
@click.argument("url", metavar="RUN")
@click.argument("a")
@click.argument("b")
@click.option("--language", type=str.lower, metavar="L", help="Compare on one board only.")
@strict_option
@guarded_option
@click.option(
    "--top",
    type=click.IntRange(0, LARGEST_COUNT),
    default=5,
    show_default=True,
    metavar="N",
    help="How many of the tasks that weigh most to list.",
)
@format_option
def command(
    url: str, a: str, b: str, language: str | None, strict: bool, guarded: bool, top: int, output_format: str
) -> None:
    """Compare two submissions, by name or label, on the tasks that both solved."""
    with whole_run(url) as run:
        if run.manifest.kind == "history":
            raise InputError(f"{run.folder} holds a history, whose changes share no tasks. See `parsimony history`.")
        first, second = find_submission(run, a), find_submission(run, b)
        if first.name == second.name:
            raise InputError(f"A and B are both {first.name!r}. Name two different submissions.")
        check_language(run, language)
        if guarded:
            check_guardable(run, language)
        rows = compare(run, first, second, strict=strict, guarded=guarded, top=top)
        rows = [row for row in rows if language in (None, row["language"])]
        if output_format not in FOR_READING:
            print_rows(rows, output_format)
        else:
            for row in rows:
                subject = (
                    f"{row['language']}, {first.label or first.name} (A) against {second.label or second.name} (B)"
                )
                _print(row, titled(run, subject, *["strict"] * strict, *["guarded"] * guarded), output_format)
        nothing = [] if rows else ["They solved no task in common that was measured, so they cannot be compared."]
        partly_measured = coverage_warnings(run, first, second, language, strict=strict, guarded=guarded)
        say([*nothing, *partly_measured, *pair_warnings(first, second)], output_format)


def _print(row: Row, title: str, output_format: str) -> None:
    summary = {
        "tasks": row["shared_tasks"],
        "A / B": row["ratio"],
        "95% range": span(row["ratio_low"], row["ratio_high"]),
        "mean A": tenths(row["mean_net_a"]),
        "mean B": tenths(row["mean_net_b"]),
        "median A": tenths(row["median_net_a"]),
        "median B": tenths(row["median_net_b"]),
    }
    print_rows([summary], output_format, title=title)
    counts = f"A adds less on {row['tasks_a_smaller']:,} of these tasks, and B on {row['tasks_b_smaller']:,}."
    say([row["sentence"], counts], output_format)
    if row["heaviest_tasks"]:
        print_rows(map(_task, row["heaviest_tasks"]), output_format, title="The tasks that weigh most")


def _task(task: Row) -> Row:
    return {
        "task": task["task_id"],
        "A": tenths(task["mean_net_a"]),
        "B": tenths(task["mean_net_b"]),
        "A - B": tenths(task["difference"]),
        "weight": percent(task["weight"]),
    }
