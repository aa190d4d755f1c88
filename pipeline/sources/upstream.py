"""Reads upstream's published records. A field that a record lacks is None here, never a guess."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from parsimony.core.errors import InputError
from parsimony.languages import language_name
from pipeline.io.reading import InputFile, Record, first_fields, is_blank, read_records
from pipeline.io.reading.fields import SUBMISSION_NAMES, TASK_ID_NAMES
from pipeline.model.benchmark import Outcome
from pipeline.model.names import short_name
from pipeline.model.row import FIGURES
from pipeline.store.manifest import PublishedRate

_FIELDS = {
    "submission": ["agent", *SUBMISSION_NAMES],
    "task_id": TASK_ID_NAMES,
    **{
        name: []
        for name in (
            *("resolved", "evaluation_result", "benchmark_tasks", "published_resolved_count"),
            *("analysis_status", "analysis_error", "metrics", "human_metrics", "provenance"),
            *("analyzer_version", "python_version", "measurement_track"),
        )
    },
}
_MARKS = {"analysis_status", "metrics", "provenance"}
_UNRANKED_FOLDER = "withheld"  # of a board: runs that read the real fix
_NUMBERED_TASK = re.compile(r"(.+)#([1-9][0-9]{0,8})")
TYPE_TEST = re.compile(r"(^|/)dtslint/|\.tst\.[cm]?tsx?$", re.IGNORECASE)
_VERDICTS: dict[str, Outcome] = {"resolved": "resolved", "failed": "failed"}


@dataclass(frozen=True, slots=True)
class Metrics:
    """What upstream measured of one patch."""

    figures: dict[str, int | None]  # those that the record has; None where a file did not parse
    touched_files: list[str] | None
    excluded_files: list[str] | None
    approximate_files: list[str]
    lexical_files: list[str]
    mode: str | None
    has_offset: bool

    @property
    def status(self) -> str:
        if self.touched_files and set(self.touched_files) <= set(self.excluded_files or ()):
            return "out_of_scope"
        if self.lexical_files:
            return "syntax_error"
        is_known = self.mode in (None, "full_file") and any(value is not None for value in self.figures.values())
        return "measured" if is_known else "not_measured"

    @property
    def detail(self) -> str | None:
        if self.lexical_files:
            return f"{self.lexical_files[0]} did not parse for upstream"
        return None if self.mode in (None, "full_file") else f"upstream measured it in mode {self.mode}"


@dataclass(frozen=True, slots=True)
class UpstreamRecord:
    """One attempt, as upstream published it."""

    origin: str
    submission: str
    task_id: str
    attempt: int
    language: str
    resolved: bool | None
    outcome: Outcome | None
    analysis_status: str | None
    analysis_error: str | None
    metrics: Metrics | None
    human_metrics: Metrics | None
    ranked: bool
    patch_location: str | None
    patch_sha256: str | None
    reference_patch_sha256: str | None
    repo: str | None
    base_commit: str | None
    harness: str | None
    restored_newline: bool
    published_rate: PublishedRate | None
    analyzer_version: str | None
    python_version: str | None

    @property
    def status(self) -> str:
        """Upstream's result, in the words of our `status` column."""
        if self.analysis_status == "missing_patch":
            return "missing_patch"
        return self.metrics.status if self.metrics and self.analysis_status in ("ok", None) else "not_measured"

    @property
    def detail(self) -> str | None:
        if self.analysis_status in ("ok", None):
            return self.metrics.detail if self.metrics else None
        return f"upstream: {self.analysis_error or self.analysis_status}"

    @property
    def has_old_scope(self) -> bool:
        """True if its analyzer still counted new root files and type tests."""
        version = tuple(map(int, re.findall(r"\d+", self.analyzer_version or "")[:2]))
        return self.language in ("javascript", "typescript") and () < version < (0, 11)

    def settled_outcome(self) -> Outcome:
        """The one outcome that `resolved` and `evaluation_result` give."""
        if self.outcome is None:
            return "unknown" if self.resolved is None else "resolved" if self.resolved else "failed"
        if self.resolved not in (None, self.outcome == "resolved"):
            raise InputError(f"{self.origin}: `resolved` and `evaluation_result` contradict each other; correct one")
        return self.outcome


def holds_records(file: InputFile, is_named: bool = True) -> bool:
    """True if the file's first record is one of upstream's."""
    fields = first_fields(file, _FIELDS, is_named)
    return fields >= {"submission", "task_id"} and bool(fields & _MARKS)


