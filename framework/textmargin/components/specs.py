"""The spec notation: `name`, `name:key=value,key=value`, or a table with `name`."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from textmargin.errors import ConfigError

# A comma ends a value only where another option follows, so values may hold commas.
_NEXT_OPTION = re.compile(r",(?=\s*[A-Za-z_][\w-]*\s*=)")


def parse_spec(spec: str | Mapping[str, Any], kind: str) -> tuple[str, dict[str, Any]]:
    """The name and the unconverted options in a spec."""
    if isinstance(spec, Mapping):
        options = dict(spec)
        name = options.pop("name", None)
        if not isinstance(name, str):
            raise ConfigError(f"the table for {kind} needs a 'name'")
        return name, options
    name, _, rest = spec.partition(":")
    if not rest:
        return name.strip(), {}
    options = {}
    for pair in _NEXT_OPTION.split(rest):
        key, equals, value = pair.partition("=")
        key = key.strip().replace("-", "_")
        if not equals:
            raise ConfigError(f"{kind} '{spec}': write options as {name}:key=value,key=value")
        if key in options:
            raise ConfigError(f"{kind} '{spec}': option '{key}' is given twice")
        options[key] = value.strip(" ") or value
    return name.strip(), options


def format_spec(name: str, options: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`."""

    def as_text(value: Any) -> str:
        if isinstance(value, list | tuple):
            return " ".join(map(as_text, value))
        if isinstance(value, float):
            return repr(float(value)).removesuffix(".0")
        return str(value).lower() if value is None or isinstance(value, bool) else str(value)

    pairs = ",".join(f"{key}={as_text(value)}" for key, value in options.items())
    return f"{name}:{pairs}" if pairs else name


def expand_candidates(specs: Any, kind: str) -> list[Any]:
    """One spec for each candidate in a list of specs, or in `rbf:gamma=0.6|0.8`."""
    if isinstance(specs, list | tuple):
        return [candidate for spec in specs for candidate in expand_candidates(spec, kind)]
    if not isinstance(specs, str | Mapping):
        return [specs]
    name, options = parse_spec(specs, kind)
    choices = [
        value.split("|") if isinstance(value, str) else [value] for value in options.values()
    ]
    return [
        {"name": name, **dict(zip(options, values, strict=True))}
        for values in itertools.product(*choices)
    ]
