from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections
from textmargin.cli.requirements import FAILED_CONDITION
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    reading: flags.ReadingFlags,
    teacher: Annotated[str, typer.Option(metavar="SPEC", help=flags.TEACHER_HELP)],
    categories: Annotated[
        Path, typer.Option(metavar="FILE", help="The categories' names, and any descriptions.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Your rows with their labels, for train or label: .xlsx, .csv, .tsv or .jsonl.",
        ),
    ],
    agreement: Annotated[
        float,
        typer.Option(metavar="P", help="The share of rows on which to agree with the teacher."),
    ] = 0.95,
    max_calls: flags.MaxCalls = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A student that needs fewer calls: hybrid, multilingual."
        ),
    ] = None,
    as_json: flags.Json = False,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
) -> None:
    """Label a file as a language model would, while asking it about only some of the rows."""
    from textmargin.inputs.source import is_url
    from textmargin.teaching.entry import teach

    for path in (None, output):
        check_output(path, [*data, categories, *reading.files()])
    found = teach(
        [name if is_url(name) else Path(name) for name in data],
        teacher,
        categories=categories,
        agreement=agreement,
        max_calls=max_calls,
        preset=preset,
        output=output,
        seed=seed or 0,
        jobs=jobs,
        **reading.keywords(),
    )
    if as_json:
        print_json(found.to_dict())
    else:
        print_sections(found._all_sections())
    if not found.reached:
        raise typer.Exit(FAILED_CONDITION)
