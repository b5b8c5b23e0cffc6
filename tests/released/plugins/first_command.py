import collections
from collections.abc import Callable
from typing import Annotated

import typer

import textmargin
from textmargin.cli import Json, print_json, print_table


def count_labels(
    data: Annotated[str, typer.Argument(help="A file, folder or glob.")], as_json: Json = False
) -> None:
    """Count the documents that have each label."""
    documents = textmargin.stream(data)
    counts = collections.Counter(label for document in documents for label in document.labels)
    if as_json:
        print_json(counts)
    else:
        print_table(["label", "documents"], counts.most_common())


@textmargin.hookimpl
def textmargin_commands() -> dict[str, Callable[..., None]]:
    return {"first-command": count_labels}
