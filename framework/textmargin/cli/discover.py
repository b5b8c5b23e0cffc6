"""`textmargin discover`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from textmargin.cli import flags
from textmargin.cli.output import print_sections
from textmargin.errors import ConfigError, note, require
from textmargin.runtime.files import check_kind, check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    reading: flags.ReadingFlags,
    n: Annotated[
        int | None,
        Option("-n", metavar="GROUPS", help="How many groups; by default it chooses."),
    ] = None,
    preset: Annotated[
        str | None,
        Option(metavar="NAME", help="Also compare meanings: hybrid, or multilingual."),
    ] = None,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="Group only what this model does not cover."),
    ] = None,
    target: Annotated[
        str | None,
        Option(metavar="NAME", help="The model's target that decides; by default the first."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Your rows with their groups, for train or label: .xlsx, .csv, .tsv or .jsonl.",
        ),
    ] = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
    embedder: Annotated[
        str | None, Option(metavar="SPEC", help="Sentence embeddings, in place of the preset's.")
    ] = None,
    clusterer: Annotated[
        str | None, Option(metavar="SPEC", help="How to group; by default spectral.")
    ] = None,
    seed: flags.Seed = None,
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
) -> None:
    """Propose categories for texts that have no labels."""
    from textmargin.inputs.source import is_url
    from textmargin.labelling.discovery.entry import discover
    from textmargin.model.model import load

    inputs = [*data, model, *reading.files()]
    for path in (None, output, report):
        check_output(path, inputs)
    if report is not None:
        if output is not None and output.resolve() == report.resolve():
            raise ConfigError("-o and --report name the same file")
        check_kind(report, "report")
        require("jinja2", "reports")
    found = discover(
        [name if is_url(name) else Path(name) for name in data],
        n,
        preset=preset,
        embedder=embedder,
        clusterer=clusterer,
        model=load(model) if model else None,
        target=target,
        output=output,
        seed=seed or 0,
        jobs=jobs,
        memory=memory,
        **reading.keywords(),
    )
    if report is not None:
        from textmargin.reports import write_discovery_report

        write_discovery_report(report, found)
        note(f"wrote {report}")
    if as_json:
        json.dump(dict(found), sys.stdout, indent=2)  # piece by piece, as there may be millions
        print()
    else:
        print_sections(found._all_sections())
