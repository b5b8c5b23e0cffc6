"""Going on from one scorer of a model with new documents. A cascade has two such scorers."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.features import GrowingWeigher
from textmargin.contracts.learning import Coefficients, Start, UpdatingLearner
from textmargin.contracts.problem import Problem
from textmargin.data.counts import TermStatistics
from textmargin.data.shortlist import Shortlist, as_marks, row_counts
from textmargin.data.vectors import as_vectors
from textmargin.errors import ConfigError, setting
from textmargin.features.featurizer import Features
from textmargin.features.views import View, join_blocks
from textmargin.model.coding import Coding
from textmargin.model.pipeline import Pipeline
from textmargin.model.scope import Exemplars
from textmargin.model.scoring import Head, Scoring
from textmargin.runtime.abilities import supports
from textmargin.training.dataset import Dataset
from textmargin.training.updating.categories import Change, as_coded, combined, one_each, sources_of
from textmargin.training.updating.growing import Grown
from textmargin.training.updating.rehearsal import Memory, Rehearsal, rehearse

# Rehearsed rows for each new document. A new category learns what it is not from them alone.
_ROWS_FOR_EACH = 4
_ROWS_FOR_EACH_OF_NEW_CATEGORY = 40
_FEWEST_ROWS = 1000
_MOST_ROWS = 30_000
_FEWEST_ENTRIES = 600_000
_MOST_ENTRIES = 8_000_000
# When the categories change, one row in so many is kept back, to show how that moves the scores.
_WITNESS_STEP = 10
_ROWS_FOR_EACH_OLD_DOCUMENT = 2
# Rehearsed rows are easier than real documents, so at equal weight the latest categories would be
# given too often. These were set on held-out training documents.
_REHEARSED_WEIGHT = 1.5
_NEW_WEIGHT = 0.5
# Such a grade pulls two steps apart, and rehearsed rows show too little of what lies near those.
_INNER_GRADE_WEIGHT = 0.06
# With several labels each, a rehearsed row is only probably not in a new category. It counts half
# as much once so many new documents show what that is not. Set on held-out training data.
_UNJUDGED_WEIGHT = 0.3
_LEAST_UNJUDGED_WEIGHT = 0.03
_TELLING_OTHERS = 50
SMALL_SHARE = 0.1
"""An update is small if it has no more than this share of the documents that came before it."""


def coefficients_of(pipeline: Pipeline) -> Coefficients:
    """With a column for each of the learner's. It refuses a model that cannot be updated."""
    learner = pipeline.method.learner
    heads = pipeline.scoring.heads
    if not supports(learner, UpdatingLearner):
        raise ConfigError(
            f"a model of the learner '{pipeline.registry.spec(learner)}' cannot be updated",
            cure=f"train again on all the data with {setting('config')}, or train with "
            f"{setting('learner', 'linear-svm')} a model that can be",
        )
    if not heads or any(view.columns is not None for head in heads for view in head.views):
        raise ConfigError(
            "a model that selects terms for each category cannot be updated",
            cure="train it again with one selection for all categories, or with none",
        )
    parts = [own for head in heads if (own := learner.coefficients(head.scorer)) is not None]
    if len(parts) < len(heads):
        raise ConfigError(
            "a compressed model cannot be updated",
            cure="update the model that it was made from, and compress the result",
        )
    if pipeline.scoring.is_direct:
        return parts[0]
    learnt = np.concatenate([head.categories for head in heads])
    places = sparse.csc_array(one_each(learnt, len(pipeline.schema.names)), dtype=np.float32)
    weights = [each.weights for each in parts]
    if all(isinstance(each, np.ndarray) for each in weights):
        joined = np.hstack(weights)
    else:
        joined = sparse.hstack(list(map(sparse.csr_array, weights)), "csr")
    return combined(Coefficients(joined, np.concatenate([x.biases for x in parts])), places)


