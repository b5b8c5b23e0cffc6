import time
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_summary
from textmargin.runtime.files import check_model_output


@flags.with_flags
def command(
    model: flags.ModelPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    reading: flags.LabelledReadingFlags,
    data: flags.AnyData = None,
    label_map: flags.LabelMap = None,
    categories: flags.Categories = None,
    order: flags.Order = None,
    targets: flags.Targets = None,
    drop_aim: flags.DropAim = False,
    jobs: flags.Jobs = None,
) -> None:
    """Add documents and categories to a model, without the texts that it was trained on."""
    from textmargin.model.model import load
    from textmargin.training.updating.entry import update

    started = time.perf_counter()
    check_model_output(output, [model, *(data or ()), label_map, categories, *reading.files()])
    updated = update(
        load(model),
        data or None,
        label_map=label_map,
        categories=categories,
        order=order or None,
        targets=targets,
        drop_aim=drop_aim,
        jobs=jobs,
        **reading.keywords(),
    )
    updated.save(output)
    print_summary(updated.info())
    seconds = time.perf_counter() - started
    print(f"Saved {output}, version {updated.version}, after {seconds:.1f} s.")
