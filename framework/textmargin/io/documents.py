"""Labelled documents in another format."""

from __future__ import annotations

import itertools
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING

from textmargin.data.corpus import Corpus, Document
from textmargin.errors import ConfigError, DataError, TextmarginWarning
from textmargin.io import tables
from textmargin.io.targets import encoded

if TYPE_CHECKING:
    from textmargin.model.model import Model

DOCUMENT_FORMATS = (*tables.TABLE_FORMATS, "fasttext", "svmlight")

_BATCH_CHARACTERS = 2**23
_PREFIX = "__label__"


def batches(documents: Iterable[Document], size: int) -> Iterator[list[Document]]:
    """At most `size` documents at a time; fewer if they are long."""
    batch: list[Document] = []
    characters = 0
    for document in documents:
        batch.append(document)
        characters += len(document.text)
        if len(batch) >= size or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def write_documents(
    documents: Iterable[Document], format: str, file: IO[bytes], model: Model | None = None
) -> None:
    """Each document's id, text and labels, as far as the format has a place for them."""
    if format == "svmlight":
        _write_svmlight(documents, file, model)
        return
    documents = _texts_only(documents, format)
    if format == "fasttext":
        _write_fasttext(documents, file)
    elif format == "jsonl":
        records = ({"id": d.id, "text": d.text, "labels": d.labels} for d in documents)
        tables.write_json_lines(records, file)
    else:
        header = ["id", "text", "labels"]
        rows = ([d.id, d.text, tables.labels_cell(d.labels)] for d in documents)
        # Reading starts before the header is written, so that a refusal leaves stdout empty.
        started = itertools.chain(list(itertools.islice(rows, 1)), rows)
        if format == "xlsx":
            tables.write_xlsx(header, started, file)
        else:
            tables.write_csv(header, started, file, "\t" if format == "tsv" else ",")


def _texts_only(documents: Iterable[Document], format: str) -> Iterator[Document]:
    for document in documents:
        if document.vector is not None:
            raise DataError(f"the data holds vectors and no text, so it cannot become {format}")
        yield document


def _write_fasttext(documents: Iterable[Document], file: IO[bytes]) -> None:
    originals: dict[str, str] = {}
    for document in documents:
        words = []
        for label in document.labels:
            word = "_".join(label.split())
            if originals.setdefault(word, label) != label:
                raise DataError(
                    f"the labels {originals[word]!r} and {label!r} would be one in fastText's "
                    "format, which allows no spaces; rename one"
                )
            words.append(_PREFIX + word)
        text = re.sub(r"\r\n?|\n", " ", document.text).strip()
        if re.search(rf"(?<!\S){_PREFIX}\S", text) or not (text or words):
            flaw = f"has {_PREFIX} in its text" if text else "has neither text nor labels"
            raise DataError(
                f"document {document.id} {flaw}, which fastText's format cannot hold; "
                "mend it, or convert to JSON Lines"
            )
        file.write(encoded(" ".join([*words, text]) + "\n"))
    if changed := [label for word, label in originals.items() if word != label]:
        warnings.warn(
            f"spaces became underscores in {len(changed)} labels, such as {changed[0]!r}",
            TextmarginWarning,
            stacklevel=2,
        )


class _LabelNumbers:
    """Other tools need numbers. A comment before a number's first use gives its name."""

    def __init__(self, model: Model | None, file: IO[bytes]) -> None:
        self._file = file
        self._categories = model.categories if model else []
        self._are_numbers = all(re.fullmatch(r"-?\d+", name) for name in self._categories)
        self._numbers = {name: str(n) for n, name in enumerate(self._categories, 1)}
        self._noted: set[str] = set()

    def of(self, label: str) -> str:
        if self._are_numbers:
            if re.search(r"[\s,:#]", label):
                raise DataError(f"SVMlight's format cannot hold the label {label!r}; rename it")
            return label
        number = self._numbers.setdefault(label, str(len(self._numbers) + 1))
        if label not in self._noted:
            self._noted.add(label)
            self._file.write(encoded(f"# label {number} is {tables.to_json(label)}\n"))
        return number


def _write_svmlight(documents: Iterable[Document], file: IO[bytes], model: Model | None) -> None:
    numbers = _LabelNumbers(model, file)
    for batch in batches(documents, model.batch_size if model else 1000):
        corpus = Corpus.from_documents(batch)
        vectors = model.vectors(corpus) if model else corpus.vectors
        if vectors is None:
            raise ConfigError("text becomes vectors through a model's features; pass --model")
        first_index = 1 if corpus.vectors is None else 0  # a file's own indices stay as they are
        vectors = vectors.sorted_indices()
        for row, document in enumerate(batch):
            span = slice(vectors.indptr[row], vectors.indptr[row + 1])
            indices = (vectors.indices[span] + first_index).tolist()
            features = " ".join(map("{}:{:.9g}".format, indices, vectors.data[span].tolist()))
            labels = ",".join(map(numbers.of, document.labels))
            # A blank line would be skipped, so a row with nothing in it gets a zero.
            file.write(encoded(f"{labels} {features or ('' if labels else '1:0')}".rstrip() + "\n"))
