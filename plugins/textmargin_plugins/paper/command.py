"""The `reproduce` command. Listing the commands imports this, so it imports little."""

import enum
from pathlib import Path
from typing import Annotated

import typer

import textmargin
from textmargin.cli import Jobs, Json, Memory, Report, check_output, print_json


class CorpusName(enum.StrEnum):
    reuters = "reuters"
    ohsumed = "ohsumed"


def reproduce(
    corpus: Annotated[CorpusName, typer.Argument(help="Which of the paper's tables.")],
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="The corpus's archive or folder. Reuters is downloaded without it."
        ),
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="METHOD,...", help="Such as knn,poly-3,rbf-combined.")
    ] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Try the paper's whole grid of baseline settings.")
    ] = False,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = None,
    memory: Memory = None,
) -> None:
    """Rebuild the results of Joachims' 1998 paper, and show them beside the published ones."""
    from textmargin_plugins.paper import experiments, tables

    if report is not None:
        check_output(report, [data], "report")
        textmargin.require("jinja2", "reports")
    methods = None if only is None else [name.strip() for name in only.split(",")]
    result, evaluations = experiments.reproduce(corpus.value, data, methods, sweep, jobs, memory)
    if as_json:
        print_json(result)
    else:
        tables.print_result(result)
    if report is not None:
        from textmargin_plugins.paper.report import write_reproduction_report

        write_reproduction_report(report, result, evaluations)
