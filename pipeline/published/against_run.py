"""Compares a run with a manifest, another run or a table: by digests, and by rows where those are at hand."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from pipeline.io.reading import InputFile
from pipeline.model.names import first_names
from pipeline.model.row import KEY
from pipeline.published.files import read_table, table_row
from pipeline.published.findings import (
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
from pipeline.published.integrity import CheckedRun, entries_of
from pipeline.published.rows import (
    FLAG_COLUMNS,
    INPUT_COLUMNS,
    RESULT_COLUMNS,
    RowIndex,
    TheirAttempt,
    compare_rows,
    key_of,
    repeated_attempt,
)
from pipeline.store.digests import HEADLINE_GROUPS
from pipeline.store.manifest import Manifest, ShardEntry, SubmissionEntry
from pipeline.store.shards import stem_of

Rate = tuple[str, str, int, int]  # submission, language, resolved and attempts
_Digested = Manifest | SubmissionEntry | ShardEntry

_INPUTS, _FLAGS = "inputs/1", "flags/1"
_OTHER_ROWS = "covers other attempts"
_COLUMNS = (*INPUT_COLUMNS, *RESULT_COLUMNS)


def check_run(
    ours: Manifest, index: Callable[[], RowIndex], theirs: Manifest, other: CheckedRun | None, name: str, limit: int
) -> Check:
    """Compare two manifests, and where they differ the rows of `other`: the run behind `theirs`, if it is at hand."""
    check = Check("run", "Digests against another run", name)
    groups = [group for group in ours.digests if group in theirs.digests]
    if not set(HEADLINE_GROUPS) <= set(groups):
        check.fail(f"There is nothing to compare: its manifest lacks one of {', '.join(HEADLINE_GROUPS)}.")
        return check
    digests = _compare_digests(ours, theirs, groups)
    check.sentences += [*_summary(digests, groups, theirs), *_other_settings(ours, theirs)]
    compare_rates(check, ours, _rates_of(theirs))
    check.tables["digests"] = [
        row for row in digests if row["result"] in FAILING or (row["result"] != IDENTICAL and row["level"] != "shard")
    ]
    if other and other.problems:
        check.fail("The other run's files disagree with its own manifest.")
        check.tables["files"] = other.problems
    if other and other.has_all_rows and (other.problems or digests[0]["result"] != IDENTICAL):
        _compare_attempts(index(), ours, other, limit).write_to(check)
    else:
        _judge_by_digests(check, digests, ours, theirs)
    return check


def check_table(index: RowIndex, manifest: Manifest, file: InputFile, limit: int) -> Check:
    """Compare the run with a table of measurements, on the columns that both state."""

    def attempts() -> Iterator[TheirAttempt[Row]]:
        for record in read_table(file):
            row = table_row(record, "python") | ({} if "repairs" in record.values else {"repairs": None})
            yield TheirAttempt(key_of(row), row, record.origin, any_language="language" not in record.values)

    tally, compared = Tally(limit), {"status"}
    one_sided = Verdict(ONE_SIDE, "only in the table"), Verdict(ONE_SIDE, "only in the run")
    for ours, (key, theirs, origin, _), _ in index.join(attempts(), tally, *one_sided, their_submissions_only=True):
        columns = [name for name in _COLUMNS if theirs.get(name) is not None]
        columns = _stated(columns, [ours] if manifest.kind == "import" else [])
        compared.update(columns)
        tally.add(key, compare_rows(ours, theirs, columns, imported=True), origin)
    check = Check("table", "Attempts against a table of measurements", file.name)
    tally.write_to(check)
    compare_rates(check, manifest)
    if lacking := [name for name in _COLUMNS if name not in compared]:
        check.sentences.append(f"Not checked, as one side lacks it: {', '.join(lacking)}.")
    return check


def compare_rates(check: Check, manifest: Manifest, theirs: Iterable[Rate] = ()) -> None:
    """Fail the check for each published solve rate that differs, and name those that only one side states.

    An import's rates override those of its rows, and are in no digest.
    """
    ours = {(name, language): (resolved, attempts) for name, language, resolved, attempts in _rates_of(manifest)}
    names, stated_there, differing = {entry.name for entry in manifest.submissions}, set(), []
    for name, language, resolved, attempts in sorted(rate for rate in theirs if rate[0] in names):
        stated_there.add((name, language))
        if (own := ours.get((name, language))) and own != (resolved, attempts):
            detail = f"{language}: {own[0]:,} of {own[1]:,} solved here, {resolved:,} of {attempts:,} there"
            differing.append({"result": MISMATCH, "submission": name, "detail": detail})
    if differing:
        check.fail(f"Published solve rates that differ: {len(differing):,}.")
        check.tables["rates"] = differing
    for side, keys in (("this run", ours.keys() - stated_there), ("the other side", stated_there - ours.keys())):
        if unchecked := {name for name, _ in keys}:
            check.sentences.append(
                f"Not checked, as only {side} states it: the solve rate of {first_names(unchecked)}."
            )


def _rates_of(manifest: Manifest) -> list[Rate]:
    return [
        (entry.name, language, rate.resolved, rate.attempts)
        for entry in manifest.submissions
        for language, rate in entry.published_rates.items()
    ]


def _compare_digests(ours: Manifest, theirs: Manifest, groups: list[str]) -> list[Row]:
    """One row for the run, each submission and each shard."""
    our_entries, their_entries = entries_of(ours), entries_of(theirs)
    run = _digest_row("run", ours.name, ours, theirs, groups)
    if run["result"] == DIFFERENT_INPUT and our_entries.keys() != their_entries.keys():
        run["result"] = _OTHER_ROWS
    if run["result"] == IDENTICAL and ours.digest != theirs.digest:
        run |= {"result": MISMATCH, "groups": ["digest"]}
    submissions = [
        _digest_row("submission", name, our_entries.get(name), their_entries.get(name), groups)
        for name in sorted({*our_entries, *their_entries})
    ]
    rows = [run, *submissions, *_compare_shards(ours.shards, theirs.shards, groups)]
    if ours.scope != theirs.scope:
        return [row | {"result": DIFFERENT_INPUT} if row["result"] == MISMATCH else row for row in rows]
    return rows


def _compare_shards(ours: Sequence[ShardEntry], theirs: Sequence[ShardEntry], groups: list[str]) -> Iterator[Row]:
    """One row for each shard, paired with the one that holds the same inputs or else has the same planned name."""
    by_inputs = {shard.digests.get(_INPUTS): shard for shard in theirs}
    by_stem = {stem: shard for shard in theirs if (stem := stem_of(shard.path)) and not stem.startswith("part-")}
    unpaired = {shard.path: shard for shard in theirs}
    for shard in ours:
        other = by_inputs.get(shard.digests[_INPUTS]) or by_stem.get(stem_of(shard.path) or "")
        if other:
            unpaired.pop(other.path, None)
        yield _digest_row("shard", shard.path, shard, other, groups)
    yield from (_digest_row("shard", path, None, shard, groups) for path, shard in unpaired.items())


def _digest_row(level: str, name: str, ours: _Digested | None, theirs: _Digested | None, groups: list[str]) -> Row:
    differing = [group for group in groups if ours and theirs and ours.digests.get(group) != theirs.digests.get(group)]
    if not ours or not theirs or not (ours.rows and theirs.rows):
        result, differing = ONE_SIDE, []
    elif _INPUTS in differing:
        result = DIFFERENT_INPUT if ours.rows == theirs.rows else _OTHER_ROWS
    else:
        result = MISMATCH if differing else IDENTICAL
    counts = {"rows_here": ours.rows if ours else None, "rows_there": theirs.rows if theirs else None}
    return {"result": result, "level": level, "name": name, "groups": differing, **counts}


def _summary(digests: list[Row], groups: list[str], theirs: Manifest) -> list[str]:
    sentences = [f"Compared on {', '.join(groups)}. The other digest is {theirs.digest}."]
    for level, noun in (("run", "Whole run"), ("submission", "Submissions"), ("shard", "Shards")):
        counts = Counter(row["result"] for row in digests if row["level"] == level)
        parts = [result if level == "run" else f"{count:,} {result}" for result, count in counts.most_common()]
        sentences.append(f"{noun}: {', '.join(parts) or 'none'}.")
    return sentences


def _other_settings(ours: Manifest, theirs: Manifest) -> list[str]:
    """A sentence for each difference that changes a ranking and is in no digest."""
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
    elif any(row["result"] == _OTHER_ROWS for row in digests if row["level"] == "submission"):
        check.sentences.append(
            "Without the other run's rows, a submission that covers other attempts is checked only in identical shards."
        )


def _compare_attempts(index: RowIndex, ours: Manifest, other: CheckedRun, limit: int) -> Tally:
    tally, theirs, columns = Tally(limit), other.manifest, list(_COLUMNS)
    if "import" not in (ours.kind, theirs.kind) and _FLAGS in ours.digests.keys() & theirs.digests.keys():
        columns += FLAG_COLUMNS
    attempts = (TheirAttempt(key_of(row), row) for row in other.rows([*KEY, *columns, "detail", "python_version"]))
    one_sided = Verdict(ONE_SIDE, "only in the other run"), Verdict(ONE_SIDE, "only in this run")
    for own, (key, row, _, _), is_repeat in index.join(attempts, tally, *one_sided):
        if is_repeat:
            raise repeated_attempt(key, str(other.folder))
        imported = [side for side, manifest in ((own, ours), (row, theirs)) if manifest.kind == "import"]
        verdict = compare_rows(own, row, _stated(columns, imported), imported=bool(imported))
        if verdict.result == MISMATCH and ours.scope != theirs.scope:
            verdict = verdict._replace(result=DIFFERENT_INPUT, reason="the scopes differ")
        tally.add(key, verdict)
    return tally


def _stated(columns: list[str], imported_rows: list[Row]) -> list[str]:
    """The columns that every imported row has a value for. An import cannot know all its repairs."""
    if not imported_rows:
        return columns
    return [name for name in columns if name != "repairs" and all(row[name] is not None for row in imported_rows)]
