"""`parsimony rank`, and the ranking that `run` and `import` end with."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from pipeline.cli.output import FOR_READING, note, percent, print_rows, say, span, tenths
from pipeline.model.row import Row
from pipeline.operations.rank import Ranking, rank_run, summarize_run
from pipeline.query.notices import board_footnotes, distinct_labels, require_complete, title


def command(url: str, output_format: str, **variant: Any) -> None:
    ranking = rank_run(url, **variant)
    print_ranking(ranking, output_format)
    require_complete(ranking.manifest)


def show_run(url: str, output_format: str) -> None:
    """Print the brief ranking of a run that was just written. The exit code is the caller's."""
    print_ranking(summarize_run(url), output_format, brief=True)


def print_ranking(ranking: Ranking, output_format: str, *, brief: bool = False) -> None:
    """Print a ranking between its notes. CSV and JSON have the views' own columns; the rest is laid out for reading."""
    note(*ranking.notes)
    if output_format not in FOR_READING:
        print_rows(ranking.table().to_pylist(), output_format)
    else:
        for _, board in groupby(ranking.boards.to_pylist(), itemgetter("language")):
            _print_board(ranking, list(board), output_format, brief)
        if overall := ranking.overall.to_pylist():
            _print_all_languages(ranking, overall, output_format)
        if references := ranking.references.to_pylist():
            print_rows(references, output_format, title=title(ranking.manifest, "net units of the reference patches"))
    note(*ranking.closing_notes)


def _print_board(ranking: Ranking, rows: Sequence[Row], output_format: str, brief: bool) -> None:
    names = distinct_labels(rows)
    subject = f"{rows[0]['language']}, {rows[0]['board_tasks']:,} tasks"
    # With too few submissions for a peer ratio, the reference patches are the only measure.
    with_human = all(row["ratio"] is None for row in rows) and any(row["human_ratio"] is not None for row in rows)
    headline = [_headline(row, name, with_human) for row, name in zip(rows, names, strict=True)]
    columns = [column for column in headline[0] if column != "caveats" or any(map(_caveats, rows))]
    print_rows(
        headline, output_format, columns=columns, title=title(ranking.manifest, subject, *ranking.variant.description())
    )
    say(board_footnotes(rows, ranking.variant), output_format)
    if brief:
        return
    print_rows(map(_sizes, rows, names), output_format, title="Net units, coverage and other ratios")
    if any(row["ratio"] is not None for row in rows):
        print_rows(map(_sensitivity, rows, names), output_format, title="The ratio with one thing left out")


def _print_all_languages(ranking: Ranking, rows: Sequence[Row], output_format: str) -> None:
    table = [
        {
            "rank": row["rank"],
            "submission": name,
            "ratio": row["ratio"],
            "tasks": row["shared_tasks"],
            "languages": row["languages"],
            "caveats": _caveats(row) + [f"no {language}" for language in row["missing_languages"]],
        }
        for row, name in zip(rows, distinct_labels(rows), strict=True)
    ]
    print_rows(table, output_format, title=title(ranking.manifest, "all languages", *ranking.variant.description()))
    say(
        ["The mean of each language's ratio, weighted by shared tasks. One that lacks a language has no rank."],
        output_format,
    )


def _caveats(row: Row) -> list[str]:
    return [*row["caveats"], *([] if row["ranked"] else ["unranked"])]


def _headline(row: Row, name: str, with_human: bool) -> dict[str, Any]:
    return {
        "rank": row["rank"],
        "submission": name,
        "ratio": row["ratio"],
        "95% range": span(row["ratio_low"], row["ratio_high"]),
        "caveats": _caveats(row),  # early, so that a narrow terminal keeps them beside the ratio
        "rank range": span(row["rank_low"], row["rank_high"], 0),
        **({"human ratio": row["human_ratio"]} if with_human else {}),
        "tasks": row["shared_tasks"],
        "solved": _solved(row),
        "mean net": tenths(row["mean_net_solved"]),
    }


def _solved(row: Row) -> Any:
    if "partial" not in row["caveats"] or row["solve_rate_tried"] is None:
        return percent(row["solve_rate"])
    return f"{percent(row['solve_rate'])} ({percent(row['solve_rate_tried'])} of {row['tasks_tried']:,} tried)"


def _sizes(row: Row, name: str) -> dict[str, Any]:
    return {
        "submission": name,
        "solved": row["solved_attempts"],
        "measured": row["measured_solved_attempts"],
        "mean": tenths(row["mean_net_solved"]),
        "median": tenths(row["median_net_solved"]),
        "mean, all": tenths(row["mean_net_measured"]),
        "median, all": tenths(row["median_net_measured"]),
        "median ratio": row["median_task_ratio"],
        "complexity": row["complexity_ratio"],
        "human": row["human_ratio"],
    }


def _sensitivity(row: Row, name: str) -> dict[str, Any]:
    parts = {"one task": "task", "one repository": "repo", "one peer": "peer"}
    spans = {header: span(row[f"without_{part}_low"], row[f"without_{part}_high"]) for header, part in parts.items()}
    return {"submission": name, "ratio": row["ratio"], **spans}
