"""Rankings laid out for reading. CSV and JSON have the views' own columns instead."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.cli.output import print_rows
from pipeline.cli.showing import percent, say, span, tenths, titled
from pipeline.model.row import Row
from pipeline.query import Run, Variant
from pipeline.query.notices import CAVEATS, unstated_harnesses


def print_board(run: Run, rows: Sequence[Row], variant: Variant, output_format: str, *, brief: bool) -> None:
    names = _names(rows)
    subject = f"{rows[0]['language']}, {rows[0]['board_tasks']:,} tasks"
    # With too few submissions for a peer ratio, the reference patches are the only measure.
    with_human = all(row["ratio"] is None for row in rows) and any(row["human_ratio"] is not None for row in rows)
    headline = [_headline(row, name, with_human) for row, name in zip(rows, names, strict=True)]
    columns = [column for column in headline[0] if column != "caveats" or any(map(_caveats, rows))]
    print_rows(headline, output_format, columns=columns, title=titled(run, subject, *_described(variant)))
    say(_footnotes(rows, variant), output_format)
    if brief:
        return
    print_rows(map(_sizes, rows, names), output_format, title="Net units, coverage and other ratios")
    if any(row["ratio"] is not None for row in rows):
        print_rows(map(_sensitivity, rows, names), output_format, title="The ratio with one thing left out")


def print_all_languages(run: Run, rows: Sequence[Row], variant: Variant, output_format: str) -> None:
    table = [
        {
            "rank": row["rank"],
            "submission": name,
            "ratio": row["ratio"],
            "tasks": row["shared_tasks"],
            "languages": row["languages"],
            "caveats": _caveats(row) + [f"partial (no {', '.join(row['missing_languages'])})"] * row["partial"],
        }
        for row, name in zip(rows, _names(rows), strict=True)
    ]
    print_rows(table, output_format, title=titled(run, "all languages", *_described(variant)))
    say(
        ["The mean of each language's ratio, weighted by shared tasks. A partial submission has no rank."],
        output_format,
    )


def _described(variant: Variant) -> Iterator[str]:
    yield "ratio to the human reference" if variant.baseline == "human" else "peer ratio"
    if variant.baseline == "peers" and variant.min_peers != Variant.min_peers:
        yield f"min. peers {variant.min_peers}"
    if variant.min_tasks:
        yield f"min. shared tasks {variant.min_tasks}"
    yield from ["strict"] * variant.strict + ["guarded"] * variant.guarded


def _names(rows: Sequence[Row]) -> list[str]:
    uses = Counter(row["label"] for row in rows)
    return [row["label"] if uses[row["label"]] == 1 else f"{row['label']} ({row['submission']})" for row in rows]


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
        "solved": percent(row["solve_rate"]),
        "mean net": tenths(row["mean_net_solved"]),
    }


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


def _footnotes(rows: Sequence[Row], variant: Variant) -> Iterator[str]:
    if all(row["ratio"] is None for row in rows):
        yield _why_no_ratio(rows, variant)
        return
    yield "A smaller ratio means less code to review, not better code."
    yield from unstated_harnesses([row["harness"] for row in rows])
    raised = {caveat for row in rows for caveat in row["caveats"]}
    yield from (f"{caveat}: {meaning}." for caveat, meaning in CAVEATS.items() if caveat in raised)
    if (correlation := rows[0]["solve_rate_correlation"]) is not None:
        yield f"Spearman's correlation between ratio and solve rate: {correlation:+.2f}."


def _why_no_ratio(rows: Sequence[Row], variant: Variant) -> str:
    if not any(row["measured_solved_attempts"] for row in rows):
        figure = "net_units_guarded" if variant.guarded else "net_units"
        return f"No ratio: no attempt here is both resolved and has a {figure} that counts. See `parsimony status`."
    if variant.baseline == "human":
        return "No ratio: it needs solved tasks whose measured reference patches add up to more than 0 units."
    return (
        f"No peer ratio: it needs tasks that {variant.min_peers} other ranked submissions also solved, with a positive "
        "sum of units. Try `parsimony rank` with --baseline human, or with a lower --min-peers."
    )
