"""The notes, titles, caveats and footnotes that go beside a run's figures."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from parsimony.core.errors import ParsimonyError, newer_python_advice
from pipeline.io.locations import StorageError
from pipeline.model.addresses import is_http
from pipeline.model.names import first_names
from pipeline.model.row import RETRIED_STATUSES, Row
from pipeline.model.variant import Variant
from pipeline.query.database import Run
from pipeline.store.heartbeats import read_heartbeats
from pipeline.store.manifest import Manifest, SubmissionEntry

CAVEATS = {
    "few_tasks": "it shares fewer than 15 tasks with its peers, and fewer than half the board's",
    "low_coverage": "under 90% of its resolved attempts could be measured",
    "other_harness": "its harness is not known to be the board's usual one, so this is no controlled comparison",
    "one_task": "a single task, or its own excess or saving there, is over a quarter of what it is compared with",
    "partial": "it has neither a patch nor a verdict on over a tenth of the tasks, so its solve rate says little",
    "duplicate": "90% or more of its patches are, byte for byte, another ranked submission's, so it is its own peer",
    "copies_reference": (
        "more of its patches repeat the reference fix than chance explains (see `reference_overlap` and `copies`). "
        "That is a reason to read its trajectories, and no proof: a model may have memorised a public fix"
    ),
    "imported": "its figures were not recomputed, and are taken on trust",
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

UNPUBLISHED_LANGUAGES = ("java", "rust", "c", "c++", "c#", "ruby")

_LEFT_OUT = """
    SELECT language, submission, count(*) AS changes, count(*) FILTER (status != 'measured') AS left_out
    FROM attempts WHERE status NOT IN ('out_of_scope', 'missing_patch', 'unsupported_language')
    GROUP BY ALL HAVING left_out > 0.05 * changes ORDER BY ALL
"""
_NEWER_PYTHON = r"""
    SELECT count(*) AS changes, max(regexp_extract(detail, 'needs Python 3\.(\d+) or later', 1)::INTEGER) AS minor
    FROM attempts WHERE status = 'syntax_error' AND regexp_matches(detail, 'needs Python 3\.\d{1,3} or later')
"""
_GLOBS = ("include", "exclude", "only")


def run_notes(run: Run) -> list[str]:
    """What every reader of a run is told: its provenance, what it leaves out, and whether a later run replaces it."""
    notes = provenance(run.manifest, run.languages()) + left_out_notes(run)
    with suppress(StorageError):  # a bucket may allow reading but not listing
        notes += [
            f"A later run into this folder, on {mark.host}, is under way or was stopped "
            f"({mark.rows_done:,} of {mark.rows_planned:,} rows). This is the last one that finished."
            for mark in ([] if is_http(run.folder.url) else read_heartbeats(run.folder))
        ]
    return notes


def left_out_notes(run: Run) -> list[str]:
    """Sentences on the submissions whose figures leave out over 5% of their changes, and on a Python that would help.

    Large changes are the likeliest to be refused, so what is left is no fair sample.
    """
    notes = []
    for language, rows in groupby(run.rows(_LEFT_OUT), lambda row: row["language"]):
        shares = ", ".join(f"{row['submission']} ({row['left_out']:,} of {row['changes']:,})" for row in rows)
        notes.append(f"The {language} figures leave out over 5% of the changes, and may be biased: {shares}.")
    newer = run.rows(_NEWER_PYTHON)[0]
    if newer["changes"]:
        advice = newer_python_advice(f"3.{newer['minor']}")
        notes.append(f"Newer syntax stopped {newer['changes']:,} of the changes. Measuring all of them {advice}")
    return notes


def require_complete(manifest: Manifest) -> None:
    """Raise if the run has rows that a rerun would try again."""
    if not manifest.complete:
        raise ParsimonyError(incompleteness(manifest))


def incompleteness(manifest: Manifest) -> str:
    """A sentence on what an incomplete run lacks, and how to complete it."""
    counts = [f"{manifest.statuses[status]:,} {status}" for status in RETRIED_STATUSES if manifest.statuses.get(status)]
    return (
        f"the run is incomplete ({', '.join(counts) or 'see its manifest'}), so its figures may change. "
        "Repeat the command that wrote it to try those rows again."
    )


def title(manifest: Manifest, subject: str, *details: str) -> str:
    """The title of a table: the run's name, the subject, and in brackets the details and the run's `qualifiers`."""
    said = [*details, *qualifiers(manifest)]
    return f"{manifest.name}: {subject}" + (f" ({'; '.join(said)})" if said else "")


def qualifiers(manifest: Manifest) -> list[str]:
    """A few words for a title, on whatever sets this run apart from a whole, recomputed one."""
    applies = {
        "INCOMPLETE": not manifest.complete,
        "imported, not recomputed": manifest.kind == "import",
        "partly imported, not recomputed": bool(_imported(manifest)),
        "changed scope": bool(_scope_changes(manifest)),
    }
    return [words for words, holds in applies.items() if holds]


def provenance(manifest: Manifest, languages: Iterable[str] = ()) -> list[str]:
    """Sentences on where the figures come from, and what they cannot be compared with."""
    sentences = []
    if manifest.kind == "import":
        sentences.append("This run is imported, not recomputed: its figures are taken on trust.")
    if imported := _imported(manifest):
        sentences.append(
            f"The figures of {len(imported):,} of its {len(manifest.submissions):,} submissions are imported, "
            f"not recomputed, and taken on trust: {first_names(imported)}."
        )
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


def _imported(manifest: Manifest) -> list[str]:
    """The submissions of a merged run that have rows taken on trust."""
    return [entry.name for entry in manifest.submissions if entry.imported and manifest.kind == "merge"]


def _is_part_of_published(entry: SubmissionEntry) -> bool:
    return sum(rate.attempts for rate in entry.published_rates.values()) > entry.rows


def _scope_changes(manifest: Manifest) -> dict[str, object]:
    """The scope's settings that differ from the default. For a history, only its globs."""
    return {key: value for key, value in manifest.scope.items() if manifest.kind != "history" or key in _GLOBS}


