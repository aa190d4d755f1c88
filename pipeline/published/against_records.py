"""Compares a run with upstream's records, attempt by attempt, and tells upstream's known differences from faults."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from pipeline.io.reading import InputFile
from pipeline.model.benchmark import HUMAN
from pipeline.model.names import first_names
from pipeline.model.row import FIGURES, FILE_FIGURES, RETRIED_STATUSES
from pipeline.published.findings import (
    DIFFERENT_INPUT,
    EXPLAINED,
    FAILING,
    IDENTICAL,
    MISMATCH,
    ONE_SIDE,
    Check,
    Difference,
    Row,
    Tally,
    Verdict,
)
from pipeline.published.integrity import CheckedRun
from pipeline.published.rows import RowIndex, TheirAttempt, differences, is_older_python
from pipeline.published.settings import Rate, compare_rates, compare_stated_settings
from pipeline.sources.upstream import TYPE_TEST, Metrics, UpstreamRecord, read_upstream

UPSTREAM_PYTHON = "3.14"

APPROXIMATED = "upstream approximated, and net agrees"
REPAIRED = "measured only here, thanks to a repair"
BACKUP_NAME = "upstream excluded a backup_name file"
ZERO_FOR_OUT_OF_SCOPE = "upstream gives 0 for an out-of-scope patch"
FILES_CHANGED = "only upstream's files_changed is higher"
NEWER_SYNTAX = "syntax newer than our Python"
OLD_SCOPE = "before 0.11, upstream counted new root files and type tests"

_APPROXIMATED_FIGURES = ("units_added", "units_deleted", "churn", "structural_churn")
_MOST_EXACT_EDITS = 500  # past this, upstream approximates an alignment
_NOT_TRIED_HERE = ("not_measured", "unsupported_language", "too_large", *RETRIED_STATUSES)


def check_records(index: RowIndex, run: CheckedRun, files: Sequence[InputFile], limit: int) -> Check:
    """Compare the run with the records of all these files, as one side."""
    against = files[0].name + (f" and {len(files) - 1} more files" if len(files) > 1 else "")
    comparison = _RecordComparison(index, run, limit)
    comparison.compare(files)
    return comparison.as_check(against)


class _RecordComparison:
    def __init__(self, index: RowIndex, run: CheckedRun, limit: int) -> None:
        self._index, self._run = index, run
        self._attempts, self._references = Tally(limit), Tally(limit)
        self._submissions: dict[str, Row] = {}  # and the settings that the records state
        self._seen_references: set[tuple[str, str]] = set()
        self._analyzers: set[str] = set()
        self._rates: set[Rate] = set()
        self._lacking: Counter[str] = Counter()
        self._joined = self._hashes = self._matching_hashes = self._repeats = 0

    def compare(self, files: Sequence[InputFile]) -> None:
        one_sided = Verdict(ONE_SIDE, "only in the records"), Verdict(ONE_SIDE, "only in the run")
        joined = self._index.join(self._read(files), self._attempts, *one_sided, their_submissions_only=True)
        for row, (key, record, origin, _), is_repeat in joined:
            verdict = _classify(row, record)
            self._repeats += is_repeat
            if not is_repeat or verdict.result in FAILING:
                self._attempts.add(key, verdict, origin)
            if not is_repeat:
                self._note_what_was_checked(row, record)
            self._compare_reference(record)

    def _read(self, files: Sequence[InputFile]) -> Iterator[TheirAttempt[UpstreamRecord]]:
        for record in chain.from_iterable(map(read_upstream, files)):
            self._submissions.setdefault(record.submission, {}).update({} if record.ranked else {"ranked": False})
            if rate := record.published_rate:
                self._rates.add((record.submission, record.language, rate.resolved, rate.attempts))
            key = (record.submission, record.task_id, record.attempt, record.language)
            yield TheirAttempt(key, record, record.origin, any_language=True)

    def as_check(self, against: str) -> Check:
        check = Check("records", "Attempts against upstream's records", against)
        check.sentences.append(f"{self._matching_hashes:,} of {self._hashes:,} patch hashes match.")
        self._attempts.write_to(check)
        if self._references.counts:
            self._references.write_to(check, "reference patches", may_be_empty=True)
        if any(tally.counts[EXPLAINED, NEWER_SYNTAX] for tally in (self._attempts, self._references)):
            check.sentences.append("Newer syntax is taken on the run's word. To confirm it, add --recompute all.")
        compare_stated_settings(check, self._run, self._submissions)
        compare_rates(check, self._run, self._rates)
        names, theirs = {entry.name for entry in self._run.counted.submissions}, self._submissions.keys()
        for missing, side in ((names - theirs, "records"), (theirs - names, "run")):
            if missing:
                check.sentences.append(
                    f"Submissions that are not in the {side}: {len(missing)} ({first_names(missing)})."
                )
        if self._repeats:
            check.sentences.append(f"{self._repeats:,} records repeat an attempt; they count only where they differ.")
        if self._analyzers:
            check.sentences.append(f"The records are of analyzer {'; '.join(sorted(self._analyzers))}.")
        if lacking := [f"{field} ({count:,} of {self._joined:,})" for field, count in self._lacking.items() if count]:
            check.sentences.append(f"Not checked where a record or a row lacks it: {', '.join(lacking)}.")
        check.sentences.append("Token figures and file lists are not compared.")
        return check

    def _note_what_was_checked(self, row: Row, record: UpstreamRecord) -> None:
        self._joined += 1
        if record.analyzer_version and len(self._analyzers) < 10:
            self._analyzers.add(f"{record.analyzer_version} on Python {record.python_version or 'unstated'}")
        stated: Row = {"patch_sha256": record.patch_sha256, "base_commit": record.base_commit}
        if record.metrics and record.status == row["status"] == "measured":
            stated |= {name: record.metrics.figures.get(name) for name in FIGURES}
        lacking = [name for name, value in stated.items() if value is None or _lacks(row, name)]
        self._lacking.update(lacking)
        self._lacking["outcome"] += record.outcome is None and record.resolved is None
        if "patch_sha256" not in lacking:
            self._hashes += 1
            self._matching_hashes += record.patch_sha256 == row["patch_sha256"]

    def _compare_reference(self, record: UpstreamRecord) -> None:
        """Compare the reference patch's figures. Every submission repeats them, so each version counts once."""
        metrics, key = record.human_metrics, (HUMAN, record.task_id, 1, record.language)
        stated = {"patch_sha256": record.reference_patch_sha256, "base_commit": record.base_commit}
        stored = self._index.find(key, any_language=True) if metrics or stated["patch_sha256"] else None
        if stored is None or (row := stored[1])["status"] == "missing_patch":
            return
        if found := differences(row, stated, [name for name in stated if stated[name] and row[name]]):
            verdict = Verdict(DIFFERENT_INPUT, differences=found)
        elif metrics:
            verdict = _classify_metrics(row, metrics, record)
        else:
            return
        if (version := (record.task_id, repr(verdict))) not in self._seen_references:
            self._seen_references.add(version)
            self._references.add(key, verdict, record.origin)


