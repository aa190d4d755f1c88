"""`parsimony status`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import click
import pyarrow as pa

from pipeline.cli.options import format_option
from pipeline.cli.output import print_rows
from pipeline.cli.showing import FOR_READING, say, titled, whole_run
from pipeline.io.locations import Folder
from pipeline.model.row import STATUSES, Row
from pipeline.query import Run
from pipeline.query.notices import CONTRADICTIONS
from pipeline.store.lease import read_heartbeats
from pipeline.store.manifest import UnfinishedRunError
from pipeline.store.shards import SHARD_FOLDER, decode_shard, read_intact

_COVERAGE = """
SELECT
    submission, language,
    sum(attempts) AS attempts,
    sum(if(status = 'measured', c.attempts, 0)) AS measured,
    sum(resolved) AS resolved,
    sum(if(status = 'measured', c.resolved, 0)) AS resolved_measured
FROM c GROUP BY submission, language
"""
_WITH_REFERENCES = """
WITH c AS (
    FROM coverage
    UNION ALL BY NAME
    SELECT submission, language, status, count(*) AS attempts, min(concat_ws(': ', task_id, detail)) AS example
    FROM human GROUP BY submission, language, status
)
"""
_ORDER = " ORDER BY language, submission = _human(), submission"
_UNMEASURED = "SELECT submission, language, status, attempts, resolved, example FROM c WHERE status <> 'measured'"
_CONTRADICTIONS = """
SELECT submission, language, contradiction, count(*) AS attempts, list_sort(list(DISTINCT task_id)) AS tasks
FROM contradictions GROUP BY submission, language, contradiction
"""
_FLAGGED = "SELECT submission, language, flag, flagged AS attempts FROM _flag_counts WHERE flagged > 0"
_UNCHECKED = """
SELECT language, flag, sum(unchecked) AS attempts FROM _flag_counts WHERE unchecked > 0 GROUP BY ALL ORDER BY ALL
"""
_TASKS_NAMED = 10


@dataclass
class _Section:
    name: str
    title: str
    rows: list[dict[str, Any]]
    meanings: dict[str, str]


@click.command()
@click.argument("url", metavar="RUN")
@format_option
def command(url: str, output_format: str) -> None:
    """Show a run's progress and coverage, why attempts were not measured, contradictions and flags."""
    try:
        with whole_run(url) as run:
            _show(run, output_format)
    except UnfinishedRunError:
        print_rows(_progress(Folder(url)), output_format, title="Unfinished run")
        raise


def _show(run: Run, output_format: str) -> None:
    facts, sections = _facts(run), list(_sections(run))
    if output_format not in FOR_READING:
        rows = [{"section": "run", **facts}, *({"section": s.name, **row} for s in sections for row in s.rows)]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        print_rows(rows, output_format, columns=columns)
        return
    versions = ", ".join(f"{name} {version}" for name, version in facts["versions"].items())
    lines = [titled(run, f"{facts['rows']:,} rows in {facts['shards']:,} shards", *["complete"] * facts["complete"])]
    lines += [f"Digest: {facts['digest']}", *[f"Versions: {versions}"] * bool(versions)]
    say([*lines, *(f"Note: {text}" for text in facts["notes"])], output_format)
    for section in sections:
        if section.rows:
            print_rows(map(_shortened, section.rows), output_format, title=section.title)
            used = {row.get("status") or row.get("contradiction") for row in section.rows}
            say((f"{name}: {meaning}." for name, meaning in section.meanings.items() if name in used), output_format)


def _facts(run: Run) -> dict[str, Any]:
    facts = run.manifest.model_dump(
        include={"name", "kind", "complete", "rows", "digest", "scope", "versions", "notes"}
    )
    return {**facts, "shards": len(run.manifest.shards)}


def _sections(run: Run) -> Iterator[_Section]:
    yield _Section("coverage", "Coverage", run.rows(_WITH_REFERENCES + _COVERAGE + _ORDER), {})
    unmeasured = run.rows(f"{_WITH_REFERENCES}{_UNMEASURED}{_ORDER}, status")
    yield _Section("not_measured", "Not measured", unmeasured, STATUSES)
    contradictions = run.rows(f"{_CONTRADICTIONS}{_ORDER}, contradiction")
    yield _Section("contradiction", "Data that contradicts itself", contradictions, CONTRADICTIONS)
    yield _Section("flagged", "Flags (the `flags` view has each one)", run.rows(f"{_FLAGGED}{_ORDER}, flag"), {})
    yield _Section("unchecked", "Checks that could not be made", run.rows(_UNCHECKED), {})


def _shortened(row: Row) -> Row:
    tasks = row.get("tasks", ())
    if len(tasks) <= _TASKS_NAMED:
        return row
    return {**row, "tasks": [*tasks[:_TASKS_NAMED], f"and {len(tasks) - _TASKS_NAMED:,} more in `contradictions`"]}


def _progress(folder: Folder) -> list[Row]:
    """One row for each writer that left a mark. Stored rows are counted from the shards that are whole."""
    shards = rows = 0
    for name in folder.names(SHARD_FOLDER):
        with suppress(pa.ArrowException):
            if (data := read_intact(folder, name)) is not None:
                rows += decode_shard(data, ["attempt"]).num_rows
                shards += 1
    stored = {"section": "progress", "complete": False, "shards": shards, "rows_stored": rows}
    marks = [
        {"host": mark.host, "rows_done": mark.rows_done, "rows_planned": mark.rows_planned or None}
        for mark in read_heartbeats(folder)
    ]
    return [stored | mark for mark in marks or [dict.fromkeys(("host", "rows_done", "rows_planned"))]]
