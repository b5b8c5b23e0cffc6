import itertools
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_table, printable
from textmargin.errors import require
from textmargin.runtime.files import check_output

_SHARES = ("precision", "recall", "f1", "breakeven")
_SHOWN_APART = ("documents", "accuracy", "calibration_error", "no_known_term")


@flags.with_flags
def command(
    model: flags.ModelPath,
    data: flags.ManyData,
    reading: flags.LabelledReadingFlags,
    evaluator: Annotated[
        list[str] | None,
        typer.Option(metavar="SPEC", help="Another measure, such as curves; repeat for several."),
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(metavar="P", help="Also show the result of abstaining below this confidence."),
    ] = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
    jobs: flags.Jobs = None,
) -> None:
    """Measure a model on labelled documents that it was not trained on."""
    from textmargin.analysis.evaluation import evaluate, labelled_corpus
    from textmargin.model.model import load

    if report is not None:
        check_output(report, [model, *data, *reading.files()])
        require("jinja2", "reports")
    loaded = load(model)
    registry, settings = loaded.pipeline.registry, reading.keywords()
    corpus = labelled_corpus(data, registry, "evaluate on", settings, loaded.layout)
    evaluation = evaluate(
        loaded, corpus, evaluators=evaluator, min_confidence=min_confidence, jobs=jobs
    )
    if report is not None:
        from textmargin.reports import write_evaluation_report

        write_evaluation_report(report, loaded, corpus, evaluation)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        # The summary comes last, so that it is on the screen under a long table.
        outcome, rows = evaluation.outcome, evaluation["categories"]
        names = itertools.compress(outcome.categories, (outcome.truth | outcome.predicted).max(0))
        _print_measures("category", {name: rows[name] for name in names})
        print()
        _print_measures("average", {name: evaluation[name] for name in ("micro", "macro")})
        if "abstention" in evaluation:
            print()
            _print_abstention(evaluation["abstention"])
        print("", *map(printable, _summary(evaluation)), sep="\n")


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _cell(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if key in _SHARES:
        return f"{value:.1%}"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _print_measures(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    keys = dict.fromkeys(key for row in rows.values() for key in row if _is_plain(row[key]))
    ordered = sorted(keys, key=lambda key: key == "support")
    print_table(
        [title, *ordered],
        ([name, *(_cell(key, row.get(key)) for key in ordered)] for name, row in rows.items()),
    )


def _print_abstention(levels: Iterable[Mapping[str, Any]]) -> None:
    rows = [
        [f"{level['min_confidence']:g}", f"{level['share']:.1%}", f"{level['accuracy']:.1%}"]
        for level in levels
        if level["share"]
    ]
    print_table(["min confidence", "answered", "accuracy"], rows)


def _summary(evaluation: Mapping[str, Any]) -> list[str]:
    lines = {
        "documents": f"{evaluation['documents']:,}",
        "accuracy": f"{evaluation['accuracy']:.1%} have exactly the right labels",
    }
    if "calibration_error" in evaluation:
        lines["calibration error"] = f"{evaluation['calibration_error']:.3f}"
    if answered := evaluation.get("answered"):
        right = (
            "" if answered["accuracy"] is None else f", {answered['accuracy']:.1%} of them right"
        )
        lines["answered"] = (
            f"{answered['share']:.1%} at confidence {answered['min_confidence']:g} or more{right}"
        )
    if unknown := evaluation["no_known_term"]:
        lines["no known term"] = f"{unknown:,} of the documents"
    if unseen := evaluation["unseen_labels"]:
        lines["unseen labels"] = f"{sum(unseen.values()):,}, counted as missed"
    if absent := sum(not row["support"] for row in evaluation["categories"].values()):
        lines["untested"] = f"{absent:,} of the categories, which no document here has"
    for key, value in evaluation.items():
        if _is_plain(value) and key not in _SHOWN_APART:
            lines[key] = _cell(key, value)
    width = max(map(len, lines)) + 2
    return [f"{title + ':':<{width}}{line}" for title, line in lines.items()]
