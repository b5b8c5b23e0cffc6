import json
import logging
from pathlib import Path
from typing import Annotated, Any

import attrs
import typer

from textmargin.cli import flags
from textmargin.cli.output import print_table
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    method: flags.SharedMethodFlags,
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
    from textmargin.analysis.sheets import sheet_writer
    from textmargin.analysis.suggestion import find_suggestions
    from textmargin.components.registry import Registry
    from textmargin.data.layout import Layout
    from textmargin.inputs.source import is_url
    from textmargin.io.sheets.writing import write_sheet
    from textmargin.model.model import load

    registry = Registry.discover()
    for path in (None, output):
        check_output(path, [*data, model, categories, *method.files(), *reading.files()])
    if output is not None:
        sheet_writer(output, registry)
    settings: dict[str, Any] = (
        method.keywords() | reading.keywords() | {"jobs": jobs, "memory": memory}
    )
    loaded, config = load(model, registry) if model else None, settings.pop("config", None)
    arguments = loaded, n, sampler, categories, config, registry, settings
    found = find_suggestions(
        [x if is_url(x) else Path(x) for x in data], *arguments, keep_fields=output is not None
    )
    pairs = list(zip(found.documents, found.guesses, strict=True))
    if output is not None:
        layout = found.layout or Layout()
        if reading.label_column and not layout.label_columns:
            layout = attrs.evolve(layout, label_columns=tuple(reading.label_column))
        write_sheet(
            output,
            sheet_writer(output, registry),
            found.documents,
            found.guesses,
            None,
            layout,
            found.categories,
            found.detected,
        )
        logging.getLogger("textmargin").info(
            f"wrote {len(pairs):,} documents to {output}. Fill in their labels, then give it to "
            "train or suggest beside your other files"
        )
    if as_json:
        for document, guess in pairs:
            print(json.dumps({"id": document.id, "text": document.text, "suggested": guess}))
    elif output is None:
        rows = ([d.id, ", ".join(guess), " ".join(d.text[:400].split())[:90]] for d, guess in pairs)
        print_table(["id", "suggested", "text"], rows)
