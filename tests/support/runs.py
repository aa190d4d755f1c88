"""Builds small stored runs without measuring anything."""

import csv

from pipeline.io.locations import Folder
from pipeline.model.benchmark import HUMAN
from pipeline.store.manifest import Description, SubmissionEntry
from pipeline.store.shards import rows_to_table
from pipeline.store.writer import write_run
from tests.support import real_data


def row(submission, task_id, net_units, **columns):
    """A resolved, measured Python attempt; with `net_units=None`, one that has no patch."""
    return {
        "submission": submission,
        "task_id": task_id,
        "attempt": 1,
        "language": "python",
        "repo": "example/project",
        "outcome": "resolved",
        "status": "missing_patch" if net_units is None else "measured",
        "repairs": [],
        "net_units": net_units,
        **columns,
    }


def reference(task_id, net_units, **columns):
    return row(HUMAN, task_id, net_units, **{"outcome": "unknown", **columns})


def grid(sizes, **columns):
    """Rows from submission -> a size for each of the tasks t0, t1...: None for no attempt, a list for several."""
    return [
        row(submission, f"t{task}", size, attempt=attempt, **columns)
        for submission, by_task in sizes.items()
        for task, cell in enumerate(by_task)
        if cell is not None
        for attempt, size in enumerate(cell if isinstance(cell, list) else [cell], 1)
    ]


def make_run(location, rows, *, submissions=(), shards=1, name="example", **description):
    """Store the rows as a run, and return its location. `submissions` are dicts of `SubmissionEntry`'s fields."""
    rows = list(rows)
    entries = [SubmissionEntry(**entry) for entry in submissions]
    tables = [rows_to_table(rows[start::shards]) for start in range(min(shards, len(rows)))]
    write_run(Folder(location), Description(name=name, submissions=entries, **description), tables)
    return location


def real_rows(name):
    with (real_data() / name).open(newline="") as file:
        return list(csv.DictReader(file))


def _integer(text):
    return int(text) if text else None


def verified_run(location):
    """The expected results of the nine SWE-bench Verified repositories. Skips without the real data."""

    def measured(record):
        repo = record["task_id"].rpartition("-")[0].replace("__", "/")
        return {"repo": repo, "complexity_delta": _integer(record["complexity_delta"])}

    rows = [
        row(r["submission"], r["task_id"], _integer(r["net_units"]), **measured(r))
        | {"outcome": r["outcome"], "status": r["status"], "repairs": r["repairs"].split(";") if r["repairs"] else []}
        for r in real_rows("verified/expected-attempts.csv")
    ]
    for r in real_rows("published/verified-human.csv"):
        rows.append(reference(r["task_id"], int(r["net_units"]), **measured(r)))
    unranked = [r["submission"] for r in real_rows("verified/expected-ranking.csv") if not r["rank"]]
    submissions = [{"name": name, "ranked": False} for name in unranked]
    return make_run(location, rows, submissions=submissions, shards=3, name="verified")


def deepswe_run(location):
    """The published measurements of the DeepSWE Python board. Skips without the real data."""
    rows = [
        row(r["submission"], r["task_id"], _integer(r["net_units"]), attempt=int(r["attempt"]), repo=None)
        | {"outcome": "resolved" if r["resolved"] == "true" else "failed"}
        | {"status": "measured" if r["net_units"] else "not_measured"}
        for r in real_rows("published/deepswe-python-attempts.csv")
    ]
    board = real_rows("published/deepswe-python-board.csv")
    submissions = [{"name": r["submission"], "label": r["name"]} for r in board]
    return make_run(location, rows, submissions=submissions, name="deepswe", kind="import")
