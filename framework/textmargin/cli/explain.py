import json
from typing import TYPE_CHECKING, Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import print_json, printable
from textmargin.errors import DataError
from textmargin.runtime.files import check_output

if TYPE_CHECKING:
    from textmargin.explaining.explanation import Explanation


@flags.with_flags
def command(
    model: flags.ModelPath,
    reading: flags.ReadingFlags,
    data: flags.OptionalData = None,
    text: Annotated[list[str] | None, typer.Option(help="A text to explain; repeatable.")] = None,
    category: Annotated[
        str | None, typer.Option(help="Explain this one, not the highest-scoring.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many of each to list.")] = 8,
    targets: flags.Targets = None,
    as_json: flags.Json = False,
) -> None:
    """Show the words behind a decision; with no text, each category's top terms."""
    import itertools

    from textmargin.data.corpus import Corpus
    from textmargin.data.document import Document
    from textmargin.explaining.explanation import explain_document, top_terms, with_category
    from textmargin.model.model import load
    from textmargin.predicting.prediction_files import reading_for

    if data is None:
        reading.warn_if_given("without DATA")
    check_output(None, [model, data, *reading.files()])
    loaded = load(model).only(targets)
    if data is None and not text:
        terms = {
            f"{target}: {name}" if target else name: top_terms(own, name, top)
            for target, own in with_category(loaded, category).items()
            for name in (own.categories if category is None else [category])
        }
        if as_json:
            print_json({name: dict(pairs) for name, pairs in terms.items()})
        else:
            for name, pairs in terms.items():
                print(printable(f"{name}: {', '.join(term for term, _ in pairs)}"))
        return

    given = [Document(str(number), each) for number, each in enumerate(text or (), 1)]
    read = reading_for(loaded, data, reading.keywords()).documents() if data else ()
    for document in itertools.chain(given, read):
        if document.vector is not None:
            raise DataError(
                f"{data} holds vectors, which have no words to explain; leave it out to see each "
                "category's top features"
            )
        explanation = explain_document(loaded, Corpus.from_documents([document]), category, top)
        if as_json:
            print(json.dumps({"id": document.id, **explanation}), flush=True)
        else:
            for target, own in explanation.get("targets", {"": explanation}).items():
                name = f"{document.id}, {target}" if target else document.id
                print(*map(printable, _lines(own, name, document.text)), "", sep="\n", flush=True)


def _lines(explanation: "Explanation", name: str, text: str) -> list[str]:
    lines = [
        f"{name}: {text[:100]}{'...' if len(text) > 100 else ''}",
        f"  labels:  {', '.join(explanation['labels']) or '(none)'}"
        + (" (too unsure to answer)" if explanation["abstained"] else "")
        + (" (no known term)" if explanation["no_known_terms"] else ""),
        f"  score:   {explanation['score']:+.2f} for {explanation['category']}",
    ]
    for side, found in (("for", explanation["for"]), ("against", explanation["against"])):
        words = ", ".join(f"{word['word']} {word['weight']:+.2f}" for word in found)
        lines.append(f"  {side + ':':<9}{words or '-'}")
    for own in explanation["columns"]:
        lines.append(
            f"  column:  {own['column']} = {own['value'] or '(missing)'} {own['weight']:+.2f}"
        )
    if explanation["documents"]:
        lines.append("  training documents that weighed most:")
    for each in explanation["documents"]:
        excerpt = " ".join(each["text"].split())[:70]
        labels = ", ".join(each["labels"])
        lines.append(f"    {each['weight']:+.2f}  {each['id']} [{labels}] {excerpt}".rstrip())
    return lines
