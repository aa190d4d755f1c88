"""Loads the settings: which model reviews, and within what limits. docs/review.md describes each key."""

import importlib
import os
from collections.abc import Iterator, Mapping
from ipaddress import ip_address
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from parsimony.core.config_files import parse_toml, validate_config
from parsimony.core.errors import InputError, MissingPrerequisiteError
from parsimony.review.choices import DEFAULT_LIMITS, FailOn, OpenAIApi, Provider
from parsimony.review.committed_files import BaseBranch, Document

Positive = Annotated[int, Field(gt=0)]

_SECTION = "tool.parsimony.review"
_HINTS = {
    "criteria": "give it on the command line, as --criteria",
    "test_command": "give it on the command line, as --test-command",
    ".*key": "set ANTHROPIC_API_KEY or OPENAI_API_KEY in the environment",
}


class Keys(BaseModel):
    """What a config or an option may set."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, str_strip_whitespace=True)

    provider: Provider = "none"
    model: str = ""
    base_url: str = ""
    openai_api: OpenAIApi | None = None
    exclude: list[str] = []
    fail_on: FailOn = "should-fix"
    max_turns: Positive = DEFAULT_LIMITS["max_turns"]
    max_tokens: Positive = DEFAULT_LIMITS["max_tokens"]
    max_answer_tokens: Positive = DEFAULT_LIMITS["max_answer_tokens"]
    part_size: Annotated[int, Field(ge=1000)] = DEFAULT_LIMITS["part_size"]
    timeout: Annotated[int, Field(gt=0, le=86_400)] = DEFAULT_LIMITS["timeout"]
    retries: Annotated[int, Field(ge=0)] = DEFAULT_LIMITS["retries"]


class Settings(Keys):
    repository_names_server: bool = False

    @property
    def server(self) -> str:
        """Where the code goes, without any credentials that the URL holds."""
        if not self.base_url:
            return f"api.{self.provider}.com"
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return host == "localhost" or ip_address(host).is_loopback
        except ValueError:
            return False

    @property
    def endpoint(self) -> str:
        """The base URL without its query, to the end of which the SDKs would add their path."""
        return urlsplit(self.base_url)._replace(query="", fragment="").geturl()

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.base_url).query, keep_blank_values=True))


def load_settings(base: BaseBranch, config: Path | None, options: Mapping[str, Any]) -> Settings:
    """Returns the settings. Options win over the config file, and that over pyproject.toml. `exclude` adds up."""
    given = _option_layer(options)
    values: dict[str, Any] = {}
    named_by = None  # the repository's file that names the server
    for layer, committed in (*_file_layers(base, config), (given, None)):
        if "provider" in values and layer.get("provider", values["provider"]) != values["provider"]:
            # One provider's key must not go to the server that was named for another.
            values = {key: value for key, value in values.items() if key not in ("model", "base_url")}
        values |= layer | {"exclude": values.get("exclude", []) + layer.get("exclude", [])}
        named_by = committed if "base_url" in layer else named_by
    settings = Settings(**values)
    if settings.provider == "none":
        asked = given if "provider" in values else values  # "none" switches off what a config says beside it
        if "provider" not in given and (asked.get("model") or asked.get("base_url")):
            raise InputError("a model or a server is named, but no provider. Give --provider anthropic or openai.")
        return settings
    if not settings.model:
        raise InputError(f"the provider {settings.provider} needs a model. Name it with --model.")
    return _with_server(settings, given.get("base_url"), named_by)


def import_extra(module: str, name: str) -> ModuleType:
    """Returns a module that needs the `review` extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingPrerequisiteError(
            f"{name} is not installed. Install the `review` extra: run `pip install '.[review]'` in Parsimony's "
            "source folder."
        ) from error


def _with_server(settings: Settings, option: str | None, named_by: str | None) -> Settings:
    """Settles the base URL. The user's option or variable wins, and a repository may name only this machine."""
    variable = f"{settings.provider.upper()}_BASE_URL"
    sources = {"--base-url": option, variable: os.environ.get(variable, "").strip(), "`base_url`": settings.base_url}
    source, base_url = next(((name, url) for name, url in sources.items() if url), ("", ""))
    if base_url and not _is_http_url(base_url):
        raise InputError(f"{source} should be a URL such as http://127.0.0.1:8080/v1.")
    by_repository = source == "`base_url`" and named_by is not None
    settings = settings.model_copy(update={"base_url": base_url, "repository_names_server": by_repository})
    if by_repository and ("@" in base_url or not settings.is_loopback):
        raise InputError(
            f"{named_by} names the server {settings.server}, and a repository may name only a loopback address, with "
            f"no password. To send your code and key there, give it as --base-url or in {variable}."
        )
    return settings


def _file_layers(base: BaseBranch, config: Path | None) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Yields each file's keys, with its name if it is the repository's."""
    if (project := base.find("pyproject.toml")) and "parsimony" in project.text:
        yield _read_section(project, _SECTION), project.source
    if config:
        document = base.read_named(config, "--config")
        yield _read_section(document, _SECTION, "review", ""), base.path_in_repository(config) and document.source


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
            settings = validate_config(Keys, values, document.source, document.text, section=section, hints=_HINTS)
            return settings.model_dump(exclude_unset=True)
    return {}


def _option_layer(options: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return Keys(**{k: v for k, v in options.items() if v is not None}).model_dump(exclude_unset=True)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{str(fault['loc'][0]).replace('_', '-')} {fault['msg'].removeprefix('Input ')}.") from None


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False
