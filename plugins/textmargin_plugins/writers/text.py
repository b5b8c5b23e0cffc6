"""Values as text, and text as bytes."""

import json
from typing import Any

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str)


def to_json(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except ValueError:  # NaN is not JSON
        return _ENCODER.encode(json.loads(json.dumps(value, default=str), parse_constant=_nothing))


def _nothing(_: str) -> None:
    return None


def as_cell(value: Any) -> str:
    if isinstance(value, list | dict):
        return to_json(value)
    return "" if value is None else str(value)


def encoded(text: str) -> bytes:
    """UTF-8. Half a surrogate pair, which JSON input can hold, is written as its escape."""
    return text.encode("utf-8", "backslashreplace")
