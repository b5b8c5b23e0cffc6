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
    from textmargin.analysis.auditing import find_suspects
    from textmargin.analysis.sheets import sheet_writer, write_corrections
    from textmargin.components.registry import Registry

    registry = Registry.discover()
    for path in (None, output):
        check_output(path, [*data, categories, *method.files(), *reading.files()])
    if output is not None:
        sheet_writer(output, registry)
    settings = method.keywords() | targets.keywords() | running.keywords() | reading.keywords()
    settings["categories"] = categories
    found = find_suspects(data, top, settings.pop("config", None), registry, settings, bool(output))
    suspects = [each for own, _, _ in found for each in own]
    if output is not None:
        _, documents, names = found[0]
        suggested = [each["suggested"] for each in suspects]
        suspicion = [each["suspicion"] for each in suspects]
        write_corrections(output, registry, documents, suggested, suspicion, names)
    if as_json:
        print_json(suspects)
    elif not suspects:
        print("No label is contradicted by the other documents.")
    else:
        rows = (
            [
                *([each["target"]] if "target" in each else []),
                each["id"],
                f"{each['suspicion']:.2f}",
                *(", ".join(labels) or "(none)" for labels in (each["labels"], each["suggested"])),
                " ".join(each["text"].split())[:70],
            ]
            for each in suspects
        )
        first = ["target"] if "target" in suspects[0] else []
        print_table([*first, "id", "suspicion", "labelled", "suggested", "text"], rows)
