"""Compares the solve rates that an import states. They override those of its rows, and are in no digest."""

from collections.abc import Iterable

from pipeline.model.names import first_names
from pipeline.published.results import MISMATCH, Check
from pipeline.store.manifest import Manifest

Rate = tuple[str, str, int, int]  # submission, language, resolved and attempts


def rates_of(manifest: Manifest) -> list[Rate]:
    return [
        (entry.name, language, rate.resolved, rate.attempts)
        for entry in manifest.submissions
        for language, rate in entry.published_rates.items()
    ]


def compare_rates(check: Check, manifest: Manifest, theirs: Iterable[Rate] = ()) -> None:
    """Fail the check for each rate that both sides state differently, and name those that only one states."""
    ours = {(name, language): (resolved, attempts) for name, language, resolved, attempts in rates_of(manifest)}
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
