"""An S3 server on loopback: moto, or the MinIO binary that PARSIMONY_TEST_MINIO names. A proxy adds faults."""

import http.client
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import botocore.session

from tests.support.processes import wait_until

BUCKET = "runs"
KEY, SECRET = "made-up-key", "made-up-secret"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def aws_environment(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
    }


def s3_client(port):
    return botocore.session.get_session().create_client(
        "s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}", aws_access_key_id=KEY, aws_secret_access_key=SECRET
    )


@contextmanager
def object_store(folder, minio=None):
    """Gives the port of a server that has an empty BUCKET."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    if minio:
        command = [minio, "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder / "minio")]
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "HOME": str(folder)}
    env = {**os.environ, **quiet, "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: _is_listening(port))
            s3_client(port).create_bucket(Bucket=BUCKET)
            yield port
        finally:
            server.kill()


def _is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(self.command, self.path)
        if fault == "cut":
            self.close_connection = True
        elif fault:
            self.reply(fault, [("Content-Length", "0")], b"")
        else:
            upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
            upstream.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
            answer = upstream.getresponse()
            content, headers = answer.read(), answer.getheaders()
            if answer.getheader("Transfer-Encoding"):
                headers = [("Content-Length", str(len(content)))]
            self.reply(answer.status, headers, content)
            upstream.close()

    do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = forward  # noqa: N815

    def reply(self, status, headers, content):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)


@contextmanager
def faulty_proxy(upstream, fault):
    """`fault(method, path)` gives an HTTP status, "cut" to drop the connection, or None to pass the request on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forwarder) as proxy:
        proxy.upstream, proxy.fault = upstream, fault
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_port
        finally:
            proxy.shutdown()
