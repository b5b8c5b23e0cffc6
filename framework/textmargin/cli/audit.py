from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_table


def command(
    data: flags.Data,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many to list.")] = 50,
    as_json: flags.Json = False,
    config: flags.ConfigFile = None,
    preset: flags.Preset = None,
    learner: flags.Learner = None,
    kernel: flags.Kernel = None,
    folds: flags.Folds = None,
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
    seed: flags.Seed = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    label_separator: flags.LabelSeparator = None,
) -> None:
    """List the documents most likely mislabelled, with a suggested label."""
    from textmargin.analysis.auditing import audit

    method: dict[str, Any] = {
        "config": config,
        "preset": preset,
        "learner": learner,
        "kernel": kernel or None,
    }
    reading = flags.reading_options(format, encoding, text_column, label_column, label_separator)
    suspects = audit(
        data, top=top, folds=folds, jobs=jobs, memory=memory, seed=seed, **method, **reading
    )
    if as_json:
        print_json(suspects)
    elif not suspects:
        print("No label is contradicted by the other documents.")
    else:
        rows = (
            [
                each["id"],
                f"{each['suspicion']:.2f}",
                *(", ".join(each[key]) or "(none)" for key in ("labels", "suggested")),
                " ".join(each["text"].split())[:70],
            ]
            for each in suspects
        )
        print_table(["id", "suspicion", "labelled", "suggested", "text"], rows)