def _lacks(row: Row, column: str) -> bool:
    """True if a null says nothing: the row was imported, or its patch could not be read."""
    return row[column] is None and (row["imported"] or row["status"] in ("not_measured", "patch_unavailable"))


def _classify(row: Row, record: UpstreamRecord) -> Verdict:
    """The class of an attempt, given our row and upstream's record of it."""
    if found := _different_inputs(row, record):
        return Verdict(DIFFERENT_INPUT, differences=found)
    ours, theirs = row["status"], record.status
    if ours == theirs == "missing_patch":
        return Verdict(IDENTICAL, "neither side has a patch")
    if record.metrics and record.analysis_status in ("ok", None):
        return _classify_metrics(row, record.metrics, record)
    if record.analysis_status == "error":
        return _classify_upstream_error(row, record.detail, may_be_a_tie=True)
    return Verdict(ONE_SIDE, "upstream did not measure it", detail=record.detail)


def _classify_metrics(row: Row, metrics: Metrics, record: UpstreamRecord) -> Verdict:
    ours, theirs = row["status"], metrics.status
    if theirs == "not_measured":
        return Verdict(ONE_SIDE, "upstream did not measure it", detail=metrics.detail)
    if theirs == "syntax_error":
        return _classify_upstream_error(row, metrics.detail, may_be_a_tie=False)
    if ours in _NOT_TRIED_HERE:
        return Verdict(ONE_SIDE, "measured only by upstream", detail=row["detail"] or ours)
    if _differs_by_old_scope(row, metrics, record):
        return Verdict(EXPLAINED, OLD_SCOPE, differences(row, metrics.figures, metrics.figures))
    if ours == "measured":
        return _compare_figures(row, metrics)
    figures = [Difference(name, None, value) for name, value in metrics.figures.items() if value]
    if ours == "out_of_scope" and not figures:
        return Verdict(EXPLAINED, ZERO_FOR_OUT_OF_SCOPE)
    is_unparsed = (row["language"], ours, theirs) == ("python", "syntax_error", "measured")
    if is_unparsed and is_older_python(row["python_version"], record.python_version or UPSTREAM_PYTHON):
        return Verdict(EXPLAINED, NEWER_SYNTAX, detail=row["detail"])
    found = figures if ours == theirs else [Difference("status", ours, theirs)]
    return Verdict(MISMATCH, differences=found, detail=row["detail"])


