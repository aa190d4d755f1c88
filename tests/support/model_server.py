"""A scripted model server on loopback, which speaks Anthropic's Messages and OpenAI's Responses and Chat Completions.

It refuses, with HTTP 400, the requests that the real services are known to refuse.
"""

import json
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


@dataclass
class Answer:
    """A model's turn. `calls` are (name, arguments); `stop` is the reason as (Anthropic, OpenAI) give it."""

    calls: list = field(default_factory=list)
    text: str | None = None
    stop: tuple | None = None
    tokens: tuple | None = (2000, 50)
    thinking: int = 1  # tokens, which count towards the cap on the answer

    def anthropic(self):
        content = [THINKING] if self.calls else []
        content += [{"type": "text", "text": self.text}] if self.text else []
        content += [
            {"type": "tool_use", "id": f"call_{number}", "name": name, "input": arguments}
            for number, (name, arguments) in enumerate(self.calls)
        ]
        stop = self.stop[0] if self.stop else "tool_use" if self.calls else "end_turn"
        usage = self.tokens and {"input_tokens": self.tokens[0], "output_tokens": self.tokens[1]}
        return {"type": "message", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}

    def openai(self):
        calls = [
            {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": _as_text(arguments)}}
            for number, (name, arguments) in enumerate(self.calls)
        ]
        message = {"role": "assistant", "content": self.text, "tool_calls": calls or None}
        message["reasoning_content"] = "Hm." if self.thinking else None
        stop = self.stop[1] if self.stop else "tool_calls" if self.calls else "stop"
        usage = self.tokens and {"prompt_tokens": self.tokens[0], "completion_tokens": self.tokens[1]}
        return {"choices": [{"index": 0, "message": message, "finish_reason": stop}], "usage": usage}

    def responses(self):
        text = {"type": "output_text", "text": self.text, "annotations": []}
        output = [REASONING]
        output += [{"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}] if self.text else []
        output += [
            {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
            | {"arguments": _as_text(arguments), "status": None}
            for number, (name, arguments) in enumerate(self.calls)
        ]
        reason = self.stop and {"length": "max_output_tokens"}.get(self.stop[1], self.stop[1])
        status = (reason and "incomplete") if self.stop else "completed"
        usage = self.tokens and {"input_tokens": self.tokens[0], "output_tokens": self.tokens[1]}
        return {"status": status, "incomplete_details": reason and {"reason": reason}, "output": output, "usage": usage}


@dataclass
class Http:
    """A response as it is, or with no status a dropped connection. One that `hangs` waits for the server's end."""

    status: int | None
    body: str = ""
    headers: dict = field(default_factory=dict)
    hangs: bool = False


def _as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def call(name, /, **arguments):
    return Answer([(name, arguments)])


def finding(**changes):
    claim = {"severity": "blocker", "file": "src/app.py", "line": 2, "problem": "Divides by zero", "trigger": "[]"}
    return claim | changes


def report(*findings):
    return call("submit_review", verdict="findings", findings=list(findings))


def approve():
    return call("submit_review", verdict="approve", checked=["empty input"])


def anthropic_faults(request, server):
    if "max_tokens" not in request:
        yield "max_tokens is required"
    if request.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "thinking rules out a forced tool"
    if json.dumps(request).count('"cache_control": ') > 4:
        yield "too many cache marks"
    called = []
    for message in request["messages"]:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "empty content"
        if [block.get("tool_use_id") for block in blocks[: len(called)]] != called:
            yield "tool_use without a tool_result at the start of the next message"
        called = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if called and blocks[0] != THINKING:
            yield "the thinking block was changed or left out"


def chat_faults(request, server):
    if request["model"].startswith("gpt-"):
        yield "function tools need the Responses API on this model"
    if server.thinks and request.get("tool_choice", "auto") != "auto":
        yield "thinking mode does not support this tool_choice"
    called = []
    for message in request["messages"]:
        if message.get("tool_call_id") != (called.pop(0) if called else None):
            yield "each tool call must be followed by its result"
        called += [each["id"] for each in message.get("tool_calls", [])]
        if message.get("tool_calls") == []:
            yield "empty tool_calls"
        if server.thinks and message.get("tool_calls") and message.get("reasoning_content") != "Hm.":
            yield "reasoning_content must be passed back"


def responses_faults(request, server):
    yield from (f"unknown parameter {name}" for name in ("messages", "max_tokens", "temperature") if name in request)
    if request["max_output_tokens"] < 16:
        yield "max_output_tokens is below 16"
    for tool in request["tools"]:
        if "name" not in tool:
            yield "a tool has no name"
        elif tool.get("strict", True) and tool["parameters"].get("required") != list(tool["parameters"]["properties"]):
            yield "a strict schema must require every property"
    items = request["input"]
    kinds = [item.get("type") if item.get("role") != "user" else "user" for item in items]
    for before, item, after in zip(["user", *kinds], items, [*kinds[1:], None], strict=False):
        if None in item.values():
            yield "a null parameter"
        if item.get("type") == "reasoning" and (item != REASONING or after not in ("message", "function_call")):
            yield "a reasoning item that is not stored, or lacks its following item"
        if item.get("id", "").startswith(("fc_", "msg_")) and before in ("user", "function_call_output"):
            yield "an item without its reasoning item"
    calls, outputs = ([item["call_id"] for item in items if item.get("type") == kind] for kind in _CALL_AND_OUTPUT)
    if calls != outputs:
        yield "no output for a function call"


_CALL_AND_OUTPUT = ("function_call", "function_call_output")
_PROTOCOLS = {
    "/v1/messages": (Answer.anthropic, anthropic_faults),
    "/v1/chat/completions": (Answer.openai, chat_faults),
    "/v1/responses": (Answer.responses, responses_faults),
}


class ModelServer(ThreadingHTTPServer):
    """Gives the answers of `script` in order, and the last again and again. A function is called with the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.headers = [approve()], [], []
        self.paths, self.refusals = [], []
        self.thinks = True  # in Chat Completions; the other two always do
        self.ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def url(self, provider):
        return f"http://127.0.0.1:{self.server_port}" + ("" if provider == "anthropic" else "/v1")

    def options(self, protocol):
        """Those of `parsimony review`, for "anthropic", "openai" or "responses"."""
        choice = ["openai", "--openai-api", protocol] if protocol == "responses" else [protocol]
        return ["--provider", *choice, "--model", "judge-1", "--base-url", self.url(protocol)]

    def heard(self):
        return "\n".join(_strings([self.requests, self.headers]))

    def opening(self, request=0):
        """The first user message of a request."""
        content = next(each for each in _turns(self.requests[request]) if each.get("role") == "user")["content"]
        return content if isinstance(content, str) else content[0]["text"]

    def tool_results(self):
        """Those of the latest request."""
        messages = _turns(self.requests[-1])
        if "input" in self.requests[-1]:
            return [each["output"] for each in messages if "output" in each]
        blocks = [block for each in messages if isinstance(each["content"], list) for block in each["content"]]
        return [each["content"] for each in messages + blocks if "tool_call_id" in each or "tool_use_id" in each]


def _turns(request):
    return request.get("messages") or request["input"]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.paths.append(self.path)
        server.headers.append({name.lower(): value for name, value in self.headers.items()})
        form, faults = _PROTOCOLS[self.path.partition("?")[0]]
        if fault := next(faults(request, server), None):
            server.refusals.append(fault)
            step = Http(400, json.dumps({"error": {"message": fault}}))
        else:
            step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        step = step(request) if callable(step) else step
        if isinstance(step, Answer):
            if step.thinking >= request.get("max_tokens", request.get("max_output_tokens")):
                step = Answer(stop=("max_tokens", "length"))
            step = Http(200, json.dumps(form(step if server.thinks else replace(step, thinking=0))))
        if step.hangs:
            server.ended.wait(30)
        if step.status is None:
            return
        body = step.body.encode()
        self.send_response(step.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body), "Retry-After-Ms": 1}
        for name, value in (headers | step.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
