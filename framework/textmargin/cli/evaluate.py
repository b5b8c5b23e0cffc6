from pathlib import Path
from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections
from textmargin.cli.requirements import print_and_judge
from textmargin.errors import ConfigError, require, setting, warn
from textmargin.runtime.files import check_kind, check_output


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
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also measure for each of its values.")
    ] = None,
    against: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="An older model to compare with.")
    ] = None,
    against_column: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Recorded answers to compare with, such as an LLM's."),
    ] = None,
    label_map: flags.LabelMap = None,
    out_of_scope: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The label of texts that fit no category.")
    ] = None,
    mistakes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the wrong rows to a sheet that train reads back."),
    ] = None,
    conditions: Annotated[
        list[str] | None,
        typer.Option(
            "--require",
            metavar="CONDITION",
            help="Exit with 1 unless it holds: such as 'accuracy>=0.9', "
            "'categories.NAME.recall>=0.8', aims or not-worse; repeat for several.",
        ),
    ] = None,
    targets: flags.Targets = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
    jobs: flags.Jobs = None,
) -> None:
    """Measure a model on labelled documents that it was not trained on."""
    from textmargin.evaluating.evaluation import evaluate
    from textmargin.labelling import sheets
    from textmargin.model.model import load

    for path in (None, report, mistakes):
        check_output(path, [model, against, label_map, *data, *reading.files()])
    if report is not None:
        check_kind(report, "report")
        require("jinja2", "reports")
    loaded = load(model).only(targets)
    older = load(against) if against else None
    if mistakes is not None:
        if loaded.targets:
            raise ConfigError(
                "a sheet corrects one target", cure=f"name it with {setting('targets')}"
            )
        sheets.sheet_writer(mistakes, loaded.registry)
    evaluation = evaluate(
        loaded,
        data,
        evaluators=evaluator,
        min_confidence=min_confidence,
        by=by,
        against=older,
        against_column=against_column,
        label_map=label_map,
        out_of_scope=out_of_scope,
        require=conditions,
        keep_fields=mistakes is not None,
        jobs=jobs,
        **reading.keywords(),
    )
    corpus: Any = data if loaded.targets else evaluation.corpus
    if mistakes is not None:
        sheets.write_mistakes(mistakes, loaded.registry, corpus, evaluation.outcome)
        if out_of_scope is not None and out_of_scope not in loaded.categories:
            warn(f"training on {mistakes} would make {out_of_scope!r} a category of its own")
    if report is not None:
        from textmargin.reports import write_evaluation_report

        write_evaluation_report(report, loaded, corpus, evaluation)
    if as_json:
        print_and_judge(lambda: print_json(evaluation.to_dict()), evaluation)
    else:
        print_and_judge(lambda: print_sections(evaluation._all_sections()), evaluation)
