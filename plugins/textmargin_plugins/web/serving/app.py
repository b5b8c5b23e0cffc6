"""Putting the routes, the page and the guards together."""

import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from textmargin_plugins.web import hosting
from textmargin_plugins.web.serving import bodies, openapi
from textmargin_plugins.web.serving.metrics import Measured
from textmargin_plugins.web.serving.models import Loaded
from textmargin_plugins.web.serving.routes import Routes
from textmargin_plugins.web.serving.service import Service
from textmargin_plugins.web.serving.settings import Settings
from textmargin_plugins.web.serving.tokens import RequireToken

_STATIC = Path(__file__).parent / "static"
# Types are named, since Windows guesses them from its registry, and browsers refuse a wrong one.
_FILES = {
    "/": (_STATIC / "index.html", "text/html"),
    "/static/base.css": (hosting.STATIC / "base.css", "text/css"),
    "/static/page.css": (_STATIC / "page.css", "text/css"),
    "/static/page.js": (_STATIC / "page.js", "text/javascript"),
    "/static/views.js": (_STATIC / "views.js", "text/javascript"),
}
_PATHS = "POST /predict, /explain or /, or GET /health, /info, /metrics or /openapi.json"


def create_app(settings: Settings, first: Loaded, ready: Callable[[], None]) -> ASGIApp:
    """`ready` is called as the server starts to answer."""
    service = Service(settings, first)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with service.running():
            ready()
            yield

    api = FastAPI(
        openapi_url=None,  # which also leaves out FastAPI's pages, whose scripts are elsewhere
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it may export errors
        redirect_slashes=False,
        lifespan=lifespan,
    )
    api.add_exception_handler(HTTPException, _refuse)
    routes = Routes(service)
    for operation in openapi.OPERATIONS:
        api.add_route(operation.path, getattr(routes, operation.name), [operation.method])
    description = bodies.encode(openapi.describe(settings))
    api.add_route("/openapi.json", _constant(description, "application/json"))
    for path, (file, media_type) in _FILES.items():
        api.add_route(path, _constant(file.read_bytes(), media_type))

    # The last guard is the first to act, so a stranger's body is never read.
    app: ASGIApp = hosting.BodyLimit(api, settings.max_body)
    if settings.token:
        app = RequireToken(app, settings.token)
    if settings.local_only:
        app = hosting.LocalOnly(app)
    paths = {operation.path for operation in openapi.OPERATIONS}
    return Measured(hosting.SecurityHeaders(app), service.metrics, paths)


def _constant(content: bytes, media_type: str) -> Callable[[Request], Any]:
    async def answer(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return answer


async def _refuse(_: Request, error: Any) -> Response:
    is_lost = error.status_code in (404, 405)
    cause = f"{error.detail.lower()}; you can {_PATHS}" if is_lost else error.detail
    return hosting.refusal(error.status_code, cause, error.headers)
