import time
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import printable
from textmargin.errors import ConfigError
from textmargin.runtime.files import check_model_output


@flags.with_flags
def command(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    method: flags.MethodFlags,
    running: flags.RunningFlags,
    reading: flags.LabelledReadingFlags,
    aims: flags.AimFlags,
    data: flags.AnyData = None,
    unlabelled: flags.Unlabelled = None,
    categories: flags.Categories = None,
    labeller: flags.Labeller = None,
    exemplars: flags.Exemplars = None,
) -> None:
    """Learn a model from labelled documents, or from few and the names of the categories."""
    from textmargin.model.summary import summary_lines
    from textmargin.training.entry import train

    started = time.perf_counter()
    if not (data or categories):
        raise ConfigError(
            "nothing to train on; give DATA, or name the categories with --categories"
        )
    files = [*(data or ()), *(unlabelled or ()), categories, *method.files(), *reading.files()]
    check_model_output(output, files)
    model = train(
        data or None,
        unlabelled=[Path(name) for name in unlabelled] if unlabelled else None,
        categories=categories,
        labeller=labeller,
        exemplars=exemplars,
        **method.keywords() | running.keywords() | reading.keywords() | aims.keywords(),
    )
    model.save(output)
    print(*map(printable, summary_lines(model.info())), sep="\n")
    print(f"Saved {output} after {time.perf_counter() - started:.1f} s.")
