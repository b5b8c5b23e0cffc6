from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_by_target, print_json, print_table, printable
from textmargin.errors import require
from textmargin.runtime.files import check_kind, check_output

if TYPE_CHECKING:
    from textmargin.evaluating.comparison import Comparison

# Even winning all of five categories has p = 0.06.
_MIN_FOR_SIGNIFICANCE = 6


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
        print_by_target(comparison.targets or {"": comparison}, _print_comparison)
    if report is not None:
        from textmargin.reports import write_comparison_report

        write_comparison_report(report, comparison)


def _print_comparison(comparison: "Comparison") -> None:
    from textmargin.data.uncertainty import describe_baseline
    from textmargin.evaluating.structure import structure_lines

    if (folds := comparison["folds"]) == 1:
        print(f"Measured on {comparison['documents']:,} of {comparison['train']:,}", end=" ")
        print(f"documents, {comparison['split']}.\n")
    elif folds:
        split = f", {comparison['split']}" if comparison["split"] else ""
        print(
            f"{folds}-fold cross-validation on {comparison['train']:,} documents{split}.", end=" "
        )
        print("Times are for one fold.\n")
    else:
        print(f"Trained on {comparison['train']:,} documents,", end=" ")
        print(f"measured on {comparison['documents']:,}.\n")
    quality = ["accuracy", "micro-F1", "macro-F1", "breakeven"]
    print_table(
        [
            "learner",
            *quality,
            "training",
            "predicting",
            "accuracy within",
            "better/worse",
            "p",
            "won/lost/tied",
            "p",
        ],
        ([name, *_cells(row)] for name, row in comparison["learners"].items()),
    )
    for name, row in comparison["learners"].items():
        if lines := structure_lines(row):
            print(printable(f"{name}: " + "; ".join(f"{x} {line}" for x, line in lines.items())))
    best = comparison["best"]
    print(f"\nBest by micro-F1: {printable(best)}.")
    print(f"Baseline: {printable(describe_baseline(comparison.evaluations[best].quality()))}.")
    print(
        "The intervals are 95%. Better/worse is a paired test against the best, over documents;",
        end=" ",
    )
    print("where p is above 0.05, the difference may be chance.")
    print("The last two columns are a sign test against it, over the categories' F1.")
    if len(comparison["learners"][best]["categories"]) < _MIN_FOR_SIGNIFICANCE:
        print("With so few categories, it cannot tell a real difference from chance.")
    else:
        print("Where p is above 0.05, the difference in categories won may be chance.")


def _cells(row: Mapping[str, Any]) -> list[str]:
    shares = row["micro"]["f1"], row["macro"]["f1"], row["micro"]["breakeven"]
    test = row["sign_test"]
    paired = row["paired_test"]
    return [
        f"{row['accuracy']:.1%}",
        *(f"{share:.1%}" for share in shares),
        *(f"{row[key]:.2f} s" for key in ("train_seconds", "predict_seconds")),
        "{:.1%} to {:.1%}".format(*row["intervals"]["accuracy"]),
        "-" if paired is None else f"{paired['better']}/{paired['worse']}",
        "-" if paired is None else f"{paired['p_value']:.2g}",
        "-" if test is None else f"{test['wins']}/{test['losses']}/{test['ties']}",
        "-" if test is None else f"{test['p_value']:.2g}",
    ]
