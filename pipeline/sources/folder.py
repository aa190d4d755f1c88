"""One submission's folder: its files, its `metadata.yaml`, and the summaries of its outcomes."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml

from parsimony.core.errors import InputError
from pipeline.io.downloads.remote import ForbiddenError
from pipeline.io.locations import base_name, is_data_file, is_hidden, join, stem
from pipeline.io.reading import InputFile, MissingColumnError, read_json, read_records, read_text
from pipeline.io.reading.fields import PATCH_NAMES, TASK_ID_FIELDS
from pipeline.model.addresses import without_secrets
from pipeline.model.names import first_names
from pipeline.sources.context import Context
from pipeline.sources.graders import GRADERS, Grader
from pipeline.sources.outcomes import Outcomes, is_run_report

DETAILS = "per_instance_details.json"
_SUMMARIES = (DETAILS, "results/results.json")
INDEX_FILES = (*_SUMMARIES, "metadata.yaml")
PREDICTIONS = ("all_preds.jsonl", "preds.json")
PREDICTION_FIELDS = TASK_ID_FIELDS | {
    "task_id": ["instance_id", "task_id", *TASK_ID_FIELDS["task_id"][1:]],
    "patch": PATCH_NAMES,
}
_GOLD_LOGS = re.compile(r"(.*/)?run_evaluation/[^/]+/gold/.*")  # of grading the reference patches
_TASK_FILE = re.compile(r"(?:.*/)?([^/]+)/(patch\.diff|report\.json)(\.gz)?")
_OUTCOME_TABLES = ("outcomes", "results", stem(DETAILS), *(grader.summary for grader in GRADERS))
_REPORT_NAME = re.compile(r"(.*\.json|(reports?|sb-cli-reports/.*)\.(jsonl|ndjson))(\.gz)?", re.IGNORECASE)
_OTHER_LINES = re.compile(r"(?!.*(pred|traj)).*\.(jsonl|ndjson)(\.gz)?", re.IGNORECASE)  # those two are never reports


@dataclass
class Logs:
    """A folder with `<task>/patch.diff` and `<task>/report.json`. Where it was listed, `files` has all of them."""

    location: str
    files: dict[tuple[str, str], list[str]] | None = None
    keeps_last: bool = False

    def tasks_with(self, name: str) -> list[str]:
        return [task_id for task_id, other in self.files or {} if other == name]

    def locate(self, task_id: str, name: str) -> str | None:
        if self.files is None:
            return None if {"", ".", ".."} & {*task_id.split("/")} else join(self.location, f"{task_id}/{name}")
        found = self.files.get((task_id, name), [])
        if len(found) > 1 and not self.keeps_last:
            raise InputError(
                without_secrets(f"the task {task_id!r} has two files: {found[0]} and {found[1]}; ")
                + "point `source` at the folder of one run"
            )
        return found[-1] if found else None


class SubmissionFolder:
    def __init__(self, location: str, context: Context) -> None:
        self.location, self.context, self.fetcher = location, context, context.fetcher
        names = self.fetcher.list_files(location)
        # None on a web server, where only the usual names can be tried.
        self.names = None if names is None else [name for name in names if not is_hidden(name)]
        self._by_lower_case = {name.lower(): name for name in self.names or ()}

    def listed(self, name: str) -> str | None:
        """What the listing calls a file, which may be in any letter case, JSON Lines or packed."""
        return next(filter(None, map(self._by_lower_case.get, _spellings(name.lower()))), None)

    def task_files(self, pattern: str) -> list[tuple[str, int, str]]:
        """The task, attempt and location of each listed file that matches a pattern with the group `task`."""
        matches = filter(None, map(re.compile(pattern).fullmatch, self.names or ()))
        return [(self.context.task_id(match["task"]), 1, join(self.location, match[0])) for match in matches]

    def file(self, name: str) -> InputFile | None:
        """The file of that name, however it is `listed`; None where there is none."""
        if self.names is not None:
            listed = self.listed(name)
            return self.fetcher.find(join(self.location, listed)) if listed else None
        try:
            return self.fetcher.find(join(self.location, name))
        except ForbiddenError:
            if self._hides_absent_files():
                return None
            raise

    def logs(self) -> Logs:
        if self.names is None:
            return Logs(join(self.location, "logs"))
        files, names = defaultdict(list), set(self.names)
        for name in self.names:
            match = _TASK_FILE.fullmatch(name)
            if match and not (match[3] and name.removesuffix(".gz") in names) and not _GOLD_LOGS.fullmatch(name):
                files[self.context.task_id(match[1]), match[2]].append(join(self.location, name))
        for pattern in filter(None, (grader.task_report for grader in GRADERS)):
            for task_id, _, location in self.task_files(pattern):
                files[task_id, "report.json"].append(location)
        return Logs(self.location, dict(files), self.context.keeps_last)

    def metadata(self) -> tuple[str | None, dict[str, str]]:
        """The label and the `assets` in SWE-bench's `metadata.yaml`."""
        file = self.file("metadata.yaml") or self.file("metadata.yml")
        if file is None:
            return None, {}
        try:
            document = _mapping(yaml.load(read_text(file), yaml.BaseLoader))  # a commit may look like a number
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f"{file.name}, line {mark.line + 1}" if mark else file.name
            problem = getattr(error, "problem", "unreadable")
            self.context.notes.append(f"{place}: not valid YAML ({problem}), so it was skipped")
            return None, {}
        model = _mapping(document.get("tags")).get("model")
        models = " + ".join(filter(None, map(_text, model))) if isinstance(model, list) else _text(model)
        assets = {key: text for key, value in _mapping(document.get("assets")).items() if (text := _text(value))}
        if commit := _text(_mapping(document.get("info")).get("commit")):
            assets["commit"] = commit
        label = _text(_mapping(document.get("info")).get("name")) or _text(document.get("name")) or models
        return label or None, assets

    def summaries(self, *predictions: str) -> list[list[InputFile]]:
        """The files of outcomes, in groups, the most trusted first. Reports on other predictions are left out."""
        groups = [[file] for name in _SUMMARIES if (file := self.file(name))]
        if self.names is None and groups:
            return groups
        names = ["report.json", "results.json"] if self.names is None else self._possible_reports(predictions)
        reports = [file for name in names if (file := self.file(name)) and self._is_summary(file, name)]
        if not (groups or reports or self.logs().tasks_with("report.json")):
            reports = self._reports_of_any_name()
        if len(reports) > 1:
            self.context.notes.append(
                f"{without_secrets(self.location)}: merged the outcomes of {len(reports)} files "
                f"({first_names(base_name(file.name) for file in reports)}); "
                "if only one counts, name it with `outcomes`"
            )
        return [*groups, reports] if reports else groups

    def grader(self, summary: Outcomes | None) -> Grader | None:
        """The grader whose files these are, where it is not SWE-bench's."""
        for grader in GRADERS:
            has_reports = grader.task_report and self.task_files(grader.task_report)
            if has_reports or (summary and summary.marks & {*grader.lists, grader.summary}):
                return grader
        return None

    def predictions(self, names: list[str]) -> list[str]:
        """Those of the files that hold predictions."""
        files = {
            name: self.fetcher.find(join(self.location, name), holds_patches=True) for name in names if name != DETAILS
        }
        return [name for name, file in files.items() if file and holds_predictions(file, self.context)]

    def has_outcomes_by_task(self) -> bool:
        """True if the folder has outcomes of its own, and not just scores by submission."""
        for file in (file for files in self.summaries() for file in files):
            with suppress(MissingColumnError):
                Outcomes(self.context).read(file)
                return True
        return False

    def _hides_absent_files(self) -> bool:
        """True for a bucket that answers 403 for an absent file: it gives some files, and never a 404."""
        usual = (join(self.location, name) for name in (*INDEX_FILES, "report.json"))
        answers = list(self.fetcher.find_all(usual))
        return None not in answers and any(isinstance(answer, InputFile) for answer in answers)

    def data_files(self, folder: str = "") -> list[str]:
        return [name for name in self.names or [] if name.rpartition("/")[0] == folder and is_data_file(name)]

    def _possible_reports(self, predictions: tuple[str, ...]) -> list[str]:
        names = [
            name
            for name in self.data_files() + self.data_files("sb-cli-reports")
            if name.lower() not in _spellings(DETAILS)
            and name.lower().removesuffix(".gz") not in PREDICTIONS
            and (_REPORT_NAME.fullmatch(name) or stem(name).lower() in _OUTCOME_TABLES)
        ]
        if not (named := [name for name in names if "/" not in name and is_named_for_a_model(name)]):
            return names
        ours = set[str]().union(*map(self.models, predictions))
        beside = {join(self.location, name) for name in self.data_files() if predictions}.difference(predictions)
        models = ours.union(*map(self.models, beside), ["gold"])  # that grades the reference patches
        for name in named:
            graded = max((model for model in models if name.startswith(f"{model}.")), key=len, default=None)
            if graded not in ours and (graded or ours):
                names.remove(name)
                if not graded and (file := self.file(name)) and is_run_report(file):
                    self.context.notes.append(
                        f"{file.name} was left out, as the predictions are of {first_names(ours)}; "
                        "if it grades them, name it with `outcomes`"
                    )
        return names

    def models(self, location: str) -> set[str]:
        """The models that a file's predictions name, as SWE-bench's grader spells them in a report's name."""
        file = self.fetcher.find(location, holds_patches=True)
        fields: dict[str, list[str]] = PREDICTION_FIELDS | {"model_name_or_path": []}
        models = set()
        with suppress(InputError):  # if it is the submission's own, its reader will say so
            for record in read_records(file, fields, keyed=("task_id", "patch")) if file else ():
                if not (model := record.optional_text("model_name_or_path")):
                    break
                models.add(model.replace("/", "__"))
        return models

    def _is_summary(self, file: InputFile, name: str) -> bool:
        is_table = stem(name).lower() in _OUTCOME_TABLES
        return is_run_report(file) or (is_table and not holds_predictions(file, self.context))

    def _reports_of_any_name(self) -> list[InputFile]:
        """Run reports among the other JSON Lines. A last resort: most are logs, cut short or with earlier reports."""
        reports, notes = [], self.context.notes
        for name in filter(_OTHER_LINES.fullmatch, self.data_files()):
            file = self.file(name)
            try:
                if file and is_run_report(file):
                    reports.append(file)
                    notes.append(f"{file.name} was read as outcomes; if it is not, name a file with `outcomes`")
            except InputError as error:
                notes.append(f"{error}. It was skipped")
        return reports


