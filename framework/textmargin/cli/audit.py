from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_table


@flags.with_flags
def command(
    data: flags.ManyData,
    method: flags.MethodFlags,
    running: flags.RunningFlags,
    reading: flags.LabelledReadingFlags,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many to list.")] = 50,
    as_json: flags.Json = False,
) -> None:
    """List the documents most likely mislabelled, with a suggested label."""
    from textmargin.analysis.auditing import audit

    suspects = audit(data, top=top, **method.keywords(), **running.keywords(), **reading.keywords())
    if as_json:
        print_json(suspects)
    elif not suspects:
        print("No label is contradicted by the other documents.")
    else:
        rows = (
            [
                each["id"],
                f"{each['suspicion']:.2f}",
                *(", ".join(labels) or "(none)" for labels in (each["labels"], each["suggested"])),
                " ".join(each["text"].split())[:70],
            ]
            for each in suspects
        )
        print_table(["id", "suspicion", "labelled", "suggested", "text"], rows)
