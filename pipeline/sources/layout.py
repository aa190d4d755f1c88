"""Works out where one submission keeps its patches and its outcomes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from parsimony.core.errors import InputError
from pipeline.io.downloads.fetcher import Fetcher
from pipeline.io.downloads.places import base_name, is_data_file, is_hidden, join, stem
from pipeline.io.downloads.retries import UnavailableError
from pipeline.io.reading import InputFile, MissingColumnError
from pipeline.model.addresses import without_secrets
from pipeline.model.names import first_names
from pipeline.sources.outcomes import Outcomes, is_run_report
from pipeline.sources.predictions import holds_predictions

DETAILS = "per_instance_details.json"
_SUMMARIES = (DETAILS, "results/results.json")
INDEX_FILES = (*_SUMMARIES, "metadata.yaml")
_PREDICTIONS = ("all_preds.jsonl", "preds.json")
_TASK_FILE = re.compile(r"(?:.*/)?([^/]+)/(patch\.diff|report\.json)(\.gz)?")
_OUTCOME_TABLES = ("outcomes", "results", stem(DETAILS))
_REPORT_NAME = re.compile(r"(.*\.json|(reports?|sb-cli-reports/.*)\.(jsonl|ndjson))(\.gz)?", re.IGNORECASE)
_OTHER_LINES = re.compile(r"(?!.*(pred|traj)).*\.(jsonl|ndjson)(\.gz)?", re.IGNORECASE)  # those two are never reports


@dataclass
class Logs:
    """A folder with `<task>/patch.diff` and `<task>/report.json`. Where it was listed, `files` has all of them."""

    location: str
    files: dict[tuple[str, str], list[str]] | None = None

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
class PatchPlace:
    """Somewhere that a submission's patches may be: in a predictions file, or else in `logs`."""

    logs: Logs | None
    predictions: str | None = None

    def __str__(self) -> str:
        return without_secrets(self.predictions or (self.logs.location if self.logs else ""))


@dataclass
class SubmissionFolder:
    location: str
    fetcher: Fetcher
    names: list[str] | None = field(init=False)  # None on a web server, where only the usual names can be tried

    def __post_init__(self) -> None:
        names = self.fetcher.list_files(self.location)
        self.names = None if names is None else [name for name in names if not is_hidden(name)]

    def file(self, name: str) -> InputFile | None:
        if self.names is not None:
            listed = min((other for other in self.names if other.lower() in _spellings(name)), key=len, default=None)
            return self.fetcher.find(join(self.location, listed)) if listed else None
        try:
            return self.fetcher.find(join(self.location, name))
        except UnavailableError as error:
            if error.forbidden and self._hides_absent_files():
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

    def patch_places(self) -> list[PatchPlace]:
        logs = self.logs()
        if logs.files is None:
            return [*(PatchPlace(logs, join(self.location, name)) for name in _PREDICTIONS), PatchPlace(logs)]
        if predictions := self._predictions():
            return [PatchPlace(logs, join(self.location, predictions))]
        return [PatchPlace(logs)] if any(name == "patch.diff" for _, name in logs.files) else []

    def summaries(self, notes: list[str]) -> list[list[InputFile]]:
        """The files of outcomes, in groups, the most trusted first."""
        groups = [[file] for name in _SUMMARIES if (file := self.file(name))]
        if self.names is None and groups:
            return groups
        names = ["report.json", "results.json"] if self.names is None else self._possible_reports()
        reports = [file for name in names if (file := self.file(name.lower())) and _is_summary(file, name)]
        if not (groups or reports or any(name == "report.json" for _, name in self.logs().files or {})):
            reports = self._reports_of_any_name(notes)
        if len(reports) > 1:
            notes.append(
                f"{without_secrets(self.location)}: merged the outcomes of {len(reports)} files "
                f"({first_names(base_name(file.name) for file in reports)}); "
                "if only one counts, name it with `outcomes`"
            )
        return [*groups, reports] if reports else groups

    def is_one_submission(self) -> bool:
        """As against a folder of submissions."""
        own = (*INDEX_FILES, *_PREDICTIONS, "metadata.yml", "logs/", "sb-cli-reports/")
        names = self.names or []
        if any(name.startswith(own) or name.partition("/")[2] == "patch.diff" for name in names):
            return True
        has_folders = any("/" in name for name in names)
        return any(not has_folders or _is_by_task(file) for files in self.summaries([]) for file in files)

    def _hides_absent_files(self) -> bool:
        """A bucket that forbids listing answers 403 for an absent file: it gives some files, and never a 404."""
        usual = (join(self.location, name) for name in (*INDEX_FILES, "report.json"))
        answers = list(self.fetcher.find_all(usual))
        return None not in answers and any(isinstance(answer, InputFile) for answer in answers)

    def _data_files(self, folder: str = "") -> list[str]:
        return [name for name in self.names or [] if name.rpartition("/")[0] == folder and is_data_file(name)]

    def _possible_reports(self) -> list[str]:
        names = self._data_files() + self._data_files("sb-cli-reports")
        return [
            name
            for name in names
            if name.lower() not in _spellings(DETAILS)
            and name.lower().removesuffix(".gz") not in _PREDICTIONS
            and (_REPORT_NAME.fullmatch(name) or stem(name).lower() in _OUTCOME_TABLES)
        ]

    def _reports_of_any_name(self, notes: list[str]) -> list[InputFile]:
        """A last resort, since such JSON Lines are mostly logs, which may be cut short or hold earlier reports."""
        reports = []
        for name in filter(_OTHER_LINES.fullmatch, self._data_files()):
            file = self.file(name.lower())
            try:
                if file and is_run_report(file):
                    reports.append(file)
                    notes.append(f"{file.name} was read as outcomes; if it is not, name a file with `outcomes`")
            except InputError as error:
                notes.append(f"{error}. It was skipped")
        return reports

    def _predictions(self) -> str | None:
        names = [name for name in self._data_files() if name != DETAILS]
        for usual in _PREDICTIONS:
            if found := [name for name in names if name.lower().removesuffix(".gz") == usual]:
                return found[0]
        found = [name for name in names if stem(name).lower() in ("all_preds", "preds")] or [
            name
            for name in names
            if (file := self.fetcher.find(join(self.location, name), holds_patches=True)) and holds_predictions(file)
        ]
        if len(found) > 1:
            raise InputError(
                f"{without_secrets(self.location)} has several predictions files ({first_names(found)}); "
                "name one with `predictions` in the config"
            )
        return found[0] if found else None


def _spellings(name: str) -> list[str]:
    names = [name, f"{name}l"] if name.endswith(".json") else [name]
    return names + [f"{name}.gz" for name in names]


def _is_summary(file: InputFile, name: str) -> bool:
    return is_run_report(file) or (stem(name).lower() in _OUTCOME_TABLES and not holds_predictions(file))


def _is_by_task(file: InputFile) -> bool:
    """As against a table of scores by submission."""
    try:
        Outcomes().read(file)
    except MissingColumnError:
        return False
    return True
