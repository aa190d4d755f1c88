"""A web server on loopback that serves a folder, and fails on request."""

import hashlib
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Web(ThreadingHTTPServer):
    """`faults[path]` lists the answers to give before the real one.

    Each is a status, (status, headers), "cut", "stall", or the bytes of a whole answer.
    It also serves as a proxy that answers for every host.
    """

    request_queue_size = 128

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = defaultdict(list)
        self.first_faults = []  # what every path without faults of its own starts with
        self.requests = []  # (path, time, headers)
        self.targets = []  # each request's address, as it was sent
        self.sent = []  # the paths whose content was sent
        self.has_etags = True
        self.gate = None  # called before each answer

    def paths(self):
        return [path for path, _, _ in self.requests]

    def handle_error(self, request, client_address):
        """Clients hang up on a stalled answer."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        web, path = self.server, unquote(urlsplit(self.path).path).lstrip("/")
        web.requests.append((path, time.monotonic(), self.headers))
        web.targets.append(self.path)
        if web.gate:
            web.gate(path)
        faults = web.faults.setdefault(path, list(web.first_faults))
        fault, file = faults.pop(0) if faults else None, web.root / path
        if fault == "stall":
            time.sleep(1)
        elif isinstance(fault, bytes):
            self.wfile.write(fault)
        elif fault == "cut":
            self._answer(200, b"diff --git", {"Content-Length": "999"})
        elif fault:
            status, headers = fault if isinstance(fault, tuple) else (fault, {})
            self._answer(status, b"", headers)
        elif not file.is_file():
            self._answer(404, b"", {})
        elif (etag := f'"{hashlib.sha256(file.read_bytes()).hexdigest()}"') == self.headers["If-None-Match"]:
            self._answer(304, b"", {})
        else:
            web.sent.append(path)
            self._answer(200, file.read_bytes(), {"ETag": etag} if web.has_etags else {})

    def _answer(self, status, body, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(root):
    with Web(root) as web:
        threading.Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        yield web
        web.shutdown()
