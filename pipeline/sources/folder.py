"""One submission's folder: its files, its `metadata.yaml`, and the summaries of its outcomes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import yaml

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.remote import ForbiddenError
from pipeline.io.locations import base_name, is_data_file, is_hidden, join, stem
from pipeline.io.reading import InputFile, MissingColumnError, read_json, read_records, read_text
from pipeline.io.reading.fields import TASK_ID_NAMES
from pipeline.model.addresses import without_secrets
from pipeline.model.names import first_names
from pipeline.sources.outcomes import Outcomes, is_run_report

DETAILS = "per_instance_details.json"
_SUMMARIES = (DETAILS, "results/results.json")
INDEX_FILES = (*_SUMMARIES, "metadata.yaml")
PREDICTIONS = ("all_preds.jsonl", "preds.json")
_TASK_FILE = re.compile(r"(?:.*/)?([^/]+)/(patch\.diff|report\.json)(\.gz)?")
_OUTCOME_TABLES = ("outcomes", "results", stem(DETAILS))
_REPORT_NAME = re.compile(r"(.*\.json|(reports?|sb-cli-reports/.*)\.(jsonl|ndjson))(\.gz)?", re.IGNORECASE)
_OTHER_LINES = re.compile(r"(?!.*(pred|traj)).*\.(jsonl|ndjson)(\.gz)?", re.IGNORECASE)  # those two are never reports


@dataclass
class Logs:
    """A folder with `<task>/patch.diff` and `<task>/report.json`. Where it was listed, `files` has all of them."""

    location: str
    files: dict[tuple[str, str], list[str]] | None = None

    def tasks_with(self, name: str) -> list[str]:
        return [task_id for task_id, other in self.files or {} if other == name]

    def locate(self, task_id: str, name: str) -> str | None:
        if self.files is None:
            return None if {"", ".", ".."} & {*task_id.split("/")} else join(self.location, f"{task_id}/{name}")
        found = self.files.get((task_id, name), [])
        if len(found) > 1:
            raise InputError(
                without_secrets(f"the task {task_id!r} has two files: {found[0]} and {found[1]}; ")
                + "point `source` at the folder of one run"
            )
        return found[0] if found else None


@dataclass
class SubmissionFolder:
    location: str
    fetcher: Fetcher
    names: list[str] | None = field(init=False)  # None on a web server, where only the usual names can be tried

    def __post_init__(self) -> None:
        names = self.fetcher.list_files(self.location)
        self.names = None if names is None else [name for name in names if not is_hidden(name)]

    def file(self, name: str) -> InputFile | None:
        """The file of that name, in any letter case, as JSON Lines or packed; None where there is none."""
        if self.names is not None:
            listed = min((other for other in self.names if other.lower() in _spellings(name)), key=len, default=None)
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
            if match and not (match[3] and name.removesuffix(".gz") in names):
                files[match[1], match[2]].append(join(self.location, name))
        return Logs(self.location, dict(files))

    def metadata(self, notes: list[str]) -> tuple[str | None, dict[str, str]]:
        """The label and the `assets` in SWE-bench's `metadata.yaml`."""
        file = self.file("metadata.yaml") or self.file("metadata.yml")
        if file is None:
            return None, {}
        try:
            document = _mapping(yaml.load(read_text(file), yaml.BaseLoader))  # a commit may look like a number
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f"{file.name}, line {mark.line + 1}" if mark else file.name
            notes.append(f"{place}: not valid YAML ({getattr(error, 'problem', 'unreadable')}), so it was skipped")
            return None, {}
        model = _mapping(document.get("tags")).get("model")
        models = " + ".join(filter(None, map(_text, model))) if isinstance(model, list) else _text(model)
        assets = {key: text for key, value in _mapping(document.get("assets")).items() if (text := _text(value))}
        label = _text(_mapping(document.get("info")).get("name")) or _text(document.get("name")) or models
        return label or None, assets

    def summaries(self, notes: list[str]) -> list[list[InputFile]]:
        """The files of outcomes, in groups, the most trusted first."""
        groups = [[file] for name in _SUMMARIES if (file := self.file(name))]
        if self.names is None and groups:
            return groups
        names = ["report.json", "results.json"] if self.names is None else self._possible_reports()
        reports = [file for name in names if (file := self.file(name.lower())) and _is_summary(file, name)]
        if not (groups or reports or self.logs().tasks_with("report.json")):
            reports = self._reports_of_any_name(notes)
        if len(reports) > 1:
            notes.append(
                f"{without_secrets(self.location)}: merged the outcomes of {len(reports)} files "
                f"({first_names(base_name(file.name) for file in reports)}); "
                "if only one counts, name it with `outcomes`"
            )
        return [*groups, reports] if reports else groups

    def is_one_submission(self) -> bool:
        """True if the folder holds one submission, and not a folder for each of several."""
        own = (*INDEX_FILES, *PREDICTIONS, "metadata.yml", "logs/", "sb-cli-reports/")
        names = self.names or []
        if any(name.startswith(own) or name.partition("/")[2] == "patch.diff" for name in names):
            return True
        has_folders = any("/" in name for name in names)
        return any(not has_folders or _is_by_task(file) for files in self.summaries([]) for file in files)

    def _hides_absent_files(self) -> bool:
        """True for a bucket that answers 403 for an absent file: it gives some files, and never a 404."""
        usual = (join(self.location, name) for name in (*INDEX_FILES, "report.json"))
        answers = list(self.fetcher.find_all(usual))
        return None not in answers and any(isinstance(answer, InputFile) for answer in answers)

    def data_files(self, folder: str = "") -> list[str]:
        return [name for name in self.names or [] if name.rpartition("/")[0] == folder and is_data_file(name)]

    def _possible_reports(self) -> list[str]:
        names = self.data_files() + self.data_files("sb-cli-reports")
        return [
            name
            for name in names
            if name.lower() not in _spellings(DETAILS)
            and name.lower().removesuffix(".gz") not in PREDICTIONS
            and (_REPORT_NAME.fullmatch(name) or stem(name).lower() in _OUTCOME_TABLES)
        ]

    def _reports_of_any_name(self, notes: list[str]) -> list[InputFile]:
        """Run reports among the other JSON Lines. A last resort: most are logs, cut short or with earlier reports."""
        reports = []
        for name in filter(_OTHER_LINES.fullmatch, self.data_files()):
            file = self.file(name.lower())
            try:
                if file and is_run_report(file):
                    reports.append(file)
                    notes.append(f"{file.name} was read as outcomes; if it is not, name a file with `outcomes`")
            except InputError as error:
                notes.append(f"{error}. It was skipped")
        return reports


