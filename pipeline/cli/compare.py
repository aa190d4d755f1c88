"""`parsimony compare`."""

import click

from pipeline.cli.options import count_option, format_option, guarded_option, strict_option
from pipeline.cli.output import FOR_READING, note, percent, print_rows, say, span, tenths
from pipeline.model.row import Row
from pipeline.operations.compare import compare
from pipeline.query import Variant
from pipeline.query.comparison import HEAVIEST_TASKS
from pipeline.query.notices import require_complete, title


@click.command()
@click.argument("url", metavar="RUN")
@click.argument("a")
@click.argument("b")
@click.option("--language", type=str.lower, metavar="L", help="Compare on one board only.")
@strict_option
@guarded_option
@count_option("--top", HEAVIEST_TASKS, "How many of the tasks that weigh most to list.")
@format_option
def command(
    url: str, a: str, b: str, language: str | None, top: int, output_format: str, strict: bool, guarded: bool
) -> None:
    """Compare two submissions, by name or label, on the tasks that both solved.

    A side may also be '(human)', the reference patches, or '(peers)', the mean of the other ranked submissions.
    """
    variant = Variant(strict=strict, guarded=guarded)
    result = compare(url, a, b, variant, language=language, top=top)
    note(*result.notes)
    if output_format in FOR_READING:
        pair = f"{result.a.label or result.a.name} (A) against {result.b.label or result.b.name} (B)"
        for row in result.rows:
            _print_board(row, title(result.manifest, f"{row['language']}, {pair}", *variant.switches()), output_format)
    else:
        print_rows(result.rows, output_format)
    say(result.warnings, output_format)
    require_complete(result.manifest)


def _print_board(row: Row, heading: str, output_format: str) -> None:
    summary = {
        "tasks": row["shared_tasks"],
        "A / B": row["ratio"],
        "95% range": span(row["ratio_low"], row["ratio_high"]),
        "mean A": tenths(row["mean_net_a"]),
        "mean B": tenths(row["mean_net_b"]),
        "median A": tenths(row["median_net_a"]),
        "median B": tenths(row["median_net_b"]),
    }
    print_rows([summary], output_format, title=heading)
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
