import time
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import printable
from textmargin.runtime.files import check_model_output


@flags.with_flags
def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    given: flags.TrainFlags,
    data: flags.AnyData = None,
) -> None:
    """Learn a model from labelled documents, or from few and the names of the categories."""
    from textmargin.model.summary import summary_lines
    from textmargin.training.entry import train

    started = time.perf_counter()
    check_model_output(output, [*(data or ()), *given.files()])
    model = train(data or None, **given.keywords())
    model.save(output)
    print(*map(printable, summary_lines(model.info())), sep="\n")
    print(f"Saved {output} after {time.perf_counter() - started:.1f} s.")
