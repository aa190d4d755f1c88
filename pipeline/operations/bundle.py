"""Makes a run's bundle: builds it aside, checks that it holds the run's very inputs, and then stores it."""

import hashlib
import json
import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

from parsimony.core.errors import BaseUnavailableError, InputError, ParsimonyError
from parsimony.measuring import prepare
from pipeline.execution.planning import Plan
from pipeline.io.locations import Folder, is_hidden, sha256_of
from pipeline.model.addresses import is_http
from pipeline.model.benchmark import HUMAN, Attempt, Submission
from pipeline.operations.base_sources import base_notes
from pipeline.operations.original_inputs import (
    SOURCE_COLUMNS,
    InputOverrides,
    Location,
    OriginalInputs,
    changed_inputs,
    matching_rows,
    original_inputs,
)
from pipeline.published.findings import ONE_SIDE, Tally
from pipeline.published.integrity import CheckedRun
from pipeline.published.rows import RowIndex
from pipeline.query.notices import incompleteness
from pipeline.repos.bundle import (
    BUNDLE_VERSION,
    CONFIG,
    INDEX,
    BrokenBundleError,
    BundleIndex,
    Files,
    Pack,
    encode_pack,
    read_index,
)
from pipeline.store.manifest import CHECKSUMS, Manifest
from pipeline.store.spool import Spool

_TASKS = "tasks.parquet"
_TEXT, _BYTES = pa.string(), pa.large_binary()
_TASK_SCHEMA = pa.schema(
    dict.fromkeys(("task_id", "repo", "base_commit", "language"), _TEXT)
    | {"patch": _BYTES, "test_patch": _TEXT, "problem_statement": _TEXT}
)
_ATTEMPT_SCHEMA = pa.schema(
    {"task_id": _TEXT, "attempt": pa.int64(), "resolved": _TEXT, "cost_usd": pa.float64(), "patch": _BYTES}
)
_BATCH_BYTES = 16 << 20  # of a row group, and of a pack before it is compressed
_BATCH_ROWS = 8192
_COMMITS_PER_READ = 64
_HEADER = "# `parsimony run` on this file needs no network, and should give the digest\n# {digest}\n\n"
_REFUSALS = {
    "import": "an imported run has no patches to bundle. Share the run, or the files that it was imported from.",
    "merge": "a merge is not bundled. Bundle the runs that it was made of, and share its other sources.",
    "history": "a history is not bundled, as its repository holds all its inputs. Share that, or a `git bundle` of it.",
}


def write_bundle(
    run: Location,
    out: Location,
    *,
    config: Location | None = None,
    repo_url: Location | None = None,
    cache: Location | None = None,
    offline: bool = False,
    overwrite: bool = False,
) -> tuple[BundleIndex, int, list[str]]:
    """Write all that is needed to repeat a run offline. Return the bundle's index, its size in bytes, and notes."""
    checked, target = _intact_run(Folder(run)), Folder(out)
    manifest, earlier = checked.located, _earlier_bundle(target)
    overrides = InputOverrides.of(config, repo_url, cache, offline)
    with tempfile.TemporaryDirectory() as scratch, checked.index([*SOURCE_COLUMNS, "status"]) as rows:
        folder = Path(scratch)
        with original_inputs(manifest, overrides) as inputs:
            if difference := _first_difference(checked, rows, inputs):
                raise ParsimonyError(
                    f"different input: {difference}. Restore the run's inputs, or repeat `parsimony run` first."
                )
            _write_inputs(folder, inputs, manifest)
            index = _write_index(folder, list(_write_packs(folder, inputs)), manifest)
        in_bundle = InputOverrides.of(folder / CONFIG, None, cache, offline=True)
        with original_inputs(manifest.model_copy(update={"inputs": {}}), in_bundle) as bundled:
            if difference := _first_difference(checked, rows, bundled):
                raise ParsimonyError(f"a bundle would not repeat this run, so none was written: {difference}.")
        if earlier:
            _check_replaceable(target, earlier, index, overwrite)
        return index, _store(folder, index, target, set(earlier.files if earlier else ())), base_notes(inputs.bases)


def _intact_run(folder: Folder) -> CheckedRun:
    """The run, if it is a benchmark's, undamaged and complete."""
    run = CheckedRun(folder)
    if run.manifest.kind in _REFUSALS:
        raise InputError(_REFUSALS[run.manifest.kind])
    run.require_intact()
    if not run.manifest.complete:
        raise ParsimonyError(incompleteness(run.manifest))
    return run


def _earlier_bundle(out: Folder) -> BundleIndex | None:
    """The index of the bundle in `out`, if there is one. A folder that holds anything else is refused."""
    if is_http(out.url) or (out.is_local and os.path.isfile(out.root)):
        raise InputError(f"cannot write a bundle to {out}. Give --out a folder or an object store's URL.")
    if all(map(is_hidden, out.names())):
        return None
    try:
        return read_index(out)
    except (InputError, BrokenBundleError):
        raise InputError(f"{out} is not empty, and holds no bundle to replace. Choose another --out.") from None


