"""A model's second stage: from features to the learner's raw scores."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.contracts.config import Method
from textmargin.contracts.learning import CitingScorer, Scorer, ShortlistScorer, TextScorer
from textmargin.contracts.state import State
from textmargin.data.labels import Schema
from textmargin.data.shortlist import UNLISTED, Shortlist
from textmargin.errors import PluginError
from textmargin.features.featurizer import Features
from textmargin.features.views import View, join_blocks
from textmargin.model.coding import Coding
from textmargin.model.restoring import Restorer
from textmargin.runtime.abilities import supports

T = TypeVar("T")

_ROWS_PER_TASK = 512


@attrs.frozen(eq=False)
class Head:
    """A scorer, the categories that it answers for, and how it sees each block."""

    categories: np.ndarray
    views: Sequence[View]
    scorer: Scorer | TextScorer

    def inputs(self, features: Features) -> Any:
        """What the scorer takes: vectors, or texts if it sees no block."""
        return join_blocks(self.views, features.raw) if self.views else features.texts

    def scores(self, inputs: Any, jobs: int) -> np.ndarray:
        first, *rest = _in_slices(self._checked_scores, inputs, jobs)
        return np.vstack([first, *rest]) if rest else first

    def scores_for(self, features: Features, jobs: int) -> np.ndarray:
        return self.scores(self.inputs(features), jobs)

    def shortlist(self, inputs: Any, jobs: int) -> Shortlist:
        """Only for a `ShortlistScorer`."""
        scorer: Any = self.scorer
        found = Shortlist.stacked(_in_slices(scorer.shortlist, inputs, jobs))
        name = f"{type(scorer).__name__}.shortlist"
        if (len(found), found.n_categories) != (_length(inputs), len(self.categories)):
            raise PluginError(f"{name} gave the wrong number of documents or categories")
        if not np.isfinite(found.scores).all():
            raise PluginError(f"{name} gave NaN or infinity")
        return found

    def _checked_scores(self, inputs: Any) -> np.ndarray:
        scorer: Any = self.scorer
        scores = np.asarray((scorer.scores if self.views else scorer.text_scores)(inputs), "f4")
        name = type(scorer).__name__
        shape = (_length(inputs), len(self.categories))
        if scores.shape != shape:
            raise PluginError(f"{name}.scores gave the shape {scores.shape}, not {shape}")
        if np.count_nonzero(np.isfinite(scores)) < scores.size:
            raise PluginError(f"{name}.scores gave NaN or infinity")
        return scores


def _in_slices(work: Callable[[Any], T], inputs: Any, jobs: int) -> list[T]:
    starts = range(0, _length(inputs), _ROWS_PER_TASK)
    if len(starts) <= 1:
        return [work(inputs)]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs) as threads:
        return list(threads.map(lambda at: work(inputs[at : at + _ROWS_PER_TASK]), starts))


def _length(inputs: Any) -> int:
    return int(inputs.shape[0]) if type(inputs) is sparse.csr_array else len(inputs)


def fill_constants(scores: np.ndarray, support: np.ndarray, documents: int) -> None:
    """Answer for the categories that training had on every document, or on none."""
    scores[:, support == documents] = 1.0
    if not support.all():
        scores[:, support == 0] = np.minimum(scores.min(axis=1, keepdims=True) - 0.01, -1.0)


def with_constants(
    found: Shortlist, categories: np.ndarray, support: np.ndarray, documents: int
) -> Shortlist:
    """A learner's shortlists for its `categories`, and those that are on every document."""
    if len(categories) == len(support):
        return found
    found = found.renumbered(categories, len(support))
    always = np.flatnonzero(support == documents)
    added = np.tile(always, (len(found), 1))
    columns = np.hstack([found.columns, added])
    scores = [found.scores, np.ones(added.shape)]
    return Shortlist.of(columns, np.hstack(scores), len(support))


