"""Puts an attempt in one class, given our row and upstream's record of it."""

from pipeline.model.row import FILE_FIGURES, RETRIED_STATUSES
from pipeline.published.results import (
    DIFFERENT_INPUT,
    EXPLAINED,
    IDENTICAL,
    MISMATCH,
    ONE_SIDE,
    Difference,
    Row,
    Verdict,
)
from pipeline.published.rows import differences, is_older_python
from pipeline.published.upstream import Metrics, UpstreamRecord

UPSTREAM_PYTHON = "3.14"

APPROXIMATED = "upstream approximated, and net agrees"
REPAIRED = "measured only here, thanks to a repair"
BACKUP_NAME = "upstream excluded a backup_name file"
ZERO_FOR_OUT_OF_SCOPE = "upstream gives 0 for an out-of-scope patch"
FILES_CHANGED = "only upstream's files_changed is higher"
NEWER_SYNTAX = "syntax newer than our Python"

_APPROXIMATED_FIGURES = ("units_added", "units_deleted", "churn", "structural_churn")
_MOST_EXACT_EDITS = 500  # past this, upstream approximates an alignment
_NOT_TRIED_HERE = ("not_measured", "unsupported_language", "too_large", *RETRIED_STATUSES)


def classify(row: Row, record: UpstreamRecord, is_import: bool) -> Verdict:
    if found := _different_inputs(row, record, is_import):
        return Verdict(DIFFERENT_INPUT, differences=found)
    ours, theirs = row["status"], record.status
    if ours == theirs == "missing_patch":
        return Verdict(IDENTICAL, "neither side has a patch")
    if record.metrics and record.analysis_status in ("ok", None):
        return classify_metrics(row, record.metrics, record.python_version)
    if record.analysis_status == "error":
        return _upstream_failed(row, record.detail, may_be_a_tie=True)
    return Verdict(ONE_SIDE, "upstream did not measure it", detail=record.detail)


def classify_metrics(row: Row, metrics: Metrics, python_version: str | None) -> Verdict:
    ours, theirs = row["status"], metrics.status
    if theirs == "not_measured":
        return Verdict(ONE_SIDE, "upstream did not measure it", detail=metrics.detail)
    if theirs == "syntax_error":
        return _upstream_failed(row, metrics.detail, may_be_a_tie=False)
    if ours in _NOT_TRIED_HERE:
        return Verdict(ONE_SIDE, "measured only by upstream", detail=row["detail"] or ours)
    if ours == "measured":
        return _compare_figures(row, metrics)
    figures = [Difference(name, None, value) for name, value in metrics.figures.items() if value]
    if ours == "out_of_scope" and not figures:
        return Verdict(EXPLAINED, ZERO_FOR_OUT_OF_SCOPE)
    is_unparsed = (row["language"], ours, theirs) == ("python", "syntax_error", "measured")
    if is_unparsed and is_older_python(row["python_version"], python_version or UPSTREAM_PYTHON):
        return Verdict(EXPLAINED, NEWER_SYNTAX, detail=row["detail"])
    found = figures if ours == theirs else [Difference("status", ours, theirs)]
    return Verdict(MISMATCH, differences=found, detail=row["detail"])


def _different_inputs(row: Row, record: UpstreamRecord, is_import: bool) -> list[Difference]:
    stated = {"patch_sha256": record.patch_sha256, "base_commit": record.base_commit, "outcome": record.outcome}
    if record.language != "python":  # which is also what a record reads as when it names none
        stated["language"] = record.language
    known = [name for name, value in stated.items() if value is not None and not (is_import and row[name] is None)]
    if record.analysis_status == "missing_patch" and record.patch_sha256 is None:
        known.append("patch_sha256")
    if row["status"] == "patch_unavailable":
        return []
    found = differences(row, stated, known)
    if record.resolved not in (None, row["outcome"] == "resolved") and "outcome" not in [side.column for side in found]:
        found.append(Difference("outcome", row["outcome"], "resolved" if record.resolved else "not resolved"))
    if row["status"] == "missing_patch" and record.metrics and not found:
        found.append(Difference("patch", None, "a patch"))
    return found


