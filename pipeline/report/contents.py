"""Gathers everything that the page shows."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import permutations
from typing import Any

from pipeline.model.defaults import Limits
from pipeline.model.row import STATUSES, Row
from pipeline.query import Run, Variant, notices
from pipeline.query.comparison import compare_pairs, pair_warnings
from pipeline.query.explanation import PART_MEANINGS, explain_submissions
from pipeline.query.variants import guard_notes, offered_variants
from pipeline.report.code import CodeReader, add_code
from pipeline.report.recipes import how_to_repeat
from pipeline.report.redaction import Redactor

_MOST_OF_AN_ATTEMPT = 12  # files, definitions or flags
_MOST_DRAWN_CHANGES = 400  # of each author and language
_SHARES = {"solve_rate", "solve_rate_tried", "largest_task_share", "largest_task_gap", "weight"}
_UNITS = ("mean_net", "median_net", "difference", "own_units", "base_units")
_EXPLAINED = ("peers", "human", "strict")
_MOST_NOTES = 50
_BOARDS = "SELECT language, count(*) AS tasks FROM tasks GROUP BY language ORDER BY tasks DESC, language"
_CONTRADICTIONS = "SELECT language, contradiction, count(*) AS attempts FROM contradictions GROUP BY ALL ORDER BY ALL"
_MEANS = """
SELECT submission, task_id, mean_net FROM task_means_with(strict := $strict, guarded := $guarded)
WHERE language = $language AND submission IN (SELECT unnest($names)) AND task_id IN (SELECT unnest($task_ids))
"""


@dataclass(frozen=True)
class Contents:
    summary: dict[str, Any]  # stays readable in the page's source
    details: list[dict[str, Any]]  # for each board; compressed


def page_contents(run: Run, usual: Variant, limits: Limits, read_code: CodeReader | None = None) -> Contents:
    """The page's data. `usual` is the variant that it opens with. Without `read_code`, it holds no code."""
    redact = Redactor(run.manifest)
    boards = run.rows(_BOARDS)
    summary = _description(run, boards, redact) | {
        "repeat": how_to_repeat(run, usual, read_code is not None, redact),
        "coverage": run.rows(_query("coverage")),
        "contradictions": run.rows(_CONTRADICTIONS),
        "has_code": read_code is not None,
    }
    details: list[dict[str, Any]] = [
        {"language": language, "tasks": _listed_tasks(run, language, limits.max_attempts // len(boards), redact)}
        for language in (board["language"] for board in boards)
    ]
    if run.manifest.kind == "history":
        for board in details:
            board["sizes"] = run.rows(_query("sizes"), language=board["language"], most=_MOST_DRAWN_CHANGES)
        summary["history"] = _history(run)
    else:
        summary |= _rank_and_compare(run, usual, limits, details)
    if read_code:
        add_code(details, limits.max_code, read_code, redact)
    return Contents(summary, details)


def _rank_and_compare(run: Run, usual: Variant, limits: Limits, boards: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Adds each board's explanations and comparisons to it, and returns the rankings with their notes."""
    variants = offered_variants(run, usual)
    ranked = {name: _ranking(run, variant, len(boards) > 1) for name, variant in variants.items()}
    explained = {name: explain_submissions(run, variant) for name, variant in variants.items() if name in _EXPLAINED}
    for board in boards:
        language = board["language"]
        board["explanations"] = {
            name: [as_printed(asdict(each)) for each in found if each.language == language]
            for name, found in explained.items()
        }
        names = [row["submission"] for row in ranked["peers"] if row["language"] == language]
        # Pairs grow with the square of the board, so only a small one has them in every variant.
        compared = variants if len(names) <= limits.max_compared // 2 else {"peers": usual}
        board |= _comparisons(run, language, names[: limits.max_compared], compared, board["tasks"])
    return {
        "min_peers": usual.min_peers,
        "min_tasks": usual.min_tasks,
        "rankings": ranked,
        "harness_notes": _harness_notes(run, ranked["peers"]),
        "guard_notes": [{"language": language, "text": text} for language, text in guard_notes(run).items()],
        "references": [as_printed(row) for row in run.rows("FROM _references")],
        "part_meanings": PART_MEANINGS,
    }


def _description(run: Run, boards: Sequence[Row], redact: Redactor) -> dict[str, Any]:
    manifest = run.manifest
    if manifest.kind == "history":  # its scope is never a benchmark's, so only the user's own changes are news
        manifest = manifest.model_copy(update={"scope": manifest.config.get("scope", {})})
    sentences = notices.provenance(manifest, [board["language"] for board in boards]) + notices.left_out_notes(run)
    if not manifest.complete:
        sentences.insert(0, "T" + notices.incompleteness(manifest)[1:])
    notes = [redact.text(note) for note in manifest.notes[:_MOST_NOTES]]
    if len(manifest.notes) > _MOST_NOTES:
        notes.append(f"And {len(manifest.notes) - _MOST_NOTES:,} more, which `parsimony status` lists.")
    return {
        "name": manifest.name,
        "kind": manifest.kind,
        "complete": manifest.complete,
        "digest": manifest.digest,
        "versions": {name: redact.text(version) for name, version in manifest.versions.items()},
        "qualifiers": notices.qualifiers(manifest),
        "notices": sentences,
        "notes": notes,
        "boards": boards,
        "submissions": _submissions(run),
        "meanings": {**notices.CAVEATS, **STATUSES, **notices.CONTRADICTIONS},
    }


def _submissions(run: Run) -> list[Row]:
    rows = run.rows("FROM submissions ORDER BY submission")
    return [{**row, "label": label} for row, label in zip(rows, notices.distinct_labels(rows), strict=True)]


def _ranking(run: Run, variant: Variant, several_boards: bool) -> list[Row]:
    """The rows that `rank --format json` prints."""
    boards, overall = run.rankings(variant)
    return [as_printed(row) for row in [*boards, *(overall if several_boards else [])]]


def _harness_notes(run: Run, ranking: Sequence[Row]) -> list[Row]:
    stated = {entry.name: entry.harness for entry in run.manifest.submissions}
    boards = defaultdict(list)
    for row in ranking:
        boards[row["language"]].append(stated[row["submission"]])
    return [
        {"language": language, "text": text}
        for language, harnesses in boards.items()
        for text in notices.unstated_harnesses(harnesses)
    ]


def _comparisons(
    run: Run, language: str, names: Sequence[str], variants: Mapping[str, Variant], tasks: Sequence[Row]
) -> dict[str, Any]:
    """Under each variant, every two of these submissions compared, and their means at the listed tasks."""
    if len(names) < 2:
        return {"compared": [], "pairs": {}, "means": {}}
    variants = {name: variant for name, variant in variants.items() if name not in ("human", "upstream")}  # no baseline
    task_ids = [task["task_id"] for task in tasks]
    return {
        "compared": names,
        "pairs": {name: _pairs(run, language, names, variant) for name, variant in variants.items()},
        "means": {name: _means(run, language, names, variant, task_ids) for name, variant in variants.items()},
    }


def _pairs(run: Run, language: str, names: Sequence[str], variant: Variant) -> list[Row]:
    entries = {entry.name: entry for entry in run.manifest.submissions}
    pairs: dict[tuple[str, str], dict[str, Any]] = {
        (a, b): {
            "submission_a": a,
            "submission_b": b,
            "shared_tasks": 0,
            "warnings": pair_warnings(entries[a], entries[b]),
        }
        for a, b in permutations(names, 2)
    }
    for row in compare_pairs(run, names, names, variant, language):
        del row["language"]
        pairs[row["submission_a"], row["submission_b"]] |= as_printed(row)
    return list(pairs.values())


def _means(
    run: Run, language: str, names: Sequence[str], variant: Variant, task_ids: Sequence[str]
) -> list[list[float | None]]:
    """Submissions x tasks: the mean net units, or None where there is no eligible attempt."""
    switches = {"strict": variant.strict, "guarded": variant.guarded}
    rows = run.rows(_MEANS, language=language, names=names, task_ids=task_ids, **switches)
    means = {(row["submission"], row["task_id"]): round(row["mean_net"], 1) for row in rows}
    return [[means.get((name, task_id)) for task_id in task_ids] for name in names]


def _listed_tasks(run: Run, language: str, max_attempts: int, redact: Redactor) -> list[dict[str, Any]]:
    """A board's tasks, as many as hold `max_attempts` attempts, each with its `attempts`."""
    tasks = run.rows(_query("tasks"), language=language, max_attempts=max_attempts)
    task_ids = [task["task_id"] for task in tasks]
    attempts = defaultdict(list)
    for row in run.rows(_query("attempts"), language=language, task_ids=task_ids, most=_MOST_OF_AN_ATTEMPT):
        row["detail"] = row["detail"] and redact.text(row["detail"])
        attempts[row.pop("task_id")].append(row)
    return [
        {**as_printed(task), "repo": redact.location(task["repo"] or ""), "attempts": attempts[task["task_id"]]}
        for task in tasks
    ]


def _history(run: Run) -> dict[str, Any]:
    return {
        "authors": run.rows("SELECT * EXCLUDE (first_date, last_date) FROM history_summary"),
        "trend": run.rows("FROM history_trend"),
        "changes": run.rows("SELECT count(DISTINCT task_id) AS changes FROM tasks")[0]["changes"],
        "caution": notices.CAUTION,
    }


def _query(name: str) -> str:
    return files(__package__).joinpath(f"queries/{name}.sql").read_text("utf-8")


def as_printed(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row, and the rows in its lists, with floats rounded as the commands print them, and shares as percentages.

    JavaScript would round halves another way.
    """
    return {column: _rounded(column, value) for column, value in row.items()}


def _rounded(column: str, value: Any) -> Any:
    if isinstance(value, list):
        return [as_printed(item) if isinstance(item, dict) else item for item in value]
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    if column in _SHARES:
        return round(value * 100, 1) or float(f"{value * 100:.1g}")
    if column == "solve_rate_correlation":
        return round(value, 2)
    if column == "mean_cost_usd":
        return value
    return round(value, 1 if column.startswith(_UNITS) else 3) + 0  # never -0
