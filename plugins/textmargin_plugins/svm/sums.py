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
class LaneGroup:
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

    def members(self, lanes: LaneGroup) -> np.ndarray:
        """For each document, a number whose bit k is set if it is in lane k's category."""
        members = np.zeros(len(self.folds), np.uint16)
        rows = self.targets.indices
        starts = self.targets.indptr
        for lane, category in enumerate(lanes.categories):
            members[rows[starts[category] : starts[category + 1]]] |= 1 << lane
        return members

    def seen_by(self, lanes: LaneGroup) -> passes.LabelArrays:
        return (
            self.members(lanes),
            self.counts,
            self.folds,
            lanes.positive_costs,
            lanes.negative_costs,
            lanes.held_out,
        )


@attrs.frozen(eq=False)
class PartInput:
    """A part, with what each question of a round has for that part alone."""

    number: int
    vectors: Stored[sparse.csr_array]
    labels: PartLabels
    own: Sequence[Any]


@attrs.define(eq=False)
class Reply:
    """What some parts reply to one question."""

    sums: list[np.ndarray]
    """Arrays that are added up over the parts."""
    largest: np.ndarray = attrs.field(factory=lambda: np.zeros(LANES, np.float32))
    """Each lane's maximum over the parts."""
    by_part: dict[int, Any] = attrs.field(factory=dict)
    """What is not combined, under each part's number."""

    def include(self, other: "Reply") -> None:
        for total, more in zip(self.sums, other.sums, strict=True):
            total += more
        self.largest = np.maximum(self.largest, other.largest)
        self.by_part |= other.by_part


@attrs.frozen(eq=False)
class Question:
    lanes: LaneGroup
    weights: np.ndarray
    """Features and then the bias, by lanes."""

    def reply(self, parts: Sequence[tuple[PartInput, Any]], context: Context) -> Reply:
        reply = self._blank()
        weights = _aligned(self.weights)
        for part, own in parts:
            context.check()
            self._add(part, own, weights, reply)
        return reply

    def _blank(self) -> Reply:
        return Reply([])

    def _add(self, part: PartInput, own: Any, weights: np.ndarray, reply: Reply) -> None:
        raise NotImplementedError

    def _data(self, part: PartInput) -> tuple[passes.RowArrays, passes.LabelArrays]:
        rows = unsigned(part.vectors.get())
        return (rows.starts, rows.indices, rows.values), part.labels.seen_by(self.lanes)


@attrs.frozen(eq=False)
class Gradient(Question):
    """The loss's gradient and its Hessian's diagonal; by part, the active documents."""

    def _blank(self) -> Reply:
        return Reply([aligned_zeros(len(self.weights)) for _ in range(2)])

    def _add(self, part: PartInput, own: None, weights: np.ndarray, reply: Reply) -> None:
        active = np.zeros(len(part.labels.folds), np.uint16)
        reply.by_part[part.number] = active
        passes.add_gradient(*self._data(part), weights, *reply.sums, active)


@attrs.frozen(eq=False)
class Product(Question):
    """The loss's Hessian times `weights`. Each part is told its active documents."""

    def _blank(self) -> Reply:
        return Reply([aligned_zeros(len(self.weights))])

    def _add(self, part: PartInput, own: np.ndarray, weights: np.ndarray, reply: Reply) -> None:
        passes.add_product(*self._data(part), weights, own, *reply.sums)


@attrs.frozen(eq=False)
class Slopes(Question):
    """The loss's slope for each lane and step, and the most that a whole step moves a score."""

    direction: np.ndarray
    steps: np.ndarray

    def _blank(self) -> Reply:
        return Reply([np.zeros((LANES, len(self.steps)))])

    def _add(self, part: PartInput, own: None, weights: np.ndarray, reply: Reply) -> None:
        passes.add_slopes(
            *self._data(part), weights, self.direction, self.steps, *reply.sums, reply.largest
        )


@attrs.frozen(eq=False)
class TermCounts(Question):
    """The sums that `contrast.term_scales` takes. It has no use for the coefficients' values."""

    def _blank(self) -> Reply:
        width = len(self.weights) - 1
        return Reply([aligned_zeros(width), aligned_zeros(width), np.zeros(width)])

    def _add(self, part: PartInput, own: None, weights: np.ndarray, reply: Reply) -> None:
        vectors = part.vectors.get()
        labels = part.labels
        members = labels.members(self.lanes)
        counts = labels.counts[:, None] * (labels.folds[:, None] != self.lanes.held_out)
        inside = counts * (members[:, None] >> np.arange(LANES) & 1)
        reply.sums[0] += documents_with(vectors, inside)
        reply.sums[1] += documents_with(vectors, counts)
        reply.sums[2] += negative_entries(vectors)


@attrs.frozen(eq=False)
class HeldOutScores(Question):
    """By part, each lane's scores for the documents that it holds out."""

    def _add(self, part: PartInput, own: None, weights: np.ndarray, reply: Reply) -> None:
        held = np.flatnonzero(part.labels.folds >= 0)
        folds = part.labels.folds
        scores = part.vectors.get()[held] @ weights[:-1] + weights[-1]
        reply.by_part[part.number] = [
            scores[folds[held] == fold, lane] for lane, fold in enumerate(self.lanes.held_out)
        ]


def reply_to_all(
    questions: Sequence[Question], parts: Sequence[PartInput], context: Context
) -> list[Reply]:
    return [
        question.reply([(part, part.own[place]) for part in parts], context)
        for place, question in enumerate(questions)
    ]


def _aligned(weights: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(len(weights))
    copy[:] = weights
    return copy
