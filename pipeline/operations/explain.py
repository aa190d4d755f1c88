"""Explains a submission's ratio, or what it added at one task."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from parsimony.core.errors import InputError
from pipeline.model.benchmark import HUMAN
from pipeline.model.names import first_names
from pipeline.model.row import Row
from pipeline.model.variant import Variant
from pipeline.operations.changed_code import COLUMNS, ChangedCode, changed_code
from pipeline.operations.original_inputs import InputOverrides
from pipeline.published.rows import key_of
from pipeline.query import Run, querying
from pipeline.query.explanation import Explanation, explain_submissions
from pipeline.query.notices import caveat_meanings, run_notes
from pipeline.query.variants import check_language, check_variant, find_submission
from pipeline.store.manifest import Manifest, SubmissionEntry

_AGAINST_HUMAN = "Too few peers solved its tasks, or they add no code, so it is compared with the reference patches."
_NO_RATIO = (
    "It has no ratio to explain: that needs resolved, measured attempts at tasks where its peers or the reference "
    "patches add code. Give a task to see one attempt."
)
_LACKS = {"peer": "No ranked peer has a resolved, measured attempt.", "reference": "There is no reference patch."}
_ATTEMPTS = f"""
WITH
at_task AS MATERIALIZED (FROM _rows WHERE task_id = $task AND language = coalesce($language, language)),
smallest AS (
    SELECT language, submission, task_id, attempt FROM _sized($strict, false) JOIN submissions USING (submission)
    WHERE task_id = $task AND outcome = 'resolved' AND size IS NOT NULL AND ranked AND submission <> $submission
    QUALIFY row_number() OVER (PARTITION BY language ORDER BY size, submission, attempt) = 1
)
SELECT
    CASE submission WHEN $submission THEN 'own' WHEN _human() THEN 'reference' ELSE 'peer' END AS side,
    {COLUMNS}, repo, base_commit, outcome, net_units, duplicated_units, definitions, roles
FROM at_task
WHERE submission = $submission OR submission = _human() AND status <> 'missing_patch'
    OR (language, submission, task_id, attempt) IN (SELECT (language, submission, task_id, attempt) FROM smallest)
ORDER BY list_position(['own', 'peer', 'reference'], side), language, attempt
"""


@dataclass(frozen=True)
class ExplainedSubmission:
    manifest: Manifest
    submission: SubmissionEntry
    boards: list[Explanation]
    warnings: list[str]  # why the figures say less than they seem to
    notes: list[str]


@dataclass(frozen=True)
class ExplainedTask:
    manifest: Manifest
    task_id: str
    attempts: Sequence[tuple[Row, ChangedCode]]  # by `side`: its own, the smallest resolved peer's, the reference
    warnings: list[str]
    notes: list[str]


def explain_submission(
    url: str | os.PathLike[str], name: str, variant: Variant, *, language: str | None, top: int
) -> ExplainedSubmission:
    """Where a submission's ratio comes from, on each board. One that has no peers is compared with the references."""
    with querying(url) as run:
        if run.manifest.kind == "history":
            authors = first_names(entry.name for entry in run.manifest.submissions)
            raise InputError(f"a history has no ratios. After the run, give an author ({authors}) and a commit.")
        entry = find_submission(run, name)
        check_language(run, language)
        check_variant(run, variant)
        run.store_ranking(variant)
        ranked = run.rows("SELECT language, ratio, caveats FROM _ranked WHERE submission = $name", name=entry.name)
        baselines = {row["language"]: "human" if row["ratio"] is None else variant.baseline for row in ranked}
        remarks = {"human": [_AGAINST_HUMAN], variant.baseline: []}
        boards = {
            board.language: replace(board, sentences=remarks[baseline] + board.sentences)
            for baseline in set(baselines.values())
            for board in explain_submissions(run, replace(variant, baseline=baseline), top)
            if (board.submission, baselines.get(board.language)) == (entry.name, baseline)
            and language in (None, board.language)
        }
        warnings = caveat_meanings([row for row in ranked if row["language"] in boards])
        ordered = [boards[language] for language in sorted(boards)]
        return ExplainedSubmission(run.manifest, entry, ordered, warnings if boards else [_NO_RATIO], run_notes(run))


def explain_task(
    url: str | os.PathLike[str], name: str, task: str, overrides: InputOverrides, *, strict: bool, language: str | None
) -> ExplainedTask:
    """A submission's attempts at a task, the smallest resolved attempt of a peer, and the reference patch."""
    with querying(url) as run:
        entry, task_id = find_submission(run, name), _find_task(run, task)
        check_language(run, language)
        rows = run.rows(_ATTEMPTS, submission=entry.name, task=task_id, language=language, strict=strict)
        sides = {row["side"] for row in rows}
        if "own" not in sides:
            raise InputError(f"{entry.name} has no attempt at {task_id}" + (f" in {language}." if language else "."))
        lacks = [text for side, text in _LACKS.items() if side not in sides and entry.name != HUMAN]
        code = changed_code(run, rows, overrides)
        attempts = [(row, code[key_of(row)]) for row in rows]
        return ExplainedTask(run.manifest, task_id, attempts, lacks * (run.manifest.kind != "history"), run_notes(run))


def _find_task(run: Run, wanted: str) -> str:
    """The task with this id, or the only one whose id ends so, or else starts so, as a short commit does."""
    ids = [row["task_id"] for row in run.rows("SELECT DISTINCT task_id FROM tasks ORDER BY task_id")]
    folded = wanted.casefold()
    for fits in (str.__eq__, str.endswith, str.startswith):
        if matches := [wanted] if wanted in ids else [each for each in ids if fits(each.casefold(), folded)]:
            if len(matches) > 1:
                raise InputError(f"{run.folder} has several tasks like {wanted!r}: {first_names(matches)}.")
            return matches[0]
    raise InputError(f"{run.folder} has no task {wanted!r}. Its ids look like {first_names(ids)}.")
