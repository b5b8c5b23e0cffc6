"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

import textmargin
from textmargin.cli import ModelPath, check_output


def export(
    model: ModelPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file to write; by default NAME.onnx beside it."),
    ] = None,
) -> None:
    """Write a model as ONNX, to run it in a browser, on the JVM or anywhere without Python."""
    output = output or model.with_suffix(".onnx")
    check_output(output, [model])
    textmargin.load(model).export(output)
    print(f"Saved {output}: {output.stat().st_size / 1e6:.2f} MB.")
