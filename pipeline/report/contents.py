"""Gathers everything that the page shows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.model.row import STATUSES, Row
from pipeline.query import Run, Variant, notices
from pipeline.report.listing import coverage, history, listed_tasks
from pipeline.report.local_paths import Redactor
from pipeline.report.pairs import all_pairs, task_means
from pipeline.report.repeating import how_to_repeat
from pipeline.report.rounding import as_printed
from pipeline.report.variants import guard_notes, offered_variants, rankings

_MOST_NOTES = 50
_BOARDS = "SELECT language, count(*) AS tasks FROM tasks GROUP BY language ORDER BY tasks DESC, language"


@dataclass(frozen=True)
class Limits:
    """What keeps the page of a very large run small. Rankings always rest on the whole run."""

    max_attempts: int = 50_000
    max_compared: int = 40


@dataclass(frozen=True)
class Contents:
    summary: dict[str, Any]  # stays readable in the page's source
    details: list[dict[str, Any]]  # for each board; compressed


def page_contents(run: Run, usual: Variant, limits: Limits) -> Contents:
    redact = Redactor(run.manifest)
    boards = run.rows(_BOARDS)
    summary = {**_description(run, boards, redact), "repeat": how_to_repeat(run, usual, redact), **coverage(run)}
    if run.manifest.kind == "history":
        return Contents({**summary, "history": history(run)}, [])
    variants = offered_variants(run, usual)
    ranked = rankings(run, variants, several_boards=len(boards) > 1)
    summary |= {
        "min_peers": usual.min_peers,
        "min_tasks": usual.min_tasks,
        "rankings": ranked,
        "harness_notes": _harness_notes(run, ranked["peers"]),
        "guard_notes": guard_notes(run),
        "references": [as_printed(row) for row in run.rows("FROM _references")],
    }
    details = []
    for board in boards:
        language = board["language"]
        tasks = listed_tasks(run, language, limits.max_attempts // len(boards), redact)
        names = [row["submission"] for row in ranked["peers"] if row["language"] == language]
        # Pairs grow with the square of the board, so only a small one has them in every variant.
        compared = variants if len(names) <= limits.max_compared // 2 else {"peers": usual}
        comparisons = _comparisons(run, language, names[: limits.max_compared], compared, tasks)
        details.append({"language": language, "tasks": tasks, **comparisons})
    return Contents(summary, details)


def _description(run: Run, boards: Sequence[Row], redact: Redactor) -> dict[str, Any]:
    manifest = run.manifest
    if manifest.kind == "history":  # its scope is never a benchmark's, so only the user's own changes are news
        manifest = manifest.model_copy(update={"scope": manifest.config.get("scope", {})})
    sentences = notices.provenance(manifest, [board["language"] for board in boards])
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
    uses = Counter(row["label"] for row in rows)
    return [
        row if uses[row["label"]] == 1 else {**row, "label": f"{row['label']} ({row['submission']})"} for row in rows
    ]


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
    if len(names) < 2:
        return {"compared": [], "pairs": {}, "means": {}}
    entries = {entry.name: entry for entry in run.manifest.submissions}
    means = {
        name: task_means(run, language, [entries[name] for name in names], variant)
        for name, variant in variants.items()
        if variant.baseline == "peers"  # a comparison has no baseline
    }
    task_ids = [task["task_id"] for task in tasks]
    return {
        "compared": names,
        "pairs": all_pairs(means),
        "means": {name: board.at(task_ids) for name, board in means.items()},
    }
