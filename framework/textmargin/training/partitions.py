"""Training documents in parts, which stay wherever the executor read them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from scipy import sparse

from textmargin.data.corpus import Corpus
from textmargin.runtime.context import Context, Held

if TYPE_CHECKING:
    from textmargin.protocols import Stored

PART_SIZE = 20_000
_EXCERPT_LENGTH = 160


@attrs.frozen(eq=False)
class Partitions:
    """The parts, and the little about them that the driver needs."""

    parts: Sequence[Stored[Corpus]]
    starts: np.ndarray
    categories: list[str]
    targets: sparse.csc_array
    characters: int
    has_text: bool

    @classmethod
    def of_corpus(cls, corpus: Corpus, context: Context) -> Partitions:
        size = len(corpus)
        if size <= PART_SIZE or corpus.vectors is not None:
            return cls.of_parts([Held(corpus)], context)
        spans = [range(row, min(row + PART_SIZE, size)) for row in range(0, size, PART_SIZE)]
        return cls.of_parts([Held(corpus.subset(span)) for span in spans], context)

    @classmethod
    def of_files(cls, path: Any, reading: Mapping[str, Any], context: Context) -> Partitions:
        """A part for each file if the executor can keep them elsewhere."""
        from textmargin.io.reading import expand, read

        files = expand(path)
        if files == ["-"] or not hasattr(context.pool, "keep"):
            return cls.of_corpus(read(path, labelled=True, **reading), context)
        # A worker has its own working directory.
        tasks = [(os.path.abspath(file), file if len(files) > 1 else None) for file in files]
        return cls.of_parts(context.keep(_read_part, reading, tasks, "reading"), context)

    @classmethod
    def of_parts(
        cls, parts: Sequence[Stored[Corpus]], context: Context, categories: list[str] | None = None
    ) -> Partitions:
        local = all(isinstance(part, Held) for part in parts)
        surveying = attrs.evolve(context, pool=None) if local else context
        surveys = zip(*surveying.map(_survey, None, parts), strict=True)
        names, marks, characters, has_text = map(list, surveys)
        if filled := [number for number, own in enumerate(marks) if own.shape[0]]:
            parts = [parts[number] for number in filled]  # an empty file has no features to join
            names, marks = ([each[number] for number in filled] for each in (names, marks))
        categories = categories or sorted(set(itertools.chain(*names)))
        column_of = {name: column for column, name in enumerate(categories)}
        blocks = []
        for own_names, own in zip(names, marks, strict=True):
            columns = np.array([column_of[name] for name in own_names], np.int32)[own.indices]
            shape = own.shape[0], len(categories)
            blocks.append(sparse.csr_array((own.data, columns, own.indptr), shape))
        starts = np.cumsum([0, *(block.shape[0] for block in blocks)])
        targets = sparse.csc_array(sparse.vstack(blocks, format="csr"))
        return cls(parts, starts, categories, targets, sum(characters), all(has_text))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def split_rows(self, rows: np.ndarray) -> list[tuple[Stored[Corpus], np.ndarray]]:
        """Ascending rows as parts, each with its own rows."""
        groups = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        triples = zip(self.parts, groups, self.starts, strict=False)
        return [(part, group - start) for part, group, start in triples if len(group)]

    def subset(self, rows: np.ndarray, context: Context) -> Partitions:
        """The documents in these ascending rows, under the same categories."""
        parts = context.keep(_take, None, self.split_rows(rows))
        return self.of_parts(parts, context, self.categories)

    def examples(self, rows: np.ndarray, context: Context) -> dict[str, Any]:
        """Enough of some documents for a user to recognise them."""
        found = list(itertools.chain(*context.map(_excerpts, None, self.split_rows(rows))))
        return {
            "rows": rows,
            "ids": [identifier for identifier, _ in found],
            "excerpts": [excerpt for _, excerpt in found],
            "labels": sparse.csr_array(self.targets)[rows],
        }


def _read_part(reading: Mapping[str, Any], task: tuple[str, str | None], _: Context) -> Corpus:
    from textmargin.io.reading import Reading

    return Reading(task[0], labelled=True, part=task[1], **reading).corpus()


def _survey(_: None, part: Stored[Corpus], __: Context) -> tuple[list[str], Any, int, bool]:
    corpus = part.get()
    names = corpus.categories
    return names, corpus.targets(names).tocsr(), sum(map(len, corpus.texts)), corpus.vectors is None


def _take(_: None, task: tuple[Stored[Corpus], np.ndarray], __: Context) -> Corpus:
    return task[0].get().subset(task[1].tolist())


def _excerpts(_: None, task: tuple[Stored[Corpus], np.ndarray], __: Context) -> list[Any]:
    corpus = task[0].get()
    return [(corpus.ids[row], corpus.texts[row][:_EXCERPT_LENGTH]) for row in task[1].tolist()]
