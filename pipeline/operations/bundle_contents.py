"""Writes a bundle's tasks, attempts, base files and config into a local folder."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

from parsimony.core.errors import BaseUnavailableError
from parsimony.measuring import prepare
from pipeline.execution.staging import StagedRow, Staging
from pipeline.model.benchmark import HUMAN, Submission
from pipeline.operations.original_inputs import OriginalInputs
from pipeline.repos.bundle import CONFIG, Files, Pack, encode_pack
from pipeline.store.manifest import Manifest

_TASKS = "tasks.parquet"
_TEXT, _BYTES = pa.string(), pa.large_binary()
_TASK_SCHEMA = pa.schema(
    {"task_id": _TEXT, "repo": _TEXT, "base_commit": _TEXT, "language": _TEXT, "patch": _BYTES, "test_patch": _TEXT}
)
_ATTEMPT_SCHEMA = pa.schema(
    {"task_id": _TEXT, "attempt": pa.int64(), "resolved": _TEXT, "cost_usd": pa.float64(), "patch": _BYTES}
)
_BATCH_BYTES = 16 << 20  # of a row group, and of a pack before it is compressed
_BATCH_ROWS = 8192
_COMMITS_PER_READ = 64
_HEADER = "# `parsimony run` on this file needs no network, and should give the digest\n# {digest}\n\n"


def write_contents(folder: Path, inputs: OriginalInputs, manifest: Manifest) -> list[Pack]:
    staging = inputs.plan.staging
    tasks = ({**asdict(task), "patch": task.reference_patch} for task in staging.tasks)
    _write_table(folder / _TASKS, _TASK_SCHEMA, tasks)
    tables = _write_attempts(folder, staging)
    config: dict[str, Any] = {"name": manifest.name, "output": "run"}
    if python := manifest.versions.get("python"):
        config["python"] = ".".join(python.split(".")[:2])
    config |= {"tasks": {"source": _TASKS}, "repos": {"bundle": "."}}
    if manifest.scope:
        config["scope"] = manifest.scope
    # One section for each, so that a reader can add another.
    submissions = [each for each in inputs.benchmark.submissions if each.name in tables]
    sections = [tomli_w.dumps(_entry(each) | {"table": tables[each.name]}) for each in submissions]
    text = "\n[[submissions]]\n".join([_HEADER.format(digest=manifest.digest) + tomli_w.dumps(config), *sections])
    (folder / CONFIG).write_text(text, "utf-8")
    return list(_write_packs(folder, inputs))


def _entry(submission: Submission) -> dict[str, Any]:
    """Only what a config has a key for."""
    values = {key: getattr(submission, key) for key in ("name", "label", "harness", "ranked", "tags")}
    if submission.lists_resolved:  # a table cannot say so itself
        values["lists_resolved"] = True
    return {key: value for key, value in values.items() if value not in (None, "", ())}


def _write_attempts(folder: Path, staging: Staging) -> dict[str, str]:
    """One table for each submission, since a config gives labels by the table."""

    def columns(row: StagedRow) -> dict[str, Any]:
        task_id, patch = staging.tasks[row.task].task_id, staging.patch(row)
        return {**row._asdict(), "task_id": task_id, "resolved": row.outcome, "patch": patch}

    query = "SELECT * FROM staged WHERE submission <> ? ORDER BY submission, rowid"
    rows = map(StagedRow._make, staging.database.execute(query, [HUMAN]))
    tables = {}
    for number, (submission, own) in enumerate(groupby(rows, attrgetter("submission"))):
        tables[submission] = f"attempts/{number:05}.parquet"
        _write_table(folder / tables[submission], _ATTEMPT_SCHEMA, map(columns, own))
    return tables


def _write_table(path: Path, schema: pa.Schema, rows: Iterable[dict[str, Any]]) -> None:
    path.parent.mkdir(exist_ok=True)
    with pq.ParquetWriter(path, schema, compression="zstd", compression_level=9, write_statistics=False) as writer:
        batch, size = [], 0
        for row in rows:
            batch.append(row)
            size += len(row["patch"] or b"")
            if size >= _BATCH_BYTES or len(batch) == _BATCH_ROWS:
                writer.write_table(pa.Table.from_pylist(batch, schema))
                batch, size = [], 0
        writer.write_table(pa.Table.from_pylist(batch, schema))


def _write_packs(folder: Path, inputs: OriginalInputs) -> Iterator[Pack]:
    (folder / "bases").mkdir()
    for number, (repo, commits) in enumerate(_packs(inputs)):
        pack = Pack(path=f"bases/{number:05}.parquet", repo=repo, commits=list(commits))
        (folder / pack.path).write_bytes(encode_pack(commits))
        yield pack


def _packs(inputs: OriginalInputs) -> Iterator[tuple[str, dict[str, Files]]]:
    for repo, wanted in _wanted_paths(inputs).items():
        pack: dict[str, Files] = {}
        size = 0
        for commit, files in _read_bases(inputs, repo, wanted):
            if size >= _BATCH_BYTES:
                yield repo, pack
                pack, size = {}, 0
            pack[commit] = files
            size += sum(len(content or b"") for content in files.values())
        yield repo, pack


def _wanted_paths(inputs: OriginalInputs) -> dict[str, dict[str, set[str]]]:
    """By repository and commit, every path that measuring may ask for."""
    staging = inputs.plan.staging
    wanted: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in staging.rows(0, staging.row_count):
        task = staging.tasks[row.task]
        if task.base_commit and (paths := prepare(staging.patch(row), row.language, inputs.plan.scope).base_paths):
            wanted[task.repo][task.base_commit].update(paths)
    return wanted


def _read_bases(inputs: OriginalInputs, repo: str, wanted: dict[str, set[str]]) -> Iterator[tuple[str, Files]]:
    remaining = iter(wanted.items())
    while batch := dict(islice(remaining, _COMMITS_PER_READ)):
        found = inputs.bases.read(repo, batch)
        for commit in batch:
            if faults := found[commit].unavailable:
                why = faults[min(faults)].rstrip(".")
                raise BaseUnavailableError(f"cannot bundle {repo} at {commit}: {why}. Check --repo-url and --cache.")
            yield commit, found[commit].contents
