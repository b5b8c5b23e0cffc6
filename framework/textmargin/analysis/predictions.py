"""Predicting for a stream of documents, and writing the answers beside the user's columns."""

from __future__ import annotations

import codecs
import logging
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from textmargin.data.corpus import Corpus, Document
from textmargin.errors import TextmarginError, TextmarginWarning
from textmargin.io import tables
from textmargin.io.documents import batches
from textmargin.io.targets import format_of, open_target
from textmargin.runtime.files import PathLike

if TYPE_CHECKING:
    from textmargin.model.model import Model
    from textmargin.runtime.context import Context

Answer = dict[str, Any]


class Answers:
    """Each document with what the model says of it, batch by batch."""

    def __init__(
        self,
        model: Model,
        documents: Iterable[Document],
        top: int | None = None,
        min_confidence: float | None = None,
        jobs: int | None = None,
    ) -> None:
        self.count = 0
        self._model, self._documents = model, documents
        self._top, self._min_confidence, self._jobs = top, min_confidence, jobs

    def as_json(self) -> Iterator[tuple[Document, Answer]]:
        """With the score of every category."""
        for document, answer in self._answers():
            scores = answer["scores"].astype(np.float64).round(6).tolist()
            answer["scores"] = dict(zip(self._model.categories, scores, strict=True))
            yield document, answer

    def as_cells(self) -> Iterator[tuple[Document, dict[str, Any]]]:
        """With the same few columns for every document."""
        for document, answer in self._answers():
            cells = {
                "predicted": tables.labels_cell(answer["labels"]),
                "score": round(float(answer["scores"].max()), 4),
            }
            if "confidence" in answer:
                cells["confidence"] = round(answer["confidence"], 4)
            for rank, entry in enumerate(answer.get("top", ()), 1):
                cells[f"top_{rank}"] = entry["label"]
                cells[f"top_{rank}_probability"] = round(entry["probability"], 4)
            flags = [flag for flag in ("abstained", "no_known_terms") if answer.get(flag)]
            cells["note"] = "; ".join(flags).replace("_", " ")
            yield document, cells

    def _answers(self) -> Iterator[tuple[Document, Answer]]:
        model, threshold, unknown = self._model, self._min_confidence, 0
        for batch in batches(self._documents, model.batch_size):
            is_text = batch[0].vector is None
            corpus = Corpus([d.text for d in batch]) if is_text else Corpus.from_documents(batch)
            predictions = model.classify(corpus, self._jobs)
            for row, document in enumerate(batch):
                scores = predictions.scores[row]
                answer = {"id": document.id, "labels": predictions.labels[row], "scores": scores}
                if self._top:
                    probabilities = predictions.probabilities[row]
                    answer["top"] = [
                        {"label": model.categories[n], "probability": _rounded(probabilities[n])}
                        for n in np.argsort(-scores, kind="stable")[: self._top]
                    ]
                if model.calibrated or threshold is not None:
                    answer["confidence"] = _rounded(predictions.confidence[row])
                if threshold is not None:
                    answer["abstained"] = bool(predictions.confidence[row] < threshold)
                    answer["labels"] = [] if answer["abstained"] else answer["labels"]
                if not predictions.known[row]:
                    answer["no_known_terms"] = True
                    unknown += 1
                self.count += 1
                yield document, answer
        if unknown:
            warnings.warn(
                f"{unknown:,} of {self.count:,} documents have no term that the model knows, "
                "so their labels are only its leaning",
                TextmarginWarning,
                stacklevel=2,
            )


def _rounded(value: Any) -> float:
    return round(float(value), 6)


