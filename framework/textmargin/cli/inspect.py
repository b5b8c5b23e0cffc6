"""`textmargin inspect`."""

from textmargin.cli import flags
from textmargin.cli.output import print_json, print_sections
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    given: flags.LabelledReadingFlags,
    targets: flags.TargetColumns = None,
    json: flags.Json = False,
) -> None:
    """Show how a file is read: its categories, empty documents, duplicates and families."""
    from textmargin.display.blocks import by_target
    from textmargin.inspecting.display import inspection_sections
    from textmargin.inspecting.inspection import summarise
    from textmargin.io.targets import for_target, stream_each

    check_output(None, [*data, *given.files()])
    keywords = {
        name: {"optional": targets or [], **for_target(given.keywords(), name)}
        for name in targets or [""]
    }
    each = {}
    for reading, name in zip(stream_each(data, keywords), keywords, strict=True):
        summary = summarise(reading.documents())
        each[name] = {"detected": reading.detected, **summary}
    if json:
        print_json(next(iter(each.values())) | ({"targets": each} if len(each) > 1 else {}))
    else:
        named = each if len(each) > 1 else {"": each[name]}
        print_sections(by_target({x: inspection_sections(own) for x, own in named.items()}))
