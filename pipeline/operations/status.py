"""Finds a run's progress and coverage, why attempts were not measured, contradictions and flags."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipeline.io.locations import Folder
from pipeline.model.row import STATUSES, Row
from pipeline.query import Run, querying
from pipeline.query.notices import CONTRADICTIONS, run_notes
from pipeline.store.heartbeats import read_heartbeats
from pipeline.store.manifest import Manifest, UnfinishedRunError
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


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    rows: list[dict[str, Any]]
    meanings: dict[str, str]  # of the statuses or contradictions that its rows may name


@dataclass(frozen=True)
class Status:
    manifest: Manifest
    sections: list[Section]
    notes: list[str]

    def rows(self) -> list[Row]:
        """A row for the run and then every section's rows, each with its `section`."""
        facts = self.manifest.model_dump(
            include={"name", "kind", "complete", "rows", "digest", "scope", "versions", "notes"}
        )
        rows = [{"section": section.name, **row} for section in self.sections for row in section.rows]
        return [{"section": "run", **facts, "shards": len(self.manifest.shards)}, *rows]


@dataclass(frozen=True)
class Progress:
    """How far a run with no manifest has got, and the error that says so."""

    rows: list[Row]
    error: UnfinishedRunError


def status(url: str | os.PathLike[str]) -> Status | Progress:
    """The status of a finished run, or the progress of an unfinished one."""
    try:
        with querying(url) as run:
            return Status(run.manifest, list(_sections(run)), run_notes(run))
    except UnfinishedRunError as error:
        return Progress(_progress(Folder(url)), error)


def _sections(run: Run) -> Iterator[Section]:
    yield Section("coverage", "Coverage", run.rows(_WITH_REFERENCES + _COVERAGE + _ORDER), {})
    unmeasured = run.rows(f"{_WITH_REFERENCES}{_UNMEASURED}{_ORDER}, status")
    yield Section("not_measured", "Not measured", unmeasured, STATUSES)
    contradictions = run.rows(f"{_CONTRADICTIONS}{_ORDER}, contradiction")
    yield Section("contradiction", "Data that contradicts itself", contradictions, CONTRADICTIONS)
    yield Section("flagged", "Flags (the `flags` view has each one)", run.rows(f"{_FLAGGED}{_ORDER}, flag"), {})
    yield Section("unchecked", "Checks that could not be made", run.rows(_UNCHECKED), {})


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