def predict_file(
    model: Model,
    source_path: PathLike,
    output_path: PathLike,
    reading_options: Mapping[str, Any],
    top: int | None = None,
    min_confidence: float | None = None,
    *,
    format: str | None = None,
    jobs: int | None = None,
    part: str | None = None,
) -> int:
    """Write the user's rows with the predictions added, and return how many there are."""
    from textmargin.io.reading import Reading

    how = {"labelled": False, "registry": model._registry, "keep_fields": True, "part": part}
    reading = Reading(source_path, **{**reading_options, **how})
    answers = Answers(model, reading.documents(), top, min_confidence, jobs)
    write_answers(answers, output_path, format, reading.detected)
    return answers.count


def write_answers(
    answers: Answers, path: PathLike, format: str | None, inputs: Sequence[Mapping[str, Any]] = ()
) -> None:
    """`inputs` is what was detected in the input files, so that a CSV opens as they did."""
    format = format or format_of(path, tables.TABLE_FORMATS, "--json")
    with open_target(path) as file:
        if format == "jsonl":
            tables.write_json_lines((_merged(*pair) for pair in answers.as_json()), file)
            return
        with tempfile.TemporaryFile() as spool:
            cells = ((_fields(document), added) for document, added in answers.as_cells())
            header, rows = tables.aligned(cells, spool)
            if format == "xlsx":
                tables.write_xlsx(header, rows, file)
                return
            facts = inputs[0] if inputs else {}
            if "sheet" in facts or facts.get("encoding", "ascii") not in ("ascii", "utf-8"):
                file.write(codecs.BOM_UTF8)  # Excel needs it to recognise UTF-8
            separator = ";" if facts.get("separator") == ";" else ","
            tables.write_csv(header, rows, file, "\t" if format == "tsv" else separator)


def _fields(document: Document) -> Mapping[str, Any]:
    if document.fields is not None:
        return document.fields
    fields = {"id": document.id}
    if document.vector is None:
        fields["text"] = document.text
    if document.labels:
        fields["labels"] = tables.labels_cell(document.labels)
    return fields


def _merged(document: Document, answer: Answer) -> Answer:
    """The user's fields beside ours; one that has the name of ours becomes input_NAME."""
    fields = _fields(document)
    kept = {}
    for name, value in fields.items():
        if name == "id" and str(value) == document.id:
            continue
        if name in ("id", "labels", "scores", "top", "confidence", "abstained", "no_known_terms"):
            while name in fields:
                name = f"input_{name}"
        kept[name] = value
    return {"id": answer["id"], **kept, **answer}


def predict_parts(
    model: Model,
    paths: Sequence[str],
    folder: Path,
    format: str,
    settings: Mapping[str, Any],
    executor: Any = None,
    jobs: int | None = None,
) -> int:
    """A part file for each input file, on any executor. `settings` go to `predict_file`."""
    from textmargin.components.running import running

    if folder.exists() and not folder.is_dir():
        raise TextmarginError(f"cannot write parts into {folder}: it is a file; name a folder")
    if stale := sorted(folder.glob("part-*")):
        raise TextmarginError(
            f"{folder} already holds parts, such as {stale[0].name}; "
            "remove them or name another folder, so that two runs are not mixed"
        )
    if any(Path(path).resolve() in (folder.resolve(), *folder.resolve().parents) for path in paths):
        raise TextmarginError(f"{folder} is in the input folder; choose another output path")
    folder.mkdir(parents=True, exist_ok=True)
    tasks = [
        {
            **settings,
            # A worker has its own working directory.
            "source_path": os.path.abspath(path),
            "output_path": os.path.abspath(folder / f"part-{number:05}.{format}"),
            "format": format,
            "part": path if len(paths) > 1 else None,
        }
        for number, path in enumerate(paths)
    ]
    components = model.components()
    with running(model._registry, executor=executor, jobs=jobs, components=components) as context:
        count = sum(context.map(_predict_part, model, tasks, "predicting"))
    logging.getLogger("textmargin").info(
        "wrote %s predictions to %s parts in %s", f"{count:,}", len(tasks), folder
    )
    return count


def _predict_part(model: Model, task: Mapping[str, Any], context: Context) -> int:
    context.check()
    return predict_file(model, **task, jobs=context.jobs)
