"""Runs `parsimony review` on a small branch against a real llama.cpp server, which it starts on loopback.

It passes if the model answered and the review ended in a valid verdict or a clean error. That tests the protocol, and
says nothing of the model's judgement. Options that it does not know go to `parsimony review`.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import click
from evaluate_review import FILE, load_cases

HOST = "127.0.0.1"
STARTUP_SECONDS = 300
NOT_INHERITED = re.compile(r"^(OPENAI|ANTHROPIC|LLAMA)_|_PROXY$", re.IGNORECASE)
CLEAN_ERROR = re.compile(r"^Error: no verdict: .* This took [1-9]\d* turn", re.MULTILINE)


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not NOT_INHERITED.search(name)}


def is_ready(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextmanager
def serving(program: str, model: Path, threads: int) -> Iterator[str]:
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", str(model), "--host", HOST, "--port", str(port), "--offline", "--no-webui", "--jinja"]
    command += ["--threads", str(threads), "--parallel", "1", "--ctx-size", "8192", "--seed", "1"]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            server = subprocess.Popen(command, env=environment(), stdout=log, stderr=log)
        except FileNotFoundError:
            raise click.UsageError(f"{program} is not installed. Install llama.cpp, or give --server.") from None
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise click.ClickException(f"the server did not start:\n{log.read()[-1000:]}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}/v1"
        finally:
            server.kill()
            server.wait()


def ending(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode in (0, 1) and "Traceback" not in done.stderr:
        if done.stdout and (verdict := json.loads(done.stdout)[0]["verdict"]) in ("approved", "findings"):
            return f"a valid verdict ({verdict})"
        if not done.stdout and done.returncode == 1 and CLEAN_ERROR.search(done.stderr):
            return "a clean error"
    raise click.ClickException("the model did not answer, or the review ended in neither a verdict nor a clean error.")


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@click.argument("model", metavar="MODEL.gguf", type=FILE)
@click.argument("review_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--server", default="llama-server", show_default=True, help="The llama-server program.")
@click.option("--threads", default=1, show_default=True)
def main(model: Path, review_options: tuple[str, ...], server: str, threads: int) -> None:
    with tempfile.TemporaryDirectory() as folder, serving(server, model, threads) as url:
        load_cases()["page_boundary"].build(Path(folder), planted=True)
        command = [sys.executable, "-m", "pipeline", "review", "--repo", folder, "--format", "json"]
        command += ["--provider", "openai", "--model", model.stem, "--base-url", url]
        command += ["--max-turns", "4", "--max-answer-tokens", "1024", *review_options]
        done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    click.echo(done.stderr + done.stdout, nl=False)
    click.echo(f"Passed: the review ended in {ending(done)}.")


if __name__ == "__main__":
    main()
