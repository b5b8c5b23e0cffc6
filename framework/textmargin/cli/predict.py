"""`textmargin predict`."""

import itertools
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from textmargin.cli import flags
from textmargin.cli.output import print_table, printable
from textmargin.errors import ConfigError, unknown_name
from textmargin.runtime.files import check_output

if TYPE_CHECKING:
    from textmargin.analysis.predictions import Answers
    from textmargin.data.corpus import Document

_EXCERPT_CHARACTERS = 60
_ALIGNED_ROWS = 1000


def command(
    model_path: flags.ModelPath,
    data: Annotated[
        str | None, Argument(metavar="[DATA]", help="A file, folder or glob; - reads stdin.")
    ] = None,
    text: Annotated[list[str] | None, Option(help="A text to classify; may be repeated.")] = None,
    top: Annotated[
        int | None, Option(metavar="K", min=1, help="Also give the K likeliest categories.")
    ] = None,
    min_confidence: Annotated[
        float | None, Option(metavar="P", help="Give no label where the confidence is lower.")
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Your rows with the predictions: .csv, .tsv, .xlsx or .jsonl. "
            "A folder gets a part for each input file.",
        ),
    ] = None,
    part_format: Annotated[
        str | None, Option(metavar="NAME", help="Of the parts: jsonl (default), csv, tsv or xlsx.")
    ] = None,
    json: flags.Json = False,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    label_separator: flags.LabelSeparator = None,
    executor: flags.Executor = None,
    jobs: flags.Jobs = None,
) -> None:
    """Label new documents with a trained model."""
    from textmargin.analysis import predictions
    from textmargin.io import tables, targets
    from textmargin.model.model import load

    if data is not None and text:
        raise ConfigError("give either DATA or --text, not both")
    if data is None and not text and (sys.stdin is None or sys.stdin.isatty()):
        raise ConfigError("nothing to classify; give a file, - for stdin, or --text TEXT")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise ConfigError(f"--min-confidence must be from 0 to 1, not {min_confidence}")
    data, output = "-" if data is None else data, None if output == "-" else output
    reading = flags.reading_options(format, encoding, text_column, label_column, label_separator)
    paths = []
    if not text:
        from textmargin.io.reading import expand, stream

        paths = expand(data)

    if executor or part_format or _is_folder(output, is_glob=paths not in ([], [data])):
        if text or data == "-" or output is None or _has_file_suffix(output):
            raise ConfigError("writing parts needs files as DATA, and -o FOLDER")
        if part_format not in (None, *tables.TABLE_FORMATS):
            raise unknown_name("part format", str(part_format), tables.TABLE_FORMATS)
        settings = {"reading_options": reading, "top": top, "min_confidence": min_confidence}
        predictions.predict_parts(
            load(model_path), paths, Path(output), part_format or "jsonl", settings, executor, jobs
        )
        return

    if output is None:
        model = load(model_path)
        documents: Iterable[Document] = (
            _numbered(text)
            if text
            else stream(data, **reading, labelled=False, registry=model._registry)
        )
        answers = predictions.Answers(model, documents, top, min_confidence, jobs)
        if json:
            with targets.open_target(None) as stdout:
                tables.write_json_lines((answer for _, answer in answers.as_json()), stdout)
        else:
            _print_answers(answers)
        return

    check_output(output, [model_path, *targets.input_files(paths)])
    if json and _has_file_suffix(output) and not output.lower().endswith(".jsonl"):
        raise ConfigError(f"--json writes JSON Lines, which {output} is not; leave out one")
    written_as = "jsonl" if json else targets.format_of(output, tables.TABLE_FORMATS, "--json")
    model = load(model_path)
    if text:
        answers = predictions.Answers(model, _numbered(text), top, min_confidence, jobs)
        predictions.write_answers(answers, output, written_as)
        count = answers.count
    else:
        count = predictions.predict_file(
            model, data, output, reading, top, min_confidence, format=written_as, jobs=jobs
        )
    logging.getLogger("textmargin").info("wrote %s predictions to %s", f"{count:,}", output)


def _numbered(texts: list[str]) -> list["Document"]:
    from textmargin.data.corpus import Document

    return [Document(str(number), text) for number, text in enumerate(texts, 1)]


def _has_file_suffix(output: str) -> bool:
    return output.lower().endswith((".csv", ".tsv", ".xlsx", ".jsonl"))


def _is_folder(output: str | None, is_glob: bool) -> bool:
    if output is None or (os.path.exists(output) and not os.path.isdir(output)):
        return False
    return os.path.isdir(output) or output.endswith("/") or (is_glob and not Path(output).suffix)


def _print_answers(answers: "Answers") -> None:
    """Aligned on a terminal if the rows are few; otherwise with tabs, as they come."""
    rows = _rows(answers)
    first = list(itertools.islice(rows, _ALIGNED_ROWS))
    if sys.stdout.isatty() and len(first) < _ALIGNED_ROWS:
        print_table(first[0], first[1:])
        return
    for row in itertools.chain(first, rows):
        print("\t".join(map(printable, row)))


def _rows(answers: "Answers") -> Iterator[list[str]]:
    for document, cells in answers.as_cells():
        if answers.count == 1:
            yield ["id", *cells, "text"]
        excerpt = " ".join(document.text[: 4 * _EXCERPT_CHARACTERS].split())
        if len(excerpt) > _EXCERPT_CHARACTERS:
            excerpt = excerpt[: _EXCERPT_CHARACTERS - 3] + "..."
        shown = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells.values())
        yield [document.id, *shown, excerpt]
