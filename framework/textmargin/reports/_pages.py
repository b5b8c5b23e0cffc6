"""Filling in a template."""

import base64
import hashlib
from importlib import metadata, resources
from typing import Any

from textmargin.errors import require
from textmargin.runtime.files import PathLike, atomic_write


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def _asset(name: str) -> str:
    return resources.files("textmargin.reports").joinpath(f"templates/{name}").read_text("utf-8")


def template(name: str) -> Any:
    jinja2 = require("jinja2", "reports")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "grouped": "{:,}".format}
    return environment.get_template(f"{name}.html")


def write(path: PathLike, template: Any, **values: Any) -> None:
    script = _asset("tables.js")
    page = template.render(
        values,
        style=_asset("style.css"),
        script=script,
        # The page's policy lets only this script run, should escaping ever miss something.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=metadata.version("textmargin"),
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