def holds_predictions(file: InputFile) -> bool:
    """True if a file of unknown purpose has patches by task. A tasks file has too, but also their commits."""
    if is_run_report(file):
        return False
    document = read_json(file)
    if isinstance(document, dict) and any(str(value).startswith(("diff ", "--- ")) for value in document.values()):
        return "base_commit" not in document
    is_keyed = isinstance(document, dict) and all(isinstance(value, dict) for value in document.values())
    keyed = ("instance_id", "model_patch") if is_keyed else None
    fields = {"instance_id": ["task_id", *TASK_ID_NAMES], "model_patch": [], "patch": ["diff"], "base_commit": []}
    try:
        for record in read_records(file, fields, required=["instance_id"], keyed=keyed):
            has = record.values
            if "instance_id" in has and ("model_patch" in has or ("patch" in has and "base_commit" not in has)):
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


def _is_summary(file: InputFile, name: str) -> bool:
    return is_run_report(file) or (stem(name).lower() in _OUTCOME_TABLES and not holds_predictions(file))


def _is_by_task(file: InputFile) -> bool:
    """True if the file has outcomes by task, and not scores by submission."""
    try:
        Outcomes().read(file)
    except MissingColumnError:
        return False
    return True


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) and value.strip() not in ("null", "~") else ""
