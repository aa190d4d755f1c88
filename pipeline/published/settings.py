"""Compares what changes a ranking and is in no row: who is ranked, harnesses and published solve rates."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pipeline.model.names import first_names
from pipeline.published.findings import DIFFERENT_INPUT, MISMATCH, OTHER_ATTEMPTS, Check, Row
from pipeline.published.integrity import CheckedRun
from pipeline.store.manifest import Manifest, SubmissionEntry

Rate = tuple[str, str, int, int]  # submission, language, resolved and attempts
Settings = Mapping[str, Mapping[str, Any]]  # what one side states of each submission

RANKING_SETTINGS = ("ranked", "harness", "lists_resolved")


def settings_of(manifest: Manifest) -> Settings:
    return {entry.name: _stated(entry, manifest) for entry in manifest.submissions}


def _stated(entry: SubmissionEntry, manifest: Manifest) -> dict[str, Any]:
    """An imported submission without a harness says nothing of it."""
    is_silent = entry.harness is None and (entry.imported or manifest.kind == "import")
    return {key: getattr(entry, key) for key in RANKING_SETTINGS if not (key == "harness" and is_silent)}


def other_settings(run: CheckedRun, theirs: Settings, there: str = "there") -> Iterator[Row]:
    """A row of the part `inputs` for each setting that both sides state, and that makes their rankings differ."""
    judged = {name for name, _, outcome in run.outcomes if outcome != "unknown"}
    for name, ours in settings_of(run.counted).items():
        for key, value in theirs.get(name, {}).items():
            # `lists_resolved` only decides the solve rate of a submission without a verdict.
            if ours.get(key, value) != value and not (key == "lists_resolved" and name in judged):
                yield changed_input(name, f"`{key}` is {ours[key]!r} in this run and {value!r} {there}")


def changed_input(name: str, detail: str) -> Row:
    return {"result": DIFFERENT_INPUT, "input": name, "detail": detail}


def fail_for_settings(check: Check, rows: Iterable[Row]) -> None:
    if rows := list(rows):
        check.tables["inputs"] = rows
        check.fail(f"Settings that change the ranking differ: {first_names(row['input'] for row in rows)}.")


def compare_stated_settings(check: Check, run: CheckedRun, theirs: Settings) -> None:
    """Compare the settings of a table or of records, which may lack any of them, and whole submissions too."""
    fail_for_settings(check, other_settings(run, theirs))
    if lacking := [key for key in RANKING_SETTINGS if not all(key in stated for stated in theirs.values())]:
        check.sentences.append(f"Not checked, where the other side does not state it: {', '.join(lacking)}.")
    entries = run.counted.submissions
    if any(entry.name not in theirs for entry in entries):
        check.gap = OTHER_ATTEMPTS
    elif unranked := [entry.name for entry in entries if not entry.ranked and "ranked" not in theirs[entry.name]]:
        check.gap = f"only this run says that {first_names(unranked)} is not ranked"


def rates_of(manifest: Manifest) -> list[Rate]:
    return [
        (entry.name, language, rate.resolved, rate.attempts)
        for entry in manifest.submissions
        for language, rate in entry.published_rates.items()
    ]


def compare_rates(check: Check, run: CheckedRun, theirs: Iterable[Rate] = (), other: CheckedRun | None = None) -> None:
    """Fail the check for each published solve rate that the other side's contradicts, or else its rows.

    An import's rates override those of its rows, and are in no digest. `other` is the run that states `theirs`.
    """
    ours = {(name, language): (resolved, attempts) for name, language, resolved, attempts in rates_of(run.counted)}
    names = {entry.name for entry in run.counted.submissions}
    stated = sorted(((rate[0], rate[1]), (rate[2], rate[3])) for rate in theirs if rate[0] in names)
    pairs: list[tuple[tuple[str, str], tuple[int, int] | None, tuple[int, int] | None]]
    pairs = [(key, ours.get(key) or _counted_rate(run, key, rate[1]), rate) for key, rate in stated]
    pairs += [(key, rate, _counted_rate(other, key, rate[1])) for key, rate in ours.items() if key not in dict(stated)]
    differing = [
        {
            "result": MISMATCH,
            "submission": name,
            "detail": f"{language}: {own[0]:,} of {own[1]:,} solved here, {rate[0]:,} of {rate[1]:,} there",
        }
        for (name, language), own, rate in pairs
        if own and rate and own != rate
    ]
    if differing:
        check.fail(f"Published solve rates that differ: {len(differing):,}.")
        check.tables["rates"] = differing
    only_here, only_there = ([key[0] for key, *sides in pairs if not sides[lacking]] for lacking in (1, 0))
    for side, unchecked in (("this run", only_here), ("the other side", only_there)):
        if unchecked:
            check.sentences.append(
                f"Not checked, as only {side} states it: the solve rate of {first_names(unchecked)}."
            )


def _counted_rate(run: CheckedRun | None, key: tuple[str, str], attempts: int) -> tuple[int, int] | None:
    """The rate that a submission's rows give in a language, if they are as many as a published rate is out of."""
    counts = [run.outcomes[*key, outcome] if run else 0 for outcome in ("resolved", "failed", "unknown")]
    return (counts[0], attempts) if sum(counts) == attempts else None
