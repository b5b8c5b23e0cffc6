"""What both servers share: the socket, uvicorn, and the guards in front of an application."""

import contextlib
import errno
import ipaddress
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import uvicorn
from fastapi.datastructures import Headers
from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textmargin import ConfigError

STATIC = Path(__file__).parent / "static"
"""The folder of base.css."""

_BACKLOG, _DRAIN_SECONDS = 2048, 25
# Above the minute that proxies keep a connection, or they might send on one as it closes.
_IDLE_SECONDS = 75
_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),  # or a browser would keep users' texts on its disk
]


def listen(host: str, port: int) -> socket.socket:
    """A socket that is already listening. Port 0 takes any free one."""
    try:
        family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError):
        raise ConfigError(f"cannot listen on {host!r}: there is no such address") from None
    try:
        return socket.create_server(place[:2], family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(
                f"port {port} is in use; name another with --port, or give --port 0 for a free one"
            ) from None
        cause = os.strerror(error.errno or 0)
        raise ConfigError(f"cannot listen on {host}, port {port}: {cause}") from None


def address(listener: socket.socket) -> str:
    """Such as http://127.0.0.1:8000, with the port that was really taken."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this machine. Nothing is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until Ctrl-C, SIGTERM or SIGHUP, finish the requests in hand, and return."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # an address may hold a token or a user's words
        server_header=False,
        proxy_headers=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, and the command's own handler would then
    # end the process as a failure, before the caller could tidy up.
    with on_stop_signals(server.handle_exit):
        server.run([listener])


@contextlib.contextmanager
def on_stop_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Handle Ctrl-C, SIGTERM and SIGHUP, except any that is ignored, as under nohup."""
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.valid_signals():
            is_request = getattr(number, "name", "") in ("SIGINT", "SIGTERM", "SIGHUP")
            if is_request and signal.getsignal(number) != signal.SIG_IGN:
                earlier[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, before in earlier.items():
            signal.signal(number, before)


def refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """Every error has this shape. Call it with `scope, receive, send` to answer from a guard."""
    cause = cause.encode(errors="backslashreplace").decode()  # it may quote a lone surrogate
    return JSONResponse({"error": cause}, status, headers)


@attrs.frozen
class SecurityHeaders:
    """Lets a page run only its own scripts and styles, and keeps other sites from framing it."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_SECURITY_HEADERS]
            await send(message)

        await self.app(scope, receive, send_with_headers)


@attrs.frozen
class LocalOnly:
    """Refuses what another site's page could send to a server on loopback.

    A site can point its own name at 127.0.0.1 (DNS rebinding), which shows in Host. Or it can
    send a request straight here, which shows in Origin.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            name = host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0]
            if name not in ("127.0.0.1", "localhost") and not is_loopback(name):
                app = refusal(403, "the Host header must be localhost or a loopback address")
            elif headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
                app = refusal(403, "requests from another site's pages are refused")
        await app(scope, receive, send)


@attrs.frozen
class BodyLimit:
    """Answers 413 as soon as a body is known to be too large, whether or not it is chunked."""

    app: ASGIApp
    limit: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        declared, body, more = int(Headers(scope=scope).get("content-length", 0)), bytearray(), True
        while more and max(declared, len(body)) <= self.limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
        if max(declared, len(body)) > self.limit:
            cause = f"the request's body is over the limit of {self.limit:,} bytes"
            return await refusal(413, cause)(scope, receive, send)
        unread = [{"type": "http.request", "body": bytes(body)}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, receive_again, send)


def guarded(app: ASGIApp, body_limit: int) -> ASGIApp:
    """An application for this machine's own browser, behind all three guards."""
    return SecurityHeaders(LocalOnly(BodyLimit(app, body_limit)))
