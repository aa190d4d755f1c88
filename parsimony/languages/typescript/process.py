"""This process's one Node process. It keeps nothing between requests, so it can be replaced at any time."""

import atexit
import json
import os
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from parsimony.core.errors import MissingPrerequisiteError, ParsimonyError
from parsimony.languages.roles import ASSERTING_CALL, LOGGING_CALL
from parsimony.languages.typescript.package import LIBRARY, VERSION, Location, find_program

_SERVER = Path(__file__).with_name("server.cjs")


class _Node:
    """One running Node process.

    A request is a line of JSON and then `size` bytes of source. An answer is a line of JSON.
    """

    def __init__(self, program: str, package: Path) -> None:
        self.package = package
        self.owner = os.getpid()
        self.idle = False  # true only between a whole answer and the next request
        self.process = subprocess.Popen(
            [program, _SERVER, package / LIBRARY, LOGGING_CALL.pattern, ASSERTING_CALL.pattern],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=package,
            # NODE_OPTIONS and NODE_PATH can load other code.
            env={name: value for name, value in os.environ.items() if not name.startswith("NODE_")},
        )

    def exchange(self, request: bytes) -> dict[str, Any] | None:
        """Sends a request and returns the answer, or None if Node has ended."""
        assert self.process.stdin and self.process.stdout
        self.idle = False
        try:
            unsent = memoryview(request)
            while unsent:  # unbuffered, so that a fork never inherits half a request
                unsent = unsent[os.write(self.process.stdin.fileno(), unsent) :]
            answer: dict[str, Any] = json.loads(self.process.stdout.readline())
        except (BrokenPipeError, ValueError):
            return None
        self.idle = not answer.get("spent")
        return answer

    def stop(self) -> None:
        if self.owner == os.getpid():  # after a fork it is the parent's
            self.process.kill()
            with self.process:  # closes the pipes and waits
                pass


class ParserProcess:
    def __init__(self) -> None:
        self._location = Location()
        self._node: _Node | None = None
        self._lock = threading.RLock()

    @property
    def pid(self) -> int | None:
        return self._node.process.pid if self._node else None

    def look_in(self, location: Location) -> None:
        self._location = location

    def require(self) -> None:
        """Start Node, since only that shows that the parser works. One that runs another package is replaced."""
        with self._lock:
            find_program("node")
            package = self._location.find()
            if self._node and self._node.package != package:
                self.stop()
            self._ready()

    def ask(self, header: dict[str, Any], source: bytes) -> dict[str, Any]:
        request = json.dumps({**header, "size": len(source)}).encode() + b"\n" + source
        with self._lock:
            # Node may have been killed from outside, so blame the file only if it fails twice.
            answer = self._exchange(self._ready(), request) or self._exchange(self._ready(), request)
        if answer is None:  # that is how it ends when its heap is full, or the system's
            raise MemoryError("Node ended twice, most likely for lack of memory")
        if "crash" in answer:
            raise ParsimonyError(f"the TypeScript parser failed: {answer['crash']}")
        return answer

    def stop(self) -> None:
        node, self._node = self._node, None
        atexit.unregister(self.stop)
        if node:
            with suppress(OSError):
                node.stop()

    def _exchange(self, node: _Node, request: bytes) -> dict[str, Any] | None:
        try:
            return node.exchange(request)
        finally:
            if not node.idle:  # also after a timeout or Ctrl-C: its late answer would pass for the next file's
                self.stop()

    def _ready(self) -> _Node:
        if self._node and self._node.idle and self._node.owner == os.getpid():
            return self._node
        self.stop()
        program, package = find_program("node"), self._location.find()
        node = self._node = _Node(program, package)
        atexit.register(self.stop)
        greeting = self._exchange(node, b"") or {}
        if greeting.get("version") != VERSION:
            self.stop()
            cause = greeting.get("crash") or (f"it is version {greeting['version']}" if greeting else "Node ended")
            raise MissingPrerequisiteError(
                f"{program} cannot load typescript {VERSION} from {package} ({cause}). "
                f"Check that Node.js is version 18 or later, and run: {self._location.command}"
            )
        return node


PARSER = ParserProcess()
