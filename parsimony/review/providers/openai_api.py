"""OpenAI's two APIs: Responses for its own service, and Chat Completions for others, such as llama.cpp and vLLM."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletionFunctionToolParam
from openai.types.responses import FunctionToolParam
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from parsimony.review.providers import Message, Reply, ToolCall, ToolResult, api_key, explain_failures, http_options
from parsimony.review.settings import Settings
from parsimony.review.tools import SUBMIT, tool_schemas

_REASONING = {"reasoning_content", "reasoning", "reasoning_details"}  # as different servers call it


class _Function(BaseModel):
    name: str
    arguments: str


class _Call(BaseModel):
    model_config = ConfigDict(extra="allow")  # some servers sign their calls, and want the signature back

    id: str
    type: str = "function"
    function: _Function


class _Message(BaseModel):
    model_config = ConfigDict(extra="allow")

    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt
    completion_tokens: NonNegativeInt


class _Completion(BaseModel):
    """Checks an answer, which the SDK does not."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class _Item(BaseModel):
    model_config = ConfigDict(extra="allow")  # reasoning must go back as it came

    type: str
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    content: list[dict[str, Any]] | None = None


class _ResponseUsage(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt


class _Response(BaseModel):
    status: str
    output: list[_Item]
    incomplete_details: dict[str, str | None] | None = None
    usage: _ResponseUsage | None = None


def connect(settings: Settings) -> "ResponsesClient | ChatClient":
    is_own_service = f".{_host(settings)}".endswith(".api.openai.com")
    api = settings.openai_api or ("responses" if is_own_service else "chat")
    return ResponsesClient(settings) if api == "responses" else ChatClient(settings)


def _host(settings: Settings) -> str:
    return urlsplit(settings.base_url).hostname or settings.server


class _Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sdk = openai.OpenAI(
            api_key=api_key(settings, "OPENAI_API_KEY"),
            base_url=settings.endpoint or f"https://{settings.server}/v1",
            default_query=settings.query,
            timeout=settings.timeout,
            max_retries=settings.retries,
            http_client=openai.DefaultHttpxClient(**http_options(settings)),
        )

    def close(self) -> None:
        self._sdk.close()


class ResponsesClient(_Client):
    _reasons = True  # until the service says that the model does not

    def send(self, system: str, messages: list[Message], *, max_tokens: int, must_submit: bool) -> Reply:
        """Returns the model's turn. The service is told to store nothing, so reasoning travels encrypted."""
        tools = [  # `strict` is on by default, and refuses a schema with optional arguments
            FunctionToolParam(
                type="function", name=name, description=schema.pop("description"), parameters=schema, strict=False
            )
            for name, schema in tool_schemas().items()
        ]
        with explain_failures(openai, self._settings):
            try:
                raw = self._sdk.responses.with_raw_response.create(
                    model=self._settings.model,
                    instructions=system,
                    input=[item for turn in messages for item in turn],
                    tools=tools,
                    tool_choice={"type": "function", "name": SUBMIT} if must_submit else "auto",
                    max_output_tokens=max(max_tokens, 16),  # the least that it takes
                    store=False,
                    include=["reasoning.encrypted_content"] if self._reasons else [],
                )
            except openai.BadRequestError as error:
                if not self._reasons or error.param != "include":
                    raise
                self._reasons = False
                return self.send(system, messages, max_tokens=max_tokens, must_submit=must_submit)
            response = _Response.model_validate_json(raw.http_response.read())
        items = response.output
        while items and items[-1].type == "reasoning":  # it is refused without the item that it led to
            items.pop()
        content = [part for item in items if item.type == "message" for part in item.content or []]
        reason = (response.incomplete_details or {}).get("reason") or response.status
        reason = "refusal" if any(part.get("type") == "refusal" for part in content) else reason
        return Reply(
            message=[item.model_dump(exclude_unset=True, exclude_none=True) for item in items],
            text="\n".join(str(part.get("text", "")) for part in content),
            calls=[ToolCall(item.call_id, item.name, item.arguments) for item in items if item.type == "function_call"],
            stopped_early=None if reason == "completed" else reason,
            input_tokens=response.usage.input_tokens if response.usage else None,
            output_tokens=response.usage.output_tokens if response.usage else None,
        )

    def user_turn(self, results: Sequence[ToolResult], text: str | None) -> list[Message]:
        items = [{"type": "function_call_output", "call_id": each.call.id, "output": each.text} for each in results]
        return [[*items, {"role": "user", "content": text}] if text else items]


class ChatClient(_Client):
    _thinks: bool | None = None  # unknown until it has answered

    def send(self, system: str, messages: list[Message], *, max_tokens: int, must_submit: bool) -> Reply:
        """Returns the model's turn. A model that thinks is only asked to submit: DeepSeek refuses a forced tool."""
        tools = [
            ChatCompletionFunctionToolParam(
                type="function", function={"name": name, "description": schema.pop("description"), "parameters": schema}
            )
            for name, schema in tool_schemas().items()
            if not must_submit or name == SUBMIT  # more servers honour "required" than the naming of one tool
        ]
        # OpenAI's reasoning models refuse `max_tokens`, and some other servers ignore its successor.
        is_hosted = _host(self._settings).endswith((".openai.com", ".azure.com"))
        with explain_failures(openai, self._settings):
            raw = self._sdk.chat.completions.with_raw_response.create(
                model=self._settings.model,
                messages=[{"role": "system", "content": system}, *messages],
                tools=tools,
                tool_choice="required" if must_submit and self._thinks is False else "auto",
                max_completion_tokens=max_tokens if is_hosted else openai.omit,
                max_tokens=openai.omit if is_hosted else max_tokens,
            )
            response = _Completion.model_validate_json(raw.http_response.read())
        answer, calls = response.choices[0].message, response.choices[0].message.tool_calls or []
        reason = "refusal" if answer.refusal else response.choices[0].finish_reason
        message: Message = {"role": "assistant", "content": answer.content or ""}
        reasoning = answer.model_dump(include=_REASONING, exclude_none=True)
        self._thinks = self._thinks or bool(reasoning)
        if calls:
            message |= reasoning | {"tool_calls": [call.model_dump() for call in calls]}
        return Reply(
            message=message,
            text=answer.content or "",
            calls=[ToolCall(call.id, call.function.name, call.function.arguments) for call in calls],
            stopped_early=None if reason in ("stop", "tool_calls") else reason,
            input_tokens=response.usage.prompt_tokens if response.usage else None,
            output_tokens=response.usage.completion_tokens if response.usage else None,
        )

    def user_turn(self, results: Sequence[ToolResult], text: str | None) -> list[Message]:
        messages = [{"role": "tool", "tool_call_id": result.call.id, "content": result.text} for result in results]
        return [*messages, {"role": "user", "content": text}] if text else messages
