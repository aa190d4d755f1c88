"""The keys of a benchmark's config. docs/config.md describes each."""

import os
import posixpath
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from parsimony.core.scope import Scope
from parsimony.core.text import check_encoding
from pipeline.model.addresses import UNCLEAR_ADDRESS, is_unclear_address, is_url, without_secrets
from pipeline.model.names import composed

_SCP_ADDRESS = re.compile(r"[\w.-]+@[\w.-]+:")


def _resolve(location: str, info: ValidationInfo) -> str:
    if is_unclear_address(location):
        raise PydanticCustomError("unclear_address", UNCLEAR_ADDRESS)
    folder: str | None = info.context
    if folder is None or is_url(location) or _SCP_ADDRESS.match(location):
        return location
    if is_url(folder) and not location.startswith(("/", "~")):
        host = re.match(r".*?://[^/]*", folder)[0]  # type: ignore[index]
        return host + posixpath.normpath(f"{folder.removeprefix(host)}/{location}")
    return os.path.normpath(os.path.join(folder, os.path.expanduser(location)))


def _check_template(template: str) -> str:
    if "{task}" not in template:
        raise ValueError("needs {task} where the task's id stands, as in results/{task}/model.patch")
    if unknown := re.search(r"\{(?!task\}|attempt\})\w*\}", template):
        raise ValueError(f"has {unknown[0]}; use only {{task}}, {{attempt}} and *")
    return template


Text = Annotated[str, Field(min_length=1)]
Location = Annotated[Text, AfterValidator(_resolve)]
Template = Annotated[Text, AfterValidator(_check_template), AfterValidator(_resolve)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Encoding = Annotated[Text, AfterValidator(check_encoding)]
AttemptField = Literal["submission", "task_id", "patch", "resolved", "attempt", "cost_usd", "harness", "ranked"]
TaskField = Literal["task_id", "repo", "base_commit", "patch", "test_patch", "language", "problem_statement"]
_KINDS = ("source", "patches", "table", "records", "swebench", "deepswe")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class TasksConfig(_Section):
    source: Location
    columns: dict[TaskField, Text] = {}
    encoding: Encoding | None = None
    commit: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{7,64}$", description="7 to 64 hex digits")
    split: Text = "test"
    revision: Text = "main"
    repos: Texts | None = None
    ids: Texts | None = None
    language: Texts | None = None
    repo_languages: dict[str, Text] = {}


class ReposConfig(_Section):
    url: Location = "https://github.com/{owner}/{name}.git"
    bundle: Location | None = None


class ParsersConfig(_Section):
    typescript: Location | None = None


class ScopeConfig(_Section):
    include: Texts = []
    exclude: Texts = []
    new_root_files: bool = False
    only: Texts = []
    own_extensions_only: bool = False

    def as_scope(self) -> Scope:
        return Scope(
            tuple(self.include), tuple(self.exclude), self.new_root_files, tuple(self.only), self.own_extensions_only
        )


class DownloadsConfig(_Section):
    concurrency: Annotated[int, Field(ge=1, le=256)] = 16
    retries: Annotated[int, Field(ge=0, le=20)] = 5
    backoff: Annotated[float, Field(ge=0)] = 0.5
    timeout: Annotated[float, Field(gt=0)] = 60
    anonymous_buckets: Texts = []
    bucket_urls: dict[str, Location] = {}


class SwebenchConfig(_Section):
    experiments: Location | None = None
    logs: Location | None = None
    trajs: Location | None = None
    predictions: Location | None = None
    github: Location | None = None


class DeepsweConfig(_Section):
    artifacts: Location | None = None


class SubmissionConfig(_Section):
    source: Location | None = None
    predictions: Location | None = None
    patches: Template | None = None
    outcomes: Location | None = None
    table: Location | None = None
    records: Location | None = None
    hosts: Texts = []
    columns: dict[AttemptField, Text] = {}
    duplicates: Literal["error", "last"] | None = None  # None: an error, unless the layout appends its reruns
    threshold: Annotated[float, Field(allow_inf_nan=False)] | None = None
    encoding: Encoding | None = None
    swebench: Text | None = None
    assets: dict[Literal["repo", "commit", "logs"], Text] = {}
    deepswe: Text | None = None
    name: Annotated[Text, AfterValidator(composed)] | None = None
    label: Text | None = None
    harness: Text | None = None
    ranked: bool = True
    lists_resolved: bool = False
    tags: Texts = []

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = [key for key in _KINDS if getattr(self, key)]
        files = [key for key in ("predictions", "outcomes") if getattr(self, key)]
        if not kinds and not self.predictions:
            raise ValueError("needs one of `source`, `predictions`, " + ", ".join(f"`{key}`" for key in _KINDS[1:]))
        has_own_files = self.table or self.records or self.deepswe
        if len(kinds) > 1 or (files and has_own_files) or (self.patches and self.predictions):
            first, second, *_ = kinds + files
            raise ValueError(f"has both `{first}` and `{second}`; remove one, or give each its own [[submissions]]")
        if self.hosts and not self.records:
            raise ValueError("has `hosts`, which only goes with `records`")
        if (self.records or self.deepswe) and (self.columns or self.duplicates or self.threshold is not None):
            raise ValueError(f"has `{kinds[0]}`, whose form is fixed; remove `columns`, `duplicates` and `threshold`")
        if not self.table and (fields := sorted(self.columns.keys() & {"submission", "harness", "ranked"})):
            raise ValueError(f"has `columns.{fields[0]}`, which only goes with `table`")
        return self


class Config(_Section):
    name: Text = "benchmark"
    output: Location | None = None
    python: str | None = Field(default=None, pattern=r"^3\.\d+(\.\d+)?$", description='a version such as "3.14"')
    tasks: TasksConfig | None = None  # upstream's records name their own
    repos: ReposConfig = ReposConfig()
    parsers: ParsersConfig = ParsersConfig()
    scope: ScopeConfig = ScopeConfig()
    downloads: DownloadsConfig = DownloadsConfig()
    swebench: SwebenchConfig = SwebenchConfig()
    deepswe: DeepsweConfig = DeepsweConfig()
    submissions: list[SubmissionConfig] = []

    @model_validator(mode="after")
    def _has_the_sections_it_needs(self) -> Self:
        if not self.tasks and not any(entry.records for entry in self.submissions):
            raise ValueError("has no tasks; add [tasks] with `source`")
        if not self.swebench.experiments and any(entry.swebench for entry in self.submissions):
            raise ValueError("has `swebench` submissions, so it needs `experiments` under [swebench]")
        if not self.deepswe.artifacts and any(entry.deepswe for entry in self.submissions):
            raise ValueError("has `deepswe` submissions, so it needs `artifacts` under [deepswe]")
        return self

    def for_manifest(self) -> dict[str, Any]:
        """JSON values without secrets, which `config_from_manifest` turns back."""
        return dict(_scrubbed(self.model_dump(mode="json", exclude_defaults=True)))


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    return without_secrets(value) if isinstance(value, str) else value
