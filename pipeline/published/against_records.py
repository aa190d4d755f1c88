"""Compares a run with upstream's records, attempt by attempt."""

from collections import Counter
from collections.abc import Sequence

from pipeline.model.benchmark import HUMAN
from pipeline.model.names import first_names
from pipeline.model.row import FIGURES
from pipeline.published.files import PublishedFile
from pipeline.published.published_rates import Rate, compare_rates
from pipeline.published.record_classes import NEWER_SYNTAX, classify, classify_metrics
from pipeline.published.results import DIFFERENT_INPUT, EXPLAINED, FAILING, ONE_SIDE, Check, Row, Tally, Verdict
from pipeline.published.row_index import RowIndex
from pipeline.published.rows import differences
from pipeline.published.upstream import UpstreamRecord, read_upstream
from pipeline.store.manifest import Manifest


def check_records(index: RowIndex, manifest: Manifest, files: Sequence[PublishedFile], limit: int) -> Check:
    against = files[0].file.name + (f" and {len(files) - 1} more files" if len(files) > 1 else "")
    comparison = _Comparison(index, manifest.kind == "import", limit)
    for found in files:
        for record in read_upstream(found.file):
            comparison.add(record)
    return comparison.close(Check("records", "Attempts against upstream's records", against), manifest)


class _Comparison:
    def __init__(self, index: RowIndex, is_import: bool, limit: int) -> None:
        index.start_comparison()
        self._index, self._is_import = index, is_import
        self._attempts, self._references = Tally(limit), Tally(limit)
        self._submissions: set[str] = set()
        self._seen_references: set[tuple[str, str]] = set()
        self._analyzers: set[str] = set()
        self._rates: set[Rate] = set()
        self._lacking: Counter[str] = Counter()
        self._joined = self._hashes = self._matching_hashes = self._repeats = 0

    def add(self, record: UpstreamRecord) -> None:
        key = (record.submission, record.task_id, record.attempt, record.language)
        self._submissions.add(record.submission)
        if rate := record.published_rate:
            self._rates.add((record.submission, record.language, rate.resolved, rate.attempts))
        row, is_repeat = self._index.take(key, any_language=True)
        if row is None:
            self._attempts.add(key, Verdict(ONE_SIDE, "only in the records"), record.origin)
            return
        verdict = classify(row, record, self._is_import)
        self._repeats += is_repeat
        if not is_repeat or verdict.result in FAILING:
            self._attempts.add(key, verdict, record.origin)
        if not is_repeat:
            self._note_what_was_checked(row, record)
        self._add_reference(record)

    def close(self, check: Check, manifest: Manifest) -> Check:
        for key in self._index.untaken():
            if key[0] in self._submissions:
                self._attempts.add(key, Verdict(ONE_SIDE, "only in the run"))
        check.sentences.append(f"{self._matching_hashes:,} of {self._hashes:,} patch hashes match.")
        self._attempts.close(check)
        if self._references.counts:
            self._references.close(check, "reference patches", may_be_empty=True)
        if any(tally.counts[EXPLAINED, NEWER_SYNTAX] for tally in (self._attempts, self._references)):
            check.sentences.append("Newer syntax is taken on the run's word. To confirm it, add --recompute all.")
        compare_rates(check, manifest, self._rates)
        names = {entry.name for entry in manifest.submissions}
        for missing, side in ((names - self._submissions, "records"), (self._submissions - names, "run")):
            if missing:
                check.sentences.append(
                    f"Submissions that are not in the {side}: {len(missing)} ({first_names(missing)})."
                )
        if self._repeats:
            check.sentences.append(f"{self._repeats:,} records repeat an attempt; they count only where they differ.")
        if self._analyzers:
            check.sentences.append(f"The records are of analyzer {'; '.join(sorted(self._analyzers))}.")
        if lacking := [f"{field} ({count:,} of {self._joined:,})" for field, count in self._lacking.items() if count]:
            check.sentences.append(f"Not checked where a record or an imported row lacks it: {', '.join(lacking)}.")
        check.sentences.append("Token figures and file lists are not compared.")
        return check

    def _note_what_was_checked(self, row: Row, record: UpstreamRecord) -> None:
        self._joined += 1
        if record.analyzer_version and len(self._analyzers) < 10:
            self._analyzers.add(f"{record.analyzer_version} on Python {record.python_version or 'unstated'}")
        stated: Row = {"patch_sha256": record.patch_sha256, "base_commit": record.base_commit}
        if record.metrics and record.status == row["status"] == "measured":
            stated |= {name: record.metrics.figures.get(name) for name in FIGURES}
        lacking = [name for name, value in stated.items() if value is None or (self._is_import and row[name] is None)]
        self._lacking.update(lacking)
        self._lacking["outcome"] += record.outcome is None and record.resolved is None
        if "patch_sha256" not in lacking:
            self._hashes += 1
            self._matching_hashes += record.patch_sha256 == row["patch_sha256"]

    def _add_reference(self, record: UpstreamRecord) -> None:
        """Every submission's record repeats the reference patch's figures, so each version is compared once."""
        metrics, key = record.human_metrics, (HUMAN, record.task_id, 1, record.language)
        stated = {"patch_sha256": record.reference_patch_sha256, "base_commit": record.base_commit}
        row, _ = self._index.take(key, any_language=True) if metrics or stated["patch_sha256"] else (None, False)
        if row is None or row["status"] == "missing_patch":
            return
        if found := differences(row, stated, [name for name in stated if stated[name] and row[name]]):
            verdict = Verdict(DIFFERENT_INPUT, differences=found)
        elif metrics:
            verdict = classify_metrics(row, metrics, record.python_version)
        else:
            return
        if (version := (record.task_id, repr(verdict))) not in self._seen_references:
            self._seen_references.add(version)
            self._references.add(key, verdict, record.origin)
