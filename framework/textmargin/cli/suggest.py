import json
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_records
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    method: flags.SharedMethodFlags,
    targets: flags.TargetFlags,
    reading: flags.LabelledReadingFlags,
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="MODEL", help="By default a quick one is trained on DATA's labels."
        ),
    ] = None,
    n: Annotated[int, typer.Option("-n", metavar="N", min=1, help="How many to pick.")] = 50,
    sampler: Annotated[
        str | None, typer.Option(metavar="SPEC", help="margin (the default), diverse or random.")
    ] = None,
    categories: flags.Categories = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A sheet to fill in: .xlsx, .csv, .tsv or .jsonl.",
        ),
    ] = None,
    as_json: flags.Json = False,
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
) -> None:
    """Pick the unlabelled documents that are most useful to label next."""
    from textmargin.components.registry import Registry
    from textmargin.inputs.source import is_url
    from textmargin.labelling.suggestion import find_picks
    from textmargin.model.model import load

    registry = Registry.discover()
    for path in (None, output):
        check_output(path, [*data, model, categories, *method.files(), *reading.files()])
    settings = method.keywords() | targets.keywords() | reading.keywords()
    settings |= {"jobs": jobs, "memory": memory, "categories": categories}
    loaded = load(model, registry) if model else None
    config = settings.pop("config", None)
    paths = [x if is_url(x) else Path(x) for x in data]
    picks = find_picks(paths, loaded, n, sampler, config, registry, settings, output)
    if as_json:
        for _, document, guess, target in picks:
            line = {"id": document.id, "text": document.text, "suggested": guess}
            print(json.dumps(line if target is None else line | {"target": target}))
    elif output is None:
        rows = [
            {
                "target": target,
                "id": document.id,
                "suggested": ", ".join(guess),
                "text": " ".join(document.text[:400].split())[:90],
            }
            for _, document, guess, target in picks
        ]
        print_records(rows)
