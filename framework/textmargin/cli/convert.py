"""`textmargin convert`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from textmargin.cli import flags
from textmargin.errors import ConfigError, unknown_name
from textmargin.runtime.files import check_output


def command(
    data: flags.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, stdout.")
    ] = None,
    to: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="jsonl, csv, tsv, xlsx, fasttext or svmlight; by default from the file's name.",
        ),
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Its features make the vectors.")
    ] = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    label_separator: flags.LabelSeparator = None,
) -> None:
    """Write the ids, texts and labels in another format, or as a model's vectors."""
    from textmargin.io.documents import DOCUMENT_FORMATS, write_documents
    from textmargin.io.reading import expand, stream
    from textmargin.io.targets import format_of, input_files, open_target
    from textmargin.model.model import load

    output = None if str(output) == "-" else output
    if output is not None:
        check_output(output, [model, *input_files(expand(data))])
    if to is None and output is not None:
        to = format_of(output, ("svmlight",) if model else DOCUMENT_FORMATS, "--to")
    to = to or ("svmlight" if model else "jsonl")
    if to not in DOCUMENT_FORMATS:
        raise unknown_name("output format", to, DOCUMENT_FORMATS)
    if model and to != "svmlight":
        raise ConfigError(f"--model makes SVMlight vectors, not {to}; leave it out")
    features = load(model) if model else None
    reading = flags.reading_options(format, encoding, text_column, label_column, label_separator)
    documents = stream(data, **reading)
    with open_target(output) as file:
        write_documents(documents, to, file, features)