class Stage:
    """One scorer, ready to learn from any of the new documents."""

    def __init__(
        self,
        pipeline: Pipeline,
        blocks: Sequence[Grown],
        exemplars: Sequence[Exemplars],
        change: Change,
        data: Dataset,
    ) -> None:
        """`exemplars` are the model's, for these blocks and categories."""
        before = pipeline.scoring
        self.pipeline = pipeline
        self._blocks = blocks
        self._data = data
        self._schema = change.after
        self._documents = change.documents_left(before.documents, before.label_support)
        self.old_support = np.minimum(change.added_up(before.label_support), self._documents)
        self.support = self.old_support + data.labels.support
        self.coding = None
        if self._schema.single and (self._schema.order or self._schema.tree):
            self.coding = Coding(self._schema, self.support, is_flat=False)
        views = before.heads[0].views
        self._views = [
            _grown_view(*pair, before.documents) for pair in zip(views, blocks, strict=True)
        ]
        coefficients = _widened(coefficients_of(pipeline), blocks)
        sources = sources_of(change, before, self.coding)
        self._start = combined(coefficients, sources)
        self._n_parts = np.diff(sources.indptr)
        self._is_unlearnt = self._n_parts != 1
        self._vectors = join_blocks(self._views, [block.raw for block in blocks])

        self._rehearsed = sparse.csr_array((0, self._vectors.shape[1]), dtype=np.float32)
        self._rehearsed_marks = sparse.csc_array((0, len(self.support)), dtype=bool)
        self._rehearsed_weights = np.zeros(0)
        self.witnesses: Rehearsal | None = None
        """Rows that stand for old documents and are not learnt, if the categories change."""
        if len(data) or not change.only_renames:
            leanings = _leanings(coefficients, before, change)
            starts = np.cumsum([0, *(block.extractor.width for block in blocks)])
            of_block = {each.block: each for each in exemplars}
            memories = [
                Memory(
                    block,
                    _shares(views[number], block, before.documents),
                    of_block.get(number),
                    leanings.weights[starts[number] : starts[number + 1]],
                    leanings.biases,
                )
                for number, block in enumerate(blocks)
            ]
            self._rehearse(memories, keeps_witnesses=not change.only_renames)

    @property
    def adds_categories(self) -> bool:
        return bool(((self.support > 0) & (self.old_support == 0)).any())

    @property
    def is_small(self) -> bool:
        return len(self._data) <= SMALL_SHARE * self._documents and not self.adds_categories

    @property
    def _learnt_support(self) -> np.ndarray:
        size = len(self.support)
        return self.support @ as_coded(one_each(np.arange(size), size), self._schema, self.coding)

    @property
    def _learnt_columns(self) -> np.ndarray:
        support = self._learnt_support
        return np.flatnonzero((support > 0) & (support < self._documents + len(self._data)))

    def _rehearse(self, memories: Sequence[Memory], keeps_witnesses: bool) -> None:
        schema = self._schema
        sizes = np.append(self.old_support, 0).astype(float)
        if schema.may_be_empty:  # as if a document's labels were independent, if they might be
            sizes[-1] = max(self._documents - sizes.sum(), 0) or self._documents * np.prod(
                1 - sizes / self._documents
            )
        sizes *= self._documents / sizes.sum()
        are_merged = bool((self._n_parts > 1).any())
        for_each = _ROWS_FOR_EACH_OF_NEW_CATEGORY if self.adds_categories else _ROWS_FOR_EACH
        entries = 1 + sum(0 if x.shares is None else x.shares.sum() for x in memories)
        entries = max(entries, self._vectors.nnz / max(len(self._data), 1))
        most = min(
            _ROWS_FOR_EACH_OLD_DOCUMENT * self._documents, _MOST_ROWS, _MOST_ENTRIES / entries
        )
        fewest = min(_FEWEST_ROWS, _FEWEST_ENTRIES / entries)
        n_rows = int(max(most if are_merged else min(for_each * len(self._data), most), fewest))
        n_categories = int(np.count_nonzero(self._data.labels.support))
        rehearsal = rehearse(memories, sizes, n_rows, n_categories, self._data.context)
        if keeps_witnesses:
            is_witness = np.arange(len(rehearsal.owners)) % _WITNESS_STEP == 0
            self.witnesses = rehearsal[np.flatnonzero(is_witness)]
            rehearsal = rehearsal[np.flatnonzero(~is_witness)]
        self._rehearsed = join_blocks(self._views, rehearsal.raw)
        self._rehearsed_weights = _REHEARSED_WEIGHT * rehearsal.weights
        marks = one_each(rehearsal.owners, len(schema.names))
        if not schema.single:  # a row also has the further labels that the model gives it
            sums = self._rehearsed @ self._start.weights
            scores = (sums.toarray() if sparse.issparse(sums) else sums) + self._start.biases
            marks = schema.as_truth(marks + sparse.csr_array(scores > 0), schema.names)
        self._rehearsed_marks = as_coded(as_marks(marks), schema, self.coding)

    def usual_weights(self) -> np.ndarray:
        """For each new document, how much it counts."""
        weights = self._data.documents.weights
        weights = np.ones(len(self._data)) if weights is None else weights
        if self.is_small or not len(weights):
            return weights
        # A rare category is in no danger of being given too often.
        usual = np.median(self.support[self.support > 0])
        of_category = np.clip(
            _NEW_WEIGHT * np.sqrt(usual / np.maximum(self.support, 1)), _NEW_WEIGHT, 1
        )
        of_category[self._lone_inner_grades()] = _INNER_GRADE_WEIGHT
        own = self._data.labels.marks.multiply(of_category).max(axis=1).toarray().ravel()
        return weights * np.where(own > 0, own, _NEW_WEIGHT)

    def _lone_inner_grades(self) -> np.ndarray:
        """Whether each is new between two grades of a scale, and most of the new documents."""
        if not self._schema.order:
            return np.zeros(len(self.support), bool)
        ranks = self._schema.ranks
        old = ranks[self.old_support > 0]
        is_inner = (self.old_support == 0) & (ranks > old.min()) & (ranks < old.max())
        return is_inner & (2 * self._data.labels.support[is_inner].sum() > len(self._data))

    def learnt(self, weights: np.ndarray) -> Scoring:
        """From the new documents, each with its weight."""
        learner = self.pipeline.method.learner
        assert supports(learner, UpdatingLearner)
        labels = self._data.labels
        rows = np.flatnonzero(weights)
        n_rehearsed = self._rehearsed.shape[0]
        vectors = as_vectors(sparse.vstack([self._rehearsed, self._vectors[rows]], "csr"))
        new_marks = as_coded(as_marks(labels.marks), self._schema, self.coding)[rows]
        marks = sparse.vstack([self._rehearsed_marks, new_marks], "csc")
        heads = []
        for columns in self._learnt_alike():
            own = (weights * labels.judged_for(columns[0]))[rows]
            all_weights = np.append(self._rehearsed_weights_for(columns[0]), own)
            problem = Problem(vectors, marks[:, columns], (), self._schema.single, all_weights)
            coefficients = self._start
            if len(columns) < len(self.support):
                coefficients = combined(
                    coefficients, one_each(columns, len(self.support)).T.astype("f4")
                )
            start = Start(coefficients, self._is_unlearnt[columns], n_rehearsed)
            heads.append(
                Head(columns, self._views, learner.update(problem, start, self._data.context))
            )
        return Scoring(heads, self._documents + len(self._data), self._learnt_support, self.coding)

    def _learnt_alike(self) -> list[np.ndarray]:
        """The learner's columns, in groups that give every row the same weight."""
        groups = self._data.labels.judged_alike(self._learnt_columns)
        if self._schema.single:
            return groups
        is_new = self.old_support == 0
        parts = [own[is_new[own] == newness] for own in groups for newness in (False, True)]
        return [own for own in parts if len(own)]

    def _rehearsed_weights_for(self, column: int) -> np.ndarray:
        """With several labels each, nobody has judged the old documents for a new category."""
        if self._schema.single or self.old_support[column]:
            return self._rehearsed_weights
        labels = self._data.labels
        has_new = labels.marks @ (self.old_support == 0)
        n_others = np.count_nonzero(labels.judged_for(column) & ~has_new)
        share = max(_UNJUDGED_WEIGHT / (1 + n_others / _TELLING_OTHERS), _LEAST_UNJUDGED_WEIGHT)
        # A new category comes mostly from the documents that were in none.
        has_label = row_counts(as_marks(self._rehearsed_marks)) > 0
        return self._rehearsed_weights * np.where(has_label, share, share / 10)

    def witness_scores(self, scoring: Scoring) -> tuple[Shortlist, Shortlist]:
        """Their raw scores before the update, and by this scoring."""
        assert self.witnesses is not None
        raw = self.witnesses.raw
        old = [own[:, block.columns] for own, block in zip(raw, self._blocks, strict=True)]
        texts = [""] * len(self.witnesses.owners)
        before = self.pipeline.scoring.scores(Features(list(map(as_vectors, old)), texts), 1)
        return before, scoring.scores(Features(raw, texts), 1)

    def features(self, rows: np.ndarray) -> Features:
        raw = [block.raw[rows] for block in self._blocks]
        lengths = [None if x.lengths is None else x.lengths[rows] for x in self._blocks]
        extractors = [block.extractor for block in self._blocks]
        return Features(raw, [""] * len(rows), lengths, extractors)

    def scores(self, scoring: Scoring, rows: np.ndarray) -> Shortlist:
        vectors = self._vectors[rows]
        return scoring.from_heads(
            [x.scores(vectors, self._data.context.jobs) for x in scoring.heads]
        )


