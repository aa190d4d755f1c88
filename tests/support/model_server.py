"""A scripted model server on loopback, which speaks both Anthropic's and OpenAI's protocol."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """A model's turn. `calls` are (name, arguments); `stop` is the reason as (Anthropic, OpenAI) give it."""

    calls: list = field(default_factory=list)
    text: str | None = None
    stop: tuple | None = None
    tokens: tuple | None = (2000, 50)

    def anthropic(self):
        content = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}] if self.calls else []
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
        stop = self.stop[1] if self.stop else "tool_calls" if self.calls else "stop"
        usage = self.tokens and {"prompt_tokens": self.tokens[0], "completion_tokens": self.tokens[1]}
        return {"choices": [{"index": 0, "message": message, "finish_reason": stop}], "usage": usage}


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


class ModelServer(ThreadingHTTPServer):
    """Gives the answers of `script` in order, and the last again and again. A function is called with the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.headers = [approve()], [], []
        self.paths = []
        self.ended = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def url(self, provider):
        return f"http://127.0.0.1:{self.server_port}" + ("/v1" if provider == "openai" else "")

    def heard(self):
        return "\n".join(_strings([self.requests, self.headers]))

    def opening(self, request=0):
        """The first user message of a request."""
        content = next(each for each in self.requests[request]["messages"] if each["role"] == "user")["content"]
        return content if isinstance(content, str) else content[0]["text"]

    def tool_results(self):
        """Those of the latest request."""
        messages = self.requests[-1]["messages"]
        blocks = [block for each in messages if isinstance(each["content"], list) for block in each["content"]]
        return [each["content"] for each in messages + blocks if "tool_call_id" in each or "tool_use_id" in each]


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
        step = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        step = step(request) if callable(step) else step
        if isinstance(step, Answer):
            form = {"/v1/messages": step.anthropic, "/v1/chat/completions": step.openai}[self.path.partition("?")[0]]
            step = Http(200, json.dumps(form()))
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