@attrs.frozen(eq=False, slots=False)
class Scoring:
    heads: Sequence[Head]
    documents: int
    support: np.ndarray
    """These two count all that the learner saw, names and guessed documents included."""
    coding: Coding | None = None

    def state(self) -> State:
        heads = [
            {
                "categories": head.categories,
                "views": [view.state() for view in head.views],
                "scorer": head.scorer.state(),
            }
            for head in self.heads
        ]
        coding = self.coding and {"support": self.coding.support, "is_flat": self.coding.is_flat}
        counts = {"documents": self.documents, "support": self.support}
        return {**counts, "heads": heads, "coding": coding}

    @classmethod
    def restore(cls, method: Method, schema: Schema, state: State, restorer: Restorer) -> Scoring:
        heads = [
            Head(
                head["categories"],
                restorer.views(method.features, head["views"]),
                restorer.restore(method.learner, head["scorer"]),
            )
            for head in state["heads"]
        ]
        coding = None if state["coding"] is None else Coding(schema, **state["coding"])
        return cls(heads, state["documents"], state["support"], coding)

    @property
    def label_support(self) -> np.ndarray:
        """For each category, its documents, whatever the learner was given in its place."""
        return self.support if self.coding is None else self.coding.support

    @functools.cached_property
    def gives_shortlists(self) -> bool:
        return len(self.heads) == 1 and supports(self.heads[0].scorer, ShortlistScorer)

    @functools.cached_property
    def is_direct(self) -> bool:
        """Whether its scores are just those of one head."""
        if self.coding is not None or len(self.heads) != 1:
            return False
        return len(self.heads[0].categories) == len(self.support)

    def scores(self, features: Features, jobs: int) -> Shortlist:
        raw = self._learnt_scores(features, jobs)
        return raw if self.coding is None else self.coding.decode(raw)

    def from_heads(self, by_head: Sequence[np.ndarray]) -> Shortlist:
        """Like `scores`, from the scores that each head has given already."""
        raw = self._joined(by_head)
        return raw if self.coding is None else self.coding.decode(raw)

    def _learnt_scores(self, features: Features, jobs: int) -> Shortlist:
        if self.gives_shortlists:
            (head,) = self.heads
            found = head.shortlist(head.inputs(features), jobs)
            return with_constants(found, head.categories, self.support, self.documents)
        if not self.heads:
            return self._with_constants(np.zeros((len(features.texts), len(self.support)), "f4"))
        return self._joined([head.scores_for(features, jobs) for head in self.heads])

    def _joined(self, by_head: Sequence[np.ndarray]) -> Shortlist:
        size, width = by_head[0].shape
        if width == len(self.support):
            return Shortlist.whole(by_head[0])
        scores = np.zeros((size, len(self.support)), np.float32)
        for head, own in zip(self.heads, by_head, strict=True):
            scores[:, head.categories] = own
        return self._with_constants(scores)

    def _with_constants(self, scores: np.ndarray) -> Shortlist:
        fill_constants(scores, self.support, self.documents)
        return Shortlist.whole(scores)

    def scores_of(self, features: Features, columns: Sequence[int], jobs: int) -> Shortlist:
        """With these categories' own scores, even if they would be unlisted or set aside."""
        if not self.gives_shortlists:
            raw = self._learnt_scores(features, jobs)
            return raw if self.coding is None else Shortlist.whole(self.coding.sums(raw.scores))
        scorer: Any = self.heads[0].scorer
        vectors = self.heads[0].inputs(features)
        size = len(features.texts)
        scores = np.tile(np.where(self.support[columns] > 0, 1.0, UNLISTED), (size, 1))
        for number, (head, place) in enumerate(map(self.head_of, columns)):
            if head is not None:
                scores[:, number] = scorer.category_scores(vectors, place)
        return Shortlist.of(np.tile(columns, (size, 1)), scores, len(self.support))

    def head_of(self, column: int) -> tuple[Head | None, int]:
        """The head that scores a category and the category's place in it; none for a constant."""
        for head in self.heads:
            place = int(np.searchsorted(head.categories, column))
            if column in head.categories[place : place + 1]:
                return head, place
        return None, 0

    def parts_of(self, column: int) -> list[tuple[Head, int, float]]:
        """The scorers whose sum is a category's score: each head, place in it, and factor."""
        columns = [column]
        factors = [1.0]
        if self.coding is not None and not self.coding.is_flat:
            row = self.coding.terms[[column]]
            columns = row.indices.tolist()
            factors = row.data.tolist()
        found = zip(map(self.head_of, columns), factors, strict=True)
        return [(head, place, factor) for (head, place), factor in found if head and factor]

    def cited_rows(self) -> np.ndarray:
        """The training documents that any of the scorers stores, ascending."""
        scorers = (head.scorer for head in self.heads)
        cited = [scorer.training_rows for scorer in scorers if supports(scorer, CitingScorer)]
        return np.unique(np.concatenate([[], *cited])).astype(np.int64)
