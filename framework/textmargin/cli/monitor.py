"""`textmargin monitor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from textmargin.cli import flags
from textmargin.cli.output import print_by_target, print_json, print_table, printable
from textmargin.errors import note, require
from textmargin.runtime.files import check_kind, check_output

if TYPE_CHECKING:
    from textmargin.monitoring.result import Monitoring

_SHOWN = 10
_EXAMPLE_CHARACTERS = 60
_REMARKS = {True: "", False: "may be chance"}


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
        jobs=jobs,
        **reading.keywords(),
    )
    if report is not None:
        from textmargin.reports import write_monitoring_report

        write_monitoring_report(report, found)
        note(f"wrote {report}")
    if as_json:
        print_json(dict(found))
        return
    print_by_target(found.targets or {"": found}, _print_target)
    _print_topics(found)


def _print_target(found: "Monitoring") -> None:
    print(*map(printable, [found.verdict(), found.accuracy_line(), *found.notes]), sep="\n")
    if found.periods:
        print()
        keys = "estimated_accuracy", "doubtful", "out_of_scope"
        print_table(
            ["period", "documents", "accuracy", "doubtful", "out of scope", "alarm"],
            (
                [x["period"], f"{x['documents']:,}"]
                + [_percent(x[key]) for key in keys]
                + [", ".join(x["signs"])]
                for x in found.periods
            ),
        )
    period, figures = found.moves()
    for title, key in (("category given", "moved_categories"), ("word", "moved_words")):
        if figures[key]:
            print()
            print_table(
                [f"{title} that moved", "before", period or "now", ""],
                (
                    [x["name"], _percent(x["before"]), _percent(x["now"]), _REMARKS[x["alarming"]]]
                    for x in figures[key]
                ),
            )
    _print_shares(found)


def _print_shares(found: "Monitoring") -> None:
    names = found.most_changed()
    shown = names if len(names) <= 2 * _SHOWN else names[:_SHOWN]
    rows = []
    for name in shown:
        own = found.shares[name]
        figures = own["share"], own["low"], own["high"], own["counted"], own["before"]
        rows.append([name, *map(_percent, figures)])
    print()
    print_table(["category", "share", "from", "to", "counted", "before"], rows)
    _print_rest(len(names) - len(shown))


def _print_topics(found: "Monitoring") -> None:
    print()
    if not found.new_topics:
        print("No new topic was found.")
        return
    rows = []
    for group in found.new_topics[:_SHOWN]:
        example = next(iter(group["examples"]), "")
        if len(example) > _EXAMPLE_CHARACTERS:
            example = example[: _EXAMPLE_CHARACTERS - 3] + "..."
        rows.append([f"{group['size']:,}", group["name"], example])
    print_table(["size", "possible new topic", "typical text"], rows)
    _print_rest(len(found.new_topics) - len(rows))


def _print_rest(count: int) -> None:
    if count:
        print(f"and {count:,} more; --report and --json have them all")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
