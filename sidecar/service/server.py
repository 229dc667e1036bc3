"""Listening, and stopping gracefully."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from sidecar import progress
from sidecar.errors import SettingsError
from sidecar.masking import keep_secret
from sidecar.project.project import Project
from sidecar.project.settings.service import TOKEN_VARIABLE
from sidecar.service.app import build_app
from sidecar.service.guard import AccessPolicy

log = logging.getLogger(__name__)

GRACE_SECONDS = 20
# Longer than the minute for which load balancers keep an idle connection.
KEEP_ALIVE_SECONDS = 75
MOST_HEADER_BYTES = 64 * 1024
HEADER_SECONDS = 10


class _BoundedHeaders(HttpToolsProtocol):
    """The fast HTTP parser with limits on headers, which it reads before the token has been checked."""

    _pending = 0
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_headers(KEEP_ALIVE_SECONDS)

    def connection_lost(self, exc: Exception | None) -> None:
        self._expect_headers(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._pending += len(data)
        super().data_received(data)
        if self._pending > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too long.")

    def on_message_begin(self) -> None:
        self._expect_headers(HEADER_SECONDS)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._expect_headers(None)
        super().on_headers_complete()

    def _expect_headers(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(seconds, self.transport.close) if seconds else None

    def on_body(self, body: bytes) -> None:
        self._pending = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._pending = 0
        super().on_message_complete()


def serve(project: Project) -> None:
    settings = project.settings.service
    token = _token()
    progress.wanted.set(False)
    listener = _listen(settings.host, settings.port, anywhere=bool(token))
    address, port = listener.getsockname()[:2]
    policy = AccessPolicy(settings, token, on_loopback=ip_address(address).is_loopback)
    with listener, suppress(KeyboardInterrupt):
        server = build_server(project, policy)
        # Once it has finished its requests, uvicorn raises the signal again.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        log.info("listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
        server.run([listener])


def build_server(project: Project, policy: AccessPolicy) -> uvicorn.Server:
    config = uvicorn.Config(
        build_app(project, policy),
        loop="asyncio",
        http=_BoundedHeaders,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def _token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise SettingsError(f"{TOKEN_VARIABLE} has a character that is not allowed in a header: use ASCII")
    keep_secret(token)
    return token or None


def _listen(host: str, port: int, *, anywhere: bool) -> socket.socket:
    try:
        # IPv4 first: a name such as localhost has an IPv6 address even where none can be bound.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not (anywhere or ip_address(address[0]).is_loopback):
            raise SettingsError(
                f"other machines could reach {host}: set a token in {TOKEN_VARIABLE}, or listen on 127.0.0.1"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot listen on {host}:{port}: {error}; change --host or --port") from None
    # asyncio sets this only on sockets of its own making, and without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
