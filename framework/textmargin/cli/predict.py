"""`textmargin predict`."""

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import attrs
from typer import Option

from textmargin.cli import flags
from textmargin.cli.output import print_table, printable
from textmargin.errors import ConfigError, note
from textmargin.runtime.files import check_output

if TYPE_CHECKING:
    from textmargin.components.registry import Registry
    from textmargin.data.document import Document
    from textmargin.model.model import Model
    from textmargin.predicting.stream import Amend, AnswerStream

_EXCERPT_CHARACTERS = 60
_ALIGNED_ROWS = 1000
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?$)[' ]*[=+\-@]")


@flags.with_flags
def command(
    model_path: flags.ModelPath,
    reading: flags.ReadingFlags,
    teaching: flags.TeacherFlags,
    data: flags.OptionalData = None,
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
            help="Your rows with the predictions: .csv, .tsv, .xlsx, .jsonl, .parquet or a "
            "database's URL. A folder gets a part for each input file.",
        ),
    ] = None,
    table: Annotated[
        str | None,
        Option(metavar="NAME", help="The database's table; by default textmargin_predictions."),
    ] = None,
    part_format: Annotated[
        str | None, Option(metavar="SPEC", help="The parts' writer, such as csv; by default jsonl.")
    ] = None,
    json: flags.Json = False,
    executor: flags.Executor = None,
    jobs: flags.Jobs = None,
) -> None:
    """Label new documents with a trained model."""
    from textmargin.components.registry import Registry
    from textmargin.data.document import Document
    from textmargin.io import batching, writing
    from textmargin.model.model import load
    from textmargin.predicting import prediction_files
    from textmargin.predicting.answers import AnswerOptions
    from textmargin.predicting.stream import AnswerStream

    if data is not None and text:
        raise ConfigError("give either DATA or --text, not both")
    if data is None and not text and (sys.stdin is None or sys.stdin.isatty()):
        raise ConfigError("nothing to classify; give a file, - for stdin, or --text TEXT")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise ConfigError(f"--min-confidence must be from 0 to 1, not {min_confidence}")
    data = "-" if data is None else data
    output = None if output == "-" else output
    if text:
        reading.warn_if_given("with --text")
    paths = [] if text else _paths(data)
    registry = Registry.discover()
    options = AnswerOptions(top, min_confidence, in_scope=output is not None or json)
    database = output if output is not None and "://" in output else None
    if table is not None and database is None:
        raise ConfigError("--table is for a database", cure="give its URL to -o")
    if database is not None and json:
        raise ConfigError("--json writes JSON Lines, which a database is not; leave out one")

    is_glob = paths not in ([], [data])
    if executor or part_format or (database is None and _is_folder(output, is_glob)):
        if (
            text
            or database
            or data == "-"
            or "://" in data
            or output is None
            or _names_a_table(output, registry)
        ):
            raise ConfigError("writing parts needs files as DATA, and -o FOLDER")
        if teaching.teacher is not None:
            raise ConfigError("--teacher is for one output, and not for parts")
        parts = _writer(None, part_format, json, registry)
        model = load(model_path, registry)
        options = attrs.evolve(options, version=model.version)  # a worker gets no file
        job = prediction_files.FileJob(model, reading.keywords(), options, parts)
        prediction_files.predict_parts(job, paths, Path(output), executor, jobs)
        return

    check_output(None if database else output, [model_path, *paths, *reading.files()])
    # Loading the writers would slow the start of a command that only prints a table.
    writer: Any = None
    if database is not None:
        named = {} if table is None else {"table": table}
        writer = registry.build("writer", {"name": writing.DATABASE_WRITER, **named})
    elif output is not None or json:
        writer = _writer(output, None, json, registry)
    model = load(model_path, registry)
    documents: Iterable[Document | None]
    if text:
        documents = [Document(str(n), each) for n, each in enumerate(text, 1)]
        detected = []
    else:
        group = model.config.group_column if teaching.keep_answers else None
        more = {"keep_fields": bool(output), "jobs": jobs, "optional": [group] if group else []}
        source = prediction_files.reading_for(model, data, reading.keywords(), **more)
        documents = source.documents()
        detected = source.detected
    is_live = output is None and batching.has_pipe(paths)
    if is_live:
        documents = batching.with_pauses(filter(None, documents))
    with _fallback(model, teaching, min_confidence, [output, *paths]) as amend:
        answers = AnswerStream(model, documents, options, jobs, amend)
        answers.between_batches = sys.stdout.flush
        answers.may_share = not is_live
        if database is not None:
            prediction_files.add_answers(answers, writer, database)
            note(f"added {answers.count:,} predictions to the table {writer.table!r}")
        elif output is not None:
            with writing.open_target(output) as file:
                prediction_files.write_answers(answers, writer, file, detected)
            note(f"wrote {answers.count:,} predictions to {output}")
        elif json:
            with writing.open_target(None) as file:
                prediction_files.write_records(answers, writer, file, prediction_files.bare_records)
        else:
            _print_answers(answers, aligned=sys.stdout.isatty() and not is_live)


