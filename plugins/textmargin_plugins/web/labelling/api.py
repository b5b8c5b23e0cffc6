"""The page's routes. They are private to it, and all but the page itself need the run's token."""

import json
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from textmargin import TextmarginError
from textmargin_plugins.web import hosting
from textmargin_plugins.web.labelling.session import Among, Session
from textmargin_plugins.web.labelling.standing import Conflict
from textmargin_plugins.web.labelling.store import Change

_STATIC = Path(__file__).parent / "static"
_BODY_LIMIT = 2**20

Tab = Annotated[str, Header(alias="x-tab", max_length=64)]
RequestId = Annotated[str | None, Header(alias="x-request", max_length=64)]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]


class LabelRequest(BaseModel):
    version: int
    labels: list[str] | None
    """None skips the document."""
    new: list[Name] = []
    source: Literal["model", "random", "search", "review"]
    suggested: list[str] | None = None


class CategoryChange(BaseModel):
    action: Literal["add", "rename", "merge", "remove", "move"]
    old: str = ""
    new: Name = ""


class Query(BaseModel):
    words: str = Field("", max_length=500)
    among: Among = "all"
    category: str | None = None
    limit: int = Field(50, ge=1, le=100_000)


class GroupChange(BaseModel):
    action: Literal["name", "split", "drop"]
    names: list[str] = Field(min_length=1)
    new: Name = ""


class ManyLabels(BaseModel):
    label: Name
    rows: list[int] | None = None
    """None for all that the query finds, except those that somebody has labelled one by one."""
    query: Query


