"""What decides a history's rows: its config file, its overrides, its period, and the record that its manifest keeps."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, field_validator, model_validator

from parsimony.core.config_files import parse_toml, validate_config
from parsimony.git.attribution import MarkPattern, is_built_in_mark
from parsimony.git.model_names import model_name
from pipeline.io.reading import Record, is_blank, read_records, read_text
from pipeline.model.addresses import is_url, without_secrets
from pipeline.model.config import Location, ParsersConfig, ScopeConfig, Text, Texts

_OVERRIDE_FIELDS = {
    "commit": ["sha", "hash", "commit_sha", "commit_hash", "commit_id", "task_id"],
    "model": [],
    "tool": [],
}
_COMMIT = re.compile(r"(?:\S*/commits?/|')?([0-9a-f]{7,64})")  # a link, or the apostrophe that keeps a cell as text
_AGO = re.compile(r"(\d{1,4})[ .](day|week|month|year)s?(?:[ .]ago)?")
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")
_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")
_SECOND = timedelta(seconds=1)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class MarkConfig(_Section):
    pattern: Text
    tool: Text | None = None
    model: Text | None = None

    @model_validator(mode="after")
    def _names_a_tool_or_model(self) -> Self:
        groups = _compiled(self.pattern).groupindex
        if not (self.tool or self.model or "model" in groups):
            raise ValueError("needs a `tool`, a `model`, or a group (?P<model>...) in its pattern")
        return self

    def compiled(self) -> MarkPattern:
        return MarkPattern(_compiled(self.pattern), self.tool and self.tool.lower(), self.model)


class _CommonKeys(_Section):
    name: Text | None = None
    marks: list[MarkConfig] = []
    ignore_marks: Texts = []
    bots: Texts = []
    scope: ScopeConfig = ScopeConfig()
    parsers: ParsersConfig = ParsersConfig()

    @field_validator("bots")
    @classmethod
    def _in_lower_case(cls, bots: list[str]) -> list[str]:
        return [bot.strip().lower() for bot in bots]

    @field_validator("ignore_marks")
    @classmethod
    def _are_built_in(cls, marks: list[str]) -> list[str]:
        marks = [mark.strip().lower().removesuffix(":") for mark in marks]
        if unknown := [mark for mark in marks if not is_built_in_mark(mark)]:
            raise ValueError(
                f"has {unknown[0]!r}; give a built-in tool, address or trailer, such as copilot or Assisted-by"
            )
        return marks


class HistoryConfig(_CommonKeys):
    overrides: Location | None = None


class Override(_Section):
    """Says who wrote a commit, whatever its marks say."""

    commit: str  # an id, or its start
    model: str | None = None
    tool: str | None = None
    origin: str


class HistorySpec(_CommonKeys):
    """All that selects and labels a history's changes. With `tip` set, it always gives the same rows."""

    repo: str
    branch: str | None = None
    tip: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    languages: list[str] = []
    overrides: list[Override] = []


def load_history_config(location: str) -> HistoryConfig:
    """Returns the config at a path or URL. Its relative paths start from its own folder."""
    name = without_secrets(location)
    path = location.partition("?")[0] if is_url(location) else os.path.abspath(os.path.expanduser(location))
    text = read_text(location)
    values = {
        key: item for key, item in parse_toml(text, name).items() if key not in ("budget", "review")
    }  # of other commands
    return validate_config(HistoryConfig, values, name, text, os.path.dirname(path))


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise ValueError(f"has a pattern that is no regular expression: {error}") from error


def read_overrides(location: str) -> Iterator[Override]:
    """Yields a table's overrides. A row with no model and no tool is skipped, so a list can be filled in in part."""
    for record in read_records(location, _OVERRIDE_FIELDS, required=["commit", "model"]):
        model, tool = _normal_name(record, "model"), _normal_name(record, "tool")
        if model or tool:
            commit = _COMMIT.fullmatch(record.text("commit").lower())
            if commit is None:
                raise record.error("commit", "is not a commit id; give 7 or more of its hex digits, saved as text")
            yield Override(commit=commit[1], model=model, tool=tool, origin=record.origin)


def _normal_name(record: Record, field: str) -> str | None:
    text = record.optional_text(field)
    if text is None or is_blank(text):
        return None
    return (model_name(text) if field == "model" else "-".join(text.lower().split())) or None


def parse_period(text: str) -> tuple[datetime, datetime]:
    """Returns the first and last second of a year, month or day, in UTC. Raises ValueError or OverflowError."""
    text = text.strip()
    if ago := _AGO.fullmatch(text.lower()):
        return _day(datetime.now(UTC).date() - timedelta(days=int(ago[1]) * _DAYS[ago[2]]))
    if found := _YEAR_OR_MONTH.fullmatch(text):
        first = datetime(int(found[1]), int(found[2] or 1), 1, tzinfo=UTC)
        following = (first + timedelta(days=31 if found[2] else 366)).replace(day=1)
        return first, following - _SECOND
    if _DAY.fullmatch(text):
        return _day(date.fromisoformat(text))
    moment = datetime.fromisoformat(text)
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment, moment


def _day(day: date) -> tuple[datetime, datetime]:
    first = datetime(day.year, day.month, day.day, tzinfo=UTC)
    return first, first + (timedelta(days=1) - _SECOND)
