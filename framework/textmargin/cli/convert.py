"""`textmargin convert`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from textmargin.cli import flags
from textmargin.errors import ConfigError
from textmargin.runtime.files import check_output


@flags.with_flags
def command(
    data: flags.ManyData,
    reading: flags.LabelledReadingFlags,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, stdout.")
    ] = None,
    to: Annotated[
        str | None,
        Option(
            metavar="SPEC",
            help="A writer, such as jsonl, csv or svmlight; by default from the file's name.",
        ),
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Its features make the vectors.")
    ] = None,
    targets: Annotated[
        list[str] | None, Option("--target", metavar="NAME", help="The one whose labels to write.")
    ] = None,
) -> None:
    """Write the ids, texts and labels in another format, or as a model's vectors."""
    from textmargin.components.registry import Registry
    from textmargin.inspecting.conversion import holds_vectors, write_documents
    from textmargin.io.reading import Reading
    from textmargin.io.targets import for_target
    from textmargin.io.writing import DEFAULT_VECTOR_WRITER, DEFAULT_WRITER, open_target, writer_for
    from textmargin.model.model import load

    output = None if str(output) == "-" else output
    registry = Registry.discover()
    check_output(output, [model, *data, *reading.files()])
    if to is None and output is not None:
        writer = writer_for(output, registry, "--to")
    else:
        writer = registry.build(
            "writer", to or (DEFAULT_VECTOR_WRITER if model else DEFAULT_WRITER)
        )
    name = registry.spec(writer)
    if model and not holds_vectors(writer):
        raise ConfigError(f"--model makes vectors, which {name} cannot hold; leave it out")
    features = load(model, registry).only(targets) if model else None
    if len(targets or ()) > 1 or (features and features.targets):
        raise ConfigError("convert writes the labels of one target", cure="name it with --target")
    settings = for_target(reading.keywords(), targets[0] if targets and not features else None)
    remembered = features.layout if features else None
    source = Reading(data, remembered=remembered, registry=registry, **settings)
    with open_target(output) as file:
        write_documents(source.documents(), writer, name, file, features)
