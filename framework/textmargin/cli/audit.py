from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_table
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    method: flags.MethodFlags,
    running: flags.RunningFlags,
    reading: flags.LabelledReadingFlags,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many to list.")] = 50,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help=flags.CORRECTIONS_HELP),
    ] = None,
    as_json: flags.Json = False,
) -> None:
    """List the documents most likely mislabelled, with a suggested label."""
    from textmargin.analysis.auditing import find_suspects
    from textmargin.analysis.sheets import sheet_writer, write_corrections
    from textmargin.components.registry import Registry

    registry = Registry.discover()
    for path in (None, output):
        check_output(path, [*data, *method.files(), *reading.files()])
    if output is not None:
        sheet_writer(output, registry)
    settings = method.keywords() | running.keywords() | reading.keywords()
    suspects, documents, categories = find_suspects(
        data, top, output is not None, registry=registry, **settings
    )
    if output is not None:
        suggested = [each["suggested"] for each in suspects]
        suspicion = [each["suspicion"] for each in suspects]
        write_corrections(output, registry, documents, suggested, suspicion, categories)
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