def _grown_view(view: View, block: Grown, documents: int) -> View:
    if not (supports(view.weigher, GrowingWeigher) and block.raw.shape[0]):
        return view
    weigher = view.weigher.grown(block.columns, documents, TermStatistics.of(block.raw))
    return attrs.evolve(view, weigher=weigher)


def _shares(view: View, block: Grown, documents: int) -> np.ndarray | None:
    if not supports(view.weigher, GrowingWeigher):
        return None
    if (frequency := view.weigher.document_frequency(documents)) is None:
        return None
    shares = np.zeros(block.extractor.width)
    shares[block.columns] = frequency / documents
    return shares


def _widened(coefficients: Coefficients, blocks: Sequence[Grown]) -> Coefficients:
    """With a row of zeros for each new term."""
    starts = np.cumsum([0, *(block.extractor.width for block in blocks)])
    places = np.concatenate([x.columns + start for x, start in zip(blocks, starts, strict=False)])
    before = coefficients.weights
    if isinstance(before, np.ndarray):
        weights = np.zeros((starts[-1], before.shape[1]), np.float32)
        weights[places] = before
    else:
        order = np.full(starts[-1], len(places))
        order[places] = np.arange(len(places))
        empty = sparse.csr_array((1, before.shape[1]), dtype=np.float32)
        weights = sparse.vstack([before, empty], "csr")[order]
    return Coefficients(weights, coefficients.biases)


def _leanings(coefficients: Coefficients, before: Scoring, change: Change) -> Coefficients:
    """Features by the new categories, and then none: how much each speaks for its old documents."""
    size = len(change.after.names)
    factors = sparse.csr_array(one_each(change.columns, size + 1), dtype=np.float32)
    if before.coding is not None:
        factors = before.coding.terms.T @ factors
    if change.after.may_be_empty:
        count = len(change.columns)
        factors = factors - one_each(np.full(count, size), size + 1) * np.float32(1 / count)
    if (factors.data == 1).all():
        return combined(coefficients, sparse.csc_array(factors))
    return Coefficients(coefficients.weights @ factors, coefficients.biases @ factors)