def _upstream_failed(row: Row, detail: str | None, *, may_be_a_tie: bool) -> Verdict:
    """Upstream applies a hunk at an offset too, but refuses when two places are equally near."""
    if row["status"] in _NOT_TRIED_HERE:
        return Verdict(ONE_SIDE, "tried only by upstream", detail=row["detail"] or row["status"])
    if row["status"] != "measured":
        return Verdict(IDENTICAL, "neither side could measure it")
    shared = {"final_newline"} if may_be_a_tie else {"final_newline", "offset"}
    if repairs := sorted(set(row["repairs"] or ()) - shared):
        return Verdict(EXPLAINED, REPAIRED, detail=", ".join(repairs))
    return Verdict(MISMATCH, differences=[Difference("status", "measured", "failed")], detail=detail)


def _compare_figures(row: Row, metrics: Metrics) -> Verdict:
    theirs = {name: value for name, value in metrics.figures.items() if value is not None and row[name] is not None}
    if not theirs:
        return Verdict(ONE_SIDE, "the two sides have no figure in common")
    found = differences(row, theirs, theirs)
    has_backup_name = "backup_name" in (row["repairs"] or ())
    if metrics.status == "out_of_scope" and not has_backup_name:
        return Verdict(MISMATCH, differences=[Difference("status", "measured", "out_of_scope"), *found])
    if not found and metrics.status == "measured":
        return Verdict(IDENTICAL)
    if found and metrics.status == "measured" and (reason := _known_upstream_difference(found, theirs, metrics)):
        return Verdict(EXPLAINED, reason, found)
    if has_backup_name and _agrees_without_excluded_files(row, theirs, metrics):
        return Verdict(EXPLAINED, BACKUP_NAME, found)
    return Verdict(MISMATCH, differences=found)


def _known_upstream_difference(found: list[Difference], theirs: dict[str, int], metrics: Metrics) -> str | None:
    """Both of upstream's shortcuts can only raise a figure."""
    columns = {side.column for side in found} - {"files_changed"}
    if any(side.theirs < side.ours for side in found):
        return None
    if not columns:
        return FILES_CHANGED
    is_approximated = metrics.approximate_files and "net_units" in theirs and columns <= set(_APPROXIMATED_FIGURES)
    is_possible = _is_one_shorter_alignment(found, theirs) and _is_possible_over_shapes(found, theirs)
    return APPROXIMATED if is_approximated and is_possible else None


def _is_possible_over_shapes(found: list[Difference], theirs: dict[str, int]) -> bool:
    """Shapes align wherever units do. They can come out worse only in a change long enough to approximate."""
    churn = theirs.get("churn", theirs.get("units_added", 0) + theirs.get("units_deleted", 0))
    shapes = (side for side in found if side.column == "structural_churn")
    return all(side.theirs <= churn or max(churn, side.ours) > _MOST_EXACT_EDITS for side in shapes)


def _is_one_shorter_alignment(found: list[Difference], theirs: dict[str, int]) -> bool:
    """Each unit that an alignment misses counts once as added and once as deleted."""
    excess = {side.column: side.theirs - side.ours for side in found}
    weights = {"units_added": 2, "units_deleted": 2, "churn": 1}
    return len({excess.get(name, 0) * weight for name, weight in weights.items() if name in theirs}) <= 1


def _agrees_without_excluded_files(row: Row, theirs: dict[str, int], metrics: Metrics) -> bool:
    """The repair excuses only the files that upstream left out: the others must still agree."""
    if not row["files"]:  # an import has no figures by file, so only "every file was left out" can be confirmed
        return metrics.status == "out_of_scope" and not any(theirs.values())
    counted = set(metrics.touched_files or ()) - set(metrics.excluded_files or ())

    def was_counted(path: str) -> bool:
        is_excluded = any(name.startswith(path) for name in metrics.excluded_files or ())
        return not is_excluded and (metrics.touched_files is None or path in counted)

    files = [file for file in row["files"] if not file["excluded_because"] and was_counted(file["path"])]
    rest = {name: sum(file[name] or 0 for file in files) for name in FILE_FIGURES}
    found = differences(rest | {"files_changed": sum(bool(file["churn"]) for file in files)}, theirs, theirs)
    return not found or _known_upstream_difference(found, theirs, metrics) is not None
