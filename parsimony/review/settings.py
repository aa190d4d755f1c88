"""Loads the settings: which model reviews, and within what limits. docs/review.md describes each key."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from parsimony.core.config_files import parse_toml, validate_config
from parsimony.core.errors import InputError
from parsimony.review.committed_files import BaseBranch, Document

Provider = Literal["anthropic", "openai", "none"]
FailOn = Literal["blocker", "should-fix", "nit", "never"]
Positive = Annotated[int, Field(gt=0)]

_SECTION = "tool.parsimony.review"
_HINTS = {
    "criteria": "give it on the command line, as --criteria",
    "test_command": "give it on the command line, as --test-command",
    ".*key": "set ANTHROPIC_API_KEY or OPENAI_API_KEY in the environment",
}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, str_strip_whitespace=True)

    provider: Provider = "none"
    model: str = ""
    base_url: str = ""
    fail_on: FailOn = "should-fix"
    max_turns: Positive = 20
    max_tokens: Positive = 1_000_000
    max_answer_tokens: Positive = 8192
    part_size: Annotated[int, Field(ge=1000)] = 80_000
    timeout: Annotated[int, Field(gt=0, le=86_400)] = 600
    retries: Annotated[int, Field(ge=0)] = 3

    @property
    def server(self) -> str:
        """Where the code goes, without any credentials that the URL holds."""
        if not self.base_url:
            return f"api.{self.provider}.com"
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"

    @property
    def endpoint(self) -> str:
        """The base URL without its query, to the end of which the SDKs would add their path."""
        return urlsplit(self.base_url)._replace(query="", fragment="").geturl()

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base_url).query, keep_blank_values=True))


def load_settings(base: BaseBranch, config: Path | None, options: Mapping[str, Any]) -> Settings:
    """Returns the settings. Options win over the config file, and that over pyproject.toml."""
    values: dict[str, Any] = {}
    for layer in (*_file_layers(base, config), _option_layer(options)):
        if "provider" in values and layer.get("provider", values["provider"]) != values["provider"]:
            # One provider's key must not go to the server that was named for another.
            values = {key: value for key, value in values.items() if key not in ("model", "base_url")}
        values |= layer
    settings = Settings(**values)
    if settings.provider == "none":
        return settings
    if not settings.model:
        raise InputError(f"the provider {settings.provider} needs a model. Name it with --model.")
    variable = f"{settings.provider.upper()}_BASE_URL"  # the SDK would read it unseen, and the output would be wrong
    base_url = settings.base_url or os.environ.get(variable, "")
    if base_url and not _is_http_url(base_url):
        name = "--base-url (or `base_url`)" if settings.base_url else variable
        raise InputError(f"{name} should be a URL such as http://127.0.0.1:8080/v1.")
    return settings.model_copy(update={"base_url": base_url})


def _file_layers(base: BaseBranch, config: Path | None) -> Iterator[dict[str, Any]]:
    if (project := base.find("pyproject.toml")) and "parsimony" in project.text:
        yield _read_section(project, _SECTION)
    if config:
        yield _read_section(base.read_named(config, "--config"), _SECTION, "review", "")


def _read_section(document: Document, *sections: str) -> dict[str, Any]:
    """Returns the keys that are set in the first of these sections that the file has. "" is its top."""
    content = parse_toml(document.text, document.source)
    for section in sections:
        values: Any = content
        for key in filter(None, section.split(".")):
            values = values.get(key) if isinstance(values, dict) else None
        if isinstance(values, dict):
            values = {key.replace("-", "_"): value for key, value in values.items()}
        if values is not None:
            settings = validate_config(Settings, values, document.source, document.text, section=section, hints=_HINTS)
            return settings.model_dump(exclude_unset=True)
    return {}


def _option_layer(options: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return Settings(**{k: v for k, v in options.items() if v is not None}).model_dump(exclude_unset=True)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{str(fault['loc'][0]).replace('_', '-')} {fault['msg'].removeprefix('Input ')}.") from None


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False
