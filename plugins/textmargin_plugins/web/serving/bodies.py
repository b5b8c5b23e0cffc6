"""JSON in and out."""

import json
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

Schema = TypeVar("Schema", bound=BaseModel)

_SHOWN_FAULTS = 3
_SHOWN_CHARACTERS = 80


def parse(body: bytes, schema: type[Schema]) -> Schema:
    """The body as a request, or a 422 that says what is wrong with it."""
    try:
        return schema.model_validate_json(body)
    except ValidationError:
        return _parse_in_python(body, schema)


def _parse_in_python(body: bytes, schema: type[Schema]) -> Schema:
    try:
        # Unlike quicker parsers, this takes what `predict` takes: pandas' NaN for an empty cell,
        # and the half of an emoji that JavaScript leaves when it cuts a string.
        value = json.loads(body.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise HTTPException(422, f"the body is not UTF-8, at byte {error.start}") from None
    except RecursionError:
        raise HTTPException(422, "the JSON is nested too deeply") from None
    except ValueError as error:
        raise HTTPException(422, f"the body is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        keys = ", ".join(schema.model_fields)
        raise HTTPException(422, f"the body must be a JSON object; its keys are {keys}")
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False)[:_SHOWN_FAULTS]
        raise HTTPException(422, "; ".join(_described(x, schema) for x in faults)) from None


def _described(fault: Any, schema: type[BaseModel]) -> str:
    place = ".".join(map(str, fault["loc"]))[:_SHOWN_CHARACTERS]
    if fault["type"] == "extra_forbidden":
        return f"unknown key {place!r} (valid: {', '.join(schema.model_fields)})"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {cause[0].lower()}{cause[1:]}" if place else cause


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError:  # a lone surrogate, or a plugin's own type
        return json.dumps(value, default=str).encode()