def is_named_for_a_model(name: str) -> bool:
    """True for a name like that of SWE-bench's reports, `<model>.<run>.json`."""
    return re.fullmatch(r".+\..+(?<!\.traj)(?<!\.report)\.json", base_name(name)) is not None


def holds_predictions(file: InputFile, context: Context) -> bool:
    """True if a file of unknown purpose has patches by task. A tasks file has too, but also their commits."""
    if is_run_report(file):
        return False
    document = read_json(file)
    if isinstance(document, dict) and any(str(value).startswith(("diff ", "--- ")) for value in document.values()):
        return not document.keys() & {"base_commit", "base"}
    is_keyed = isinstance(document, dict) and all(isinstance(value, dict) for value in document.values())
    keyed = ("task_id", "model_patch") if is_keyed else None
    fields = PREDICTION_FIELDS | {"model_patch": [], "base_commit": ["base.sha"]}
    try:
        for record in read_records(file, fields, required=["task_id"], keyed=keyed, renamed=context.renamed):
            has = record.values
            if "task_id" in has and ("model_patch" in has or ("patch" in has and "base_commit" not in has)):
                return True
    except MissingColumnError:
        return False
    except InputError:
        if document is None:  # it may be a damaged predictions file, which must not pass unnoticed
            raise
    return False


def _spellings(name: str) -> list[str]:
    names = [name, f"{name}l"] if name.endswith(".json") else [name]
    return names + [f"{name}.gz" for name in names]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) and value.strip() not in ("null", "~") else ""
