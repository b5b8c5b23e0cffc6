import json
import logging
from pathlib import Path
from typing import Annotated

import attrs
import typer

from textmargin.cli import flags
from textmargin.cli.output import print_table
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
    from textmargin.analysis.sheets import sheet_writer
    from textmargin.analysis.suggestion import find_suggestions, in_turns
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
    settings = method.keywords() | targets.keywords() | reading.keywords()
    settings |= {"jobs": jobs, "memory": memory, "categories": categories}
    loaded, config = load(model, registry) if model else None, settings.pop("config", None)
    paths = [x if is_url(x) else Path(x) for x in data]
    each = find_suggestions(paths, loaded, n, sampler, config, registry, settings, bool(output))
    picks = in_turns(each, n)
    pairs = [(own.documents[place], own.guesses[place]) for own, place in picks]
    if output is not None:
        (found,) = each
        layout, named = found.layout or Layout(), reading.level_columns or reading.label_column
        if (named := named or (found.target and [found.target])) and not layout.label_columns:
            layout = attrs.evolve(
                layout, label_columns=named, level_columns=reading.level_columns or ()
            )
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
    for_target = [{"target": own.target} if len(each) > 1 else {} for own, _ in picks]
    if as_json:
        for (document, guess), target in zip(pairs, for_target, strict=True):
            print(
                json.dumps({"id": document.id, "text": document.text, "suggested": guess} | target)
            )
    elif output is None:
        rows = (
            [*target.values(), x.id, ", ".join(guess), " ".join(x.text[:400].split())[:90]]
            for (x, guess), target in zip(pairs, for_target, strict=True)
        )
        print_table([*for_target[0], "id", "suggested", "text"], rows)
