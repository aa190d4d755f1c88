"""What a conversation needs of a model service. Each has one module, whose SDK is imported only when it is chosen."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError

from parsimony.core.errors import InputError
from parsimony.review.findings import ReviewError, describe_faults
from parsimony.review.masking import mask_phrases, own_secrets
from parsimony.review.settings import Settings, import_extra

Message = Any  # in the service's own form

_PROTOCOL_HEADERS = ("host", "accept", "content-", "user-agent", "anthropic-version", "x-stainless-")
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
    """Returns the key, or a stand-in, so that the SDK never goes looking for other credentials."""
    for variable in () if settings.repository_names_server else variables:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{variable} holds a character that no API key has. Set it again.")
            return key
    if settings.base_url:
        return "none"  # a local server needs no key
    raise InputError(f"{variables[0]} is not set. Set it, or name a local server with --base-url.")


def http_options(settings: Settings) -> dict[str, Any]:
    """Returns the options of an SDK's HTTP client. No redirect or proxy leads away from a server on this machine."""
    hooks = {"request": [_drop_credentials] if settings.repository_names_server else []}
    return {"follow_redirects": False, "trust_env": not settings.is_loopback, "event_hooks": hooks}


def _drop_credentials(request: Any) -> None:
    """Keeps only the protocol's own headers: the SDKs add others from the environment, and any may hold a key."""
    for name in [name for name in request.headers if not name.startswith(_PROTOCOL_HEADERS)]:
        del request.headers[name]


@contextmanager
def explain_failures(sdk: ModuleType, settings: Settings) -> Iterator[None]:
    """Turns an SDK's error into advice. Both name theirs alike, and raise them once their retries are used up."""
    server = settings.server
    try:
        yield
    except sdk.APITimeoutError:
        raise ReviewError(f"{server} did not answer in time. Raise --timeout, now {settings.timeout} s.") from None
    except sdk.APIConnectionError:
        raise ReviewError(f"the connection to {server} failed. Check that it is up, and --base-url.") from None
    except sdk.APIStatusError as error:
        said = " ".join(mask_phrases(error.response.text, own_secrets(settings.base_url)).split())[:300]
        advice = _ADVICE.get(error.status_code, "")
        if error.status_code in (401, 403) and settings.repository_names_server:
            advice = "A server that the repository names gets no key. To send yours, name it with --base-url."
        raise ReviewError(f"{server} answered with HTTP {error.status_code} ({said}). {advice}".strip()) from None
    except ValidationError as error:
        raise ReviewError(f"{server} sent no valid {settings.provider} response ({describe_faults(error)}).") from None


def connect(settings: Settings) -> Model:
    module = import_extra(f"{__name__}.{settings.provider}_api", f"the {settings.provider} SDK")
    model: Model = module.connect(settings)
    return model
