from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.runtime.files import check_output


def command(
    model: flags.ModelPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The new model; by default NAME.small.tm beside it."),
    ] = None,
    ratio: Annotated[float, typer.Option(help="Keep one vector in this many.")] = 10.0,
    jobs: flags.Jobs = None,
) -> None:
    """Make a kernel model smaller and quicker, at a little cost in quality."""
    from textmargin.model.model import load

    output = output or model.with_name(f"{model.stem}.small{model.suffix}")
    check_output(output, [model])
    load(model).compress(ratio, jobs).save(output)
    before, after = (path.stat().st_size / 1e6 for path in (model, output))
    print(f"Saved {output}: {after:.1f} MB, from {before:.1f} MB.")
    print(f"See what it cost with: textmargin evaluate {output} DATA")
