from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections
from textmargin.errors import require
from textmargin.runtime.files import check_kind, check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    method: flags.SharedMethodFlags,
    targets: flags.TargetFlags,
    running: flags.RunningFlags,
    reading: flags.LabelledReadingFlags,
    test: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Documents to measure on, in place of cross-validating."),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", help="For cross-validation; 5 by default.")
    ] = None,
    learner: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="Repeat for each. The default is bayes, rocchio, knn, linear-svm and svm.",
            rich_help_panel="Method",
        ),
    ] = None,
    categories: flags.Categories = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
) -> None:
    """Try several learners on the same documents, and show which is better and which faster."""
    from textmargin.evaluating.comparison import compare

    for path in (None, report):
        check_output(path, [*data, test, categories, *method.files(), *reading.files()])
    if report is not None:
        check_kind(report, "report")
        require("jinja2", "reports")
    settings = method.keywords() | targets.keywords() | running.keywords() | reading.keywords()
    comparison = compare(data, learner or None, test, folds, categories=categories, **settings)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_sections(comparison._all_sections())
    if report is not None:
        from textmargin.reports import write_comparison_report

        write_comparison_report(report, comparison)
