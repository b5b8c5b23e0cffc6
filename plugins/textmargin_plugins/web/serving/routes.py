"""What each path answers."""

import sys
from typing import Any

import attrs
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from textmargin_plugins.web.serving import answering, bodies, metrics, schemas
from textmargin_plugins.web.serving.answering import Question
from textmargin_plugins.web.serving.service import Service

VERSION_HEADER = "X-Model-Version"
_VERSION_KEY = VERSION_HEADER.lower().encode()


@attrs.frozen
class Routes:
    """Each method's docstring is its description in OpenAPI."""

    service: Service

    async def predict(self, request: Request) -> Response:
        """Classify texts or rows. Each prediction is a line of `textmargin predict --json`."""
        with self.service:
            body = await _body(request)
            asked = bodies.parse(body, schemas.PredictRequest)
            documents = asked.texts or asked.documents or []
            question = Question(documents, asked.top, asked.min_confidence)
            reply, version = await self.service.predict(question, len(body))
        if self.service.settings.teacher is not None:
            await self.service.consult(reply, version)
        warnings = answering.with_warnings(reply.warnings)
        return _json({"predictions": reply.answers, **warnings}, version)

    async def rank(self, request: Request) -> Response:
        """Rank each text's categories, as Hugging Face's text classification does.

        This form has no place to abstain, so it ranks even where /predict gives no label. Nor
        has it one for several targets, so it ranks the first one's categories.
        """
        with self.service:
            body = await _body(request)
            asked = bodies.parse(body, schemas.RankRequest)
            texts = [asked.inputs] if isinstance(asked.inputs, str) else asked.inputs
            wanted = asked.parameters or schemas.RankParameters.model_construct()
            question = Question(texts, wanted.top_k or sys.maxsize)
            reply, version = await self.service.predict(question, len(body))
        raw = wanted.function_to_apply == "none"
        return _json([answering.ranking(answer, raw) for answer in reply.answers], version)

    async def explain(self, request: Request) -> Response:
        """The words that pushed one text or row toward a category, and away from it."""
        with self.service:
            body = await _body(request)
            asked = bodies.parse(body, schemas.ExplainRequest)
            explanation, version = await self.service.explain(asked)
        return _json(explanation, version)

    async def health(self, _: Request) -> Response:
        """Answers only once the model is warm."""
        version = self.service.models.current.version
        stale = self.service.models.fault is not None
        return _json({"status": "ok", "version": version, "stale": stale}, version)

    async def info(self, _: Request) -> Response:
        """The model's categories, method and estimated quality, and the server's limits."""
        settings = self.service.settings
        loaded = self.service.models.current
        serving = {
            "file": settings.model.name,
            "version": loaded.version,
            "loaded": loaded.time,
            "reload_error": self.service.models.fault,
            "columns": loaded.model.columns,
            "max_body": settings.max_body,
            "max_batch": settings.max_batch,
            "max_waiting": settings.max_waiting,
        }
        info = loaded.info if settings.show_excerpts else answering.without_ids(loaded.info)
        return _json({"version": loaded.version, **info, "serving": serving}, loaded.version)

    def metrics(self, _: Request) -> Response:
        """Counts and timings, for Prometheus."""
        return Response(self.service.metrics.page(), media_type=metrics.CONTENT_TYPE)


async def _body(request: Request) -> bytes:
    """Read it only once the request has a place among those that wait."""
    parts = []
    while (message := await request.receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(parts)
    raise HTTPException(400, "the connection closed before the body ended")


def _json(value: Any, version: str) -> Response:
    return _JsonResponse(bodies.encode(value), version)


class _JsonResponse(Response):
    """Starlette's own constructor takes as long as encoding an answer does."""

    status_code = 200
    background = None

    def __init__(self, body: bytes, version: str) -> None:
        self.body = body
        self.raw_headers = [
            (_VERSION_KEY, version.encode()),
            (b"content-length", b"%d" % len(body)),
            (b"content-type", b"application/json"),
        ]
