"""A model as one ONNX graph, from text to decision. It needs the `export` extra."""

from typing import Any

import textmargin


@textmargin.hookimpl
def textmargin_exporters() -> dict[str, Any]:
    from textmargin_plugins.exporting.exporter import Onnx

    return {"onnx": Onnx}


@textmargin.hookimpl
def textmargin_commands() -> dict[str, Any]:
    from textmargin_plugins.exporting.command import export

    return {"export": export}
