import time
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import printable
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    method: flags.MethodFlags,
    running: flags.RunningFlags,
    reading: flags.LabelledReadingFlags,
) -> None:
    """Learn a model from labelled documents."""
    from textmargin.model.description import summary_lines
    from textmargin.training.entry import train

    started = time.perf_counter()
    check_output(output, [*data, *method.files(), *reading.files()])
    model = train(data, **method.keywords(), **running.keywords(), **reading.keywords())
    model.save(output)
    print(*map(printable, summary_lines(model.info())), sep="\n")
    print(f"Saved {output} after {time.perf_counter() - started:.1f} s.")
