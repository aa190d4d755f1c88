"""What a reader must be told beside a run's figures."""

import json
from collections.abc import Iterable, Sequence

from pipeline.model.row import RETRIED_STATUSES
from pipeline.store.manifest import Manifest, SubmissionEntry

CAVEATS = {
    "few_tasks": "it shares fewer than 15 tasks with its peers, and fewer than half the board's",
    "low_coverage": "under 90% of its resolved attempts could be measured",
    "other_harness": "its harness is not known to be the board's usual one, so this is no controlled comparison",
    "one_task": "a single task is over a quarter of what it is compared with",
}


CONTRADICTIONS = {
    "resolved_without_diff": "resolved, but with no usable diff",
    "resolved_but_does_not_apply": "resolved, but the patch does not fit its base",
    "resolved_but_does_not_parse": "resolved, but a file does not parse",
    "same_patch_also_failed": "resolved, but the same patch failed in another attempt",
    "reference_out_of_scope": "the reference patch has no file of the task's stated language in scope",
    "reference_unusable": "the reference patch holds no diff, or does not fit its base",
}

CAUTION = (
    "No two models did the same task here, so there is no peer ratio. "
    "Differences may come from the work that each was given. A change with no mark is unattributed, not human."
)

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
    if any(map(_is_part_of_published, manifest.submissions)):
        sentences.append(
            "The ranking's solve rates and solved counts are published totals, over more attempts than this run holds. "
            "Sizes and coverage are of the attempts that it holds."
        )
    if changes := _scope_changes(manifest):
        scope = json.dumps(changes, ensure_ascii=False)
        sentences.append(f"This run has a changed scope, so its figures do not compare with published ones: {scope}")
    unpublished = sorted(set(languages).intersection(UNPUBLISHED_LANGUAGES))
    sentences.extend(f"{language.title()} has no published figures to compare with." for language in unpublished)
    return sentences


def _is_part_of_published(entry: SubmissionEntry) -> bool:
    return sum(rate.attempts for rate in entry.published_rates.values()) > entry.rows


def _scope_changes(manifest: Manifest) -> dict[str, object]:
    """Every history has a team's scope, so only its globs are changes."""
    return {key: value for key, value in manifest.scope.items() if manifest.kind != "history" or key in _GLOBS}


def unstated_harnesses(harnesses: Sequence[str | None]) -> list[str]:
    """A sentence for a board, given each submission's harness, unless all of them are stated."""
    unstated = harnesses.count(None)
    if not unstated or len(harnesses) < 2:
        return []
    which = "any submission" if unstated == len(harnesses) else f"{unstated:,} of the {len(harnesses):,} submissions"
    return [f"No harness is stated for {which}, so differences may come from the harness and not the model."]


def pair_warnings(a: SubmissionEntry, b: SubmissionEntry) -> list[str]:
    """Why a comparison of these two says less than it seems to."""
    sentences = [f"{entry.label or entry.name} is marked as unranked." for entry in (a, b) if not entry.ranked]
    if unstated := [entry.label or entry.name for entry in (a, b) if entry.harness is None]:
        sentences.append(f"No harness is stated for {' or '.join(unstated)}, so this may be no controlled comparison.")
    elif a.harness != b.harness:
        sentences.append(f"Their harnesses differ ({a.harness} and {b.harness}), so this is no controlled comparison.")
    return sentences