def unstated_harnesses(harnesses: Sequence[str | None]) -> list[str]:
    """A sentence for a board, given each submission's harness, unless all of them are stated."""
    unstated = harnesses.count(None)
    if not unstated or len(harnesses) < 2:
        return []
    which = "any submission" if unstated == len(harnesses) else f"{unstated:,} of the {len(harnesses):,} submissions"
    return [f"No harness is stated for {which}, so differences may come from the harness and not the model."]


def distinct_labels(rows: Sequence[Row]) -> list[str]:
    """Each row's label, with its submission's name where two share a label."""
    uses = Counter(row["label"] for row in rows)
    return [row["label"] if uses[row["label"]] == 1 else f"{row['label']} ({row['submission']})" for row in rows]


def board_footnotes(rows: Sequence[Row], variant: Variant) -> Iterator[str]:
    """Sentences on how to read one board's ranking, or on why it has no ratio."""
    if all(row["ratio"] is None for row in rows):
        yield _why_no_ratio(rows, variant)
        return
    yield "A smaller ratio means less code to review, not better code."
    if variant.like_upstream:
        baseline = "the reference patches" if rows[0]["ranked_against"] == "human" else "peers"
        yield f"As upstream ranks: strict, against {baseline}. Equal ratios share a rank, and few_tasks has none."
    if variant.strict or variant.like_upstream:
        yield "These are upstream's ranges, which hold the truth about 90% of the time."
    yield from unstated_harnesses([row["harness"] for row in rows])
    yield from caveat_meanings(rows)
    if (correlation := rows[0]["solve_rate_correlation"]) is not None:
        yield f"Spearman's correlation between ratio and solve rate: {correlation:+.2f}."


def caveat_meanings(rows: Sequence[Row]) -> list[str]:
    """A sentence for each caveat that these rows of a ranking have."""
    raised = {caveat for row in rows for caveat in row["caveats"]}
    return [f"{caveat}: {meaning}." for caveat, meaning in CAVEATS.items() if caveat in raised]


def _why_no_ratio(rows: Sequence[Row], variant: Variant) -> str:
    if not any(row["measured_solved_attempts"] for row in rows):
        figure = "net_units_guarded" if variant.guarded else "net_units"
        return f"No ratio: no attempt here is both resolved and has a {figure} that counts. See `parsimony status`."
    if rows[0]["ranked_against"] == "human":
        return "No ratio: it needs solved tasks whose measured reference patches add up to more than 0 units."
    return (
        f"No peer ratio: it needs tasks that {variant.min_peers} other ranked submissions also solved, with a positive "
        "sum of units. Try `parsimony rank` with --baseline human, or with a lower --min-peers."
    )
