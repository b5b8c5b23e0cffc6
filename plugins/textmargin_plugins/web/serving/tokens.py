"""Asking clients for the bearer token."""

import hashlib
import hmac

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from textmargin_plugins.web.hosting import refusal

# None of these says anything of the model's data. Probes have no token, and the page asks for it.
OPEN_PATHS = ("/", "/health", "/openapi.json")


class RequireToken:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._digest = _digest(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and not _is_open(scope):
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            cause = None
            if scheme.lower() != "bearer":
                cause = "this server needs its token, in the header 'Authorization: Bearer TOKEN'"
            elif not hmac.compare_digest(_digest(given.strip()), self._digest):
                cause = "the token is wrong"
            if cause:
                app = refusal(401, cause, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)


def _is_open(scope: Scope) -> bool:
    path = scope["path"]
    is_public = path in OPEN_PATHS or path.startswith("/static/")
    return is_public and scope["method"] in ("GET", "HEAD")


def _digest(token: str) -> bytes:
    """Digests are compared, so that the time taken does not even tell the token's length."""
    return hashlib.sha256(token.encode()).digest()