def read_upstream(file: InputFile) -> Iterator[UpstreamRecord]:
    ranked = _UNRANKED_FOLDER not in file.name.split("/")[-3:-1]
    return (_upstream_record(each, ranked) for each in read_records(file, _FIELDS, required=["submission", "task_id"]))


def submission_name(agent: str) -> str:
    """Our name for a submission, without the benchmark that upstream puts before it."""
    return short_name(agent).removeprefix("multilingual_")


def figure(record: Record, field: str) -> int | None:
    """A whole number that is small enough to stay exact in a query."""
    value = record.integer(field)
    if value is not None and abs(value) >= 2**53:
        raise record.error(field, "is too large to be a count of units")
    return value


def stated(record: Record, field: str) -> str | None:
    """A field's text, or None where it is empty or a word such as N/A."""
    text = record.optional_text(field)
    return None if text is None or is_blank(text) else text


def hexadecimal(record: Record, field: str) -> str | None:
    """A hash or a commit id, in lower case."""
    text = stated(record, field)
    return text and text.lower()


def _upstream_record(record: Record, ranked: bool) -> UpstreamRecord:
    task_id = record.text("task_id")
    numbered = _NUMBERED_TASK.fullmatch(task_id)
    provenance, track = _nested(record, "provenance"), _nested(record, "measurement_track")
    verdict, resolved = _word(record, "evaluation_result"), record.outcome("resolved")
    return UpstreamRecord(
        origin=record.origin,
        submission=submission_name(record.text("submission")),
        task_id=numbered[1] if numbered else task_id,
        attempt=int(numbered[2]) if numbered else 1,
        language=language_name(track.optional_text("language") or "python"),
        resolved=None if resolved == "unknown" else resolved == "resolved",
        outcome=None if verdict is None else _VERDICTS.get(verdict, "unknown"),
        analysis_status=_analysis_status(record),
        analysis_error=record.optional_text("analysis_error"),
        metrics=_metrics(_nested(record, "metrics")),
        human_metrics=_metrics(_nested(record, "human_metrics")),
        ranked=ranked,
        patch_location=provenance.optional_text("patch_location"),
        patch_sha256=hexadecimal(provenance, "patch_sha256"),
        reference_patch_sha256=hexadecimal(provenance, "reference_patch_sha256"),
        repo=provenance.optional_text("repo"),
        base_commit=hexadecimal(provenance, "base_commit"),
        harness=provenance.optional_text("harness"),
        restored_newline=provenance.outcome("patch_final_newline_restored") == "resolved",
        published_rate=_published_rate(record),
        analyzer_version=record.optional_text("analyzer_version"),
        python_version=record.optional_text("python_version"),
    )


def _word(record: Record, field: str) -> str | None:
    text = record.optional_text(field)
    return text and unicodedata.normalize("NFKC", text).lower().rstrip(".")


def _analysis_status(record: Record) -> str | None:
    status = _word(record, "analysis_status")
    if status not in (None, "ok", "error") and _nested(record, "metrics").values:
        raise record.error("analysis_status", "does not go with `metrics`; write ok, or make `metrics` null")
    return status


def _nested(record: Record, field: str) -> Record:
    value: Any = record.values.get(field)
    if isinstance(value, str):  # a spreadsheet keeps an object as text
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, dict) and not is_blank(value):
        raise record.error(field, "should be an object with named fields, or null")
    return Record(value if isinstance(value, dict) else {}, f"{record.origin}, in `{field}`")


def _metrics(record: Record) -> Metrics | None:
    if not record.values:
        return None
    return Metrics(
        figures={name: figure(record, name) for name in FIGURES if name in record.values},
        touched_files=_paths(record, "touched_files"),
        excluded_files=_paths(record, "excluded_files"),
        approximate_files=_paths(record, "approximate_files") or [],
        lexical_files=_paths(record, "lexical_files") or [],
        mode=_word(record, "mode"),
        has_offset=bool(record.integer("offset_hunks")),
    )


def _paths(record: Record, field: str) -> list[str] | None:
    paths = record.values.get(field)
    if paths is None:
        return None
    if not isinstance(paths, list) or not all(isinstance(path, str) for path in paths):
        raise record.error(field, "should be a list of paths")
    return [path.encode(errors="backslashreplace").decode() for path in paths]


def _published_rate(record: Record) -> PublishedRate | None:
    resolved, attempts = figure(record, "published_resolved_count"), figure(record, "benchmark_tasks")
    if resolved is None or not attempts:
        return None
    if not 0 <= resolved <= attempts:
        raise record.error("published_resolved_count", f"is not between 0 and `benchmark_tasks` ({attempts})")
    return PublishedRate(resolved=resolved, attempts=attempts)
