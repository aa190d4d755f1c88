"""Which model reviews, and within what limits. docs/review.md describes each key."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from parsimony.core.errors import InputError
from parsimony.review.base_files import BaseFiles, Document

Provider = Literal["anthropic", "openai", "none"]
FailOn = Literal["blocker", "should-fix", "nit", "never"]
Positive = Annotated[int, Field(gt=0)]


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


def load_settings(base: BaseFiles, config: Path | None, options: Mapping[str, Any]) -> Settings:
    """Options win over the config file, and that over pyproject.toml."""
    values: dict[str, Any] = {}
    for layer in (*_file_layers(base, config), _checked(options, None)):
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


def _file_layers(base: BaseFiles, config: Path | None) -> list[dict[str, Any]]:
    layers = []
    if (project := base.find("pyproject.toml")) and "parsimony" in project.text:
        layers.append(_checked(_table(_parse(project), "tool", "parsimony", "review") or {}, project))
    if config:
        document = base.read_named(config, "--config")
        keys = _parse(document)
        layers.append(_checked(_table(keys, "tool", "parsimony", "review") or keys.get("review", keys), document))
    return layers


def _parse(document: Document) -> dict[str, Any]:
    try:
        return tomllib.loads(document.text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{document.source} is not valid TOML: {error}") from error


def _table(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _checked(table: object, document: Document | None) -> dict[str, Any]:
    where = f"{document.source}: " if document else ""
    if not isinstance(table, Mapping):
        raise InputError(f"{where}`review` should be a section, with keys such as `provider` and `model`.")
    values = {key.replace("-", "_"): value for key, value in table.items() if value is not None}
    try:
        return Settings(**values).model_dump(exclude_unset=True)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise InputError(f"{where}unknown review key `{key}`; {_suggestion(key)}") from None
        name = f"`{key}`" if document else f"--{key.replace('_', '-')}"
        raise InputError(f"{where}{name} {first['msg'].removeprefix('Input ')}.") from None


def _suggestion(key: str) -> str:
    if key in ("criteria", "test_command"):
        return f"give it on the command line, as --{key.replace('_', '-')}."
    if key.endswith("key"):
        return "set ANTHROPIC_API_KEY or OPENAI_API_KEY in the environment."
    close = difflib.get_close_matches(key.lower(), Settings.model_fields, 1, 0.7)
    return f"did you mean `{close[0]}`?" if close else f"the keys are {', '.join(Settings.model_fields)}."


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and text.isprintable()
    except ValueError:
        return False
