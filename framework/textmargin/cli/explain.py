import json
from typing import Annotated, Any

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, printable


def command(
    model: flags.ModelPath,
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="Documents to explain; - reads stdin.")
    ] = None,
    text: Annotated[list[str] | None, typer.Option(help="A text to explain; repeatable.")] = None,
    category: Annotated[
        str | None, typer.Option(help="Explain this one, not the highest-scoring.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many of each to list.")] = 8,
    as_json: flags.Json = False,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    label_separator: flags.LabelSeparator = None,
) -> None:
    """Show the words behind a decision; with no text, each category's top terms."""
    import itertools

    from textmargin.analysis.explanation import explain, top_terms
    from textmargin.data.corpus import Document
    from textmargin.io.reading import stream
    from textmargin.model.model import load

    loaded = load(model)
    if data is None and not text:
        names = loaded.categories if category is None else [category]
        terms = {name: top_terms(loaded, name, top) for name in names}
        if as_json:
            print_json({name: dict(pairs) for name, pairs in terms.items()})
        else:
            for name, pairs in terms.items():
                print(printable(f"{name}: {', '.join(term for term, _ in pairs)}"))
        return

    reading = flags.reading_options(format, encoding, text_column, label_column, label_separator)
    given = [Document(str(number), each) for number, each in enumerate(text or (), 1)]
    for document in itertools.chain(given, stream(data, labelled=False, **reading) if data else ()):
        explanation = {"id": document.id} | explain(loaded, document.text, category, top)
        if as_json:
            print(json.dumps(explanation))
        else:
            print(*map(printable, _lines(explanation, document.text)), "", sep="\n")


def _lines(explanation: dict[str, Any], text: str) -> list[str]:
    lines = [
        f"{explanation['id']}: {text[:100]}{'...' if len(text) > 100 else ''}",
        f"  labels:  {', '.join(explanation['labels']) or '(none)'}"
        + (" (no known term)" if explanation["no_known_terms"] else ""),
        f"  score:   {explanation['score']:+.2f} for {explanation['category']}",
    ]
    for side in ("for", "against"):
        words = ", ".join(f"{word['word']} {word['weight']:+.2f}" for word in explanation[side])
        lines.append(f"  {side + ':':<9}{words or '-'}")
    if explanation["documents"]:
        lines.append("  training documents that weighed most:")
    for each in explanation["documents"]:
        excerpt = " ".join(each["text"].split())[:70]
        lines.append(
            f"    {each['weight']:+.2f}  {each['id']} [{', '.join(each['labels'])}] {excerpt}"
        )
    return lines
