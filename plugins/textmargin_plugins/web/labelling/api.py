"""The page's routes. They are private to it, and all but the page itself need the run's token."""

import json
import secrets
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field
from starlette.types import ASGIApp

from textmargin import TextmarginError
from textmargin_plugins.web import hosting
from textmargin_plugins.web.labelling.desk import Among, Desk
from textmargin_plugins.web.labelling.ledger import Conflict
from textmargin_plugins.web.labelling.store import Change, Source

_STATIC, _BODY_LIMIT = Path(__file__).parent / "static", 2**20

Tab = Annotated[str, Header(alias="x-tab", max_length=64)]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class Judgement(BaseModel):
    version: int
    labels: list[str] | None
    """None skips the document."""
    new: list[Name] = []
    source: Source
    suggested: list[str] | None = None


class CategoryChange(BaseModel):
    action: Literal["add", "rename", "merge", "remove"]
    old: str = ""
    new: Name = ""


class Query(BaseModel):
    words: str = Field("", max_length=500)
    among: Among = "all"
    category: str | None = None
    limit: int = Field(50, ge=1, le=100_000)


def application(desk: Desk, token: str) -> ASGIApp:
    async def authorise(authorization: Annotated[str, Header()] = "") -> None:
        if not secrets.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
            raise HTTPException(401, "the token is missing, or is that of an earlier run")

    app = FastAPI(openapi_url=None)
    for routes in (_reading(desk), _changing(desk)):
        app.include_router(routes, prefix="/api", dependencies=[Depends(authorise)])
    app.mount("/shared", StaticFiles(directory=hosting.STATIC))
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    for kind in (HTTPException, RequestValidationError, Conflict, TextmarginError):
        app.add_exception_handler(kind, _refuse)
    return hosting.guarded(app, _BODY_LIMIT)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return hosting.refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return hosting.refusal(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    return hosting.refusal(409 if isinstance(error, Conflict) else 500, str(error))


def _json(value: Any) -> Response:
    """In ASCII, since a user's text may have half of a surrogate pair."""
    return Response(json.dumps(value, default=str), media_type="application/json")


def _checked(desk: Desk, row: int) -> int:
    if not 0 <= row < len(desk.texts):
        raise HTTPException(404, f"there is no row {row}")
    return row


def _reading(desk: Desk) -> APIRouter:
    routes = APIRouter()

    @routes.get("/progress")
    def progress() -> Response:
        return _json(desk.progress())

    @routes.post("/next")
    def next_document(tab: Tab) -> Response:
        return _json({"document": desk.next(tab), "progress": desk.progress()})

    @routes.get("/documents/{row}")
    def document(row: int) -> Response:
        return _json(desk.document(_checked(desk, row)))

    @routes.get("/documents/{row}/text")
    def whole_text(row: int) -> Response:
        return _json(desk.texts[_checked(desk, row)])

    @routes.post("/search")
    def search(query: Query) -> Response:
        return _json(desk.find(query.words, query.among, query.category, query.limit))

    @routes.get("/review")
    def suspects() -> Response:
        return _json(desk.suspects())

    @routes.get("/output")
    def download() -> Response:
        desk.background.writing.ask()  # the file may have been moved or changed since
        desk.background.writing.finish()
        if error := desk.background.writing.error:
            raise TextmarginError(error)
        return FileResponse(desk.files.output, media_type="application/octet-stream")

    return routes


def _changing(desk: Desk) -> APIRouter:
    routes, ledger, work = APIRouter(), desk.ledger, desk.background

    @routes.post("/documents/{row}")
    def judge(row: int, given: Judgement, tab: Tab) -> Response:
        change = Change(
            tab,
            "skip" if given.labels is None else "label",
            tuple(given.labels or ()),
            source=given.source,
            suggested=None if given.suggested is None else tuple(given.suggested),
        )
        with desk.lock:
            ledger.judge(_checked(desk, row), given.version, change, given.new)
        work.catch_up()
        return _json({"document": desk.next(tab), "progress": desk.progress()})

    @routes.post("/undo")
    def undo(tab: Tab) -> Response:
        with desk.lock:
            change = ledger.undo(tab)
            row = desk.documents.row_of.get(change.document or "")
            if row is not None and change.source in ("model", "random"):
                desk.picker.shown[tab] = row, change.source
        work.catch_up()
        undone = {"action": change.action, "names": change.names, "source": change.source}
        return _json(undone | {"row": row, "progress": desk.progress()})

    @routes.post("/categories")
    def change_category(given: CategoryChange, tab: Tab) -> Response:
        with desk.lock:
            if given.action == "add":
                ledger.add(tab, given.new)
            elif given.action == "remove":
                ledger.remove(tab, given.old)
            else:
                ledger.rename(tab, given.old, given.new, merge=given.action == "merge")
        work.catch_up()
        return _json({"progress": desk.progress()})

    @routes.post("/review")
    def audit() -> Response:
        _need_labels(desk)
        work.auditing.ask()
        return _json(desk.suspects())

    @routes.post("/model")
    def train() -> Response:
        _need_labels(desk)
        work.training.ask()
        return _json({"progress": desk.progress()})

    return routes


def _need_labels(desk: Desk) -> None:
    with desk.lock:
        if len(set(map(frozenset, desk.ledger.labels.values()))) < 2:
            raise Conflict("First label some documents, in at least two different ways.")