def application(session: Session, token: str) -> ASGIApp:
    async def authorise(authorization: Annotated[str, Header()] = "") -> None:
        if not secrets.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
            raise HTTPException(401, "the token is missing, or is that of an earlier run")

    app = FastAPI(
        routes=[*hosting.page_routes(_STATIC)],
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it may export errors
    )
    for routes in (_reading(session), _changing(session)):
        app.include_router(routes, prefix="/api", dependencies=[Depends(authorise)])
    for kind in (HTTPException, RequestValidationError, Conflict, TextmarginError):
        app.add_exception_handler(kind, _refuse)
    return hosting.guarded(app, _BODY_LIMIT)


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return hosting.refusal(error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return hosting.refusal(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    return hosting.refusal(409 if isinstance(error, Conflict) else 500, str(error))


def _json(value: Any) -> Response:
    """In ASCII, since a user's text may have half of a surrogate pair."""
    return Response(json.dumps(value, default=str), media_type="application/json")


def _checked(session: Session, row: int) -> int:
    if not 0 <= row < len(session.texts):
        raise HTTPException(404, f"there is no row {row}")
    return row


def _reading(session: Session) -> APIRouter:
    routes = APIRouter()

    @routes.get("/progress")
    def progress() -> Response:
        return _json(session.progress())

    @routes.post("/next")
    def next_document(tab: Tab) -> Response:
        return _json({"document": session.next(tab), "progress": session.progress()})

    @routes.get("/documents/{row}")
    def document(row: int) -> Response:
        return _json(session.document(_checked(session, row)))

    @routes.get("/documents/{row}/text")
    def whole_text(row: int) -> Response:
        return _json(session.texts[_checked(session, row)])

    @routes.post("/search")
    def search(query: Query) -> Response:
        return _json(session.find(query.words, query.among, query.category, query.limit))

    @routes.get("/groups")
    def groups() -> Response:
        own = session.background.groups
        was_busy = own.describing.busy  # or it could end just after an outdated list was made
        listed = own.listed()
        busy = was_busy or own.describing.busy
        return _json({"groups": listed, "busy": busy, "error": own.describing.error})

    @routes.get("/review")
    def suspects() -> Response:
        return _json(session.suspects())

    @routes.get("/output")
    def download() -> Response:
        session.background.writing.request()  # the file may have been moved or changed since
        session.background.writing.wait()
        if error := session.background.writing.error:
            raise TextmarginError(error)
        return FileResponse(session.files.output, media_type="application/octet-stream")

    return routes


def _changing(session: Session) -> APIRouter:
    routes = APIRouter()
    annotations = session.annotations
    work = session.background
    last_done: dict[str, tuple[str | None, Any]] = {}

    def once(tab: str, request_id: str | None, make_change: Callable[[], Any]) -> Any:
        """A page sends a request again if the reply is lost, and it must count only once."""
        with session.lock:
            if request_id is None or tab not in last_done or last_done[tab][0] != request_id:
                last_done[tab] = request_id, make_change()
            work.refresh()
            return last_done[tab][1]

    @routes.post("/documents/{row}")
    def annotate(row: int, given: LabelRequest, tab: Tab, request_id: RequestId = None) -> Response:
        change = Change(
            tab,
            "skip" if given.labels is None else "label",
            tuple(given.labels or ()),
            source=given.source,
            suggested=None if given.suggested is None else tuple(given.suggested),
        )
        row = _checked(session, row)
        once(tab, request_id, lambda: annotations.annotate(row, given.version, change, given.new))
        return _json({"document": session.next(tab), "progress": session.progress()})

    @routes.post("/undo")
    def undo(tab: Tab, request_id: RequestId = None) -> Response:
        with session.lock:
            step = once(tab, request_id, lambda: annotations.undo(tab))
            change = step[-1]
            is_single = change.source != "draft"
            row = session.documents.row_of.get(change.document or "") if is_single else None
            if row is not None and change.source in ("model", "random"):
                session.picker.shown[tab] = row, change.source
        undone = {"action": change.action, "names": change.names, "source": change.source}
        if row is None and (len(step) > 1 or not is_single):
            undone["action"] = "step"
        return _json(undone | {"row": row, "progress": session.progress()})

    @routes.post("/categories")
    def change_category(given: CategoryChange, tab: Tab, request_id: RequestId = None) -> Response:
        def make_change() -> None:
            if given.action == "add":
                annotations.add(tab, given.new)
            elif given.action == "move":
                annotations.move(tab, given.old, given.new or None)
            elif given.action == "remove":
                annotations.remove(tab, given.old)
            else:
                annotations.rename(tab, given.old, given.new, merge=given.action == "merge")

        once(tab, request_id, make_change)
        return _json({"progress": session.progress()})

    @routes.post("/groups")
    def change_groups(given: GroupChange, tab: Tab, request_id: RequestId = None) -> Response:
        is_repeat = request_id is not None and last_done.get(tab, (None,))[0] == request_id
        must_split = given.action == "split" and not is_repeat
        halves = work.groups.halves(given.names[0]) if must_split else {}

        def make_change() -> None:
            if given.action == "name":
                annotations.merge(tab, given.names, given.new)
            elif given.action == "split":
                work.groups.split(tab, given.names[0], halves)
            else:
                annotations.redraft(tab, given.names, {})

        once(tab, request_id, make_change)
        return _json({"progress": session.progress()})

    @routes.post("/labels")
    def label_many(given: ManyLabels, tab: Tab, request_id: RequestId = None) -> Response:
        query = given.query
        if given.rows is None:
            found = session.matching(query.words, query.among, query.category, len(session.texts))
        else:
            found = [_checked(session, row) for row in dict.fromkeys(given.rows)]

        def make_change() -> dict[str, int]:
            rows = [row for row in found if given.rows is not None or not annotations.done[row]]
            if not rows:
                raise Conflict("Each of those has been labelled one by one. Tick any to change.")
            annotations.label_many(tab, rows, given.label)
            return {"labelled": len(rows), "kept": len(found) - len(rows)}

        return _json(once(tab, request_id, make_change) | {"progress": session.progress()})

    @routes.post("/review")
    def audit() -> Response:
        _need_labels(session)
        work.auditing.request()
        return _json(session.suspects())

    @routes.post("/model")
    def train() -> Response:
        _need_labels(session)
        work.training.request()
        return _json({"progress": session.progress()})

    return routes


def _need_labels(session: Session) -> None:
    with session.lock:
        if len(set(map(frozenset, session.annotations.labels.values()))) < 2:
            raise Conflict("First label some documents, in at least two different ways.")
