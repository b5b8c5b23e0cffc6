"""Training documents in parts, which stay wherever the executor read them."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Block
from textmargin.data.copies import fingerprints
from textmargin.data.corpus import Corpus, missing_column
from textmargin.data.families import Relations
from textmargin.data.judgement import Judgement
from textmargin.data.labels import BlankLabels, Labels
from textmargin.data.layout import Layout
from textmargin.data.shingles import Shingles, window_for
from textmargin.features.extraction import texts_of
from textmargin.inputs.source import is_url
from textmargin.io.paths import Data, expand
from textmargin.io.reading import Reading
from textmargin.io.rows import are_rows
from textmargin.io.sheets.categories import CategoryNote
from textmargin.model.facts import Examples
from textmargin.runtime.context import Context, Held, Stored
from textmargin.training.remote_reading import read_parts

T = TypeVar("T")

# The most documents in one part of a corpus that is already in memory.
PART_SIZE = 20_000
_EXCERPT_CHARACTERS = 160
# With more than this, NumPy's fingerprints would take a quarter of a linear SVM's time.
_MANY_ENTRIES = 200_000
# Finding shingles takes one more thread for each so many characters.
_CHARACTERS_FOR_THREAD = 1_000_000


@attrs.frozen(eq=False)
class Partitions:
    """The parts, and the little about them that the driver needs."""

    parts: Sequence[Stored[Corpus]]
    starts: np.ndarray
    labels: Labels
    characters: int
    has_text: bool
    layout: Layout | None
    reviewed: bool
    picked: bool
    """These three are as in `Corpus`."""
    has_votes: bool
    has_teacher: bool
    columns: list[str]
    """The names of the further columns that any part has."""
    further_targets: list[str]
    """Those that every part has."""
    is_draft: np.ndarray
    """For each document, whether its labels are only a guess."""
    category_notes: Sequence[CategoryNote]
    weights: np.ndarray | None = None

    @classmethod
    def of_corpus(cls, corpus: Corpus, context: Context) -> Partitions:
        size = len(corpus)
        if size <= PART_SIZE or (corpus.vectors is not None and not context.is_remote):
            return cls.of_parts([Held(corpus)], context)
        spans = [range(row, min(row + PART_SIZE, size)) for row in range(0, size, PART_SIZE)]
        return cls.of_parts([Held(corpus.subset(span)) for span in spans], context)

    @classmethod
    def of_files(cls, paths: Data, reading: Mapping[str, Any], context: Context) -> Partitions:
        """A part for each file, or piece of one, if the executor can keep them elsewhere."""
        reading = {**reading, "jobs": 1 if context.is_remote else context.jobs}
        files = ["-"] if are_rows(paths) else expand(paths)
        has_votes = "annotator_column" in reading or "vote_columns" in reading
        if "-" in files or any(map(is_url, files)) or has_votes or not context.is_remote:
            return cls.of_corpus(Reading(paths, **reading).corpus(), context)
        data = cls.of_parts(read_parts(files, reading, context), context)
        # Sheets, corrections and votes are about the rows of other parts.
        if data.reviewed or data.has_votes or data._repeats_a_row(context):
            return cls.of_corpus(Reading(paths, **reading).corpus(), context)
        return data

    @classmethod
    def of_parts(cls, parts: Sequence[Stored[Corpus]], context: Context) -> Partitions:
        surveys = list(_local_if_possible(context, parts).map(_survey, None, parts))
        filled = [number for number, survey in enumerate(surveys) if len(survey.labels)]
        if filled:
            parts = [parts[number] for number in filled]  # an empty file has no features to join
            surveys = [surveys[number] for number in filled]
        return cls(
            parts,
            np.cumsum([0, *(len(survey.labels) for survey in surveys)]),
            Labels.stacked([survey.labels for survey in surveys]),
            sum(survey.characters for survey in surveys),
            all(survey.has_text for survey in surveys),
            surveys[0].layout,
            any(survey.reviewed for survey in surveys),
            any(survey.picked for survey in surveys),
            any(survey.has_votes for survey in surveys),
            any(survey.has_teacher for survey in surveys),
            list(dict.fromkeys(name for survey in surveys for name in survey.columns)),
            [x for x in surveys[0].targets if all(x in survey.targets for survey in surveys)],
            np.concatenate([survey.is_draft for survey in surveys]),
            surveys[0].category_notes,
        )

    def _repeats_a_row(self, context: Context) -> bool:
        """Whether two parts have a text under different labels."""
        prints = self.fingerprints(context)
        owners = np.repeat(np.arange(len(self.parts)), np.diff(self.starts))
        answers = self.labels.marks @ np.random.default_rng(0).random(len(self.labels.names))
        order = np.argsort(prints, kind="stable")
        differs = (np.diff(prints[order]) == 0) & (np.diff(answers[order]) != 0)
        differs &= (np.diff(owners[order]) != 0) & (prints[order][1:] != 0)
        if not differs.any():
            return False
        ids = np.array([name.rpartition(":")[2] for name in self.column(None, context)])[order]
        return bool((differs & (ids[1:] == ids[:-1])).any())

    def histories(self, context: Context) -> dict[int, Sequence[Judgement]]:
        """As `Judgements.histories`."""
        by_part = _local_if_possible(context, self.parts).map(_histories, None, self.parts)
        return {
            start + row: own
            for start, part in zip(self.starts.tolist(), by_part, strict=False)
            for row, own in part.items()
        }

    def label_names(self, context: Context) -> set[str]:
        """As `Judgements.names`."""
        return set().union(*_local_if_possible(context, self.parts).map(_names, None, self.parts))

    def renamed(self, changes: Mapping[str, str], context: Context) -> Partitions:
        """As `Judgements.renamed`."""
        if not self.has_votes:
            return self.of_parts(context.keep(_renamed, changes, self.parts), context)
        whole = self.gather(np.arange(len(self)), context)  # all votes are merged together
        renamed = self.of_corpus(whole.with_judgements(whole.judgements.renamed(changes)), context)
        return attrs.evolve(renamed, layout=self.layout, reviewed=self.reviewed, picked=self.picked)

    def for_target(
        self, name: str, blanks: BlankLabels | None, context: Context
    ) -> Partitions | None:
        """With the labels of a further target; None unless those were read too."""
        if name not in self.further_targets:
            return None
        return self.of_parts(context.keep(_for_target, (name, blanks), self.parts), context)

    def __len__(self) -> int:
        return int(self.starts[-1])

    def split_rows(self, rows: np.ndarray) -> list[tuple[Stored[Corpus], np.ndarray]]:
        return split_rows(self.parts, self.starts, rows)

    def subset(self, rows: np.ndarray, context: Context) -> Partitions:
        """The documents in these ascending rows, under the same categories."""
        parts = context.keep(_take, None, self.split_rows(rows))
        weights = None if self.weights is None else self.weights[rows]
        taken = self.of_parts(parts, context)
        return attrs.evolve(taken, labels=self.labels[rows], weights=weights, layout=self.layout)

    def followed_by(self, corpus: Corpus, context: Context) -> Partitions:
        """With more documents at the end, each of weight 1, and any categories that they add."""
        labels = Labels.stacked([self.labels, corpus.resolve()])
        joined = self.of_parts([*self.parts, Held(corpus)], context)
        weights = None if self.weights is None else np.append(self.weights, np.ones(len(corpus)))
        return attrs.evolve(joined, labels=labels, weights=weights, layout=self.layout)

    def gather(self, rows: np.ndarray, context: Context) -> Corpus:
        """The documents in these ascending rows, in this process."""
        parts = list(
            _local_if_possible(context, self.parts).map(_take, None, self.split_rows(rows))
        )
        if len(parts) == 1:
            return parts[0]
        documents = (each for part in parts for each in part.documents())
        corpus = Corpus.from_documents(documents, keep_fields=any(part.fields for part in parts))
        corpus.layout = self.layout
        corpus.detected = parts[0].detected if parts else None
        corpus.columns = {
            name: [x for part in parts for x in part.columns.get(name, [None] * len(part))]
            for name in self.columns
        }
        return corpus

    def column(self, name: str | None, context: Context) -> list[Any]:
        """Every document's cell in one of the `columns`; for None, its id."""
        if name is not None and name not in self.columns:
            raise missing_column(name)
        return list(
            itertools.chain(*_local_if_possible(context, self.parts).map(_cells, name, self.parts))
        )

    def fingerprints(self, context: Context) -> np.ndarray:
        return np.concatenate(
            [*_local_if_possible(context, self.parts).map(_fingerprints, None, self.parts)]
        )

    def relations(
        self, prints: np.ndarray, context: Context, column: str | None = None
    ) -> Relations:
        """The relations of the texts, or of one of the `columns`. `prints` are the fingerprints."""
        if not self.has_text:
            return Relations.of_copies(prints)
        # A part has pieces only so that one large part keeps every core busy.
        n_pieces = 1 if context.is_remote else context.jobs
        n_pieces = min(n_pieces, self.characters // _CHARACTERS_FOR_THREAD + 1)
        tasks = [_PieceOfPart(part, n, n_pieces) for part in self.parts for n in range(n_pieces)]
        shared = Block(column=column), window_for(self.characters)
        shingles = Shingles.stacked(list(context.map(_shingles, shared, tasks)))
        by_part = _local_if_possible(context, self.parts).map(_threads, None, self.parts)
        threads = {
            start + row: names
            for start, own in zip(self.starts.tolist(), by_part, strict=False)
            for row, names in own.items()
        }
        return Relations.of(shingles, prints, threads)

    def examples(self, rows: np.ndarray, context: Context) -> Examples:
        found = list(itertools.chain(*context.map(_excerpts, None, self.split_rows(rows))))
        return {
            "rows": rows,
            "ids": [identifier for identifier, _ in found],
            "excerpts": [excerpt for _, excerpt in found],
            "labels": sparse.csr_array(self.labels.marks)[rows],
        }


def split_rows(parts: Sequence[T], starts: np.ndarray, rows: np.ndarray) -> list[tuple[T, Any]]:
    """Ascending rows as parts, each with its own rows."""
    groups = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    triples = zip(parts, groups, starts, strict=False)
    return [(part, group - start) for part, group, start in triples if len(group)]


def _local_if_possible(context: Context, parts: Sequence[Stored[Corpus]]) -> Context:
    """A context for light work, which is not worth sending to a cluster if the parts are here."""
    are_here = all(isinstance(part, Held) for part in parts)
    return attrs.evolve(context, pool=None) if are_here else context


class _Survey(NamedTuple):
    labels: Labels
    characters: int
    has_text: bool
    layout: Layout | None
    reviewed: bool
    picked: bool
    has_votes: bool
    has_teacher: bool
    columns: list[str]
    targets: list[str]
    is_draft: np.ndarray
    category_notes: Sequence[CategoryNote]


def _survey(_: None, part: Stored[Corpus], __: Context) -> _Survey:
    corpus = part.get()
    layout = corpus.layout
    if corpus.blank_labels is not None:
        layout = attrs.evolve(layout or Layout(), blank_labels=corpus.blank_labels)
    return _Survey(
        labels=corpus.resolve(),
        characters=sum(map(len, corpus.texts)),
        has_text=corpus.vectors is None,
        layout=layout,
        reviewed=corpus.reviewed,
        picked=corpus.picked,
        has_votes=corpus.judgements.has_votes,
        has_teacher=corpus.judgements.has_teacher,
        columns=list(corpus.columns),
        targets=list(corpus.further_targets),
        is_draft=corpus.judgements.is_draft,
        category_notes=corpus.category_notes,
    )


def _for_target(asked: tuple[str, BlankLabels | None], part: Stored[Corpus], _: Context) -> Corpus:
    name, blanks = asked
    corpus = part.get().for_target(name)
    corpus.blank_labels = blanks
    return corpus


def _histories(_: None, part: Stored[Corpus], __: Context) -> Mapping[int, Sequence[Judgement]]:
    return part.get().judgements.histories


def _names(_: None, part: Stored[Corpus], __: Context) -> set[str]:
    return part.get().judgements.names


def _renamed(changes: Mapping[str, str], part: Stored[Corpus], _: Context) -> Corpus:
    corpus = part.get()
    return corpus.with_judgements(corpus.judgements.renamed(changes))


def _cells(name: str | None, part: Stored[Corpus], _: Context) -> list[Any]:
    corpus = part.get()
    return corpus.ids if name is None else corpus.columns.get(name, [None] * len(corpus))


def _fingerprints(_: None, part: Stored[Corpus], __: Context) -> np.ndarray:
    corpus = part.get()
    if corpus.vectors is None or corpus.vectors.nnz < _MANY_ENTRIES:
        return fingerprints(corpus)
    from textmargin.training.vector_prints import vector_fingerprints

    return vector_fingerprints(corpus.vectors)


class _PieceOfPart(NamedTuple):
    """One of the equal pieces of a part."""

    part: Stored[Corpus]
    number: int
    n_pieces: int


def _shingles(shared: tuple[Block, int], piece: _PieceOfPart, _: Context) -> Shingles:
    block, window = shared
    texts = texts_of(block, piece.part.get())
    start = len(texts) * piece.number // piece.n_pieces
    end = len(texts) * (piece.number + 1) // piece.n_pieces
    return Shingles.of(texts[start:end], window)


def _threads(_: None, part: Stored[Corpus], __: Context) -> dict[int, Sequence[str]]:
    return part.get().threads


def _take(_: None, task: tuple[Stored[Corpus], np.ndarray], __: Context) -> Corpus:
    part, rows = task
    return part.get().subset(rows.tolist())


def _excerpts(_: None, task: tuple[Stored[Corpus], np.ndarray], __: Context) -> list[Any]:
    part, rows = task
    corpus = part.get()
    return [(corpus.ids[row], corpus.texts[row][:_EXCERPT_CHARACTERS]) for row in rows.tolist()]
