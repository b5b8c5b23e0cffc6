"""What both servers share: the socket, uvicorn, and the guards in front of an application."""

import asyncio
import contextlib
import errno
import ipaddress
import logging
import signal
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textmargin import ConfigError

_SHARED_FILES = Path(__file__).parent / "static"
# Named here, since Windows guesses them from its registry, and browsers refuse a wrong one.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_BODY_PAUSE_SECONDS = 30
_STALLED = "the body has stalled"
_BACKLOG = 2048
_DRAIN_SECONDS = 25
# Above the minute that proxies keep a connection, or they might send on one as it closes.
_IDLE_SECONDS = 75
_DATA_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),  # or a browser would keep users' texts on its disk
]
_PAGE_HEADERS = [
    *_DATA_HEADERS,
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        b"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
BODY_HAS_ARRIVED = "textmargin.body_has_arrived"
"""A key that a server may put in a request's scope."""


def listen(host: str, port: int) -> socket.socket:
    """A socket that is already listening. Port 0 takes any free one."""
    try:
        family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except (socket.gaierror, UnicodeError):
        raise ConfigError(f"cannot listen on {host!r}: there is no such address") from None
    try:
        listener = socket.create_server(place[:2], family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(
                f"port {port} is in use; name another with --port, or give --port 0 for a free one"
            ) from None
        # Not os.strerror, which does not know the numbers of Windows' sockets.
        cause = str(error.strerror).partition(" (while")[0]
        raise ConfigError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit this. asyncio's own loop leaves it off for a socket that it did not make,
    # and each reply's body then waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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


def run(app: ASGIApp, listener: socket.socket, workers: int = 1, http: Any = "auto") -> None:
    """Serve until a signal asks it to stop, finish the requests in hand, and return.

    `workers` is how many processes share the socket, and `http` is uvicorn's protocol.
    """
    config = uvicorn.Config(
        app,
        workers=workers,  # on Windows, only one kind of event loop can share a socket
        http=http,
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
    # A second Ctrl-C cancels its tasks, which it would report with tracebacks.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.force_exit)
    # uvicorn raises the signal again once it has stopped, and the command's own handler would then
    # end the process as a failure, before the caller could tidy up.
    with on_stop_signals(server.handle_exit):
        server.run([listener])


@contextlib.contextmanager
def on_stop_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Handle Ctrl-C, Ctrl-Break, SIGTERM and SIGHUP, except any that is ignored, as under nohup."""
    earlier = {}
    if threading.current_thread() is threading.main_thread():
        for number in signal.valid_signals():
            is_request = getattr(number, "name", "") in ("SIGINT", "SIGBREAK", "SIGTERM", "SIGHUP")
            if is_request and signal.getsignal(number) != signal.SIG_IGN:
                earlier[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, before in earlier.items():
            signal.signal(number, before)


def page_routes(folder: Path) -> list[Route]:
    """A page at /, and its scripts and styles under /static/."""
    routes = []
    for file in (*_SHARED_FILES.iterdir(), *folder.iterdir()):
        if media_type := _MEDIA_TYPES.get(file.suffix):
            path = "/" if file.name == "index.html" else f"/static/{file.name}"
            routes.append(Route(path, constant(file.read_bytes(), media_type)))
    return routes


def constant(content: bytes, media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint


def refusal(status: int, cause: str, headers: dict[str, str] | None = None) -> JSONResponse:
    """Every error has this shape. Call it with `scope, receive, send` to answer from a guard."""
    cause = cause.encode(errors="backslashreplace").decode()  # it may quote a lone surrogate
    return JSONResponse({"error": cause}, status, headers)


@attrs.frozen
class SecurityHeaders:
    """Lets a page run only its own scripts and styles, and keeps other sites from framing it."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The answer to a POST is always JSON, and no page can embed it.
        added = _DATA_HEADERS if scope.get("method") == "POST" else _PAGE_HEADERS

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        await self.app(scope, receive, send_with_headers)


def _header(scope: Scope, name: bytes) -> str | None:
    """The first of that name. Starlette's `Headers` takes several times as long."""
    for key, value in scope["headers"]:
        if key == name:
            return str(value, "latin-1")
    return None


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
            host = _header(scope, b"host") or ""
            name = host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0]
            if name not in ("127.0.0.1", "localhost") and not is_loopback(name):
                app = refusal(403, "the Host header must be localhost or a loopback address")
            elif _header(scope, b"origin") not in (None, f"http://{host}", f"https://{host}"):
                app = refusal(403, "requests from another site's pages are refused")
        await app(scope, receive, send)


async def _unless_stalled(receive: Receive) -> Message:
    """As under `asyncio.timeout`, which takes a twentieth of a prediction's time."""
    task = asyncio.current_task()
    loop = asyncio.get_running_loop()
    assert task is not None
    timer = loop.call_later(_BODY_PAUSE_SECONDS, task.cancel, _STALLED)
    try:
        return await receive()
    except asyncio.CancelledError as error:
        if error.args == (_STALLED,) and not task.uncancel():
            raise TimeoutError from None
        raise
    finally:
        timer.cancel()


@attrs.frozen
class BodyLimit:
    """Stops the reading of a body that is too large, chunked or not, or has stalled.

    Starlette's own limit answers in plain text, where clients expect our JSON.
    """

    app: ASGIApp
    limit: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        length = _header(scope, b"content-length")
        if int(length or 0) > self.limit:
            return await refusal(413, self._too_large())(scope, receive, send)
        if length is not None and BODY_HAS_ARRIVED in scope:
            return await self.app(scope, receive, send)
        size = 0
        is_whole = False

        async def receive_within_limits() -> Message:
            nonlocal size, is_whole
            try:
                message = await (receive() if is_whole else _unless_stalled(receive))
            except TimeoutError:
                cause = f"no more of the request's body came for {_BODY_PAUSE_SECONDS} seconds"
                raise HTTPException(408, cause, {"Connection": "close"}) from None
            size = size + len(message.get("body", b""))
            is_whole = not message.get("more_body")
            if size > self.limit:
                raise HTTPException(413, self._too_large())
            return message

        return await self.app(scope, receive_within_limits, send)

    def _too_large(self) -> str:
        return f"the request's body is over the limit of {self.limit:,} bytes"


def guarded(app: ASGIApp, body_limit: int) -> ASGIApp:
    """An application for this machine's own browser, behind all three guards."""
    return SecurityHeaders(LocalOnly(BodyLimit(app, body_limit)))