def _different_inputs(row: Row, record: UpstreamRecord) -> list[Difference]:
    stated = {"patch_sha256": record.patch_sha256, "base_commit": record.base_commit, "outcome": record.outcome}
    if record.language != "python":  # which is also what a record reads as when it names none
        stated["language"] = record.language
    known = [name for name, value in stated.items() if value is not None and not _lacks(row, name)]
    if record.analysis_status == "missing_patch" and record.patch_sha256 is None:
        known.append("patch_sha256")
    if row["status"] == "patch_unavailable":  # it has a hash only if a replay refused the download
        return differences(row, stated, ["patch_sha256"]) if row["patch_sha256"] else []
    found = differences(row, stated, known)
    if record.resolved not in (None, row["outcome"] == "resolved") and "outcome" not in [side.column for side in found]:
        found.append(Difference("outcome", row["outcome"], "resolved" if record.resolved else "not resolved"))
    if row["status"] == "missing_patch" and record.metrics and not found:
        found.append(Difference("patch", None, "a patch"))
    return found


def _classify_upstream_error(row: Row, detail: str | None, *, may_be_a_tie: bool) -> Verdict:
    """The class of an attempt that upstream failed on. It applies a hunk at an offset too, unless two places tie."""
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


def _differs_by_old_scope(row: Row, metrics: Metrics, record: UpstreamRecord) -> bool:
    """True if upstream counted files that it has since excluded, as we do, and those can account for the difference."""
    if not replace(record, language=row["language"]).has_old_scope:
        return False
    excluded = {file["path"]: file["excluded_because"] for file in row["files"] or () if file["excluded_because"]}
    extra = excluded.keys() & set(metrics.touched_files or ()) - set(metrics.excluded_files or ())
    type_tests = set(filter(TYPE_TEST.search, extra))
    is_only_those = all(excluded[path] == "new_root_file" for path in extra - type_tests)
    if not extra or not is_only_those or row["status"] not in ("measured", "out_of_scope"):
        return False
    excess = {name: value - (row[name] or 0) for name, value in metrics.figures.items() if value is not None}
    # More files can only add to a count, and a new one deletes nothing.
    rising = [*_APPROXIMATED_FIGURES, "files_changed", *([] if type_tests else ["net_units"])]
    deletes_too_much = excess.get("units_deleted") and not (type_tests or metrics.approximate_files)
    return any(excess.values()) and all(excess.get(name, 0) >= 0 for name in rising) and not deletes_too_much


def _known_upstream_difference(found: list[Difference], theirs: dict[str, int], metrics: Metrics) -> str | None:
    """Which of upstream's two shortcuts explains the differences, if one does. Both can only raise a figure."""
    columns = {side.column for side in found} - {"files_changed"}
    if any(side.theirs < side.ours for side in found):
        return None
    if not columns:
        return FILES_CHANGED
    is_approximated = metrics.approximate_files and "net_units" in theirs and columns <= set(_APPROXIMATED_FIGURES)
    is_possible = _is_one_shorter_alignment(found, theirs) and _is_possible_structural_churn(found, theirs)
    return APPROXIMATED if is_approximated and is_possible else None


def _is_possible_structural_churn(found: list[Difference], theirs: dict[str, int]) -> bool:
    """True unless it exceeds churn in a change too short to approximate: shapes align wherever units do."""
    churn = theirs.get("churn", theirs.get("units_added", 0) + theirs.get("units_deleted", 0))
    shapes = (side for side in found if side.column == "structural_churn")
    return all(side.theirs <= churn or max(churn, side.ours) > _MOST_EXACT_EDITS for side in shapes)


def _is_one_shorter_alignment(found: list[Difference], theirs: dict[str, int]) -> bool:
    """True if the excess is that of units that an alignment missed, each once added and once deleted."""
    excess = {side.column: side.theirs - side.ours for side in found}
    weights = {"units_added": 2, "units_deleted": 2, "churn": 1}
    return len({excess.get(name, 0) * weight for name, weight in weights.items() if name in theirs}) <= 1


def _agrees_without_excluded_files(row: Row, theirs: dict[str, int], metrics: Metrics) -> bool:
    """True if the files that upstream counted agree. The repair excuses only those that it left out."""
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
