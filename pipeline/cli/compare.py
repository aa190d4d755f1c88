"""`parsimony compare`."""

from pipeline.cli.output import FOR_READING, note, percent, print_rows, say, span, tenths
from pipeline.model.row import Row
from pipeline.operations.compare import compare
from pipeline.query import Variant
from pipeline.query.notices import require_complete, title


def command(
    url: str, a: str, b: str, language: str | None, top: int, output_format: str, strict: bool, guarded: bool
) -> None:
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
