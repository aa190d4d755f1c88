"""Compares a run with a published manifest or another run: by digests, and by rows where those are at hand."""

import json
from collections import Counter
from collections.abc import Callable

from pipeline.model.names import first_names
from pipeline.published.digest_comparison import OTHER_ROWS, compare_digests, shared_groups
from pipeline.published.integrity import CheckedRun
from pipeline.published.published_rates import compare_rates, rates_of
from pipeline.published.results import (
    DIFFERENT_INPUT,
    FAILING,
    IDENTICAL,
    MISMATCH,
    ONE_SIDE,
    Check,
    Row,
    Tally,
    Verdict,
)
from pipeline.published.row_index import COLUMNS, RowIndex, key_of, repeated, rows_of
from pipeline.published.rows import FLAG_COLUMNS, INPUT_COLUMNS, RESULT_COLUMNS, compare_rows, has_flags
from pipeline.store.digests import HEADLINE_GROUPS
from pipeline.store.manifest import Manifest

_LIGHT_COLUMNS = [name for name in COLUMNS if name not in ("files", "flag_details", "touched_files", "excluded_files")]


def check_run(
    ours: Manifest, index: Callable[[], RowIndex], theirs: Manifest, other: CheckedRun | None, name: str, limit: int
) -> Check:
    """`other` is the run behind `theirs`, if its shards are at hand."""
    check = Check("run", "Digests against another run", name)
    groups = shared_groups(ours, theirs)
    if not set(HEADLINE_GROUPS) <= set(groups):
        check.fail(f"There is nothing to compare: its manifest lacks one of {', '.join(HEADLINE_GROUPS)}.")
        return check
    digests = compare_digests(ours, theirs)
    check.sentences += [*_summary(digests, groups, theirs), *_other_settings(ours, theirs)]
    compare_rates(check, ours, rates_of(theirs))
    check.tables["digests"] = [row for row in digests if _is_worth_naming(row)]
    if other and other.problems:
        check.fail("The other run's files disagree with its own manifest.")
        check.tables["files"] = other.problems
    if other and other.has_all_rows and (other.problems or digests[0]["result"] != IDENTICAL):
        _compare_attempts(index(), ours, other, limit).close(check)
    else:
        _judge_by_digests(check, digests, ours, theirs)
    return check


def _is_worth_naming(row: Row) -> bool:
    return bool(row["result"] != IDENTICAL and (row["level"] != "shard" or row["result"] in FAILING))


def _summary(digests: list[Row], groups: list[str], theirs: Manifest) -> list[str]:
    sentences = [f"Compared on {', '.join(groups)}. The other digest is {theirs.digest}."]
    for level, noun in (("run", "Whole run"), ("submission", "Submissions"), ("shard", "Shards")):
        counts = Counter(row["result"] for row in digests if row["level"] == level)
        parts = [result if level == "run" else f"{count:,} {result}" for result, count in counts.most_common()]
        sentences.append(f"{noun}: {', '.join(parts) or 'none'}.")
    return sentences


def _other_settings(ours: Manifest, theirs: Manifest) -> list[str]:
    """What changes a ranking and is in no digest."""
    sentences = []
    if ours.scope != theirs.scope:
        sentences.append(f"The scopes differ: {json.dumps(ours.scope)} here, {json.dumps(theirs.scope)} there.")
    entries = {entry.name: entry for entry in theirs.submissions}
    pairs = [(entry, entries[entry.name]) for entry in ours.submissions if entry.name in entries]
    if names := [entry.name for entry, other in pairs if entry.ranked != other.ranked]:
        sentences.append(f"Only one side ranks {first_names(names)}, so the two rankings differ whatever the digests.")
    if "import" in (ours.kind, theirs.kind):
        sentences.append("One side is imported: repairs, flags and whatever it lacks are not checked in its rows.")
    return sentences


def _judge_by_digests(check: Check, digests: list[Row], ours: Manifest, theirs: Manifest) -> None:
    results = Counter(row["result"] for row in digests)
    if any(results[result] for result in FAILING):
        check.fail("The other run's rows are not at hand, so the attempts and columns that differ cannot be named.")
        if results[DIFFERENT_INPUT]:
            check.sentences.append(
                "Different input may only mean that the two sides cover other tasks, and agree on those that they "
                "share. To tell, give --against the whole run, with its shards."
            )
        for part, version in ours.versions.items():
            if theirs.versions.get(part, version) != version:
                check.sentences.append(f"The {part} version is {version} here and {theirs.versions[part]} there.")
    elif not results[IDENTICAL]:
        check.fail(
            "There is nothing to compare: no submission or shard covers the same attempts on both sides. "
            "Give --against the whole run, with its shards."
        )
    elif any(row["result"] == OTHER_ROWS for row in digests if row["level"] == "submission"):
        check.sentences.append(
            "Without the other run's rows, a submission that covers other attempts is checked only in identical shards."
        )


def _compare_attempts(index: RowIndex, ours: Manifest, other: CheckedRun, limit: int) -> Tally:
    index.start_comparison()
    tally, theirs = Tally(limit), other.manifest
    columns = [*INPUT_COLUMNS, *RESULT_COLUMNS]
    if index.has_flags and any(map(has_flags, rows_of(other.tables(FLAG_COLUMNS)))):
        columns += FLAG_COLUMNS
    for row in rows_of(other.tables(_LIGHT_COLUMNS)):
        own, is_repeat = index.take(key_of(row))
        if is_repeat:
            raise repeated(key_of(row), str(other.folder))
        if own is None:
            tally.add(key_of(row), Verdict(ONE_SIDE, "only in the other run"))
            continue
        imported = [side for side, manifest in ((own, ours), (row, theirs)) if manifest.kind == "import"]
        verdict = compare_rows(own, row, _stated(columns, imported), imported=bool(imported))
        if verdict.result == MISMATCH and ours.scope != theirs.scope:
            verdict = verdict._replace(result=DIFFERENT_INPUT, reason="the scopes differ")
        tally.add(key_of(row), verdict)
    for key in index.untaken():
        tally.add(key, Verdict(ONE_SIDE, "only in this run"))
    return tally


def _stated(columns: list[str], imported_rows: list[Row]) -> list[str]:
    if not imported_rows:
        return columns
    return [name for name in columns if name != "repairs" and all(row[name] is not None for row in imported_rows)]
