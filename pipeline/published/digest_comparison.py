"""Compares two manifests' digests: the run's, each submission's and each shard's."""

from collections.abc import Iterator, Sequence

from pipeline.published.integrity import entries_of
from pipeline.published.results import DIFFERENT_INPUT, IDENTICAL, MISMATCH, ONE_SIDE, Row
from pipeline.store.digests import Digests
from pipeline.store.manifest import Manifest, ShardEntry, SubmissionEntry
from pipeline.store.shards import stem_of

INPUTS = "inputs/1"
OTHER_ROWS = "covers other attempts"

_Part = Manifest | SubmissionEntry | ShardEntry


def shared_groups(ours: Manifest, theirs: Manifest) -> list[str]:
    return [group for group in ours.digests if group in theirs.digests]


def compare_digests(ours: Manifest, theirs: Manifest) -> list[Row]:
    """One row for the run, each submission and each shard."""
    groups = shared_groups(ours, theirs)
    our_entries, their_entries = entries_of(ours), entries_of(theirs)
    run = _compare("run", ours.name, ours, theirs, groups)
    if run["result"] == DIFFERENT_INPUT and our_entries.keys() != their_entries.keys():
        run["result"] = OTHER_ROWS
    if run["result"] == IDENTICAL and ours.digest != theirs.digest:
        run |= {"result": MISMATCH, "groups": ["digest"]}
    submissions = [
        _compare("submission", name, our_entries.get(name), their_entries.get(name), groups)
        for name in sorted({*our_entries, *their_entries})
    ]
    rows = [run, *submissions, *_compare_shards(ours.shards, theirs.shards, groups)]
    if ours.scope != theirs.scope:
        return [row | {"result": DIFFERENT_INPUT} if row["result"] == MISMATCH else row for row in rows]
    return rows


def _compare_shards(ours: Sequence[ShardEntry], theirs: Sequence[ShardEntry], groups: list[str]) -> Iterator[Row]:
    """Shards correspond when they hold the same inputs, or else were planned under the same name."""
    by_inputs = {shard.digests.get(INPUTS): shard for shard in theirs}
    by_stem = {stem: shard for shard in theirs if (stem := stem_of(shard.path)) and not stem.startswith("part-")}
    unpaired = {shard.path: shard for shard in theirs}
    for shard in ours:
        other = by_inputs.get(shard.digests[INPUTS]) or by_stem.get(stem_of(shard.path) or "")
        if other:
            unpaired.pop(other.path, None)
        yield _compare("shard", shard.path, shard, other, groups)
    yield from (_compare("shard", path, None, shard, groups) for path, shard in unpaired.items())


def _compare(level: str, name: str, ours: _Part | None, theirs: _Part | None, groups: list[str]) -> Row:
    differing = _differing(ours.digests, theirs.digests, groups) if ours and theirs else []
    if not ours or not theirs or not (ours.rows and theirs.rows):
        result, differing = ONE_SIDE, []
    elif INPUTS in differing:
        result = DIFFERENT_INPUT if ours.rows == theirs.rows else OTHER_ROWS
    else:
        result = MISMATCH if differing else IDENTICAL
    counts = {"rows_here": ours.rows if ours else None, "rows_there": theirs.rows if theirs else None}
    return {"result": result, "level": level, "name": name, "groups": differing, **counts}


def _differing(ours: Digests, theirs: Digests, groups: list[str]) -> list[str]:
    return [group for group in groups if ours.get(group) != theirs.get(group)]
