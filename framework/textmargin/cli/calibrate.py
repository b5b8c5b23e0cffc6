from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import printable
from textmargin.runtime.files import check_model_output


@flags.with_flags
def command(
    model: flags.ModelPath,
    data: flags.ManyData,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    aims: flags.AimFlags,
    reading: flags.LabelledReadingFlags,
    targets: flags.Targets = None,
    jobs: flags.Jobs = None,
) -> None:
    """Set when a model answers, from a labelled sample of real traffic."""
    from textmargin.evaluating.calibrating import calibrate
    from textmargin.model.model import load
    from textmargin.model.summary import describe_policy

    check_model_output(output, [model, *data, *reading.files()])
    settings = aims.keywords() | reading.keywords()
    calibrated = calibrate(load(model), data, targets=targets, jobs=jobs, **settings)
    calibrated.save(output)
    info = calibrated.info()
    aimed = {
        x: own["policy"] for x, own in info.get("targets", {"": info}).items() if own["policy"]
    }
    for target, policy in aimed.items():
        print(printable(f"aim{f' for {target}' if target else ''}: {describe_policy(policy)}"))
    if not aimed:
        print("Fitted the probabilities.")
    print(f"Saved {output}.")