@contextlib.contextmanager
def _fallback(
    model: "Model",
    teaching: flags.TeacherFlags,
    min_confidence: float | None,
    files: Sequence[str | None],
) -> Iterator["Amend | None"]:
    """`files` are the command's other inputs and outputs."""
    if teaching.teacher is None:
        yield None
        return
    from textmargin.teaching.fallback import Fallback

    if model.config.precision is None and min_confidence is None:
        raise ConfigError(
            "this model never abstains, so it would not ask the teacher when it is unsure",
            cure="give --min-confidence, or give the model a --precision with calibrate",
        )
    kept = teaching.keep_answers
    if kept is not None and any(x and Path(x).resolve() == kept.resolve() for x in files):
        raise ConfigError(f"{kept} is also the data or the output", cure="keep the answers apart")
    with contextlib.closing(Fallback(model, **teaching.keywords())) as fallback:
        fallback.announce()
        yield fallback.amended
        fallback.report()


def _paths(data: str) -> list[str]:
    from textmargin.io.reading import expand  # slow to load, and --text does without it

    return expand(data)


def _writer(output: str | None, part_format: str | None, json: bool, registry: "Registry") -> Any:
    from textmargin.io.writing import DEFAULT_WRITER, format_of, writer_for, writes_rows

    named = part_format or (
        output and _names_a_table(output, registry) and format_of(output, registry)
    )
    if json and named and named != DEFAULT_WRITER:
        raise ConfigError(
            f"--json writes JSON Lines, which {output or named} is not; leave out one"
        )
    if output is not None and not json:
        return writer_for(output, registry, "--json", rows=True)
    writer = registry.build("writer", part_format or DEFAULT_WRITER)
    if not writes_rows(writer):
        raise ConfigError(f"{part_format} has no place for predictions; choose a format of rows")
    return writer


def _names_a_table(output: str, registry: "Registry") -> bool:
    from textmargin.io.writing import format_of, writes_rows

    name = format_of(output, registry)
    return name is not None and writes_rows(registry.entry("writer", name).value)


def _is_folder(output: str | None, is_glob: bool) -> bool:
    if output is None or (os.path.exists(output) and not os.path.isdir(output)):
        return False
    if os.path.isdir(output) or output.endswith(("/", os.sep)):
        return True
    return is_glob and not Path(output).suffix


def _print_answers(answers: "AnswerStream", aligned: bool) -> None:
    """In columns if the rows are few; otherwise with tabs, as they come."""
    if not aligned:
        for number, (header, lines) in enumerate(answers.as_cells(_lines)):
            sys.stdout.write(lines if number else header + lines)
        return
    rows = _under_header(answers.as_cells(_rows))
    first = list(itertools.islice(rows, _ALIGNED_ROWS))
    if 0 < len(first) < _ALIGNED_ROWS:
        print_table(first[0], first[1:])
        return
    sys.stdout.writelines(map(_line, itertools.chain(first, rows)))


def _lines(pairs: Iterable[tuple["Document", Any]]) -> Iterator[tuple[str, str]]:
    """A batch's header, and the rest as one string, which another process sends quickly."""
    header, *lines = map(_line, _rows(pairs))
    yield header, "".join(lines)


def _line(row: Sequence[str]) -> str:
    return "\t".join(map(_as_tsv_cell, row)) + "\n"


def _as_tsv_cell(text: str) -> str:
    """A spreadsheet would run a formula, and takes off the quotes around one first."""
    cell = printable(text)
    if cell.lstrip().startswith('"'):
        return '"' + cell.replace('"', '""') + '"'
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _under_header(rows: Iterator[list[str] | tuple[str, ...]]) -> Iterator[Sequence[str]]:
    """Each batch begins with the header, as a tuple."""
    yield from itertools.islice(rows, 1)
    yield from (row for row in rows if isinstance(row, list))


def _rows(pairs: Iterable[tuple["Document", Any]]) -> Iterator[list[str] | tuple[str, ...]]:
    for place, (document, cells) in enumerate(pairs):
        # The version is the same in every row, so it comes after all that people read.
        own = {name: cell for name, cell in cells.items() if name != "model"}
        if not place:
            yield "id", *own, "text", "model"
        excerpt = " ".join(document.text[: 4 * _EXCERPT_CHARACTERS].split())
        if len(excerpt) > _EXCERPT_CHARACTERS:
            excerpt = excerpt[: _EXCERPT_CHARACTERS - 3] + "..."
        shown = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in own.values())
        yield [document.id, *(cell or "" for cell in shown), excerpt, cells["model"]]
