"""`textmargin agreement`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    reading: flags.LabelledReadingFlags,
    targets: flags.TargetFlags,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A sheet of the merged labels, the most disputed first, which train reads back.",
        ),
    ] = None,
    seed: flags.Seed = None,
    as_json: flags.Json = False,
    jobs: flags.Jobs = None,
) -> None:
    """See how far several people's labels agree, and merge them."""
    from textmargin.labelling.agreement.entry import agreement

    for path in (None, output):
        check_output(path, [*data, *reading.files()])
    settings = reading.keywords() | targets.keywords()
    found = agreement(data, output=output, seed=seed, jobs=jobs, **settings)
    if as_json:
        print_json(found.to_dict())
    else:
        print_sections(found._all_sections())
