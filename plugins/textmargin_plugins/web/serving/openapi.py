"""The table of operations, from which come both the routes and their OpenAPI description."""

import inspect
from typing import Any

import attrs
from pydantic import TypeAdapter

import textmargin
from textmargin_plugins.web.serving import schemas
from textmargin_plugins.web.serving.routes import VERSION_HEADER, Routes
from textmargin_plugins.web.serving.settings import Settings
from textmargin_plugins.web.serving.tokens import OPEN_PATHS


@attrs.frozen
class Operation:
    path: str
    name: str
    """The method of `Routes` that answers."""
    takes: Any
    gives: Any
    """None is plain text."""

    @property
    def method(self) -> str:
        return "POST" if self.takes else "GET"


OPERATIONS = (
    Operation("/predict", "predict", schemas.PredictRequest, schemas.PredictResponse),
    Operation("/", "rank", schemas.RankRequest, list[list[schemas.LabelScore]]),
    Operation("/explain", "explain", schemas.ExplainRequest, schemas.ExplainResponse),
    Operation("/health", "health", None, schemas.Health),
    Operation("/info", "info", None, schemas.Info),
    Operation("/metrics", "metrics", None, None),
)


def describe(settings: Settings) -> dict[str, Any]:
    """It gives this server's own limits, and asks for a token only if there is one."""
    types = [schemas.Error, *(x for each in OPERATIONS for x in (each.takes, each.gives) if x)]
    found, definitions = TypeAdapter.json_schemas(
        [(each, "validation", TypeAdapter(each)) for each in types],
        ref_template="#/components/schemas/{model}",
    )
    bodies = {each: {"application/json": {"schema": x}} for (each, _), x in found.items()}
    bodies[None] = {"text/plain": {"schema": {"type": "string"}}}
    components = {"schemas": definitions["$defs"]}
    if settings.token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "textmargin", "version": textmargin.__version__},
        "paths": {x.path: {x.method.lower(): _operation(x, settings, bodies)} for x in OPERATIONS},
        "components": components,
    }


def _operation(operation: Operation, settings: Settings, bodies: dict[Any, Any]) -> dict[str, Any]:
    answer = {"description": "The answer.", "content": bodies[operation.gives]}
    if operation.gives:
        meaning = "The start of the SHA-256 of the model file that answered."
        answer["headers"] = {VERSION_HEADER: {"description": meaning, "schema": {"type": "string"}}}
    described: dict[str, Any] = {
        "operationId": operation.name,
        "description": inspect.getdoc(getattr(Routes, operation.name)),
        "responses": {"200": answer},
    }
    refusals = {}
    if settings.token and (operation.takes or operation.path not in OPEN_PATHS):
        described["security"] = [{"token": []}]
        refusals["401"] = "The token is missing or wrong."
    if settings.local_only:
        refusals["403"] = "Host or Origin names another site."
    if operation.takes:
        described["requestBody"] = {"required": True, "content": bodies[operation.takes]}
        refusals |= {
            "408": "The body stopped coming.",
            "413": f"The body is over {settings.max_body:,} bytes.",
            "422": f"The request is not valid, or has over {settings.max_batch:,} documents.",
            "429": f"{settings.max_waiting:,} requests are waiting already; try again soon.",
            "500": "The model failed.",
        }
    for status, meaning in refusals.items():
        described["responses"][status] = {"description": meaning, "content": bodies[schemas.Error]}
    return described
