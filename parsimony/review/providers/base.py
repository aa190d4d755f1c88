"""What a conversation needs of a model service, and what the services' modules share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError

from parsimony.core.errors import InputError
from parsimony.review.settings import Settings
from parsimony.review.verdict import ReviewError, describe
from parsimony.review.withholding import secrets, withhold

Message = Any  # in the service's own form

_ADVICE = {
    400: "If the request was too long for the model, lower --part-size or --max-answer-tokens.",
    401: "Check the API key.",
    403: "Check the API key.",
    404: "Check --model and --base-url, which ends in /v1 for openai and does not for anthropic.",
    413: "Lower --part-size.",
}


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, unless the model erred


class ToolResult(NamedTuple):
    call: ToolCall
    text: str
    failed: bool = False


@dataclass(frozen=True)
class Reply:
    message: Message
    text: str
    calls: Sequence[ToolCall]
    stopped_early: str | None  # the service's reason, unless the model finished its turn
    input_tokens: int | None
    output_tokens: int | None


class Model(Protocol):
    def send(self, system: str, messages: list[Message], *, max_tokens: int, must_submit: bool) -> Reply: ...

    def user_turn(self, results: Sequence[ToolResult], text: str | None) -> list[Message]: ...

    def close(self) -> None: ...


def api_key(settings: Settings, *variables: str) -> str:
    """Always a key, so that the SDK never goes looking for other credentials."""
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{variable} holds a character that no API key has. Set it again.")
            return key
    if settings.base_url:
        return "none"  # a local server needs no key
    raise InputError(f"{variables[0]} is not set. Set it, or name a local server with --base-url.")


@contextmanager
def explaining_failures(sdk: ModuleType, settings: Settings) -> Iterator[None]:
    """Both SDKs name their errors alike, and raise them once their retries are used up."""
    server = settings.server
    try:
        yield
    except sdk.APITimeoutError:
        raise ReviewError(f"{server} did not answer in time. Raise --timeout, now {settings.timeout} s.") from None
    except sdk.APIConnectionError:
        raise ReviewError(f"the connection to {server} failed. Check that it is up, and --base-url.") from None
    except sdk.APIStatusError as error:
        said = " ".join(withhold(error.response.text, secrets(settings.base_url)).split())[:300]
        advice = _ADVICE.get(error.status_code, "")
        raise ReviewError(f"{server} answered with HTTP {error.status_code} ({said}). {advice}".strip()) from None
    except ValidationError as error:
        raise ReviewError(f"{server} sent no valid {settings.provider} response ({describe(error)}).") from None
