"""OpenAI's Chat Completions API, which llama.cpp, vLLM and Ollama serve too."""

from collections.abc import Sequence
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletionFunctionToolParam
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from parsimony.review.providers import Message, Reply, ToolCall, ToolResult, api_key, explain_failures
from parsimony.review.settings import Settings
from parsimony.review.tools import SUBMIT, tool_schemas


class _Function(BaseModel):
    name: str
    arguments: str


class _Call(BaseModel):
    model_config = ConfigDict(extra="allow")  # some servers sign their calls, and want the signature back

    id: str
    type: str = "function"
    function: _Function


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt
    completion_tokens: NonNegativeInt


class _Response(BaseModel):
    """Checks an answer, which the SDK does not."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tools = [
            ChatCompletionFunctionToolParam(
                type="function", function={"name": name, "description": schema.pop("description"), "parameters": schema}
            )
            for name, schema in tool_schemas().items()
        ]
        base_url = settings.endpoint or f"https://{settings.server}/v1"
        # OpenAI's reasoning models refuse `max_tokens`, and some other servers ignore its successor.
        self._is_hosted = (urlsplit(base_url).hostname or "").endswith((".openai.com", ".azure.com"))
        self._sdk = openai.OpenAI(
            api_key=api_key(settings, "OPENAI_API_KEY"),
            base_url=base_url,
            default_query=settings.query,
            timeout=settings.timeout,
            max_retries=settings.retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def send(self, system: str, messages: list[Message], *, max_tokens: int, must_submit: bool) -> Reply:
        with explain_failures(openai, self._settings):
            raw = self._sdk.chat.completions.with_raw_response.create(
                model=self._settings.model,
                messages=[{"role": "system", "content": system}, *messages],
                # More servers honour "required" than the naming of one tool.
                tools=[tool for tool in self._tools if not must_submit or tool["function"]["name"] == SUBMIT],
                tool_choice="required" if must_submit else "auto",
                max_completion_tokens=max_tokens if self._is_hosted else openai.omit,
                max_tokens=openai.omit if self._is_hosted else max_tokens,
            )
            response = _Response.model_validate_json(raw.http_response.read())
        answer, calls = response.choices[0].message, response.choices[0].message.tool_calls or []
        reason = "refusal" if answer.refusal else response.choices[0].finish_reason
        message: Message = {"role": "assistant", "content": answer.content or ""}
        if calls:
            message["tool_calls"] = [call.model_dump() for call in calls]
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

    def close(self) -> None:
        self._sdk.close()
