"""Filling in a template."""

import base64
import hashlib
from collections.abc import Iterable
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from typing import Any

from textmargin.errors import listed, require
from textmargin.runtime.access import Input
from textmargin.runtime.files import PathLike, atomic_write


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}"


def _asset(name: str) -> str:
    return resources.files("textmargin.reports").joinpath(f"templates/{name}").read_text("utf-8")


def write_page(
    path: PathLike, template: str | Traversable, inputs: Iterable[Input] = (), /, **values: Any
) -> None:
    """Fill in a Jinja template, with escaping, and write it.

    A plugin gives its template as a file. It may extend "page.html" and import "parts.html".
    `inputs` are as for `atomic_write`.
    """
    jinja2 = require("jinja2", "reports")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "grouped": "{:,}".format, "listed": listed}
    source = _asset(template) if isinstance(template, str) else template.read_text("utf-8")
    script = _asset("tables.js")
    page = environment.from_string(source).render(
        values,
        style=_asset("style.css"),
        script=script,
        # The page's policy lets only this script run, should escaping ever miss something.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=metadata.version("textmargin"),
    )
    with atomic_write(path, inputs) as file:
        file.write(page.encode(errors="replace"))
