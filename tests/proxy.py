"""Loopback servers for what a healthy local engine cannot give: faults, TLS and demands for credentials."""

import json
import socket
import struct
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

POOL = urllib3.PoolManager(maxsize=16)


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def searches(self):
        return (
            [json.loads(line) for line in self.body.splitlines()[1::2]] if "/_msearch" in self.target else []
        )

    def forward(self, url):
        headers = {"content-type": self.headers.get("content-type", "application/json")}
        reply = POOL.request(self.method, url + self.target, body=self.body or None, headers=headers)
        return Reply(reply.status, reply.data)


@dataclass
class Reply:
    """A body that is not bytes is sent as JSON. With `cut`, the connection is reset after that many bytes."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)
    cut: int | None = None


@contextmanager
def serving(answer, tls=None):
    """Yield the URL of a server that gives `answer(request)`, or resets the connection where that is None."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            reply = answer(Request(self.command, self.path, headers, body))
            with suppress(OSError):
                if reply is not None:
                    self.send(reply)
                if reply is None or reply.cut is not None:
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    self.close_connection = True

        do_GET = do_POST = do_PUT = do_DELETE = respond  # noqa: N815

        def send(self, reply):
            body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {"content-type": "application/json", **reply.headers}.items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: reply.cut])

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
