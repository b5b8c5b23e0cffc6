from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_records
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    method: flags.MethodFlags,
    targets: flags.TargetFlags,
    running: flags.RunningFlags,
    reading: flags.LabelledReadingFlags,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many to list.")] = 50,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help=flags.CORRECTIONS_HELP),
    ] = None,
    categories: flags.Categories = None,
    as_json: flags.Json = False,
) -> None:
    """List the documents most likely mislabelled, with a suggested label."""
    from textmargin.labelling.auditing import find_suspects
    from textmargin.training.request import requests_for

    for path in (None, output):
        check_output(path, [*data, categories, *method.files(), *reading.files()])
    settings = method.keywords() | targets.keywords() | running.keywords() | reading.keywords()
    settings["categories"] = categories
    requests = requests_for(settings.pop("config", None), settings, None)
    suspects = find_suspects(data, top, requests, output)
    if as_json:
        print_json(suspects)
    elif not suspects:
        print("No label is contradicted by the other documents.")
    else:
        rows = [
            {
                "target": each.get("target"),
                "id": each["id"],
                "suspicion": f"{each['suspicion']:.2f}",
                "labelled": ", ".join(each["labels"]) or "(none)",
                "suggested": ", ".join(each["suggested"]) or "(none)",
                "text": " ".join(each["text"].split())[:70],
            }
            for each in suspects
        ]
        print_records(rows)
