"""Compares a run with a manifest, another run or a table: by digests, and by rows where those are at hand."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from pipeline.io.reading import InputFile
from pipeline.model.row import KEY
from pipeline.published.files import read_table, settings_in, table_row
from pipeline.published.findings import (
    DIFFERENT_INPUT,
    FAILING,
    IDENTICAL,
    MISMATCH,
    ONE_SIDE,
    OTHER_ATTEMPTS,
    Check,
    Row,
    Tally,
    Verdict,
)
from pipeline.published.integrity import CheckedRun, entries_of
from pipeline.published.rows import (
    FLAG_COLUMNS,
    INPUT_COLUMNS,
    JUDGED,
    RESULT_COLUMNS,
    RowIndex,
    TheirAttempt,
    compare_rows,
    key_of,
    repeated_attempt,
)
from pipeline.published.settings import (
    changed_input,
    compare_rates,
    compare_stated_settings,
    fail_for_settings,
    other_settings,
    rates_of,
    settings_of,
)
from pipeline.store.digests import GROUPS, HEADLINE_GROUPS, JUDGED_GROUPS
from pipeline.store.manifest import Manifest, ShardEntry, SubmissionEntry
from pipeline.store.shards import stem_of

_Digested = Manifest | SubmissionEntry | ShardEntry

_INPUTS = "inputs/1"
_OTHER_ROWS = "covers other attempts"
_NOT_COMPARED = "differs only in what one side lacks"
_STRICT_REPAIRS = {"final_newline", "offset"}
_COLUMNS = (*INPUT_COLUMNS, *RESULT_COLUMNS)


def check_run(
    run: CheckedRun, index: Callable[[], RowIndex], theirs: Manifest, other: CheckedRun | None, name: str, limit: int
) -> Check:
    """Compare two manifests, and the rows of `other`: the run behind `theirs`, if it is at hand."""
    check, ours = Check("run", "Digests against another run", name), run.counted
    groups = [group for group in ours.digests if group in theirs.digests]
    if not set(HEADLINE_GROUPS) <= set(groups):
        check.fail(f"There is nothing to compare: its manifest lacks one of {', '.join(HEADLINE_GROUPS)}.")
        return check
    if set(JUDGED_GROUPS) & set(groups) and not _have_one_analyzer(ours, theirs):
        groups = [group for group in groups if group not in JUDGED_GROUPS]
        check.sentences.append(f"Not checked, as one analyzer did not measure both sides: {JUDGED}.")
    digests, check.tables["digests"] = _compare_digests(ours, theirs, groups), []
    fail_for_settings(check, [*_other_scope(ours, theirs), *other_settings(run, settings_of(theirs))])
    compare_rates(check, run, rates_of(theirs), other)
    if other and other.problems:
        check.fail("The other run's files disagree with its own manifest.")
        check.tables["files"] = other.problems
    has_same_bytes = {shard.sha256 for shard in ours.shards} == {shard.sha256 for shard in theirs.shards}
    if other and other.has_all_rows and (other.problems or not has_same_bytes):
        tally = _compare_attempts(index(), ours, other, groups, limit)
        tally.write_to(check)
        if not tally.count(*FAILING):  # the rows decide, and a digest hashes what they leave out too
            digests = [row | {"result": _NOT_COMPARED} if row["result"] in FAILING else row for row in digests]
    else:
        _judge_by_digests(check, digests, ours, theirs)
    check.sentences[:0] = _summary(digests, groups, theirs, has_same_bytes)
    check.tables["digests"] = [
        row for row in digests if row["result"] in FAILING or (row["result"] != IDENTICAL and row["level"] != "shard")
    ]
    if any(row["result"] in (ONE_SIDE, _OTHER_ROWS) for row in digests if row["level"] != "shard"):
        check.gap = OTHER_ATTEMPTS
    return check


def check_table(index: RowIndex, run: CheckedRun, file: InputFile, threshold: float | None, limit: int) -> Check:
    """Compare the run with a table of measurements, on the columns that both state."""
    stated: dict[str, Row] = {}

    def attempts() -> Iterator[TheirAttempt[Row]]:
        for record in read_table(file):
            row = table_row(record, "python", threshold) | ({} if "repairs" in record.values else {"repairs": None})
            stated.setdefault(record.text("submission"), {}).update(settings_in(record))
            yield TheirAttempt(key_of(row), row, record.origin, any_language="language" not in record.values)

    tally, compared = Tally(limit), {"status"}
    one_sided = Verdict(ONE_SIDE, "only in the table"), Verdict(ONE_SIDE, "only in the run")
    for ours, (key, theirs, origin, _), _ in index.join(attempts(), tally, *one_sided, their_submissions_only=True):
        columns = [name for name in _COLUMNS if theirs.get(name) is not None and _states(ours, name)]
        compared.update(columns)
        tally.add(key, compare_rows(ours, theirs, columns, imported=True), origin)
    check = Check("table", "Attempts against a table of measurements", file.name)
    tally.write_to(check)
    compare_stated_settings(check, run, stated)
    compare_rates(check, run)
    if lacking := [name for name in _COLUMNS if name not in compared]:
        check.sentences.append(f"Not checked, as one side lacks it: {', '.join(lacking)}.")
    return check


def _have_one_analyzer(ours: Manifest, theirs: Manifest) -> bool:
    return ours.versions.get("analyzer") == theirs.versions.get("analyzer")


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


def _summary(digests: list[Row], groups: list[str], theirs: Manifest, has_same_bytes: bool) -> list[str]:
    sentences = [f"Compared on {', '.join(groups)}. The other digest is {theirs.digest}."]
    for level, noun in (("run", "Whole run"), ("submission", "Submissions"), ("shard", "Shards")):
        counts = Counter(row["result"] for row in digests if row["level"] == level)
        parts = [result if level == "run" else f"{count:,} {result}" for result, count in counts.most_common()]
        sentences.append(f"{noun}: {', '.join(parts) or 'none'}.")
    if digests[0]["result"] == IDENTICAL and not has_same_bytes:
        sentences.append("The shards' bytes differ, as they do between versions of pyarrow. The digests decide.")
    return sentences


def _other_scope(ours: Manifest, theirs: Manifest) -> Iterator[Row]:
    if ours.scope != theirs.scope:
        yield changed_input("scope", f"it is {json.dumps(ours.scope)} in this run and {json.dumps(theirs.scope)} there")
    if (ours.kind == "history") != (theirs.kind == "history"):
        yield changed_input("kind", "only one side is a history, which is not ranked")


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


def _compare_attempts(index: RowIndex, ours: Manifest, other: CheckedRun, groups: list[str], limit: int) -> Tally:
    tally, theirs = Tally(limit), other.manifest
    later = sorted({name for group in groups for name in GROUPS[group]} - {*KEY, *_COLUMNS})
    attempts = (
        TheirAttempt(key_of(row), row) for row in other.rows([*KEY, *_COLUMNS, *later, "detail", "python_version"])
    )
    one_sided = Verdict(ONE_SIDE, "only in the other run"), Verdict(ONE_SIDE, "only in this run")
    for own, (key, row, _, _), is_repeat in index.join(attempts, tally, *one_sided):
        if is_repeat:
            raise repeated_attempt(key, str(other.folder))
        # A merge of an older run has nulls in the columns that came later.
        known = [name for name in later if _have_one_analyzer(ours, theirs) or None not in (own[name], row[name])]
        columns = [name for name in (*_COLUMNS, *known) if _states(own, name) and _states(row, name)]
        is_ranked_by_one = own["outcome"] == "resolved" and "measured" in (own["status"], row["status"])
        may_lack_figures = (own["imported"] or row["imported"]) and not is_ranked_by_one
        verdict = compare_rows(own, row, columns, imported=may_lack_figures)
        if verdict.result == MISMATCH and ours.scope != theirs.scope:
            verdict = verdict._replace(result=DIFFERENT_INPUT, reason="the scopes differ")
        tally.add(key, verdict)
    return tally


def _states(row: Row, column: str) -> bool:
    """False if the row was imported without this column. Records and tables need not name every repair."""
    if not row["imported"] or column == "net_units":
        return True
    if column == "repairs":
        return not _STRICT_REPAIRS.issuperset(row[column] or ())
    return row["net_units_guarded" if column in FLAG_COLUMNS else column] is not None
