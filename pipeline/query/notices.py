"""What a reader must be told beside a run's figures."""

import json
from collections.abc import Iterable

from pipeline.store.manifest import Manifest, SubmissionEntry
from pipeline.store.schema import RETRIED_STATUSES

CAVEATS = {
    "few_tasks": "it shares fewer than 15 tasks with its peers, and fewer than half the board's",
    "low_coverage": "under 90% of its resolved attempts could be measured",
    "other_harness": "it did not use the board's usual harness, so this is no controlled comparison",
    "one_task": "a single task is over a quarter of what it is compared with",
}

STATUSES = {
    "out_of_scope": "every file that the patch touches is excluded",
    "missing_patch": "there is no patch",
    "invalid_patch": "the text holds no diff, or an unsafe path",
    "does_not_apply": "the patch does not fit its base",
    "syntax_error": "a file does not parse, before or after",
    "too_large": "past a limit of size or nesting",
    "unsupported_language": "the language has no unit rules",
    "not_measured": "imported without figures",
    "base_unavailable": "the repository, commit or file could not be had",
    "patch_unavailable": "the patch's download failed",
    "worker_failed": "measuring crashed, or ran out of time or memory",
}

CONTRADICTIONS = {
    "resolved_without_diff": "resolved, but with no usable diff",
    "resolved_but_does_not_apply": "resolved, but the patch does not fit its base",
    "resolved_but_does_not_parse": "resolved, but a file does not parse",
    "same_patch_also_failed": "resolved, but the same patch failed in another attempt",
    "reference_out_of_scope": "the reference patch has no file of the task's stated language in scope",
    "reference_unusable": "the reference patch holds no diff, or does not fit its base",
}

UNPUBLISHED_LANGUAGES = ("java", "rust")

_GLOBS = ("include", "exclude", "only")


def incompleteness(manifest: Manifest) -> str:
    counts = [f"{manifest.statuses[status]:,} {status}" for status in RETRIED_STATUSES if manifest.statuses.get(status)]
    return (
        f"the run is incomplete ({', '.join(counts) or 'see its manifest'}), so its figures may change. "
        "Repeat the command that wrote it to try those rows again."
    )


def qualifiers(manifest: Manifest) -> list[str]:
    """A few words for a title, on whatever sets this run apart from a whole, recomputed one."""
    applies = {
        "INCOMPLETE": not manifest.complete,
        "imported, not recomputed": manifest.kind == "import",
        "changed scope": bool(_scope_changes(manifest)),
    }
    return [words for words, holds in applies.items() if holds]


def provenance(manifest: Manifest, languages: Iterable[str] = ()) -> list[str]:
    """Sentences on where the figures come from, and what they cannot be compared with."""
    sentences = []
    if manifest.kind == "import":
        sentences.append("This run is imported, not recomputed: its figures are taken on trust.")
    if changes := _scope_changes(manifest):
        scope = json.dumps(changes, ensure_ascii=False)
        sentences.append(f"This run has a changed scope, so its figures do not compare with published ones: {scope}")
    unpublished = sorted(set(languages).intersection(UNPUBLISHED_LANGUAGES))
    sentences.extend(f"{language.title()} has no published figures to compare with." for language in unpublished)
    return sentences


def _scope_changes(manifest: Manifest) -> dict[str, object]:
    """Every history has a team's scope, so only its globs are changes."""
    return {key: value for key, value in manifest.scope.items() if manifest.kind != "history" or key in _GLOBS}


def pair_warnings(a: SubmissionEntry, b: SubmissionEntry) -> list[str]:
    """Why a comparison of these two says less than it seems to."""
    sentences = [f"{entry.label or entry.name} is marked as unranked." for entry in (a, b) if not entry.ranked]
    if a.harness != b.harness:
        harnesses = " and ".join(entry.harness or "an unstated one" for entry in (a, b))
        sentences.append(f"Their harnesses differ ({harnesses}), so this is no controlled comparison.")
    return sentences
