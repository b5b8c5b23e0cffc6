from pathlib import Path
from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.errors import ConfigError
from textmargin.runtime.files import check_output


def command(
    model: flags.ModelPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The new model; by default NAME.small.tm beside it."),
    ] = None,
    ratio: Annotated[
        float | None,
        typer.Option(
            help="Keep one in this many of a kernel model's vectors, or of a linear model's bytes.",
            show_default="10",
        ),
    ] = None,
    size: Annotated[
        str | None, typer.Option(help="Or the most that the file may take, such as 2MB.")
    ] = None,
    drop_aim: flags.DropAim = False,
    jobs: flags.Jobs = None,
) -> None:
    """Make a linear or kernel model smaller, at a little cost in quality."""
    from textmargin.model.model import load

    output = output or model.with_name(f"{model.stem}.small{model.suffix}")
    check_output(output, [model], "model")
    if ratio is not None and size is not None:
        raise ConfigError("give either --ratio or --size, not both")
    limit: dict[str, Any] = {"size": size} if ratio is None else {"ratio": ratio}
    small = load(model).compress(jobs=jobs, drop_aim=drop_aim, **limit)
    small.save(output)
    before, after = (path.stat().st_size / 1e6 for path in (model, output))
    print(f"Saved {output}: {after:.{1 if after >= 1 else 3}f} MB, from {before:.1f} MB.")
    print(f"See what it cost with: textmargin evaluate {output} DATA")
