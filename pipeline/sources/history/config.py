"""What decides a history's rows: its optional config file, and the record of everything that its manifest keeps."""

import os
import re
import tomllib
from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from parsimony.core.errors import InputError
from parsimony.git.attribution import MarkPattern
from pipeline.io.reading import read_text
from pipeline.model.addresses import is_url, without_secrets
from pipeline.model.config import Location, ParsersConfig, ScopeConfig, Text, Texts


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class MarkConfig(_Section):
    pattern: Text
    tool: Text | None = None
    model: Text | None = None

    @model_validator(mode="after")
    def _says_who(self) -> Self:
        groups = _compiled(self.pattern).groupindex
        if not (self.tool or self.model or "model" in groups):
            raise ValueError("needs a `tool`, a `model`, or a group (?P<model>...) in its pattern")
        return self

    def compiled(self) -> MarkPattern:
        return MarkPattern(_compiled(self.pattern), self.tool and self.tool.lower(), self.model)


class _Shared(_Section):
    name: Text | None = None
    marks: list[MarkConfig] = []
    bots: Texts = []
    scope: ScopeConfig = ScopeConfig()
    parsers: ParsersConfig = ParsersConfig()

    @field_validator("bots")
    @classmethod
    def _in_lower_case(cls, bots: list[str]) -> list[str]:
        return [bot.strip().lower() for bot in bots]


class HistoryConfig(_Shared):
    overrides: Location | None = None


class Override(_Section):
    commit: str  # an id, or its start
    model: str | None = None
    tool: str | None = None
    origin: str


class HistorySpec(_Shared):
    """With `tip` set, it gives the same rows however the repository has moved on."""

    repo: str
    branch: str | None = None
    tip: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    languages: list[str] = []
    overrides: list[Override] = []


def load_history_config(location: str) -> HistoryConfig:
    name = without_secrets(location)
    path = location.partition("?")[0] if is_url(location) else os.path.abspath(os.path.expanduser(location))
    try:
        return HistoryConfig.model_validate(tomllib.loads(read_text(location)), context=os.path.dirname(path))
    except tomllib.TOMLDecodeError as error:
        hint = "; write a pattern or a path in single quotes" if "\\" in str(error) else ""
        raise InputError(f"{name} is not valid TOML: {error}{hint}") from error
    except ValidationError as error:
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise InputError(f"{name}: {_explain(first)}") from None


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise ValueError(f"has a pattern that is no regular expression: {error}") from error


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).lstrip(".")
    if error["type"] == "extra_forbidden":
        sections: dict[object, type[BaseModel]] = {"marks": MarkConfig, "scope": ScopeConfig, "parsers": ParsersConfig}
        known = sections.get(error["loc"][0], HistoryConfig).model_fields
        return f"unknown key `{key}`; the keys here are {', '.join(known)}"
    if error["type"] == "missing":
        return f"`{key}` is missing; add it"
    if error["type"] == "list_type" and key == "marks":
        return "write [[marks]], with two brackets, above each mark"
    return f"`{key}` {error['msg'].removeprefix('Value error, ').removeprefix('Input ').removeprefix('String ')}"
