import time
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_summary
from textmargin.runtime.files import check_model_output


@flags.with_flags
def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    given: flags.TrainFlags,
    data: flags.AnyData = None,
) -> None:
    """Learn a model from labelled documents, or from few and the names of the categories."""
    from textmargin.training.entry import train

    started = time.perf_counter()
    check_model_output(output, [*(data or ()), *given.files()])
    model = train(data or None, **given.keywords())
    model.save(output)
    print_summary(model.info())
    print(f"Saved {output} after {time.perf_counter() - started:.1f} s.")
