"""Predicting for files, and writing the answers beside the user's columns."""

from __future__ import annotations

import contextlib
import functools
import io
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import attrs

from textmargin.components.running import running
from textmargin.contracts.files import DatabaseWriter, RecordWriter, Table, TableWriter, Writer
from textmargin.data.document import Document
from textmargin.errors import TextmarginError
from textmargin.io.writing import Chunk, chunks_of, fields_of, open_target, table_of
from textmargin.model.model import Model
from textmargin.predicting.answers import Answer, AnswerOptions
from textmargin.predicting.stream import AnswerStream, Render
from textmargin.runtime.abilities import supports
from textmargin.runtime.access import access_of
from textmargin.runtime.context import Context
from textmargin.runtime.files import PathLike, check_output

if TYPE_CHECKING:
    from textmargin.io.paths import Paths
    from textmargin.io.reading import Reading

_RECORDS_AT_ONCE = 32


def write_answers(
    answers: AnswerStream, writer: Writer, file: IO[bytes], inputs: Sequence[Mapping[str, Any]] = ()
) -> None:
    """The user's rows with the answers added. `inputs` is what was detected in their files."""
    if supports(writer, RecordWriter):
        write_records(answers, writer, file, _merged_records)
    elif supports(writer, TableWriter):
        with _table(answers, writer, inputs) as table:
            writer.write_table(table, file)


def add_answers(answers: AnswerStream, writer: DatabaseWriter, url: str) -> None:
    """As `write_answers`. With no rows it does nothing, as the user's columns are not known."""
    with _table(answers, writer, ()) as table:
        if answers.count:
            writer.add_rows(table, url)


def _table(
    answers: AnswerStream, writer: object, inputs: Sequence[Mapping[str, Any]]
) -> contextlib.AbstractContextManager[Table]:
    chunks = answers.as_cells(functools.partial(_chunks, writer, inputs))
    return table_of(chunks, inputs, example=answers.example_cells())


def write_records(
    answers: AnswerStream, writer: RecordWriter, file: IO[bytes], render: Render
) -> None:
    if getattr(writer, "appends", False):
        file.writelines(answers.as_json(functools.partial(_written, writer, render)))
    else:
        writer.write_records(answers.as_json(render), file)


def _written(writer: RecordWriter, render: Render, rows: Iterable[Any]) -> Iterator[bytes]:
    records = iter(render(rows))
    while some := list(itertools.islice(records, _RECORDS_AT_ONCE)):
        content = io.BytesIO()
        writer.write_records(some, content)
        yield content.getvalue()


def bare_records(rows: Iterable[tuple[Document, Answer]]) -> Iterator[Answer]:
    return (answer for _, answer in rows)


def _merged_records(rows: Iterable[tuple[Document, Answer]]) -> Iterator[dict[str, Any]]:
    return itertools.starmap(_merged, rows)


def _chunks(
    writer: object, inputs: Sequence[Mapping[str, Any]], rows: Iterable[tuple[Document, Any]]
) -> Iterator[Chunk]:
    return chunks_of(((fields_of(document), cells) for document, cells in rows), writer, inputs)


def _merged(document: Document, answer: Answer) -> dict[str, Any]:
    """The user's fields beside ours; one that has the name of ours becomes input_NAME."""
    fields = fields_of(document)
    kept = {}
    for name, value in fields.items():
        if name == "id" and str(value) == document.id:
            continue
        if name in Answer.__annotations__:
            while name in fields:
                name = f"input_{name}"
        kept[name] = value
    return {"id": answer["id"], **kept, **answer}


@attrs.frozen
class FileJob:
    """How to predict for a file, here or on a worker."""

    model: Model
    reading: Mapping[str, Any]
    options: AnswerOptions
    writer: Writer

    def run(self, data: Paths, output: PathLike, jobs: int | None, part: str | None = None) -> int:
        """Write the user's rows with the predictions added, and return how many there are."""
        reading = reading_for(
            self.model, data, self.reading, keep_fields=True, part=part, jobs=jobs
        )
        answers = AnswerStream(self.model, reading.documents(), self.options, jobs)
        with open_target(output, [reading.access, self.model]) as file:
            write_answers(answers, self.writer, file, reading.detected)
        return answers.count


def reading_for(model: Model, data: Paths, settings: Mapping[str, Any], **more: Any) -> Reading:
    """Documents for a model, read as its training data was unless `settings` say otherwise."""
    from textmargin.io.reading import Reading  # slow to load, and --text does without it

    more |= {"labelled": False, "registry": model.registry, "remembered": model.layout}
    return Reading(
        data, wanted=model.columns, keep_unreadable=True, may_be_empty=True, **settings, **more
    )


@attrs.frozen
class _Part:
    """One input file, and the file for its predictions."""

    data: str
    output: str
    name: str | None
    """The input's path as the user gave it, if there are several inputs."""


def predict_parts(
    job: FileJob, paths: Sequence[str], folder: Path, executor: Any, jobs: int | None
) -> None:
    """A part file for each input file, on any executor."""
    if folder.exists() and not folder.is_dir():
        raise TextmarginError(
            f"cannot write parts into {folder}: it is a file", cure="name a folder"
        )
    if stale := sorted(folder.glob("part-*")):
        raise TextmarginError(
            f"{folder} already holds parts, such as {stale[0].name}",
            cure="remove them or name another folder, so that two runs are not mixed",
        )
    if any(Path(path).resolve() in (folder.resolve(), *folder.resolve().parents) for path in paths):
        raise TextmarginError(f"{folder} is in the input folder", cure="choose another output path")
    folder.mkdir(access_of([*paths, job.model]).allowed_mode(folder), parents=True, exist_ok=True)
    # The paths are absolute since a worker has its own working directory.
    tasks = [
        _Part(
            data=os.path.abspath(path),
            output=os.path.abspath(folder / f"part-{number:05}{job.writer.suffixes[0]}"),
            name=path if len(paths) > 1 else None,
        )
        for number, path in enumerate(paths)
    ]
    check_output(tasks[0].output)
    registry = job.model.registry
    components = [*job.model.components(), job.writer]
    with running(registry, executor=executor, jobs=jobs, components=components) as context:
        count = sum(context.map(_predict_part, job, tasks, "predicting"))
    logging.getLogger("textmargin").info(
        "wrote %s predictions to %s parts in %s", f"{count:,}", len(tasks), folder
    )


def _predict_part(job: FileJob, part: _Part, context: Context) -> int:
    context.check()
    return job.run(part.data, part.output, context.jobs, part=part.name)
