"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any

import anthropic
from anthropic.types import ToolParam
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from parsimony.review.providers import Message, Reply, ToolCall, ToolResult, api_key, explain_failures, http_options
from parsimony.review.settings import Settings
from parsimony.review.tools import tool_schemas


class _Block(BaseModel):
    model_config = ConfigDict(extra="allow")  # a thinking block must go back as it came

    type: str
    id: str = ""
    name: str = ""
    input: Any = None
    text: str = ""


class _Usage(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None

    @property
    def all_input_tokens(self) -> int:
        return self.input_tokens + (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0)


class _Response(BaseModel):
    """Checks an answer, which the SDK does not."""

    content: list[_Block]
    stop_reason: str
    usage: _Usage | None = None


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools = [
            ToolParam(name=name, description=schema.pop("description"), input_schema=schema)
            for name, schema in tool_schemas().items()
        ]
        self._sdk = anthropic.Anthropic(
            api_key=api_key(settings, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
            base_url=settings.endpoint or f"https://{settings.server}",
            default_query=settings.query,
            timeout=settings.timeout,
            max_retries=settings.retries,
            open_telemetry=False,
            http_client=anthropic.DefaultHttpxClient(**http_options(settings)),
        )

    def send(self, system: str, messages: list[Message], *, max_tokens: int, must_submit: bool) -> Reply:
        """Returns the model's turn. `must_submit` is left to the prompt: thinking rules out a forced tool."""
        with explain_failures(anthropic, self._settings):
            raw = self._sdk.messages.with_raw_response.create(
                model=self._settings.model,
                system=system,
                messages=_with_cache_mark(messages),
                tools=self._tools,
                max_tokens=max_tokens,
            )
            response = _Response.model_validate_json(raw.http_response.read())
        blocks = [block for block in response.content if block.type != "text" or block.text.strip()]
        content = [block.model_dump(exclude_unset=True) for block in blocks]
        return Reply(
            message={"role": "assistant", "content": content or "(no answer)"},
            text="\n".join(block.text for block in blocks),
            calls=[ToolCall(b.id, b.name, json.dumps(b.input)) for b in blocks if b.type == "tool_use"],
            stopped_early=None if response.stop_reason in ("end_turn", "tool_use") else response.stop_reason,
            input_tokens=response.usage.all_input_tokens if response.usage else None,
            output_tokens=response.usage.output_tokens if response.usage else None,
        )

    def user_turn(self, results: Sequence[ToolResult], text: str | None) -> list[Message]:
        content = [
            {"type": "tool_result", "tool_use_id": result.call.id, "content": result.text, "is_error": result.failed}
            for result in results
        ]
        return [{"role": "user", "content": [*content, {"type": "text", "text": text}] if text else content}]

    def close(self) -> None:
        self._sdk.close()


def connect(settings: Settings) -> Client:
    return Client(settings)


def _with_cache_mark(messages: list[Message]) -> list[Message]:
    """Marks the conversation for caching: each turn resends it, and the service charges less for what it cached."""
    *earlier, last = messages
    *blocks, last_block = last["content"]
    return [*earlier, {**last, "content": [*blocks, {**last_block, "cache_control": {"type": "ephemeral"}}]}]
