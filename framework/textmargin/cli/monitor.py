"""`textmargin monitor`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections
from textmargin.cli.requirements import print_and_judge
from textmargin.errors import note, require
from textmargin.runtime.files import check_kind, check_output


@flags.with_flags
def command(
    model: flags.ModelPath,
    data: flags.ManyData,
    reading: flags.LabelledReadingFlags,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="Also give the figures for each period.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The rows of the new topics, for train or label: .xlsx, .csv, .tsv or .jsonl.",
        ),
    ] = None,
    conditions: Annotated[
        list[str] | None,
        Option(
            "--require",
            metavar="CONDITION",
            help="Exit with 1 on an alarm, or unless this holds: such as "
            "'estimated_accuracy>=0.9', or just no-alarm; repeat for several.",
        ),
    ] = None,
    targets: flags.Targets = None,
    report: flags.Report = None,
    as_json: flags.Json = False,
    jobs: flags.Jobs = None,
) -> None:
    """See whether a model's new documents have changed, without labels."""
    from textmargin.inputs.source import is_url
    from textmargin.model.model import load
    from textmargin.monitoring.entry import monitor

    for path in (None, output, report):
        check_output(path, [model, *data, *reading.files()])
    if report is not None:
        check_kind(report, "report")
        require("jinja2", "reports")
    found = monitor(
        load(model),
        [name if is_url(name) else Path(name) for name in data],
        time_column=time_column,
        targets=targets,
        output=output,
        require=conditions,
        jobs=jobs,
        **reading.keywords(),
    )
    if report is not None:
        from textmargin.reports import write_monitoring_report

        write_monitoring_report(report, found)
        note(f"wrote {report}")
    if as_json:
        print_and_judge(lambda: print_json(dict(found)), found)
    else:
        print_and_judge(lambda: print_sections(found._all_sections()), found)