def _check_replaceable(out: Folder, earlier: BundleIndex, index: BundleIndex, overwrite: bool) -> None:
    """Raise InputError if writing `index` would lose anything but an unchanged bundle of the same benchmark."""
    if foreign := (index.files.keys() - earlier.files.keys()) & set(out.names()):
        raise InputError(f"{out} holds {min(foreign)}, which is not its bundle's. Move it, or choose another --out.")
    if overwrite:
        return
    then, now = ({commit for pack in each.packs for commit in pack.commits} for each in (earlier, index))
    if earlier.digest != index.digest and then.isdisjoint(now):
        raise InputError(f"{out} holds a bundle of something else. Choose another --out, or give --overwrite.")
    for name, sha256 in earlier.files.items():
        if (data := out.read(name)) is not None and hashlib.sha256(data).hexdigest() != sha256:
            raise InputError(f"{out}/{name} was changed. Choose another --out, or give --overwrite to lose that.")


def _first_difference(run: CheckedRun, rows: RowIndex, inputs: OriginalInputs) -> str | None:
    """The first way in which these inputs are not the run's, in words."""
    tally = Tally(limit=1)
    deque(matching_rows([inputs], rows, tally), maxlen=0)
    for row in tally.named:
        attempt = f"attempt {row['attempt']} of {row['submission']} at {row['task_id']}"
        if row["result"] == ONE_SIDE:
            raise ParsimonyError(f"cannot bundle {attempt}: {row['detail']}. Try again.")
        return f"{attempt} has another {row['columns'][0]}" if row["columns"] else f"{attempt} is {row['detail']}"
    return next((f"{row['input']}: {row['detail']}" for row in changed_inputs(run, inputs)), None)


def _write_index(folder: Path, packs: list[Pack], manifest: Manifest) -> BundleIndex:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): sha256_of(path) for path in paths}
    about = manifest.model_dump(include={"name", "digest", "digests", "versions"})
    index = BundleIndex(bundle_version=BUNDLE_VERSION, files=files, packs=packs, **about)
    (folder / INDEX).write_text(json.dumps(index.model_dump(), indent=1) + "\n")
    checksums = files | {INDEX: sha256_of(folder / INDEX)}
    (folder / CHECKSUMS).write_text("".join(f"{sha256}  {name}\n" for name, sha256 in checksums.items()))
    return index


def _store(folder: Path, index: BundleIndex, out: Folder, replaced: set[str]) -> int:
    """Copy the bundle to `out`, and return its size."""
    # The index goes first: a bundle that was cut short then fails its own hashes, and can be written again.
    names = [INDEX, CHECKSUMS, *index.files]
    for name in names:
        out.write(name, (folder / name).read_bytes())
    for name in replaced.difference(names):
        out.remove(name)
    return sum((folder / name).stat().st_size for name in names)


def _write_inputs(folder: Path, inputs: OriginalInputs, manifest: Manifest) -> None:
    """Write the tasks, the attempts and a config that names them."""
    tasks = ({**asdict(task), "patch": task.reference_patch} for task in inputs.plan.tasks.values())
    _write_table(folder / _TASKS, _TASK_SCHEMA, tasks)
    tables = _write_attempts(folder, inputs.plan)
    config: dict[str, Any] = {"name": manifest.name, "output": "run"}
    if python := manifest.versions.get("python"):
        config["python"] = ".".join(python.split(".")[:2])
    config |= {"tasks": {"source": _TASKS}, "repos": {"bundle": "."}}
    if manifest.scope:
        config["scope"] = manifest.scope
    # One section for each, so that a reader can add another.
    submissions = [each for each in inputs.benchmark.submissions if each.name in tables]
    sections = [tomli_w.dumps(_config_entry(each) | {"table": tables[each.name]}) for each in submissions]
    text = "\n[[submissions]]\n".join([_HEADER.format(digest=manifest.digest) + tomli_w.dumps(config), *sections])
    (folder / CONFIG).write_text(text, "utf-8")


def _config_entry(submission: Submission) -> dict[str, Any]:
    """A submission's section of the config."""
    values = {key: getattr(submission, key) for key in ("name", "label", "harness", "ranked", "tags")}
    if submission.lists_resolved:  # a table cannot say so itself
        values["lists_resolved"] = True
    return {key: value for key, value in values.items() if value not in (None, "", ())}


def _write_attempts(folder: Path, plan: Plan) -> dict[str, str]:
    """Write one table for each submission, since a config gives labels by the table, and return their paths."""
    tables = {}
    with Spool[Attempt](key_width=1) as spool:
        spool.extend(((each.submission,), each) for each in _attempts(plan) if each.submission != HUMAN)
        for number, ((submission,), own) in enumerate(groupby(spool.items(), itemgetter(0))):
            tables[submission] = f"attempts/{number:05}.parquet"
            rows = (asdict(attempt) | {"resolved": attempt.outcome} for _, attempt in own)
            _write_table(folder / tables[submission], _ATTEMPT_SCHEMA, rows)
    return tables


def _attempts(plan: Plan) -> Iterator[Attempt]:
    return (attempt for shard in plan.shards for attempt in plan.attempts(shard))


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
    for repo, wanted in _wanted_paths(inputs.plan).items():
        pack: dict[str, Files] = {}
        size = 0
        for commit, files in _read_bases(inputs, repo, wanted):
            if size >= _BATCH_BYTES:
                yield repo, pack
                pack, size = {}, 0
            pack[commit] = files
            size += sum(len(content or b"") for content in files.values())
        yield repo, pack


def _wanted_paths(plan: Plan) -> dict[str, dict[str, set[str]]]:
    """By repository and commit, every path that measuring may ask for."""
    wanted: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for attempt in _attempts(plan):
        task = plan.tasks[attempt.task_id]
        language = attempt.language or task.language
        if task.base_commit and (paths := prepare(attempt.patch, language, plan.scope).base_paths):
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
