"""The questions that a solver puts to documents in parts, and how each part answers.

A worker keeps nothing between questions, so one that dies loses nothing but its parts.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from scipy import sparse

from textmargin.protocols import Context, Stored
from textmargin_plugins.svm import passes
from textmargin_plugins.svm.contrast import documents_with, negative_entries
from textmargin_plugins.svm.dots import unsigned
from textmargin_plugins.svm.lanes import LANES, aligned_zeros


@attrs.frozen(eq=False)
class Lanes:
    """Up to 16 problems. The arrays are padded to 16, with costs of 0."""

    categories: list[int]
    positive_costs: np.ndarray
    negative_costs: np.ndarray
    held_out: np.ndarray
    shares: np.ndarray
    """The part of each lane's documents that is in its category."""


@attrs.frozen(eq=False)
class PartLabels:
    """What is known of one part's documents, besides their vectors."""

    reusable: ClassVar[bool] = True

    targets: sparse.csc_array
    counts: np.ndarray
    folds: np.ndarray

    def seen_by(self, lanes: Lanes) -> passes.Labels:
        members = np.zeros(len(self.folds), np.uint16)
        rows = self.targets.indices
        starts = self.targets.indptr
        for lane, category in enumerate(lanes.categories):
            members[rows[starts[category] : starts[category + 1]]] |= 1 << lane
        costs = lanes.positive_costs, lanes.negative_costs
        return members, self.counts, self.folds, *costs, lanes.held_out


@attrs.frozen(eq=False)
class Visit:
    """A part, with what each question of a round has for that part alone."""

    number: int
    vectors: Stored[sparse.csr_array]
    labels: PartLabels
    own: Sequence[Any]


@attrs.define(eq=False)
class Answer:
    """For some parts: arrays that add up, each lane's maximum, and what stays apart by part."""

    sums: list[np.ndarray]
    largest: np.ndarray = attrs.field(factory=lambda: np.zeros(LANES, np.float32))
    by_part: dict[int, Any] = attrs.field(factory=dict)

    def include(self, other: "Answer") -> None:
        for total, more in zip(self.sums, other.sums, strict=True):
            total += more
        self.largest = np.maximum(self.largest, other.largest)
        self.by_part |= other.by_part


@attrs.frozen(eq=False)
class Question:
    lanes: Lanes
    weights: np.ndarray
    """Features and then the bias, by lanes."""

    def answer(self, visits: Sequence[tuple[Visit, Any]], context: Context) -> Answer:
        answer = self._blank()
        weights = _aligned(self.weights)
        for visit, own in visits:
            context.check()
            self._add(visit, own, weights, answer)
        return answer

    def _blank(self) -> Answer:
        return Answer([])

    def _add(self, visit: Visit, own: Any, weights: np.ndarray, answer: Answer) -> None:
        raise NotImplementedError

    def _data(self, visit: Visit) -> tuple[passes.Arrays, passes.Labels]:
        return unsigned(visit.vectors.get()), visit.labels.seen_by(self.lanes)


@attrs.frozen(eq=False)
class Gradient(Question):
    """The loss's gradient and its Hessian's diagonal; by part, the active documents."""

    def _blank(self) -> Answer:
        return Answer([aligned_zeros(len(self.weights)) for _ in range(2)])

    def _add(self, visit: Visit, own: None, weights: np.ndarray, answer: Answer) -> None:
        active = answer.by_part[visit.number] = np.zeros(len(visit.labels.folds), np.uint16)
        passes.add_gradient(*self._data(visit), weights, *answer.sums, active)


@attrs.frozen(eq=False)
class Product(Question):
    """The loss's Hessian times `weights`. Each part is told its active documents."""

    def _blank(self) -> Answer:
        return Answer([aligned_zeros(len(self.weights))])

    def _add(self, visit: Visit, own: np.ndarray, weights: np.ndarray, answer: Answer) -> None:
        passes.add_product(*self._data(visit), weights, own, *answer.sums)


@attrs.frozen(eq=False)
class Slopes(Question):
    """The loss's slope for each lane and step, and the most that a whole step moves a score."""

    direction: np.ndarray
    steps: np.ndarray

    def _blank(self) -> Answer:
        return Answer([np.zeros((LANES, len(self.steps)))])

    def _add(self, visit: Visit, own: None, weights: np.ndarray, answer: Answer) -> None:
        line = weights, self.direction, self.steps
        passes.add_slopes(*self._data(visit), *line, *answer.sums, answer.largest)


@attrs.frozen(eq=False)
class TermCounts(Question):
    """The sums that `contrast.term_scales` takes. It has no use for the coefficients' values."""

    def _blank(self) -> Answer:
        width = len(self.weights) - 1
        return Answer([aligned_zeros(width), aligned_zeros(width), np.zeros(width)])

    def _add(self, visit: Visit, own: None, weights: np.ndarray, answer: Answer) -> None:
        vectors = visit.vectors.get()
        members, counts, folds, *_ = self._data(visit)[1]
        counts = counts[:, None] * (folds[:, None] != self.lanes.held_out)
        inside = counts * (members[:, None] >> np.arange(LANES) & 1)
        answer.sums[0] += documents_with(vectors, inside)
        answer.sums[1] += documents_with(vectors, counts)
        answer.sums[2] += negative_entries(vectors)


@attrs.frozen(eq=False)
class HeldOutScores(Question):
    """By part, each lane's scores for the documents that it holds out."""

    def _add(self, visit: Visit, own: None, weights: np.ndarray, answer: Answer) -> None:
        held = np.flatnonzero(visit.labels.folds >= 0)
        folds = visit.labels.folds
        scores = visit.vectors.get()[held] @ weights[:-1] + weights[-1]
        answer.by_part[visit.number] = [
            scores[folds[held] == fold, lane] for lane, fold in enumerate(self.lanes.held_out)
        ]


def answer_all(
    questions: Sequence[Question], visits: Sequence[Visit], context: Context
) -> list[Answer]:
    return [
        question.answer([(visit, visit.own[place]) for visit in visits], context)
        for place, question in enumerate(questions)
    ]


def _aligned(weights: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(len(weights))
    copy[:] = weights
    return copy
