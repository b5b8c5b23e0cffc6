"""Putting the routes, the page and the guards together."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from textmargin.cli import wording_settings
from textmargin_plugins.web import hosting
from textmargin_plugins.web.serving import bodies, openapi
from textmargin_plugins.web.serving.metrics import Measured
from textmargin_plugins.web.serving.models import Loaded
from textmargin_plugins.web.serving.routes import Routes
from textmargin_plugins.web.serving.service import Service
from textmargin_plugins.web.serving.settings import Settings
from textmargin_plugins.web.serving.tokens import RequireToken

_STATIC = Path(__file__).parent / "static"
_PATHS = "POST /predict, /explain or /, or GET /health, /info, /metrics or /openapi.json"


def create_app(settings: Settings, first: Loaded, ready: Callable[[], None]) -> ASGIApp:
    """`ready` is called as the server starts to answer."""
    service = Service(settings, first)

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        with wording_settings(_as_key):
            async with service.running():
                ready()
                yield

    endpoints = Routes(service)
    description = bodies.encode(openapi.describe(settings))
    routes = [
        Route(operation.path, getattr(endpoints, operation.name), methods=[operation.method])
        for operation in openapi.OPERATIONS
    ]
    routes.append(Route("/openapi.json", hosting.constant(description, "application/json")))
    routes += hosting.page_routes(_STATIC)
    api = Starlette(routes=routes, exception_handlers={HTTPException: _refuse}, lifespan=lifespan)
    api.router.redirect_slashes = False

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        """Starlette's layers would be a tenth of the work of a prediction."""
        if scope.get("path") != "/predict" or scope.get("method") != "POST":
            return await api(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await endpoints.predict(request)
        except HTTPException as error:
            response = await _refuse(request, error)
        return await response(scope, receive, send)

    # The last guard is the first to act.
    app: ASGIApp = hosting.BodyLimit(dispatch, settings.max_body)
    if settings.token:
        app = RequireToken(app, settings.token)
    if settings.local_only:
        app = hosting.LocalOnly(app)
    paths = {operation.path for operation in openapi.OPERATIONS}
    return Measured(hosting.SecurityHeaders(app), service.metrics, paths)


def _as_key(name: str, value: str | None) -> str:
    """A setting as a client would write it in a request."""
    return f'"{name}"' if value is None else f'"{name}": {value}'


async def _refuse(_: Request, error: Any) -> Response:
    cause = error.detail
    if error.status_code in (404, 405):
        cause = f"{cause.lower()}; you can {_PATHS}"
    return hosting.refusal(error.status_code, cause, error.headers)
