"""Makes a run's bundle: builds it aside, checks that it holds the run's very inputs, and then stores it."""

import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

from parsimony.core.errors import InputError, ParsimonyError
from pipeline.io.downloads.download_cache import sha256_of
from pipeline.io.locations import Folder
from pipeline.model.addresses import is_http
from pipeline.operations.bundle_contents import write_contents
from pipeline.operations.original_inputs import (
    SOURCE_COLUMNS,
    InputOverrides,
    OriginalInputs,
    changed_inputs,
    original_inputs,
)
from pipeline.published.integrity import CheckedRun
from pipeline.published.row_index import RowIndex, key_of
from pipeline.published.rows import differences
from pipeline.query.notices import incompleteness
from pipeline.repos.bundle import BUNDLE_VERSION, CONFIG, INDEX, BrokenBundleError, BundleIndex, read_index
from pipeline.store.manifest import CHECKSUMS, BrokenRunError, Manifest

_REFUSALS = {
    "import": "an imported run has no patches to bundle. Share the run, or the files that it was imported from.",
    "history": "a history is not bundled, as its repository holds all its inputs. Share that, or a `git bundle` of it.",
}


def write_bundle(run_folder: Folder, out: Folder, where: InputOverrides) -> tuple[BundleIndex, int]:
    """Returns the bundle's index and its size in bytes."""
    run = _sound_run(run_folder)
    replaced = _replaceable_files(out)
    with tempfile.TemporaryDirectory() as scratch, closing(RowIndex(run, SOURCE_COLUMNS)) as rows:
        folder = Path(scratch)
        with original_inputs(run.manifest, where) as inputs:
            if difference := _first_difference(run.manifest, rows, inputs):
                raise ParsimonyError(
                    f"different input: {difference}. Restore the run's inputs, or repeat `parsimony run` first."
                )
            index = _seal(folder, inputs, run.manifest)
        with original_inputs(run.manifest, InputOverrides(str(folder / CONFIG), None, where.cache, True)) as bundled:
            if difference := _first_difference(run.manifest.model_copy(update={"inputs": {}}), rows, bundled):
                raise ParsimonyError(f"a bundle would not repeat this run, so none was written: {difference}.")
        return index, _store(folder, index, out, replaced)


def _sound_run(folder: Folder) -> CheckedRun:
    run = CheckedRun(folder)
    if run.manifest.kind in _REFUSALS:
        raise InputError(_REFUSALS[run.manifest.kind])
    if faults := [row for row in run.problems if row["result"] != "unexpected"]:
        path, result, detail = (faults[0][key] for key in ("path", "result", "detail"))
        raise BrokenRunError(f"{folder}/{path} is {result}: {detail}. `parsimony verify` lists all such files.")
    if not run.manifest.complete:
        raise ParsimonyError(incompleteness(run.manifest))
    return run


def _replaceable_files(out: Folder) -> set[str]:
    """An earlier bundle's. A folder that holds anything else is refused."""
    if is_http(out.url) or (out.is_local and os.path.isfile(out.root)):
        raise InputError(f"cannot write a bundle to {out}. Give --out a folder or an object store's URL.")
    if not out.names():
        return set()
    try:
        return set(read_index(out).files)
    except (InputError, BrokenBundleError):
        raise InputError(f"{out} is not empty, and holds no bundle to replace. Choose another --out.") from None


def _first_difference(manifest: Manifest, rows: RowIndex, inputs: OriginalInputs) -> str | None:
    rows.start_comparison()
    staging = inputs.plan.staging
    for staged in staging.rows(0, staging.row_count):
        original = inputs.row(staged)
        stored, _ = rows.take(key_of(original))
        attempt = f"attempt {staged.attempt} of {staged.submission} at {original['task_id']}"
        if staged.unavailable:
            raise ParsimonyError(f"cannot get the patch of {attempt}: {staged.unavailable}. Try again.")
        if stored is None:
            return f"{attempt} is not in the run"
        if found := differences(stored, original, SOURCE_COLUMNS):
            return f"{attempt} has another {found[0].column}"
    for submission, task_id, number, _ in rows.untaken():
        return f"attempt {number} of {submission} at {task_id} is only in the run"
    return next((f"{row['input']}: {row['detail']}" for row in changed_inputs(manifest, inputs.benchmark)), None)


def _seal(folder: Path, inputs: OriginalInputs, manifest: Manifest) -> BundleIndex:
    packs = write_contents(folder, inputs, manifest)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): sha256_of(path) for path in paths}
    about = manifest.model_dump(include={"name", "digest", "digests", "versions"})
    index = BundleIndex(bundle_version=BUNDLE_VERSION, files=files, packs=packs, **about)
    (folder / INDEX).write_text(json.dumps(index.model_dump(), indent=1) + "\n")
    checksums = files | {INDEX: sha256_of(folder / INDEX)}
    (folder / CHECKSUMS).write_text("".join(f"{sha256}  {name}\n" for name, sha256 in checksums.items()))
    return index


def _store(folder: Path, index: BundleIndex, out: Folder, replaced: set[str]) -> int:
    """The index goes first: a bundle that was cut short then fails its own hashes, and can be written again."""
    names = [INDEX, CHECKSUMS, *index.files]
    for name in names:
        out.write(name, (folder / name).read_bytes())
    for name in replaced.difference(names):
        out.remove(name)
    return sum((folder / name).stat().st_size for name in names)
